"""The commands and the blocking calls, on real workers."""

import asyncio
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import psutil
import pytest
from PIL import Image
from pytest import approx

import morpheus_ray as mr
from morpheus_ray.actors.local_ray import connect
from morpheus_ray.api.trials import MeasureRequest, Trial
from morpheus_ray.other_processes import of_each
from tests.api.models import logistic, model, walkers
from tests.api.test_simulate import exact
from tests.processes import survivors
from tests.support import eventually

COMMAND = [sys.executable, "-c", "from morpheus_ray.cli import main; main()"]
ENDLESS = {"Time/StopTime/@value": "1e11"}


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_leaves_a_table_and_the_same_command_finishes_it(tmp_path):
    (tmp_path / "walk.xml").write_text(walkers(stop=1000))
    command = [*COMMAND, "sweep", "walk.xml", "--set", "target=20,30", "--seeds", "8", "--measure", "area()"]
    journal = tmp_path / "sweeps/walk_target/journal.jsonl"
    with subprocess.Popen([*command, "--workers", "1"], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as first:
        eventually(lambda: journal.exists() and journal.read_bytes().count(b"\n") > 1)
        first.send_signal(signal.SIGINT)
        assert "the same command goes on" in first.communicate()[1]
    assert first.returncode == 130
    partial = pd.read_parquet(journal.with_name("sweep.parquet"))
    second = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    table = pd.read_parquet(journal.with_name("sweep.parquet"))
    assert len(table) == 16 and len(table.merge(partial)) == len(partial)
    assert list(table.groupby("target")["area()"].mean()) == approx([20, 30], abs=2.5)
    assert "16 runs" in second.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sweep", "m.xml", "--measure", "perod(n)"], "did you mean 'period'"),
        (["sweep", "m.xml", "--set", "r=1", "--set", "r=2"], "given twice"),
        (["sweep", "m.xml", "--outdir", "file://elsewhere/runs"], "three slashes"),
        (["simulate", "m.xml", "--outdir", "s3://bucket/runs"], "not a URI"),
        (["fit", "m.xml", "--param", "r=1,2", "--target", "n=3"], "NAME=LOW:HIGH"),
        (["fit", "m.xml", "--param", "r=1:2", "--target", "mean(n, at=2)=3+-0"], "tolerance above 0"),
    ],
)
def test_the_commands_refuse_a_mistake(tmp_path, arguments, message):
    (tmp_path / "m.xml").write_text(logistic())
    refused = subprocess.run([*COMMAND, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert (refused.returncode, message in refused.stderr, "Traceback" in refused.stderr) == (2, True, False)


def test_a_sweep_on_this_machine_imports_nothing_heavy(tmp_path):
    (tmp_path / "m.xml").write_text(logistic())
    script = (
        "import sys; from morpheus_ray.cli.app import app;"
        "app(['sweep', 'm.xml', '--set', 'r=0.2,0.3', '--workers', '1'], standalone_mode=False);"
        "print({'ray', 'pandas', 'matplotlib', 'scipy'} & set(sys.modules))"
    )
    said = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert said.stdout.splitlines()[-1] == "set()"
    table = pd.read_parquet(tmp_path / "sweeps/m_r/sweep.parquet")
    assert list(table["n"]) == approx(exact(10, np.array([0.2, 0.3])), rel=1e-3)


def test_a_time_limit_costs_one_run_of_a_batch(tmp_path):
    ode = mr.parse(logistic(solver='solver="euler" time-step="1"'))
    stops = [*range(1, 6), 1e11, *range(6, 10)]
    table = mr.sweep(ode, {"Time/StopTime/@value": stops}, outdir=tmp_path, workers=1, time_limit_s=2).table
    assert "time limit of 2 s" in table["error"][5]
    assert list(table["end_time"].dropna()) == list(range(1, 10))


def test_a_slow_run_does_not_hold_back_the_quick_ones_of_its_batch(tmp_path, monkeypatch):
    def cancel_at_four(progress):
        if progress.done == 4:
            cancel.set()

    monkeypatch.setattr("morpheus_ray.studies.study.OVERDUE_S", 0.2)
    monkeypatch.setattr("morpheus_ray.studies.study.BATCH_SECONDS", 1e6)
    ode, cancel = mr.parse(logistic(solver='solver="euler" time-step="1"')), threading.Event()
    values = {"Time/StopTime/@value": [1, 2, 3, 4, 1e11]}
    with pytest.raises(mr.Cancelled):
        mr.sweep(ode, values, outdir=tmp_path, workers=1, cancel=cancel, on_progress=cancel_at_four)
    assert list(pd.read_parquet(tmp_path / "sweep.parquet")["end_time"]) == [1, 2, 3, 4]


def test_cancelling_leaves_no_process(tmp_path):
    ode, cancel = mr.parse(logistic(solver='solver="euler" time-step="1"')), threading.Event()
    before = set(psutil.Process().children())
    with pytest.raises(mr.Cancelled):
        mr.sweep(ode, ENDLESS, seeds=2, outdir=tmp_path, cancel=cancel, on_progress=lambda _: cancel.set())
    assert set(psutil.Process().children()) <= before


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_the_workers_hold_no_key_and_end_with_a_killed_sweep(tmp_path, monkeypatch):
    def simulating():
        folders = of_each(psutil.Process(sweep.pid).children(), psutil.Process.cwd)
        return [each for each, folder in folders.items() if folder.endswith("inputs")]

    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-workers")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "m.xml").write_text(logistic(solver='solver="euler" time-step="1"'))
    with subprocess.Popen([*COMMAND, "sweep", "m.xml", "--set", "Time/StopTime/@value=1e11"], cwd=tmp_path) as sweep:
        try:
            (worker,) = eventually(simulating)
            family, variables = [worker, *worker.children()], worker.environ()
        finally:
            sweep.kill()
    assert "OPENAI_API_KEY" not in variables
    eventually(lambda: not survivors(family))


class TestOnTheCallersRay:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def cluster(cls):
        with connect(with_dashboard=False):
            yield

    def test_side_files_travel_and_a_changed_one_is_noticed(self, tmp_path):
        for name, level in (("dim", 51), ("bright", 255)):
            Image.fromarray(np.full((4, 4), level, np.uint8)).save(tmp_path / f"{name}.tif")
        body = '<Global><Field symbol="u" value="0"><TIFFReader filename="../dim.tif" scaleToMax="1"/></Field></Global>'
        (tmp_path / "models").mkdir()
        loaded = mr.parse(model(body, lattice="square", size="4, 4, 0"), folder=tmp_path / "models")
        values = {"Global/Field/TIFFReader/@filename": ["../dim.tif", "../bright.tif"]}

        async def as_in_a_notebook():
            return mr.sweep(loaded, values, measure="mean(u)", outdir=tmp_path / "out", workers=1)

        assert list(asyncio.run(as_in_a_notebook()).table["mean(u)"]) == approx([0.2, 1])
        Image.fromarray(np.zeros((4, 4), np.uint8)).save(tmp_path / "dim.tif")
        with pytest.raises(mr.StudyError, match=r"dim\.tif as it was before"):
            asyncio.run(as_in_a_notebook())

    def test_the_readings_are_those_of_this_machine(self, tmp_path, monkeypatch):
        def swept(folder):
            table = mr.sweep(mr.parse(walkers()), {"target": [20, 30]}, seeds=3, outdir=folder, workers=1).table
            return table.drop(columns="duration_s")

        on_ray = swept(tmp_path / "ray")
        monkeypatch.setattr("morpheus_ray.studies.calls.own_cluster", lambda: None)
        assert on_ray.equals(swept(tmp_path / "here"))

    def test_cancelling_ends_a_run_that_is_under_way(self, tmp_path):
        ode, cancel = mr.parse(logistic(solver='solver="euler" time-step="1"')), threading.Event()
        options = {"outdir": tmp_path, "workers": 1, "cancel": cancel, "on_progress": lambda _: cancel.set()}
        with pytest.raises(mr.Cancelled):
            mr.fit(ode, {"r": (0, 1)}, targets={"n": 1}, set=ENDLESS, **options)

    def test_a_fit(self, tmp_path):
        result = mr.fit(
            mr.parse(logistic()), {"r": (0.1, 2)}, targets={"mean(n, at=2)": exact(2, 0.7)}, outdir=tmp_path
        )
        assert result.parameters["r"] == approx(0.7, rel=1e-3)

    def test_a_cancelled_call_frees_its_worker(self):
        from morpheus_ray.actors.workers import Workers

        xml = logistic(solver='solver="euler" time-step="1"').encode()
        workers = Workers("builtin", most=1)

        async def cancel_and_go_on():
            await workers.warm_up()
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(workers.simulator.measure(MeasureRequest(xml, {}, [Trial(["n"], ENDLESS)])), 1)
            return await workers.simulator.measure(MeasureRequest(xml, {}, [Trial(["time"])]))

        try:
            assert asyncio.run(cancel_and_go_on())[0].values == {"time": 10}
        finally:
            workers.release()
