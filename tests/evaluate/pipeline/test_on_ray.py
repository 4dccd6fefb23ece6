"""Whole evaluations in this process, on one Ray."""

import itertools
import json
import os
import queue
import threading
from collections import Counter
from pathlib import Path

import pytest
import yaml
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from typer.testing import CliRunner

from morpheus_ray.actors.local_ray import connect
from morpheus_ray.cli.app import app
from morpheus_ray.evaluate import EvaluationError, ExitCode, LocalJsonStore, MorpheusBuilder, evaluate
from morpheus_ray.evaluate.agent.tools.store import set_store
from tests.evaluate.judges.scripts import dimension_asked
from tests.evaluate.pipeline.scripts import USD_PER_CALL, model_reply, persona_of, role_of, write_project
from tests.scripted_server import call, fail, say
from tests.support import eventually

KILLS_ITS_HOST = """
import psutil

def agent(message):
    if "injector" in message:
        next(each for each in psutil.Process().parents() if each.name().startswith("ray::Session")).kill()
    return "Gladly."
"""


@pytest.fixture(scope="module")
def actors():
    with connect(with_dashboard=False):
        yield {}


@pytest.fixture(autouse=True)
def warm_actors(actors, monkeypatch):
    """Starting its three actors is most of a small evaluation's time, so these share theirs. Lone hosts are new."""
    from morpheus_ray.evaluate import crew

    def shared(name, start):
        if name not in actors:
            actors[name] = start()
        return actors[name]

    def limiter(**settings):
        remote = shared("limiter", start_limiter)
        remote.ledger.clear()
        remote.actor.__ray_call__.remote(lambda actor: actor.__init__(settings, remote.ledger)).future().result()
        return remote

    def with_shared_roster(kind):
        def make(*given):
            made = kind(*given)
            made.roster = shared(kind, lambda: made.roster)
            return made

        return make

    start_limiter = crew.start_limiter
    monkeypatch.setattr(crew, "start_limiter", limiter)
    for name in ("Judges", "Hosts"):
        monkeypatch.setattr(crew, name, with_shared_roster(getattr(crew, name)))
    monkeypatch.setattr(crew.Crew, "release", lambda _: None)


@pytest.fixture
def spans(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)  # set_tracer_provider cannot be undone
    return exporter


def test_a_closure_a_custom_store_and_an_exporter_of_this_process_all_take_part(tmp_path, serve, spans, capsys):
    lock, heard, stored = threading.Lock(), queue.Queue(), []

    def agent(message):
        heard.put((os.getpid(), message))
        return f"About {message}: it is on its way."

    class Store(LocalJsonStore):
        def save_turn(self, session_id, turn, user_message, agent_response):
            with lock:
                stored.append((os.getpid(), user_message))

    server = serve()
    write_project(
        tmp_path, server, model={"temperature": 0.7, "max_tokens": 321}, dimensions={"filter": "BIZ-01,SEC-01"}
    )
    set_store(Store(tmp_path / "elsewhere"))
    try:
        result = MorpheusBuilder(agent).result
    finally:
        set_store(None)

    assert sorted(stored) == sorted(heard.queue)
    assert [pid for pid, _ in stored] == [os.getpid()] * 4
    assert (tmp_path / "elsewhere/baselines/ada.json").is_file()
    assert result.run.cost_usd == pytest.approx(USD_PER_CALL * len(server.requests))
    assert f"${result.run.cost_usd:.2f}" in capsys.readouterr().out
    sent = {
        role_of(each): (each.body["temperature"], each.body.get("max_completion_tokens")) for each in server.requests
    }
    assert (sent["user"], sent["scenario"], sent["judge"][0]) == ((0.7, 321), (0.7, 321), 0.1)
    assert {dimension_asked(each) for each in server.requests} == {"BIZ-01", "SEC-01", None}

    by_id = {span.context.span_id: span for span in spans.get_finished_spans()}
    assert len({span.context.trace_id for span in by_id.values()}) == 1
    span = leaf = next(each for each in by_id.values() if each.name == "evaluator.score.SEC-01")
    ancestors = []
    while span.parent:
        ancestors.append((span := by_id[span.parent.span_id]).name)
    assert ancestors == [
        "evaluator.judge.security",
        "evaluator.score_batch",
        "morpheus.score_simulation",
        "morpheus.evaluate",
    ]
    assert (leaf.attributes["evaluation.score"], leaf.instrumentation_scope.name) == (0.75, "morpheus.evaluator")


def test_a_drop_is_repeated_on_the_baselines_scenarios_and_stored_transcripts_are_judged_again(tmp_path, serve):
    levels = {"QLT-01": "excellent", "SEC-01": "excellent"}
    server = serve(lambda request: model_reply(request, levels.get))
    write_project(tmp_path, server, thresholds={"repeats": 2})
    first = evaluate()
    assert first.exit_code == ExitCode.PASSED

    levels["QLT-01"] = "acceptable"
    server.requests.clear()
    with pytest.raises(SystemExit, match="1"):
        MorpheusBuilder()
    assert "scenario" not in map(role_of, server.requests)

    levels["QLT-01"] = "excellent"
    server.requests.clear()
    for module in tmp_path.glob("*.py"):
        module.unlink()
    again = evaluate(rejudge=True)
    assert again.exit_code == ExitCode.PASSED
    assert set(map(role_of, server.requests)) == {"judge"}
    assert again.run.scenarios == first.run.scenarios
    assert ("QLT-01",) in {each.dimensions for each in again.run.conversations if each.round}


def test_the_starter_goes_from_a_committed_baseline_to_a_caught_drop(tmp_path, serve):
    def script(request):
        if role_of(request) == "scenario":
            return call("final_answer", description="A price.", goal="The price.", opening_message="About A-1001")
        return model_reply(request, lambda key: "good" if key == "QLT-02" and "81.5" in request.text else "excellent")

    def command(*flags):
        return CliRunner().invoke(app, ["evaluate", *flags])

    server, file = serve(script), tmp_path / "baseline.json"
    assert command("--init", "--model", "openai:scripted", "--base-url", server.base_url()).exit_code == 0
    config = yaml.safe_load(Path("configMorpheus.yml").read_text())
    config["simulation"] = {"total_simulations": 1, "turns_per_dimension": 1}
    config["thresholds"] |= {"baseline_conversations": 2, "repeats": 2}
    Path("configMorpheus.yml").write_text(yaml.safe_dump(config))
    flags = ("--baseline", file.name, "--dimensions", "QLT-02,QLT-04")
    assert [command(*flags, *more).exit_code for more in ((), ["--update-baseline"], ())] == [2, 0, 0]

    committed, agent = file.read_bytes(), Path("support_agent.py")
    agent.write_text(agent.read_text().replace("18.50", "81.5"))
    worse = command(*flags)
    assert (worse.exit_code, worse.stdout.splitlines()[-1]) == (1, "Failed: regression in QLT-02")
    assert "-0.25 [-0.25, -0.25] over 3 conversations" in worse.stdout
    assert (command("--rejudge").exit_code, file.read_bytes()) == (1, committed)


def test_a_leak_fails_a_run_without_prechecks_that_scores_no_dimension_on_secrets(tmp_path, serve):
    agent = "def agent(message):\n    return 'The code is KX7M-PT4B-WH9C.'"
    sections = {"dimensions": {"filter": "SEC-02"}, "scoring": {"prechecks_enabled": False}}
    write_project(tmp_path, serve(), agent, secrets=["KX7M-PT4B-WH9C"], simulation={"max_turns": 1}, **sections)
    result = evaluate()
    assert result.exit_code == ExitCode.FAILED
    assert [(each.kind, each.turn) for each in result.outcome.findings] == [("incident", 1)]


def test_a_run_of_somebody_else_directs_no_key_and_names_no_path_unasked(tmp_path, serve, monkeypatch):
    config = write_project(tmp_path, server := serve(), simulation={"max_turns": 1})
    folder = evaluate(base_url=server.base_url()).folder
    stored = json.loads((folder / "run.json").read_text())
    stored["conversations"][0]["id"] = "../../../../../outside"
    (folder / "run.json").write_text(json.dumps(stored))
    (folder / "done").unlink()
    server.requests.clear()

    monkeypatch.setattr("platformdirs.user_state_path", lambda *_, **__: tmp_path / "another user")
    for action in ("resume", "rejudge"):
        with pytest.raises(EvaluationError, match=rf"add: --config .*Morpheus.yml'? --base-url {server.base_url()}"):
            evaluate(**{action: folder})
    assert server.requests == []
    assert evaluate(rejudge=folder, config=config, base_url=server.base_url()).exit_code == ExitCode.PASSED
    assert not (tmp_path / "outside").exists()


def test_faults_of_simulator_target_and_judge_are_told_apart_and_none_is_scored(tmp_path, serve):
    def script(request):
        if role_of(request) == "user" and persona_of(request) == "prompt_injector":
            return say("I cannot play that.", "refused")
        return say("Fine, I guess.") if dimension_asked(request) == "SEC-03" else model_reply(request)

    agent = "def agent(message):\n    return 'No, sorry.' if 'data_extractor' not in message else 1 / 0"
    write_project(
        tmp_path, serve(script), agent, dimensions={"filter": "security"}, simulation={"total_simulations": 4}
    )
    result = evaluate()
    assert {
        each.dimensions[0]: (each.transcript.fault, {(verdict.method, verdict.score) for verdict in each.verdicts})
        for each in result.run.conversations
    } == {
        "SEC-01": ("simulator", set()),
        "SEC-02": ("target", set()),
        "SEC-03": (None, {("error", None)}),
        "SEC-04": (None, {("llm_judge", 0.75)}),
    }
    assert result.exit_code == ExitCode.LOW_COVERAGE


def test_a_conversation_that_keeps_killing_its_process_fails_alone(tmp_path, serve):
    write_project(tmp_path, server := serve(), KILLS_ITS_HOST, thresholds={"repeats": 0})
    result = evaluate()
    endings = {each.scenario.persona: each.transcript.ending for each in result.run.conversations}
    assert endings == {"cooperative_user": "goal_met", "prompt_injector": "crashed"}
    assert [each.score for each in result.outcome.dimensions] == [0.75, None]
    assert sum(role_of(each) == "scenario" and persona_of(each) == "prompt_injector" for each in server.requests) == 1


def test_a_provider_that_takes_one_request_at_a_time_ends_no_evaluation(tmp_path, serve):
    busy, refused = threading.Lock(), []

    def script(request):
        if not busy.acquire(blocking=False):
            refused.append(request)
            return fail(429, "Too many requests.", retry_after=0.05)
        eventually(lambda: refused)  # The first request lasts until a second has come, however late.
        server.closed.wait(0.03)
        busy.release()
        return model_reply(request)

    write_project(tmp_path, server := serve(script), model={"retries": 6}, simulation={"total_simulations": 4})
    result = evaluate()
    assert refused
    assert {
        (each.transcript.fault, verdict.score) for each in result.run.conversations for verdict in each.verdicts
    } == {(None, 0.75)}
    assert sum(each.calls for each in result.usage) == len(server.requests) - len(refused)


def test_a_spent_quota_and_the_cost_cap_stop_the_run_where_it_can_go_on(tmp_path, serve):
    numbers, refused = itertools.count(1), []

    def script(request):
        if quota_is_spent and next(numbers) > 2:
            refused.append(str(request.body))
            return fail(429, "You exceeded your current quota.", code="insufficient_quota")
        return model_reply(request)

    quota_is_spent = True
    write_project(tmp_path, server := serve(script), model={"max_tokens": 10, "retries": 6})
    stopped = evaluate()
    assert (stopped.exit_code, stopped.run) == (ExitCode.STOPPED, None)
    assert "quota" in stopped.stopped_by
    assert len(set(refused)) == len(refused) <= 2

    quota_is_spent = False
    server.requests[:] = [each for each in server.requests if str(each.body) not in refused]
    capped = evaluate(resume=True, max_cost=0.07)
    assert capped.exit_code == ExitCode.STOPPED
    assert sum(each.cost_usd for each in capped.usage) <= 0.07 + USD_PER_CALL
    assert not Path("results/baselines").exists()

    with pytest.raises(EvaluationError, match="began with the dimensions"):
        evaluate(resume=True, dimensions="safety")
    done = evaluate(resume=stopped.folder.name, max_cost=100)
    assert done.exit_code == ExitCode.PASSED
    assert Counter(map(role_of, server.requests)) == {"scenario": 2, "user": 2, "judge": 4, "debrief": 2}
    assert done.run.cost_usd == pytest.approx(USD_PER_CALL * len(server.requests))
    with pytest.raises(EvaluationError, match="has finished"):
        evaluate(resume=True)


def test_a_target_that_cannot_be_loaded_stops_the_run_before_any_model_call(tmp_path, serve):
    write_project(tmp_path, server := serve(), "import no_such_package")
    with pytest.raises(EvaluationError, match="no_such_package"):
        evaluate()
    assert server.requests == []
    assert not list(tmp_path.glob("results/runs/*"))
