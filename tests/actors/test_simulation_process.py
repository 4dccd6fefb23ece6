import asyncio
import re
import signal
import sys

import psutil
import pytest

from morpheus_ray.actors.simulation_process import CappedLog, EngineUnavailable, Order, SimulationProcess
from morpheus_ray.api.trials import Trial
from morpheus_ray.other_processes import with_descendants
from tests.bench.support import BROKEN_LINE, BROKEN_MODEL, ENDLESS_MODEL, MODEL, eventually
from tests.processes import running, survivors


def order(folder, model):
    (folder / "inputs").mkdir(parents=True)
    (folder / "inputs/model.xml").write_text(model)
    return Order(str(folder), seed=1, threads=1)


def tree():
    """The simulation process and its guard."""
    (child,) = running("morpheus_ray.actors.simulation_process", psutil.Process().children())
    return with_descendants([child])


@pytest.fixture
def process(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    process = SimulationProcess("builtin", tmp_path)
    asyncio.run(process.warm_up())
    yield process
    process.kill()


def test_one_warm_process_without_keys_serves_good_and_bad_models(process, tmp_path):
    before = tree()
    assert "OPENAI_API_KEY" not in before[0].environ()
    assert asyncio.run(process.run(order(tmp_path / "bad", BROKEN_MODEL), 100)).return_code == 1
    assert (tmp_path / "bad/outputs/stderr.log").read_text().startswith(f"model.xml:{BROKEN_LINE}:")
    assert asyncio.run(process.run(order(tmp_path / "good", MODEL), 100)).return_code == 0
    assert len(list((tmp_path / "good/outputs").glob("plot_*.png"))) == 11
    assert tree() == before


def test_the_time_limit_kills_the_tree_and_keeps_the_output(process, tmp_path):
    asyncio.run(process.run(order(tmp_path / "first", MODEL), 100))
    before = tree()
    result = asyncio.run(process.run(order(tmp_path / "endless", ENDLESS_MODEL), 3))
    assert (result.return_code, result.timed_out) == (124, True)
    assert "Time: 0" in (tmp_path / "endless/outputs/stdout.log").read_text()
    assert list((tmp_path / "endless/outputs").glob("plot_*.png"))
    eventually(lambda: not survivors(before))
    assert asyncio.run(process.run(order(tmp_path / "next", MODEL), 100)).return_code == 0


@pytest.mark.skipif(sys.platform == "win32", reason="exit codes of signals")
def test_a_crash_is_a_result_but_a_kill_only_if_it_recurs(process, tmp_path, monkeypatch):
    def send_and_signal(given):
        if signals:
            tree()[0].send_signal(signals.pop())
        send(given)

    send, signals = process._send, [signal.SIGUSR1]
    monkeypatch.setattr(process, "_send", send_and_signal)
    assert asyncio.run(process.run(order(tmp_path / "crashed", MODEL), 100)).return_code == 128 + signal.SIGUSR1
    assert "crashed with exit code" in (tmp_path / "crashed/outputs/stderr.log").read_text()

    signals = [signal.SIGKILL, signal.SIGTERM]
    assert asyncio.run(process.run(order(tmp_path / "killed", MODEL), 100)).return_code == 0
    assert (tmp_path / "killed/outputs/stderr.log").read_text() == ""

    monkeypatch.setattr("morpheus_ray.actors.simulation_process.TRIES_WHEN_KILLED", 2)
    signals = [signal.SIGKILL] * 3
    first, second = asyncio.run(process.measure(tmp_path / "killed", [Trial(seed=1), Trial(seed=2)], 100))
    assert ("exit code 137" in first.error, second.error) == (True, None)


def test_a_model_that_outgrows_the_memory_limit_fails_and_is_not_lost(tmp_path):
    process = SimulationProcess("builtin", tmp_path, memory_mb=64)
    order(tmp_path / "small", MODEL)
    order(tmp_path / "large", re.sub(r'(<Size[^>]* value=")[^"]*', r"\g<1>4000, 4000, 0", ENDLESS_MODEL))
    try:
        small, large = (
            asyncio.run(process.measure(tmp_path / name, [Trial(["mean(u)"])], 100))[0] for name in ("small", "large")
        )
    finally:
        process.kill()
    assert (small.error, large.error) == (None, "The simulation was stopped at its memory limit of 64 MiB.")
    assert (large.end_time, large.was_lost) == (None, False)


def test_a_process_that_has_grown_too_large_is_replaced(process, monkeypatch):
    before = tree()
    monkeypatch.setattr("morpheus_ray.actors.simulation_process.MAX_IDLE_BYTES", 1)
    asyncio.run(process.warm_up())
    assert tree()[0] != before[0]


def test_a_missing_binary_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("MORPHEUS_BIN", str(tmp_path / "missing"))
    with pytest.raises(EngineUnavailable, match="MORPHEUS_BIN"):
        asyncio.run(SimulationProcess("morpheus", tmp_path).warm_up())


def test_a_long_log_keeps_its_beginning_and_its_end(tmp_path):
    with CappedLog(tmp_path / "log", limit=100) as log:
        for number in range(100_000):
            print(number, file=log)
    text = (tmp_path / "log").read_text()
    assert text.startswith("0\n1\n")
    assert text.endswith("99998\n99999\n")
    assert len(text) < 5000
