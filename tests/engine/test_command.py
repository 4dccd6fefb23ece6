"""`morpheus-ray simulate` as a process."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.engine.support import declare, model, system, tag

LOGGER = tag("Logger", tag("Input", tag("Symbol", symbol_ref="x")), tag("Output", tag("TextOutput")), time_step=1)


@pytest.fixture
def simulate(tmp_path):
    def run(rate, *options):
        parts = declare("Constant", "k", 1), declare("Variable", "x"), system("euler", 0.0078125, x=rate)
        (tmp_path / "model.xml").write_text(model(*parts, stop=2, analysis=LOGGER), encoding="utf-8")
        command = [Path(sys.executable).with_name("morpheus-ray"), "simulate", "-f", "model.xml", "--outdir", "out"]
        return subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)

    return run


def test_a_run_prints_morpheus_progress_lines_and_takes_overrides(simulate, tmp_path):
    done = simulate("k", "--set", "k=3", "--set", "Time/StopTime/@value=4")
    times = [float(time) for time in re.findall(r"^Time: (.*)", done.stdout, re.MULTILINE)]
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"model is up\nTime: 0\n.*Time: 4\n=== Simulation finished ===\n", done.stdout, re.DOTALL)
    assert len(times) == 101 and times == sorted(times)
    assert (tmp_path / "out/logger.csv").read_text().splitlines()[-1] == "4\t12"


def test_the_seed_that_a_run_records_repeats_it(simulate, tmp_path):
    seed = int(re.search(r"RandomSeed: (\d+)", simulate("rand_norm(0, 1)").stdout)[1])
    logs = [(tmp_path / "out/logger.csv").read_text()]
    for given in (seed, seed + 1):
        simulate("rand_norm(0, 1)", "--seed", str(given))
        logs.append((tmp_path / "out/logger.csv").read_text())
    assert logs[0] == logs[1] != logs[2]


@pytest.mark.parametrize(("rate", "cause"), [("unknown", "'unknown'"), ("sqrt(1 - t)", "'x' became NaN at time 1.0")])
def test_a_failure_gives_file_line_and_cause(simulate, tmp_path, rate, cause):
    done = simulate(rate)
    line = int(re.match(r"model\.xml:(\d+): error: ", done.stderr)[1])
    assert done.returncode == 1 and cause in done.stderr and "finished" not in done.stdout
    assert rate in (tmp_path / "model.xml").read_text().splitlines()[line - 1]


def test_a_malformed_override_is_a_usage_error(simulate):
    done = simulate("k", "--set", "k")
    assert done.returncode == 2 and "symbol=value" in done.stderr
