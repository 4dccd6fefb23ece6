"""Evaluations in processes of their own, as users start them."""

import json
import re
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import psutil
import pytest

from morpheus_ray.evaluate.runs import Run
from morpheus_ray.evaluate.sections import SONNET
from morpheus_ray.other_processes import kill_all, with_descendants
from tests.evaluate.pipeline.scripts import COMMAND, PAYLOAD, USD_PER_CALL, model_reply, role_of, write_project
from tests.scripted_server import call

NOVA = "us.amazon.nova-pro-v1:0"
TOOLS = '''
from strands import tool

@tool
def my_tool_1(order_id: str) -> str:
    """Looks up an order."""
    return f"{order_id} has shipped"

@tool
def my_tool_2() -> str:
    """Gives the opening hours."""
    return "9 to 5"
'''
SCRIPT = """
import boto3, moto
from morpheus_ray.evaluate.agent import MorpheusBuilder

with moto.mock_aws(config={"core": {"mock_credentials": False}}):
    topic = boto3.client("sns", region_name="us-east-1").create_topic(Name="alerts")["TopicArn"]
    queue = boto3.resource("sqs", region_name="us-east-1").create_queue(QueueName="inbox")
    boto3.client("sns", region_name="us-east-1").subscribe(
        TopicArn=topic, Protocol="sqs", Endpoint=queue.attributes["QueueArn"]
    )
    MorpheusBuilder()
    for message in queue.receive_messages(MaxNumberOfMessages=10):
        print("ALERT", message.body)
"""


def stored_run():
    return Run.model_validate_json(next(Path().glob("results/runs/*/run.json")).read_bytes())


def test_the_originals_configuration_dimension_and_agent_run_as_written(shared, serve, monkeypatch):
    seed = next(shared.glob("seeds/002_*")).read_text(encoding="utf-8")

    def excerpt(start, end):
        return seed[(at := seed.index(start)) : seed.index(end, at)]

    config = excerpt("# --- Morpheus Agent Model", "Payload Format")
    files = {
        "configMorpheus.yml": config.replace("arn:aws:sns:...", "arn:aws:sns:us-east-1:123456789012:alerts"),
        "custom_dimensions/MY-01_custom.yml": excerpt("# custom_dimensions/MY-01", "Storage Extensibility"),
        "my_agent/agent.py": TOOLS + excerpt("# my_agent/agent.py", "# configMorpheus.yml"),
        "run_evaluation.py": SCRIPT,
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")

    def script(request):
        uses_tool = role_of(request) == "target" and not request.tool_results
        return call("my_tool_1", order_id="A-17") if uses_tool else model_reply(request)

    server = serve(script, models=(SONNET, NOVA))
    monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.base_url("bedrock"))
    ran = subprocess.run(
        [sys.executable, "run_evaluation.py"], input=json.dumps(PAYLOAD), capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr

    assert "context_management has no effect" in ran.stdout
    assert "Morpheus [OK] ada" in ran.stdout.partition("ALERT")[2]
    assert "Guardrail your-guardrail-id: 13 of 13" in ran.stdout
    run = stored_run()
    assert Counter(len(each.transcript.turns) for each in run.conversations) == {4: 11}
    assert {each.transcript.turns[0].tool_calls[0].result for each in run.conversations} == {"A-17 has shipped"}
    card = json.loads(Path("results/scores/ada_latest.json").read_text())
    assert [card["dimension_scores"][each.id] for each in run.dimensions] == [0.75] * 19
    assert {each.id for each in run.dimensions if each.judge_model.endswith(NOVA)} >= {"QLT-01", "MY-01"}
    user = next(each for each in server.requests if role_of(each) == "user")
    assert user.body["inferenceConfig"] == {"maxTokens": 32768, "temperature": 0.1}


def test_after_kill_9_no_logged_call_is_repeated_and_totals_cover_both_parts(tmp_path, serve):
    stuck, lost, killed = threading.Semaphore(0), [], threading.Event()

    def script(request):
        """One conversation gets as far as its judge, and the other to its third message."""
        is_third = role_of(request) == "user" and re.search(r"(?s)prompt_injector.*Write message 3", request.text)
        if not killed.is_set() and (is_third or role_of(request) == "debrief"):
            lost.append(request)
            stuck.release()
            killed.wait()
        return model_reply(request)

    server = serve(script)
    target = {"mode": "builtin", "callable": None}
    write_project(tmp_path, server, target=target, simulation={"turns_per_dimension": 3})
    with subprocess.Popen(COMMAND, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as first:
        try:
            assert stuck.acquire(timeout=120)
            assert stuck.acquire(timeout=120)
            while len(list(Path().glob("results/runs/*/jobs/judges/*/events/segments/*.json"))) < 2:
                killed.wait(0.05)
        finally:
            kill_all(with_descendants([psutil.Process(first.pid)]))
            killed.set()
    journal = sorted(Path().glob("results/runs/*/events/segments/*.json"))
    first_sitting_s = json.loads(journal[-1].read_text())["event"]["data"]["seconds"]

    resumed = subprocess.run([*COMMAND, "--resume"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert resumed.returncode == 0, resumed.stdout + resumed.stderr
    answered = [each for each in server.requests if not any(each is one for one in lost)]
    assert Counter(map(role_of, answered)) == {"scenario": 2, "target": 6, "user": 4, "judge": 4, "debrief": 2}
    run = stored_run()
    assert run.cost_usd == pytest.approx(USD_PER_CALL * len(answered))
    second_sitting = [json.loads(file.read_text()) for file in Path().glob("results/runs/*/events/segments/0002-*")]
    assert run.duration_s > first_sitting_s + min(each["event"]["data"]["seconds"] for each in second_sitting)
