"""Real actors on a private Ray, and what happens when they die."""

import asyncio
import errno
import os
import random
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from unittest.mock import AsyncMock, Mock

import httpx
import psutil
import pytest

from morpheus_ray.actors.local_ray import ClusterError, connect
from morpheus_ray.actors.suspicion import HostDied
from morpheus_ray.actors.transfer import unpack
from morpheus_ray.actors.workplace import SessionLost, to_go_on_with
from morpheus_ray.events import Noted, read_records
from morpheus_ray.other_processes import of_each
from morpheus_ray.toolkit.simulator import SimulationRequest
from tests.bench.support import ENDLESS_MODEL, MODEL
from tests.processes import descendants, running, survivors
from tests.support import eventually

SESSIONS = 30


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setenv("OTHER_API_KEY", "for nobody")
        patch.setenv("OLLAMA_BASE_URL", "http://127.0.0.1:1/of-the-node")
        patch.setenv("RAY_memory_usage_threshold", "0.001")  # as if other programs had filled the memory
        cluster = stack.enter_context(connect())
        yield cluster


@pytest.fixture(scope="module")
def fleet(cluster):
    from morpheus_ray.actors.fleet import Fleet
    from morpheus_ray.actors.staff import WorkerSettings

    fleet = Fleet(WorkerSettings("builtin", most=1), host_keys={"SOME_API_KEY": "for hosts only"})
    asyncio.run(fleet.warm_up())
    yield fleet
    fleet.close()


def run(fleet, work, folder, inputs=None):
    return asyncio.run(fleet.run(work, inputs or {}, partial(unpack, folder=folder), lambda _: None))


def test_the_dashboard_needs_the_token_and_names_the_actors(cluster, fleet):
    with httpx.Client(base_url=cluster.dashboard_url, trust_env=False, timeout=60) as client:
        assert client.get("/api/v0/actors").status_code == 401
        token = os.environ.get("RAY_AUTH_TOKEN") or cluster.token_file.read_text().strip()
        reply = client.get("/api/v0/actors?detail=1", headers={"Authorization": f"Bearer {token}"})
    actors = reply.json()["data"]["result"]["result"]
    cpus = {actor["name"].rpartition("-")[0]: actor["required_resources"].get("CPU", 0) for actor in actors}
    assert cpus == {"simulation-worker": 1, "simulation-pool": 0, "session-host": 0}
    assert "for hosts only" not in reply.text


def test_no_process_of_ray_inherits_a_key(fleet):
    environments = list(of_each(descendants(), psutil.Process.environ).values())
    assert any("RAY_JOB_ID" in environment for environment in environments)
    assert "for nobody" not in str(environments)


def test_more_threads_than_any_node_has_are_refused(cluster):
    from morpheus_ray.actors.workers import Workers

    with pytest.raises(ClusterError, match=f"{cluster.cpus + 1} threads, and no Ray node has more CPUs than"):
        asyncio.run(Workers("builtin", threads=cluster.cpus + 1).warm_up())


def test_a_pool_that_stays_silent_is_an_error(fleet, monkeypatch):
    monkeypatch.setattr("morpheus_ray.actors.starting.LONGEST_SILENCE_S", 1)
    (pool,) = running("SimulationPool")
    pool.suspend()
    try:
        eventually(lambda: pool.status() == psutil.STATUS_STOPPED)
        with pytest.raises(ClusterError, match="simulation pool has not answered"):
            asyncio.run(fleet.tend())
    finally:
        pool.resume()


def test_a_session_has_the_users_home_and_keys(fleet, tmp_path):
    async def work(_):
        return Path.home(), os.environ["SOME_API_KEY"]

    assert run(fleet, work, tmp_path) == (Path.home(), "for hosts only")


def test_a_session_has_no_endpoint_that_the_driver_did_not_send(fleet, tmp_path):
    async def work(_):
        return os.environ.get("OLLAMA_BASE_URL")

    assert run(fleet, work, tmp_path) is None


def test_a_host_that_dies_with_a_lost_pool_stops_the_run_with_a_message(fleet, tmp_path, monkeypatch):
    from ray.exceptions import ActorDiedError

    monkeypatch.setattr(fleet._hosts, "run", AsyncMock(side_effect=HostDied))
    monkeypatch.setattr(fleet, "_pool", Mock(**{"abandon.remote": AsyncMock(side_effect=ActorDiedError)}))
    with pytest.raises(ClusterError, match="pool cannot be restarted"):
        run(fleet, None, tmp_path)


def test_large_files_travel_both_ways(fleet, tmp_path):
    async def work(workplace):
        workplace.results.mkdir()
        (workplace.results / "reversed").write_bytes((workplace.folder / "data/in").read_bytes()[::-1])

    content = random.Random(1).randbytes(9_000_000)
    run(fleet, work, tmp_path, {"data/in": content})
    assert (tmp_path / "reversed").read_bytes() == content[::-1]


def test_the_driver_gets_files_while_a_session_runs(fleet, tmp_path):
    async def work(workplace):
        workplace.results.mkdir()
        (workplace.results / "draft").write_text("x")
        workplace.report("drafted")
        while not (tmp_path / "draft").exists():
            await asyncio.sleep(0.05)
        (workplace.results / "draft").write_text("final")

    run(fleet, work, tmp_path)
    assert (tmp_path / "draft").read_text() == "final"


def test_a_file_that_a_session_removes_goes_from_the_driver_too(fleet, tmp_path):
    async def work(workplace):
        workplace.results.mkdir()
        for name in ("old model", "kept"):
            (workplace.results / name).write_text("x")
        await workplace.publish()
        (workplace.results / "old model").unlink()

    (tmp_path / "the driver's own").touch()
    run(fleet, work, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "the driver's own"]


def test_an_event_is_stored_on_the_driver_before_the_job_goes_on(fleet, tmp_path):
    async def work(workplace):
        log, found = await workplace.open_log(), []
        for number in range(3):
            (workplace.results / f"file {number}").touch()
            await log.append(Noted(topic="written"))
            found.append((len(read_records(tmp_path / "events")), (tmp_path / f"file {number}").exists()))
        return found

    assert run(fleet, work, tmp_path) == [(1, True), (2, True), (3, True)]
    assert run(fleet, work, tmp_path, to_go_on_with(tmp_path)) == [(4, True), (5, True), (6, True)]


def test_one_host_holds_many_sessions_at_once(fleet, tmp_path):
    async def work(workplace):
        while len(list(workplace.folder.parent.iterdir())) < SESSIONS and not (tmp_path / "met").exists():
            await asyncio.sleep(0.05)
        (tmp_path / "met").touch()
        return os.getpid()

    async def together():
        return await asyncio.gather(
            *(fleet.run(work, {}, partial(unpack, folder=tmp_path), print) for _ in range(SESSIONS))
        )

    assert len(set(asyncio.run(together()))) == 1


def test_a_session_that_raises_keeps_its_files(fleet, tmp_path):
    async def work(workplace):
        workplace.results.mkdir()
        (workplace.results / "so far").write_text("x")
        raise KeyError("k")

    with pytest.raises(SessionLost, match=r"^KeyError: 'k'$"):
        run(fleet, work, tmp_path)
    assert (tmp_path / "so far").exists()


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT])
def test_a_full_disk_or_quota_is_no_fault_of_the_job(fleet, tmp_path, number):
    async def work(_):
        raise OSError(number, os.strerror(number))

    with pytest.raises(SessionLost) as raised:
        run(fleet, work, tmp_path)
    assert raised.value.is_for_lack_of_room


def test_a_job_after_the_hosts_retire_gets_a_new_process(fleet, tmp_path):
    async def work(_):
        return os.getpid()

    before = run(fleet, work, tmp_path)
    fleet.retire_hosts()
    assert run(fleet, work, tmp_path) != before


def test_a_killed_worker_takes_its_process_along_and_the_simulation_is_repeated(fleet, tmp_path):
    async def work(workplace):
        request = SimulationRequest(ENDLESS_MODEL.encode(), time_limit_s=3)
        return await workplace.simulator.simulate(request, workplace.results)

    (child,) = running("morpheus_ray.actors.simulation_process")
    tree = [child, *child.children()]

    async def kill_midway():
        working = asyncio.create_task(fleet.run(work, {}, partial(unpack, folder=tmp_path), print))
        await asyncio.to_thread(eventually, lambda: child.cwd().endswith("inputs"))
        child.parent().kill()
        return await working

    assert asyncio.run(kill_midway()).timed_out
    assert survivors(tree) == []


def test_a_dead_host_is_replaced_and_its_simulation_stopped(fleet, tmp_path):
    async def work(workplace):
        simulating = asyncio.create_task(
            workplace.simulator.simulate(SimulationRequest(ENDLESS_MODEL.encode()), tmp_path)
        )
        await asyncio.wait([simulating], timeout=1)
        psutil.Process().kill()

    async def simulate(workplace):
        return await workplace.simulator.simulate(SimulationRequest(MODEL.encode()), workplace.results)

    with pytest.raises(SessionLost, match="host died"):
        run(fleet, work, tmp_path)
    assert run(fleet, simulate, tmp_path).return_code == 0
    assert len(list(tmp_path.glob("plot_*.png"))) == 11


def test_idle_workers_and_hosts_go_and_come_back(fleet, tmp_path, monkeypatch):
    import ray

    from morpheus_ray.actors import roster, staff

    async def process_id(_):
        return os.getpid()

    async def simulate(workplace):
        return await workplace.simulator.simulate(SimulationRequest(MODEL.encode()), workplace.results)

    host = psutil.Process(run(fleet, process_id, tmp_path))
    monkeypatch.setattr(roster, "IDLE_S", 0)
    asyncio.run(fleet.tend())
    ray.get(fleet._pool.__ray_call__.remote(lambda _: setattr(staff, "PRIVATE_IDLE_S", 0)))
    eventually(lambda: ray.available_resources().get("CPU") == ray.cluster_resources()["CPU"])
    eventually(lambda: not survivors([host]))
    assert run(fleet, simulate, tmp_path).return_code == 0


def test_a_job_is_told_that_it_waits_for_a_worker_only_while_another_job_has_it(fleet, tmp_path):
    from morpheus_ray.actors.pool_simulator import UNWATCHED_S

    def simulating(*limits_s):
        async def work(workplace):
            waits = []

            @asynccontextmanager
            async def waiting():
                waits.append("began")
                yield
                waits.append("ended")

            simulator = workplace.simulator_noting_waits(waiting)
            requests = [SimulationRequest(ENDLESS_MODEL.encode(), time_limit_s=each) for each in limits_s]
            await asyncio.gather(*(simulator.simulate(request, workplace.results) for request in requests))
            return waits

        return work

    async def side_by_side():
        def begin(name, work):
            return asyncio.create_task(fleet.run(work, {}, partial(unpack, folder=tmp_path / name), print, name=name))

        first = begin("first", simulating(600, 600))
        while not await fleet._pool.until_job_is.remote("first", served=True):
            await asyncio.sleep(0.05)
        second = begin("second", simulating(1.5))
        while not await fleet._pool.until_job_is.remote("second", served=False):
            await asyncio.sleep(0.05)
        await asyncio.sleep(2 * UNWATCHED_S)
        first.cancel()
        return await second

    assert asyncio.run(side_by_side()) == ["began", "ended"]
    assert run(fleet, simulating(1.5, 0.1), tmp_path) == []
