"""Commands that join a cluster of several nodes, and what happens when its parts die."""

import json
import re
import socket
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from morpheus_ray.actors.errors import ClusterError
from morpheus_ray.actors.joining import require_valid
from tests.actors.campaign import FAULTS, QUICK_FAULTS, SEEDS, Campaign, Record, Study
from tests.actors.nodes import LoopbackCluster
from tests.bench.support import CHECKS, JUDGED, MODEL, RUN, answer, benchmark_in, finish, pdf, rows, start, write
from tests.evaluate.pipeline.scripts import model_reply, write_project
from tests.s3 import serving_s3
from tests.scripted_server import KEY, ScriptedServer, call
from tests.support import MORPHEUS_RAY

STEPS = [write(MODEL), RUN, answer()]
METRICS = {"jobs", "simulations_waiting", "simulation_workers", "simulations_total", "tokens_total", "cost_usd"}
METRICS |= {"limiter_wait_seconds_total", "requests_waiting", "requests_in_flight"}


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    with LoopbackCluster(tmp_path_factory, head_labelled=True, dashboard=True) as cluster:
        yield cluster


@pytest.fixture
def cluster(head):
    yield head
    head.kill_all_but_the_head()


def sweep(cluster, folder, address=None, **variables):
    (folder / "model.xml").write_text(MODEL)
    flags = ["model.xml", "--set", "k=0.1,0.2", "--measure", "mean(u)", "--address", address or cluster.address]
    return finish(start(folder, *flags, command=[*MORPHEUS_RAY, "sweep"], **cluster.environment | variables))


@pytest.mark.parametrize("address", ["ray://head:10001", "http://head:8265"])
def test_an_address_for_ray_clients_gets_the_line_that_submits_a_job(address):
    with pytest.raises(ClusterError, match="ray job submit"):
        require_valid(address)


@pytest.mark.parametrize(
    "address", ["", "head", "head:", ":6379", "head:x", "head:70000", "a@head:1", "head:1/x", "[:1"]
)
def test_an_address_needs_a_host_and_a_port(address):
    with pytest.raises(ClusterError, match="HOST:PORT"):
        require_valid(address)


def test_what_keeps_a_command_from_a_cluster_is_named(cluster, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "No Ray cluster answers at" in sweep(cluster, tmp_path, f"127.0.0.1:{unused.getsockname()[1]}").stderr
    assert "is not a Ray head" in sweep(cluster, tmp_path, cluster.head.dashboard).stderr
    assert "wants another token" in sweep(cluster, tmp_path, RAY_AUTH_TOKEN="0" * 64).stderr
    assert "No Ray node labelled morpheus-ray/role=simulation has a CPU" in sweep(cluster, tmp_path).stderr


@pytest.mark.timeout(600)
def test_a_run_keeps_its_places_and_its_keys_and_shows_its_work(cluster, tmp_path):
    (tmp_path / "checks").mkdir()
    (tmp_path / "checks/decay.yaml").write_text(CHECKS + JUDGED)
    (tmp_path / "decay.pdf").write_bytes(pdf("decay"))
    for_sessions, for_simulations = cluster.add(), cluster.add(labelled=True)
    seen, metrics = {}, set()

    def look():
        for _ in range(30):  # A scrape has only the gauges that were reported since the one before.
            metrics.update(re.match(r"ray_morpheus_(\w+)", line)[1] for line in cluster.metrics())
            if metrics >= METRICS:
                break
            time.sleep(1)
        seen["pages"] = [cluster.get(path).text for path in ("/logical/actors", "/api/jobs/", "/nodes?view=summary")]
        seen.update({what: cluster.listed(what) for what in ("actors", "tasks", "jobs", "runtime_envs", "workers")})
        seen["logs"] = [node.logs().decode(errors="replace") for node in cluster.nodes]
        seen["environments"] = environments = []
        for process in for_simulations.processes():
            with suppress(psutil.Error):
                environments.append(process.environ())

    def script(request):
        step = request.step if "of the paper decay" in request.text else "judge"
        if step == 2:
            look()
        return call("final_answer", observation="It is smoother.", answer="yes") if step == "judge" else STEPS[step]

    with ScriptedServer(script) as server:
        flags = ["decay.pdf", "--model", "openai:scripted", "--base-url", server.base_url(), "--no-analysis"]
        flags += ["--price", "openai:scripted=1/1/1", "--max-cost", 100, "--address", cluster.address]
        flags += ["--judge-model", "openai:scripted", "--judge-base-url", server.base_url()]
        ended = finish(start(tmp_path, *flags, **cluster.environment, OPENAI_API_KEY=KEY))
    assert ended.returncode == 0, ended.stdout + ended.stderr

    (run,) = rows(benchmark := benchmark_in(tmp_path), "runs")
    assert (run["status"], run["cycles"], run["fidelity"], run["fidelity_coverage"]) == ("completed", 1, 1, 1)
    assert [attempt["return_code"] for attempt in rows(benchmark, "attempts")] == [0] * 2
    assert "Recovery pass" not in ended.stdout

    places = {a["name"]: (a["node_id"], a["required_resources"]) for a in seen["actors"] if a["state"] == "ALIVE"}
    others = dict.fromkeys(["session-host-1", "judge-1", "limiter-1", "simulation-pool-1"], (for_sessions.id, {}))
    assert places == others | {"simulation-worker-1": (for_simulations.id, {"CPU": 1})}
    assert f"began hosting {run['run_id']} (1 under way)" in seen["logs"][cluster.nodes.index(for_sessions)]
    assert f"ended simulating {run['run_id']} (0 under way)" in seen["logs"][cluster.nodes.index(for_simulations)]
    # Ray never forgets a series, so one for each job would fill the memory of a long study.
    assert not [line for line in cluster.metrics("ray_") if run["run_id"] in line]
    stored = [file.read_bytes().decode(errors="replace") for file in benchmark.rglob("*") if file.is_file()]
    assert KEY not in json.dumps([seen, stored, ended.stdout, ended.stderr])
    assert metrics >= METRICS
    assert ended.stderr == ""


def test_the_agent_under_test_has_the_users_variables(cluster, tmp_path):
    agent = 'import os\ndef agent(message):\n    return "At stage " + os.environ.get("SHOP_STAGE", "production")\n'
    with ScriptedServer(model_reply) as server:
        write_project(tmp_path, server, agent, simulation={"total_simulations": 1})
        flags = ["--payload", "payload.json", "--address", cluster.address]
        variables = cluster.environment | {"OPENAI_API_KEY": KEY, "SHOP_STAGE": "test"}
        ended = finish(start(tmp_path, *flags, command=[*MORPHEUS_RAY, "evaluate"], **variables))
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert any("At stage test" in request.text for request in server.requests)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """The results of the study on a private Ray, in a folder."""
    study = Study(folder := tmp_path_factory.mktemp("undisturbed"))
    with ScriptedServer(study.script) as server:
        ended = finish(start(folder, *study.flags(server), OPENAI_API_KEY=KEY))
    assert ended.returncode == 0, ended.stdout + ended.stderr
    (record := Record.of(benchmark_in(folder))).audit(study)
    assert len({row["fidelity"] for row in record.rows("runs")}) > 2
    return record.results


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", [0, *SEEDS])
def test_a_study_on_three_nodes_scores_as_a_local_one_whatever_dies(cluster, undisturbed, tmp_path, monkeypatch, seed):
    """Even seeds write to S3, odd ones to a folder."""
    study = Study(tmp_path, seed)
    with serving_s3(monkeypatch) as s3, ScriptedServer(study.script) as server:
        results = str(tmp_path / "runs") if seed % 2 else s3.uri()
        campaign = Campaign(cluster, study, results, seed, FAULTS if seed else QUICK_FAULTS)
        campaign.run(*study.flags(server))
        record = Record.of(next(Path(results).iterdir())) if seed % 2 else Record.in_store(s3)
    assert record.results == undisturbed
    record.audit(study)
    assert campaign.due.keys() <= {"LeaseCoordinator", "engine"}  # These are not always there to be hit.


def test_a_node_with_another_release_is_named_before_anything_runs(cluster, tmp_path):
    with tempfile.TemporaryDirectory() as old:
        Path(old, "morpheus_ray").mkdir()
        Path(old, "morpheus_ray/__init__.py").write_text("__version__ = '0.0.1'")
        cluster.add(labelled=True, PYTHONPATH=old)
        ended = sweep(cluster, tmp_path)
    assert ended.returncode
    assert re.search(r"Node \S+ \(127.0.0.1\): it has morpheus-ray 0.0.1", ended.stderr)
