import asyncio
import dataclasses
import json
import pickle
import socket
import subprocess
import sys

import pytest

from morpheus_ray.events import TurnStarted
from morpheus_ray.providers import ModelSettings, ProviderError, ToolSpec, check_access, connect
from morpheus_ray.providers.client import ModelClient
from tests.scripted_server import KEY, PROVIDERS, ScriptedServer, fail, say

every_provider = pytest.mark.parametrize("provider", PROVIDERS)
KEY_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OLLAMA_API_KEY", "AWS_ACCESS_KEY_ID")


async def ask(settings):
    client = await connect(settings)
    conversation = client.new_conversation()
    conversation.add(TurnStarted(text="Hello."))
    return await client.reply("Be brief.", conversation, [ToolSpec("wait", "Wait.", {"type": "object"})])


def failure(action, settings):
    with pytest.raises(ProviderError) as caught:
        asyncio.run(action(settings))
    assert "\n" not in str(caught.value)
    return caught.value


@pytest.mark.parametrize(
    ("spelling", "provider", "name"),
    [
        ("openai:gpt-5", "openai", "gpt-5"),
        ("Ollama: qwen3:8b", "ollama", "qwen3:8b"),
        ("bedrock:us.amazon.nova-pro-v1:0", "bedrock", "us.amazon.nova-pro-v1:0"),
    ],
)
def test_spellings(spelling, provider, name):
    settings = pickle.loads(pickle.dumps(ModelSettings.parse(spelling)))
    assert (settings.provider, settings.name) == (provider, name)


@pytest.mark.parametrize("spelling", ["gpt-5", "openai:", "google:gemini", ""])
def test_a_bad_spelling_lists_the_providers(spelling):
    with pytest.raises(ProviderError, match=r"provider:name.*anthropic, bedrock, ollama"):
        ModelSettings.parse(spelling)


@pytest.mark.parametrize(
    "url", ["localhost:8000", "http://", "http://[", "http://a:b", "http://me:secret@host/v1", "http://h/?key=secret"]
)
def test_a_bad_base_url_is_refused_and_not_echoed(url):
    with pytest.raises(ProviderError, match="base URL") as caught:
        ModelSettings.parse("openai:x", url)
    assert "secret" not in str(caught.value)


def test_the_error_survives_the_trip_between_processes():
    error = pickle.loads(pickle.dumps(ProviderError("Busy.", fatal=False)))
    assert (str(error), error.fatal) == ("Busy.", False)


@every_provider
def test_the_access_check_uses_no_scripted_reply(provider, monkeypatch):
    with ScriptedServer() as server:
        asyncio.run(check_access(server.settings(provider, monkeypatch)))
    assert server.requests == []


@every_provider
@pytest.mark.parametrize("action", [check_access, ask])
def test_a_wrong_key_is_named_and_not_shown(provider, action, monkeypatch):
    with ScriptedServer() as server:
        settings = server.settings(provider, monkeypatch)
        for variable in KEY_VARIABLES:
            monkeypatch.setenv(variable, "WRONG12345678")
        error = failure(action, settings)
    assert error.fatal
    assert any(variable in str(error) for variable in KEY_VARIABLES)
    assert "12345678" not in str(error)


@pytest.mark.parametrize(("provider", "variable"), [("openai", "OPENAI_API_KEY"), ("anthropic", "ANTHROPIC_API_KEY")])
def test_a_missing_key_is_found_before_any_request(provider, variable, monkeypatch):
    with ScriptedServer() as server:
        settings = server.settings(provider, monkeypatch, base_url=None)
    monkeypatch.setenv(variable, " ")
    assert str(failure(connect, settings)) == f"{provider}:scripted needs a key: set {variable}."


@pytest.mark.parametrize(
    ("missing", "cause"),
    [(["AWS_REGION"], "AWS_REGION"), (["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "AWS_PROFILE")],
)
def test_bedrock_says_what_is_missing(missing, cause, monkeypatch):
    with ScriptedServer() as server:
        settings = server.settings("bedrock", monkeypatch)
        for variable in missing:
            monkeypatch.delenv(variable)
        error = failure(check_access, settings)
    assert error.fatal
    assert cause in str(error)


def test_a_server_that_rejects_even_the_trial_request_fails_the_check(monkeypatch):
    with ScriptedServer([fail(400, "max_tokens is too low."), fail(503), fail(503), fail(400, "No.")]) as server:
        settings = server.settings("openai", monkeypatch)
        monkeypatch.setattr(ModelClient, "_in_doubt", lambda _: asyncio.sleep(0, True))
        asyncio.run(check_access(settings))
        asyncio.run(check_access(settings))
        assert failure(check_access, settings).fatal


def test_a_key_with_a_line_ending_works(monkeypatch):
    with ScriptedServer([say("Hi.")]) as server:
        settings = server.settings("openai", monkeypatch)
        monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\r\n")
        assert asyncio.run(ask(settings)).text == "Hi."


@pytest.mark.parametrize(("provider", "ending"), [("ollama", ""), ("ollama", "/v1/"), ("anthropic", "/v1")])
def test_the_version_in_a_base_url_is_optional(provider, ending, monkeypatch):
    with ScriptedServer([say("Hi.")]) as server:
        settings = server.settings(provider, monkeypatch, base_url=server.base_url("bedrock") + ending)
        assert asyncio.run(ask(settings)).text == "Hi."


@every_provider
def test_an_unknown_model(provider, monkeypatch):
    with ScriptedServer() as server:
        error = failure(check_access, server.settings(provider, monkeypatch, name="misspelt"))
    assert error.fatal
    assert str(error).startswith(f"{provider}:misspelt: {server.base_url(provider)} has no such model")


@every_provider
@pytest.mark.parametrize("action", [check_access, ask])
def test_an_unreachable_endpoint(provider, action, monkeypatch):
    with ScriptedServer() as server, socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        error = failure(action, server.settings(provider, monkeypatch, base_url=url))
    assert error.fatal
    assert f"cannot reach {url}" in str(error)


@every_provider
def test_transient_faults_are_retried_a_bounded_number_of_times(provider, monkeypatch):
    with ScriptedServer([fail(429), fail(500), say("Hi."), *[fail(503)] * 9]) as server:
        settings = server.settings(provider, monkeypatch, max_retries=2)
        assert asyncio.run(ask(settings)).text == "Hi."
        assert not failure(ask, settings).fatal
    assert len(server.requests) == 6


def test_a_rejected_request_is_not_retried_and_concerns_one_job(monkeypatch):
    with ScriptedServer([fail(400, "Bad\nimage \x1b[31m for sk-abc***xyz")]) as server:
        error = failure(ask, server.settings("openai", monkeypatch))
    assert (error.fatal, len(server.requests)) == (False, 1)
    assert str(error).endswith("(HTTP 400: Bad image [31m for [key])")


@pytest.mark.parametrize(
    ("provider", "model", "mark"),
    [
        ("anthropic", "claude-sonnet-5-5", "cache_control"),
        ("bedrock", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "cachePoint"),
    ],
)
def test_claude_is_asked_to_cache_and_given_room(provider, model, mark, monkeypatch):
    with ScriptedServer([say("Hi.")], models=[model]) as server:
        asyncio.run(ask(server.settings(provider, monkeypatch)))
    body = server.requests[0].body
    assert mark in json.dumps(body["system"])
    assert (body.get("max_tokens") or body["inferenceConfig"]["maxTokens"]) == 32_000


def test_reasoning_effort_and_max_tokens_reach_the_wire(monkeypatch):
    with ScriptedServer([say("Hi.")], models=["gpt-6.1-sol"]) as server:
        asyncio.run(ask(server.settings("openai-responses", monkeypatch, reasoning_effort="high", max_tokens=99)))
    body = server.requests[0].body
    assert (body["reasoning"]["effort"], body["max_output_tokens"]) == ("high", 99)


@pytest.mark.parametrize(("model", "key"), [("gpt-6.1-sol", "input"), ("llama-4", "messages")])
def test_behind_a_proxy_a_model_gets_the_api_on_which_it_takes_tools(model, key, monkeypatch):
    with ScriptedServer([say("Hi.")], models=[model]) as server:
        asyncio.run(ask(dataclasses.replace(server.settings("openai-chat", monkeypatch), provider="openai")))
    assert key in server.requests[0].body


def test_sessions_share_a_client(monkeypatch):
    async def clients(settings):
        return await asyncio.gather(connect(settings), connect(dataclasses.replace(settings)))

    with ScriptedServer() as server:
        first, second = asyncio.run(clients(server.settings("openai", monkeypatch)))
    assert first is second


def test_importing_the_agent_loads_no_heavy_library():
    heavy = {"pydantic_ai", "openai", "anthropic", "boto3", "pymupdf", "numba", "matplotlib", "ray"}
    code = f"import sys, morpheus_ray.agent; print(*{heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
