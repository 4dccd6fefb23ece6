"""Faults that take too long for every run of the tests. They run if MORPHEUS_RAY_FAULT_SEEDS is set."""

import itertools
import json
import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pytest

from morpheus_ray.other_processes import kill_all
from morpheus_ray.results.locations import locate
from tests.actors.campaign import KEYS, PAPERS, SEEDS, Campaign, Record, Study
from tests.actors.nodes import LoopbackCluster
from tests.bench.support import (
    CHECKS,
    ENDLESS_MODEL,
    MODEL,
    REPOSITORY,
    benchmark_in,
    finish,
    pdf,
    rows,
    start,
)
from tests.evaluate.pipeline.scripts import model_reply, write_project
from tests.processes import command_of
from tests.s3 import serving_s3
from tests.scripted_server import KEY, ScriptedServer
from tests.support import MORPHEUS_RAY, eventually

pytestmark = [pytest.mark.skipif(not SEEDS, reason="MORPHEUS_RAY_FAULT_SEEDS is not set"), pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    with LoopbackCluster(tmp_path_factory, head_labelled=True) as cluster:
        yield cluster


@pytest.fixture
def cluster(head):
    yield head
    head.kill_all_but_the_head()


def command(cluster, folder, *words, **variables):
    return start(folder, *words, "--address", cluster.address, command=MORPHEUS_RAY, **cluster.environment, **variables)


def succeeded(process):
    ended = finish(process)
    assert (ended.returncode, "Traceback" in ended.stderr) == (0, False), ended.stdout + ended.stderr
    return ended


def test_a_job_that_keeps_crashing_its_worker_fails_alone(cluster, tmp_path):
    for folder in ("checks", "solutions"):
        (tmp_path / folder).mkdir()
    for name, model in {"a": MODEL, "b": ENDLESS_MODEL.replace("Decay", "unlucky"), "c": MODEL}.items():
        (tmp_path / f"{name}.pdf").write_bytes(pdf(name))
        (tmp_path / f"checks/{name}.yaml").write_text(CHECKS)
        (tmp_path / f"solutions/{name}.xml").write_text(model)
    node = cluster.add(labelled=True)
    flags = ["--papers-dir", tmp_path, "--agent", "oracle", "--max-concurrent-jobs", 3, "--no-analysis"]
    driver = command(cluster, tmp_path, "run", *flags)
    while driver.poll() is None:
        if any("unlucky" in model for model in node.simulating().values()):
            cluster.kill_actor("SimulationWorker")
        time.sleep(0.1)
    said = finish(driver).stdout
    runs = {run["paper"]: run for run in rows(benchmark_in(tmp_path), "runs")}
    assert [runs[name]["fidelity"] for name in "abc"] == [1, None, 1], said
    assert (runs["b"]["stop_reason"], "worker died 4 times" in runs["b"]["error"]) == ("infrastructure_failure", True)


@pytest.mark.parametrize("role", ["simulation", "session"])
def test_a_node_with_a_full_disk_stops_the_run_and_no_model_is_blamed(cluster, tmp_path, role):
    study = Study(tmp_path)
    campaign = Campaign(cluster, study, str(tmp_path / "benchmark_runs"), 1, [f"full {role} node"])
    with ScriptedServer(study.script) as server:
        campaign.run(*study.flags(server))
    (record := Record.of(benchmark_in(tmp_path))).audit(study)
    assert (campaign.recoveries, record.results["failed tools"]) == (1, [])
    assert {row["return_code"] for row in record.rows("attempts")} == {0}


def test_a_run_whose_only_fit_node_is_lost_stops_and_can_go_on(cluster, tmp_path):
    study, node = Study(tmp_path), cluster.add(labelled=True)
    with ScriptedServer(study.script) as server, TemporaryDirectory() as old:
        Path(old, "morpheus_ray").mkdir()
        Path(old, "morpheus_ray/__init__.py").write_text("__version__ = '0.0.1'")
        driver = command(cluster, tmp_path, "run", *study.flags(server), **KEYS)
        eventually(lambda: study.answered)
        node.kill()
        late = cluster.add(labelled=True, PYTHONPATH=old)
        stopped = finish(driver)
        assert (stopped.returncode, "It gets no simulations" in stopped.stderr) == (1, True), stopped.stderr
        assert "--recover-run" in stopped.stderr
        late.kill()
        cluster.add(labelled=True)
        succeeded(command(cluster, tmp_path, "run", "--recover-run", benchmark_in(tmp_path), **KEYS))
    Record.of(benchmark_in(tmp_path)).audit(study)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sweep_that_loses_a_node_has_the_rows_of_a_local_one(cluster, tmp_path, seed):
    (tmp_path / "model.xml").write_text(MODEL.replace("20, 20, 0", "300, 300, 0"))
    flags = ["sweep", "model.xml", "--set", "k=linspace(0.1,0.9,9)", "--seeds", 20, "--measure", "mean(u)"]
    nodes, chance = [cluster.add(labelled=True) for _ in range(2)], random.Random(seed)
    driver = command(cluster, tmp_path, *flags, "--outdir", "there")
    eventually(lambda: all(node.actors("SimulationWorker") for node in nodes) and nodes[0].simulating())
    time.sleep(chance.uniform(0, 0.2))
    nodes[0].kill()
    eventually(lambda: kill_all(nodes[1].simulating()))
    succeeded(driver)
    succeeded(start(tmp_path, *flags, "--outdir", "here", command=MORPHEUS_RAY))
    there, here = (
        duckdb.sql(f"SELECT * EXCLUDE duration_s FROM '{tmp_path}/{name}/sweep.parquet' ORDER BY ALL").fetchall()
        for name in ("there", "here")
    )
    assert (there, len(here)) == (here, 180)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_evaluation_that_loses_its_judges_node_scores_as_before(cluster, tmp_path, seed):
    node, numbers, fatal = cluster.add(), itertools.count(), None

    def script(request):
        if next(numbers) == fatal:
            node.kill()
        return model_reply(request)

    def evaluated(name):
        write_project(folder := tmp_path / name, server, simulation={"total_simulations": 4})
        succeeded(command(cluster, folder, "evaluate", "--payload", "payload.json", OPENAI_API_KEY=KEY))
        (run,) = folder.glob("results/runs/*")
        stored = json.loads((run / "run.json").read_text())
        scores = {each["id"]: [verdict["score"] for verdict in each["verdicts"]] for each in stored["conversations"]}
        return scores, stored["usage"]

    with ScriptedServer(script) as server:
        undisturbed = evaluated("undisturbed")
        fatal = next(numbers) + 1 + random.Random(seed).randrange(len(server.requests))
        assert evaluated("disturbed") == undisturbed
    assert node.process.poll() is not None


def test_a_submitted_study_in_s3_outlasts_its_actors_and_its_driver(tmp_path, monkeypatch):
    """The second submission recovers the first."""
    study, faults = Study(tmp_path, seed=1), {4: "ray::SessionHost", 8: "ray::SimulationPool", 12: "morpheus_ray.bench"}

    def script(request):
        # Replies come side by side, so their count can pass a number unseen.
        if title := faults.pop(next((due for due in list(faults) if due <= len(study.answered)), None), None):
            processes = local.children(recursive=True)
            assert kill_all([next(each for each in processes if title in str(command_of(each).split()[:3]))])
        return study.script(request)

    with serving_s3(monkeypatch) as s3, ScriptedServer(script) as server:
        submit = [Path(sys.executable).with_name("ray"), "job", "submit", "--", "python", "-m", "morpheus_ray.bench"]
        local = start(tmp_path, command=[sys.executable, REPOSITORY / "cluster/local.py", "--nodes", "1"], **KEYS)
        try:
            lines = itertools.takewhile(lambda line: "Ctrl+C" not in line, local.stdout)
            exports = dict(line.split()[1].split("=") for line in lines if "export" in line)
            first = finish(start(tmp_path, *study.flags(server), "--results-dir", s3.uri(), command=submit, **exports))
            assert (first.returncode, faults) == (1, {}), first.stdout + first.stderr
            (run,) = locate(s3.uri()).glob("*")
            assert str(run) in first.stdout
            second = succeeded(start(tmp_path, "--recover-run", run, command=submit, **exports))
        finally:
            local.terminate()
            finish(local)
        (record := Record.in_store(s3)).audit(study)
    assert [row["status"] for row in record.rows("runs")] == ["completed"] * PAPERS
    assert KEY not in first.stdout + second.stdout
