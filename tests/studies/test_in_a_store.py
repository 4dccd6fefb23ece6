"""Sweeps and fits whose `--outdir` is a URI. Each folder stands for a machine."""

import asyncio
import io
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager

import pandas as pd
import pytest
from typer.testing import CliRunner

import morpheus_ray as mr
from morpheus_ray.cli.app import app
from morpheus_ray.results import claims, status
from morpheus_ray.studies import calls, store
from tests.api.models import logistic
from tests.s3 import SECRET, serving_s3
from tests.studies.support import InProcess
from tests.support import MORPHEUS_RAY, eventually

MODEL = logistic(solver='solver="euler" time-step="1"')


@pytest.fixture
def s3(monkeypatch):
    monkeypatch.setattr(store, "SEND_EVERY_S", 0.01)
    with serving_s3(monkeypatch) as s3:
        yield s3


@pytest.fixture
def machine(tmp_path, monkeypatch):
    @contextmanager
    def at(name):
        (tmp_path / name).mkdir(exist_ok=True)
        measurer = InProcess()
        monkeypatch.setattr(calls, "_on_workers", lambda job, *_: asyncio.run(job(measurer, lambda: 1)))
        with chdir(tmp_path / name):
            yield measurer

    return at


def sweep(s3, count, model=MODEL, **options):
    return mr.sweep(mr.parse(model), {"K": range(1, count + 1)}, measure="n", outdir=s3.uri(login=True), **options)


def stored_runs(s3):
    texts = (text for name, text in s3.objects().items() if name.startswith("runs/journal"))
    return len({line for text in texts for line in text.splitlines()[1:]})


def test_after_kill_9_a_machine_with_an_empty_disk_repeats_no_finished_run(s3, machine, tmp_path):
    with machine("first"):
        sweep(s3, 20)
    (tmp_path / "m.xml").write_text(MODEL)
    words = ["sweep", str(tmp_path / "m.xml"), "--measure", "n", "-o", s3.uri(login=True), "--workers", "1", "--set"]
    with subprocess.Popen([*MORPHEUS_RAY, *words, "Time/StopTime/@value=3,1e11"], cwd=tmp_path) as doomed:
        try:
            eventually(lambda: stored_runs(s3) == 21)
            with machine("first"), pytest.raises(mr.StudyError, match="in use"):
                sweep(s3, 20)
        finally:
            doomed.kill()
    assert any("journal-parts" in name for name in s3.objects())
    assert "stopped" in CliRunner().invoke(app, ["status", s3.uri()]).stdout

    with machine("empty") as measurer:
        said = CliRunner().invoke(app, [*words, "Time/StopTime/@value=3,4,5"])
    assert (said.exit_code, measurer.runs, s3.uri() in said.stdout, SECRET in said.output) == (0, 2, True, False)
    files = {name: text for name, text in s3.objects().items() if ".drivers" not in name}
    assert set(files) == {"runs/journal.jsonl", "runs/sweep.parquet", "runs/sweep.png"}
    assert list(pd.read_parquet(io.BytesIO(files["runs/sweep.parquet"]))["end_time"]) == [3, 4, 5]

    with machine("first") as measurer:  # Its own journal is behind by now.
        sweep(s3, 21)
    assert (measurer.runs, stored_runs(s3)) == (1, 24)


def test_a_fit_stores_its_runs_as_it_goes(s3, machine):
    def die_once_stored(progress):
        if progress.done >= 10:
            eventually(lambda: stored_runs(s3) == progress.done)
            s3.refusal = lambda *_: ("503 Slow Down", "SlowDown")
            raise KeyboardInterrupt

    def fit(**options):
        return mr.fit(
            mr.parse(MODEL), {"r": (0.1, 1)}, targets={"n": 5}, seeds=1, max_runs=90, outdir=s3.uri(), **options
        )

    with machine("first") as first, pytest.raises(OSError, match="Refused"):
        fit(on_progress=die_once_stored)
    s3.refusal = lambda *_: None
    with machine("empty") as second, pytest.MonkeyPatch.context() as patch:
        patch.setattr(status, "_process_space", lambda: "elsewhere")
        told = []
        assert fit(on_warning=told.append).runs == first.runs + second.runs
    assert "Taking over" in told[0] and json.loads(s3.objects()["runs/fit.json"])


def test_a_store_that_stays_away_stops_the_sweep_and_its_machine_keeps_the_runs(s3, machine, monkeypatch):
    def refuse_the_journal(progress):
        s3.refusal = lambda method, path: (method == "PUT" and "/0/" in path) and ("503 Slow Down", "SlowDown")

    monkeypatch.setattr(claims, "PATIENCE_S", 0)
    with machine("only") as first, pytest.raises(OSError, match="Refused"):
        sweep(s3, 500, on_progress=refuse_the_journal)
    assert stored_runs(s3) == 0 < first.runs < 500
    s3.refusal = lambda *_: None
    with machine("only") as second:
        sweep(s3, first.runs)
    assert (second.runs, stored_runs(s3)) == (0, first.runs)


def test_a_driver_that_is_taken_over_from_stops_and_spoils_nothing(s3, machine, monkeypatch):
    def take_over(progress):
        if progress.done == 1:
            monkeypatch.setattr(status, "_process_space", lambda: "elsewhere")
            with machine("second"), ThreadPoolExecutor(1) as thread:
                thread.submit(sweep, s3, 2, on_warning=lambda _: None).result()

    monkeypatch.setattr(status, "BEAT_S", 0.02)
    with machine("first") as first, pytest.raises(claims.Superseded):
        sweep(s3, 2000, on_progress=take_over)
    assert first.runs < 2000 and len(pd.read_parquet(io.BytesIO(s3.objects()["runs/sweep.parquet"]))) == 2


def test_only_a_sound_restart_discards_the_runs_of_another_model(s3, machine):
    changed = logistic(solver='solver="euler" time-step="0.5"')
    with machine("first"):
        sweep(s3, 3)
    with machine("second"):
        with pytest.raises(mr.StudyError, match=r"s3://.* holds runs of the model as it was"):
            sweep(s3, 2, changed)
        with pytest.raises(mr.StudyError, match="0 runs"):
            sweep(s3, 2, changed, restart=True, seeds=0)
        assert stored_runs(s3) == 3
        expected = sweep(s3, 2, changed, restart=True).table
    with machine("first") as measurer:
        assert sweep(s3, 2, changed).table.equals(expected)
    assert (measurer.runs, stored_runs(s3)) == (0, 2)
