"""Three kinds of agent in all five modes on real Ray: killed with `kill -9` on the way, and recovered."""

import itertools
import json
import shlex
import threading
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from morpheus_ray.bench.modes import CAPABILITIES
from morpheus_ray.events import ModelReplied, read_records
from morpheus_ray.other_processes import kill_all
from tests.bench.support import (
    CHECKS,
    CRITERIA,
    JUDGED,
    MODEL,
    answer,
    benchmark_in,
    finish,
    pdf,
    report,
    rows,
    start,
)
from tests.processes import survivors
from tests.scripted_server import INPUT_TOKENS, KEY, ScriptedServer, call, say
from tests.support import eventually, needs_sandbox

pytestmark = [needs_sandbox, pytest.mark.timeout(600)]

CLAIM = json.dumps(dict.fromkeys(CRITERIA, 1) | {"comment": "=1+1"})
WORK = (
    f"printf %s {shlex.quote(MODEL)} > model.xml; out=$(mktemp -u out_XXXXXX); "
    f"morpheus -f model.xml --outdir $out && echo {shlex.quote(CLAIM)} > $out/attempt_reproduction.json; true"
)
CONTENDERS = ("openai:scripted", "codex:scripted", "command:sh")


@dataclass
class Recovered:
    folder: Path
    runs: dict
    requests: list
    held: object
    stdout: str


@pytest.fixture(scope="module")
def recovered(tmp_path_factory):
    home = tmp_path_factory.mktemp("modes")
    (home / "checks").mkdir()
    (home / "decay.pdf").write_bytes(pdf("Decay"))
    (home / "checks/decay.yaml").write_text(CHECKS + JUDGED)
    (home / "agent.sh").write_text(WORK)
    held, is_over, begun, unanswered = {}, threading.Event(), itertools.count(1), []

    def script(request):
        if request.tools == ["final_answer"]:
            return call("final_answer", observation="It is smoother.", answer="yes")
        is_codex = "exec_command" in request.tools
        if request.step == 0:
            # The job after the held ones waits too: the kill could come between its reply and the log.
            if not is_codex and next(begun) == 3 and not is_over.is_set():
                unanswered.append(request)
                is_over.wait(280)
            return call("exec_command", cmd=WORK, yield_time_ms=120_000) if is_codex else call("shell", command=WORK)
        if "Morpheus cannot be run here" not in request.text and held.setdefault(is_codex, request) is request:
            is_over.wait(280)
        return say(json.dumps(report())) if is_codex else answer()

    with ScriptedServer(script) as server:
        flags = ["decay.pdf", "--all-benchmark-modes", "--max-concurrent-jobs", 3, "--base-url", server.base_url()]
        flags += ["--model", "openai:scripted", "--model", "scripted", "--price", "scripted=1/1"]
        flags += ["--agent-command", f"sh {home}/agent.sh", "--agent-path", "agent.sh"]
        flags += ["--judge-model", "openai:scripted", "--judge-base-url", server.base_url()]
        variables = server.environment | {"CODEX_HOME": str(home / "no login")}
        process = start(home, *flags, **variables)
        try:
            eventually(lambda: len(held) == 2 or process.poll() is not None, 240)
            assert process.poll() is None, finish(process)
            processes = process.children(recursive=True)
            assert all(name in str(survivors(processes)) for name in ("simulation_process", "bwrap", "codex"))
        finally:
            process.kill()
        # Two idle agents of Ray take a minute to notice.
        eventually(lambda: all("Agent" in command[0] for command in survivors(processes) if command))
        is_over.set()
        kill_all(processes)
        folder = benchmark_in(home)
        assert len(rows(folder, "runs")) < 15
        ended = finish(start(home, "--recover-run", folder, **variables))
    assert (ended.returncode, ended.stderr) == (0, ""), ended.stdout
    runs = {(run["contender"], run["mode"]): run for run in rows(folder, "runs")}
    requests = [each for each in server.requests if not any(each is one for one in unanswered)]
    return Recovered(folder, runs, requests, held, ended.stdout)


def test_every_agent_is_scored_once_in_every_mode(recovered):
    assert len(rows(recovered.folder, "runs")) == 15
    assert set(recovered.runs) == {(contender, mode) for contender in CONTENDERS for mode in CAPABILITIES}
    for (_, mode), run in recovered.runs.items():
        facts = (run["status"], run["cycles"], run["technical_score"], run["fidelity"], run["fidelity_coverage"])
        assert facts == ("completed", 1, 7, 1.0, 1.0), run
        assert (run["sandbox"] in ("bubblewrap", "seatbelt"), bool(run["attempts"])) == (True, mode != "python_web")
    assert Counter(row["status"] for row in rows(recovered.folder, "checks")) == {"passed": 15 * 3 * 2}


def test_our_loop_repeats_no_logged_call_and_its_totals_cover_both_parts(recovered):
    ours = [run for (contender, _), run in recovered.runs.items() if contender == "openai:scripted"]
    assert {run["input_tokens"] for run in ours} == {2 * INPUT_TOKENS}
    assert sum(request.step == 0 and "shell" in request.tools for request in recovered.requests) == 5
    records = read_records(recovered.folder / recovered.runs["openai:scripted", "morpheus_cli"]["run_id"] / "events")
    assert [record.epoch for record in records if isinstance(record.event, ModelReplied)] == [1, 2]


def test_codex_restarts_its_cycle_and_pays_for_both_parts(recovered):
    run = recovered.runs["codex:scripted", "morpheus_cli"]
    assert (run["executions"], run["attempts"], run["input_tokens"]) == (2, 2, 3 * INPUT_TOKENS)
    assert run["cost_usd"] == pytest.approx((run["input_tokens"] + run["output_tokens"]) / 1e6)
    assert (recovered.folder / run["run_id"] / "codex_home").is_dir()


def test_agents_are_told_the_roles_and_no_bound_and_the_judge_nothing_of_them(recovered):
    for request in recovered.requests:
        body = json.dumps(request.body)
        if request.tools == ["final_answer"]:
            assert not any(word in request.text for word in ("morpheus_", "python_web", "Built it", "Decay"))
        else:
            assert ("Its rate of decay." in body, "0.3173" in body, "more even" in body) == (True, False, False)


def test_self_scores_of_attempts_reach_the_tables_and_the_report_is_made(recovered):
    claims = [row for row in rows(recovered.folder, "attempts") if row["self_score"] is not None]
    assert {(row["self_score"], row["comment"]) for row in claims} == {(4, "=1+1")}
    assert len({row["run_id"] for row in claims}) == 12
    assert f"Report: {recovered.folder / 'report.html'}" in recovered.stdout
    assert len(json.loads((recovered.folder / "benchmark_comparison.json").read_text())["modes"]) == 15


def test_the_key_is_stored_nowhere(recovered):
    assert not [path for path in recovered.folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
