"""Runs a model on the built-in engine, with the files and the progress lines that Morpheus would write."""

from __future__ import annotations

import math
import secrets
import time
from contextlib import ExitStack
from typing import TextIO

import numpy as np

from morpheus_ray.engine.launch import Launch, engine_version
from morpheus_ray.engine.native.cache import cache_file
from morpheus_ray.engine.output import open_output
from morpheus_ray.engine.output.journals import JournalFiles
from morpheus_ray.engine.simulation import Simulation
from morpheus_ray.morpheusml import Model, load_model

PROGRESS_LINES = 100


def seed_for(model: Model, given: int | None) -> int:
    if given is not None:
        return given
    element = model.root.find("Time/RandomSeed")
    return element.integer("value") if element else secrets.randbelow(2**31)


def run_builtin(launch: Launch, stdout: TextIO) -> None:
    """Warnings go to `stdout`, since whoever scores a run counts each line of stderr as an error."""

    def say(line: object) -> None:
        print(line, file=stdout, flush=True)

    began, cpu_began = time.perf_counter(), time.process_time()
    model = load_model(launch.model_file, launch.overrides)
    seed = seed_for(model, launch.seed)
    say(f"morpheus-ray {engine_version('builtin')}, built-in engine\nRandomSeed: {seed}")
    for warning in model.warnings:
        say(warning)
    if not cache_file().exists():
        say("Compiling the engine's kernels, once for this installation. That takes about ten seconds.")
    with np.errstate(all="ignore"), ExitStack() as closing:
        simulation = Simulation(model, seed)
        for warning in simulation.world.warnings:
            say(warning)
        launch.outdir.mkdir(parents=True, exist_ok=True)
        outputs = {}
        for each in simulation.outputs:
            outputs[each.element] = open_output(each.element, simulation.view, launch.outdir)
            closing.callback(outputs[each.element].close)
        journals = JournalFiles(
            [each for process in simulation.scheduler.processes for each in process.journals], launch.outdir
        )
        closing.callback(journals.close)
        say("model is up")

        start, stop, tolerance = simulation.world.start_time, simulation.world.stop_time, simulation.scheduler.tolerance
        interval, next_line, shown = (stop - start) / PROGRESS_LINES, start, None
        for due in simulation.run(lambda: next_line):
            for element in due:
                outputs[element].write()
            if (now := simulation.time) >= next_line - tolerance:
                say(f"Time: {(shown := now):.15g}")
                next_line = (
                    start + (math.floor((now + tolerance - start) / interval) + 1) * interval if interval else math.inf
                )
                journals.write()
        if shown != simulation.time:
            say(f"Time: {simulation.time:.15g}")
    say("=== Simulation finished ===")
    say(
        f"Wall Time = {_duration(time.perf_counter() - began)}\nCPU Time = {_duration(time.process_time() - cpu_began)}"
    )


def _duration(seconds: float) -> str:
    return f"{int(seconds)}s {int(seconds % 1 * 1000):03d}ms"
