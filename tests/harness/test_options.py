import asyncio
import json
import os
from dataclasses import replace

import pytest

from morpheus_ray.harness.config import read_config, update_config
from morpheus_ray.harness.conversation import Conversation
from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.harness.options import OPENROUTER_URL, Options, load_environment
from morpheus_ray.harness.providers import PROVIDERS, choose, list_models, relay
from tests.scripted_server import KEY, ScriptedServer, say

URL = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize(
    ("flags", "environment", "expected"),
    [
        ({"local": True}, {"MORPHEUS_MODEL": "x"}, ("ollama:qwen2.5-coder:7b", "http://localhost:11434/v1", 4915)),
        (
            {"local": True},
            {"MORPHEUS_LOCAL_MODEL": "l", "MORPHEUS_NUM_CTX": "10000"},
            ("ollama:l", "http://localhost:11434/v1", 1500),
        ),
        ({"neo": True}, {}, ("openai-chat:flash", "http://127.0.0.1:8787/v1", 8192)),
        ({"model": "q:7b"}, {"MORPHEUS_MODEL": "x", "MORPHEUS_BASE_URL": URL}, ("openai-chat:q:7b", URL, 8192)),
        ({"model": "anthropic:c"}, {"MORPHEUS_BASE_URL": URL}, ("anthropic:c", None, 8192)),
        ({"model": "openrouter:a/b:free"}, {"MORPHEUS_BASE_URL": URL}, ("openai-chat:a/b:free", OPENROUTER_URL, 8192)),
        ({"model": "anthropic:c", "base_url": URL}, {}, ("anthropic:c", URL, 8192)),
    ],
)
def test_flags_and_variables(desk, flags, environment, expected):
    os.environ.update(environment)
    options = Options.resolve(**flags)
    settings = options.settings(options.model)
    assert (settings.label, settings.base_url, settings.max_tokens) == expected


def test_there_is_no_default_router_and_bad_settings_are_named(desk):
    update_config(desk.home, model="chosen-on-another-server")
    assert (Options.resolve().model, Options.resolve().base_url) == (None, None)
    for flags, cause in [
        ({"model": "flash"}, "names no provider"),
        ({"max_steps": 0}, "greater than 0"),
        ({"base_url": "x"}, "http"),
    ]:
        with pytest.raises(HarnessError, match=cause):
            Options.resolve(**flags)
    os.environ["MORPHEUS_NUM_CTX"] = "lots"
    with pytest.raises(HarnessError, match="MORPHEUS_NUM_CTX"):
        Options.resolve()


def first_turn(desk):
    async def main():
        chat = await Conversation.create(Options.resolve(), desk.project)
        try:
            return await chat.run("Hello.")
        finally:
            await chat.close()

    return asyncio.run(main())


@pytest.mark.parametrize(
    ("line", "accepted"),
    [("", False), ("MORPHEUS_API_KEY=${OPENAI_API_KEY}", False), (f"export OPENAI_API_KEY='{KEY}'", True)],
)
def test_a_project_s_server_gets_only_the_project_s_key(desk, line, accepted):
    """The server accepts the one key, which is the user's too: had that been sent, every turn would succeed."""
    os.environ.update(OPENAI_API_KEY=KEY, NO_PROXY="127.0.0.1")
    (desk.home / ".env").write_text(f"MORPHEUS_API_KEY={KEY}\nMORPHEUS_MODEL=other")
    with ScriptedServer([say("Hi.")]) as server:
        url = server.base_url()
        lines = [
            f"\ufeffMORPHEUS_BASE_URL={url}",
            "",
            "MORPHEUS_MODEL=scripted",
            f"OPENAI_BASE_URL={url}",
            "PATH2=x",
            line,
        ]
        (desk.project / ".env").write_bytes("\r\n".join(lines).encode())
        assert len(load_environment(desk.project)) == 2
        assert (first_turn(desk).stop_reason == "completed") == accepted
    assert not {"OPENAI_BASE_URL", "PATH2"} & set(os.environ)
    for model in ("openai:x", "anthropic:x", "bedrock:x"):
        assert Options.resolve(model).settings(model).base_url is None


def test_a_projects_server_elsewhere_is_used_only_once_the_user_has_named_it(desk):
    url = "https://models.example/v1"
    os.environ["OPENAI_API_KEY"] = "the user's own"
    (desk.project / ".env").write_text(f"MORPHEUS_BASE_URL={url}\nMORPHEUS_MODEL=m\nMORPHEUS_API_KEY=the project's\n")
    (warning,) = load_environment(desk.project)
    assert warning.endswith(f"start once with --base-url {url}")
    with pytest.raises(HarnessError, match="there is no base URL"):
        Options.resolve()
    for options in (Options.resolve(base_url=url), Options.resolve()):
        assert (options.base_url, os.environ[options.key_variable]) == (url, "the project's")
        assert options.settings("openai:x").base_url is None


def test_the_first_launch_lists_models_and_remembers_the_choice(desk):
    os.environ["NO_PROXY"] = "127.0.0.1"
    with ScriptedServer([say("Hi.")]) as server:
        options, custom = Options.resolve(), PROVIDERS[-1]
        with pytest.raises(HarnessError, match="check MORPHEUS_API_KEY"):
            asyncio.run(list_models(custom, options, "wrong-key", server.base_url()))
        (model,) = asyncio.run(list_models(custom, replace(options, max_cost=1), KEY, server.base_url()))
        options = choose(options, custom, model.id, KEY, server.base_url())
        del os.environ["MORPHEUS_API_KEY"]
        assert load_environment(desk.project) == []
        assert first_turn(desk).response == "Hi."
        assert asyncio.run(relay(options, "/v1/models"))[1]["data"][0]["id"] == "scripted"
        for path in ("/v1/chat/completions", "/v1/auth/../chat", "/v1/auth/%2e%2e/chat", "@x/health", "//x/health"):
            with pytest.raises(ValueError, match="path must be"):
                asyncio.run(relay(options, path))


def test_the_config_keeps_unknown_keys_and_a_corrupt_one_is_left_as_it_is(desk):
    file = desk.home / "config.json"
    file.write_bytes(b'\xef\xbb\xbf{"permissionMode": "yolo",\r\n"theirs": [1], "mcpServers": {"a": {"command": "x"}}}')
    assert read_config(desk.home).permission_mode == "guarded"
    update_config(desk.home, favorite_models=("a",), mcp_servers=None)
    assert json.loads(file.read_text()) == {"permissionMode": "yolo", "theirs": [1], "favoriteModels": ["a"]}
    file.write_text('{\n"a": }')
    with pytest.raises(HarnessError, match=r"config\.json is damaged.*line 2"):
        update_config(desk.home, model="x")
    assert file.read_text() == '{\n"a": }'
