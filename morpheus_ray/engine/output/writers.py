"""Opens everything that a simulation writes into its folder."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from morpheus_ray.engine.output import open_output
from morpheus_ray.engine.output.chronicle import Chronicle
from morpheus_ray.engine.output.folder import Folder
from morpheus_ray.engine.output.journals import JournalFiles
from morpheus_ray.engine.output.view import Output
from morpheus_ray.engine.processes.diary import Diary
from morpheus_ray.engine.processes.process import Timed
from morpheus_ray.engine.simulation import Simulation
from morpheus_ray.morpheusml.model import Element

_REUSED_BLOCK = 1 << 24  # bytes
LEAST_WRITES_FOR_A_DIARY = 300  # fewer take less time than compiling one


def open_writers(
    simulation: Simulation, path: Path, closing: ExitStack, *, with_diaries: bool = True
) -> tuple[dict[Element, Output], JournalFiles]:
    """With diaries, frequent outputs are written from within the run, which no longer stops at their times."""
    path.mkdir(parents=True, exist_ok=True)
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Until then the arrays of every frame
    # are fresh pages, and mapping those takes as long as drawing on them.
    np.empty(_REUSED_BLOCK, np.uint8)
    folder = Folder(path, simulation.world.threads)
    closing.callback(folder.close)
    outputs = {}
    for each in simulation.outputs:
        outputs[each.element] = open_output(each.element, simulation.view, folder)
        closing.callback(outputs[each.element].close)
    if with_diaries:
        _keep_diaries(simulation, outputs)
    journals = JournalFiles(simulation, folder)
    closing.callback(journals.close)
    return outputs, journals


def _keep_diaries(simulation: Simulation, outputs: dict[Element, Output]) -> None:
    world = simulation.world
    diaries: dict[Timed, Diary] = {}
    assigned = {topic for each in simulation.outputs for topic in each.writes}  # their readers must keep their turn
    for each in simulation.outputs:
        output, writes = outputs[each.element], (world.stop_time - world.start_time) / each.step
        if isinstance(output, Chronicle) and writes >= LEAST_WRITES_FOR_A_DIARY and output.can_read_a_diary:
            diary = Diary(world, output.pages, output.read_diary)
            if diary.fits and not each.reads & assigned:
                diaries[each] = diary
    simulation.scheduler.keep_diaries(diaries)
    simulation.outputs = [each for each in simulation.outputs if each not in diaries]
