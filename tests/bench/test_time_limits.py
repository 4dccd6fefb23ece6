import asyncio
import contextlib
import json
import threading
from types import SimpleNamespace

import pytest

from morpheus_ray.actors.workplace import Workplace
from morpheus_ray.providers import QuotaWaits
from tests.bench.support import MODEL, RUN, answer, rubric, write
from tests.scripted_server import ScriptedServer, call, say
from tests.support import needs_sandbox

FINAL = call("final_answer", agentReportedStatus="best_effort", summary="Half.", reproduction=rubric(1, 1, 1, 1))
FACTS = ("status", "stop_reason", "artifact_status", "technical_score", "reproduction_score", "fidelity")


def facts(lab):
    (run,) = lab.rows()
    return tuple(run[name] for name in FACTS)


class Clock:
    """Notes each time limit that is set, and lets a stalled reply reach it without the wait."""

    def __init__(self):
        self.limits, self.over = [], threading.Event()

    def stall(self):
        self.expire()
        self.over.wait(120)
        return FINAL


@pytest.fixture
def clock(monkeypatch):
    clock, real = Clock(), QuotaWaits.time_limit

    @contextlib.asynccontextmanager
    async def time_limit(quota, seconds):
        async with real(quota, seconds):
            (timeout,), loop = quota._seconds_left, asyncio.get_running_loop()
            clock.limits.append(round(timeout.when() - loop.time(), -2))
            clock.expire = lambda: loop.call_soon_threadsafe(timeout.reschedule, 0)
            yield

    monkeypatch.setattr(QuotaWaits, "time_limit", time_limit)
    return clock


def test_one_session_gets_no_feedback_and_its_best_attempt_stands_in_for_a_missing_model(lab):
    script = [
        call("write_model_xml", xml_content=MODEL, file_name="try.xml"),
        call("run_morpheus_model", xml_path="try.xml"),
    ]
    with ScriptedServer([*script, FINAL]) as server:
        lab.run(lab.paper(), *lab.model(server), "--protocol", "time-limit")
    assert "one session of 240 minutes" in server.requests[0].text
    assert "after 230 minutes" in server.requests[0].text
    assert facts(lab) == ("completed", "agent_finished", "scoreable", 7, 4, 1.0)
    (job,) = lab.benchmarks[0].glob("*_mcp")
    assert json.loads((job / "canonical_selection.json").read_text())["path"] == "attempts/attempt_001/model.xml"
    assert (job / "transcripts/subject.jsonl").is_file()


def test_simulations_are_refused_in_the_reserve_but_the_hosts_are_not(lab):
    with ScriptedServer([write(MODEL), RUN, FINAL]) as server:
        lab.run(lab.paper(), *lab.model(server), "--total-time-limit-ms", 600_001)
    assert json.loads(server.requests[-1].tool_results[1])["returncode"] == 125
    assert facts(lab) == ("completed", "agent_finished", "scoreable", 7, 4, 1.0)


def test_an_agent_is_stopped_at_the_limit_and_what_it_left_is_scored(lab, clock):
    with ScriptedServer(lambda request: clock.stall() if request.step else write(MODEL)) as server:
        lab.run(lab.paper(), *lab.model(server), "--total-time-limit-ms", 5_000_000)
        clock.over.set()
    assert facts(lab) == ("time_limit", "time_limit", "scoreable", 7, None, 1.0)
    assert (len(server.requests), clock.limits) == (2, [5000])


def test_a_cycle_that_takes_too_long_costs_only_that_cycle(lab, clock):
    replies = iter([None, write(MODEL) + RUN, answer()])
    with ScriptedServer(lambda _: next(replies) or clock.stall()) as server:
        lab.run(lab.paper(), *lab.model(server), "--codex-turn-timeout-ms", 6_000_000)
        clock.over.set()
    assert clock.limits == [6000, 6000]
    (run,) = lab.rows()
    assert (run["status"], run["cycles"], run["timeout_turns"]) == ("completed", 2, 1)


@needs_sandbox
def test_without_a_simulator_there_is_one_cycle_and_no_word_of_how_the_model_ran(lab):
    broken = call("shell", command="echo '<MorpheusModel/>' > model.xml")
    with ScriptedServer([broken, say("", "refused"), answer()]) as server:
        lab.run(lab.paper(), *lab.model(server), "--benchmark-mode", "python_web")
    assert "rerun" not in server.requests[-1].texts[-1]
    assert facts(lab) == ("max_turns", "max_turns", "scoreable", 0, 8, 0.0)


def test_waiting_for_a_worker_is_not_the_agents_time(lab, monkeypatch):
    def noting_waits(workplace, waiting):
        async def simulate(request, folder):
            async with waiting():
                cutoffs.append((workplace.results / "subject_deadline.json").read_text())
                await asyncio.sleep(0.5)
            cutoffs.append((workplace.results / "subject_deadline.json").read_text())
            return await workplace.simulator.simulate(request, folder)

        return SimpleNamespace(simulate=simulate)

    cutoffs = []
    monkeypatch.setattr(Workplace, "simulator_noting_waits", noting_waits)
    with ScriptedServer(lambda request: (write(MODEL) + RUN, FINAL)[request.step]) as server:
        lab.run(lab.paper(), *lab.model(server), "--protocol", "time-limit")
    before, after = (json.loads(each)["hardCutoffEpochMs"] for each in cutoffs)
    assert after - before > 400
    events, (run,) = {row["text"]: row["time"] for row in lab.rows("events")}, lab.rows()
    assert run["agent_wall_s"] < (events["agent_stopped"] - events["cycle_started"]).total_seconds() - 0.4
    assert run["quota_wait_s"] == 0
