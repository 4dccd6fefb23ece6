"""The daemon without Ray: its hosts live in this process, so that small limits can stand for the large ones."""

import asyncio
import contextlib
import json
import os
import socket
from types import SimpleNamespace

import httpx
import pytest

from morpheus_ray.daemon import connection, directory, gateway
from morpheus_ray.daemon.methods import Methods
from morpheus_ray.daemon.requests import METHODS
from morpheus_ray.harness.conversation import Conversation
from morpheus_ray.harness.options import Options
from tests.daemon.client import View, connected, dial

pytestmark = pytest.mark.anyio
TOKEN = "t" * 32


class InThisProcess:
    def __init__(self, name, make, environment, cwd, on_news, on_loss):
        self.ask = make(on_news).answer

    def end(self):
        self.ask = None


@contextlib.asynccontextmanager
async def serving(home, monkeypatch, base_url=None):
    monkeypatch.setattr(directory, "Residence", InThisProcess)
    monkeypatch.setattr(Conversation, "warm_up", lambda _: None)
    options = Options(home=home, base_url=base_url)
    sessions = directory.Directory(options, None, {}, home)
    door = gateway.Gateway(TOKEN, Methods(options, home, sessions).perform, sessions.unsubscribe)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        await door.open(listener)
        url = f"ws://127.0.0.1:{listener.getsockname()[1]}"
        try:
            async with connected(url, TOKEN) as client:
                yield SimpleNamespace(url=url, client=client, sessions=sessions, door=door, options=options)
        finally:
            await sessions.close()
            await door.close()


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda **changes: serving(tmp_path, monkeypatch, **changes)


def request(method, params=None, **more):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params} | more)


async def test_the_token_may_be_in_the_query_but_a_header_wins(served):
    async with served() as daemon:
        async with connected(f"{daemon.url}/any/path?token={TOKEN}") as client:
            assert (await client.call("initialize"))["protocol"] == 1
        for query, header in [("", None), (TOKEN, "wrong"), (TOKEN[:-1], None), ("%ff%00", None), ("", "é")]:
            async with connected(f"{daemon.url}/?token={query}", header) as client:
                assert (await client.closed(), client.socket.close_reason) == (4401, "unauthorized")
        async with httpx.AsyncClient(base_url=daemon.url.replace("ws", "http"), trust_env=False) as http:
            statuses = [(await http.get(path)).status_code for path in ("/health?a=1", "/", "/health/x")]
            assert [*statuses, (await http.post("/health")).status_code] == [200, 404, 404, 404]


async def test_each_malformed_frame_gets_its_error(served):
    frames = [
        *((text, None, -32700) for text in ("", "{", "NaN", "[" * 100_000, "9" * 5000, b"\xff\xfe", "{} {}")),
        *((text, None, -32600) for text in ("null", "1", "[]", f"[{request('initialize')}]", "{}", '{"id": 1e999}')),
        *((request("initialize", id=id), None, -32600) for id in (True, [], {})),
        (request("initialize", jsonrpc="1.0"), 1, -32600),
        (request(7), 1, -32600),
        (request("\ud83d", id="\ud83d"), "\ud83d", -32601),
        (request("nothing", id=None).encode(), None, -32601),
        (request("session.list", []), 1, -32602),
        (request("session.list", {"limit": "5"}), 1, -32602),
        (request("session.list", json.loads('{"a":' * 500 + "1" + "}" * 500)), 1, -32602),
        (request("turn.start", {"sessionId": "a", "prompt": " \n"}), 1, -32602),
        (request("turn.abort", {"sessionId": " "}), 1, -32602),
        (request("turn.abort", {"sessionId": "a"}), 1, -32001),
        (request("session.setMaxSteps", {"sessionId": "a"}), 1, -32602),
        (request("permission.resolve", {"sessionId": "a", "requestId": "b", "decision": "yes"}), 1, -32602),
        *((request("session.create", {"cwd": cwd}), 1, -32602) for cwd in ("a\0", "x" * 3000, "~nobody-here")),
    ]
    async with served() as daemon:
        for frame, id, code in frames:
            await daemon.client.socket.send(frame)
            reply = await daemon.client.unasked.get()
            assert (reply["id"], reply["error"]["code"]) == (id, code), frame[:80]
        assert await daemon.client.call("session.list") == {"sessions": []}


async def test_no_value_of_any_parameter_is_an_internal_error(served):
    values = [None, True, -1, 0, 1.5, 10**30, 1e308, "", " ", "\0", "\ud83d", "../x", "x" * 5000, [], [1], {}, {"a": 1}]
    usual = {"title": "t", "model": "openai:m", "maxSteps": 1, "prompt": "/queue", "input": "/", "path": "/x"}
    usual |= {"requestId": "r", "decision": "deny", "subagentModels": {}}
    async with served() as daemon:
        usual["sessionId"] = (await daemon.client.new_session()).id
        for method, params in METHODS.items():
            given = {name: usual[name] for name in usual.keys() - {"model"} | ({"model"} & {*params.model_fields})}
            for name in (field.alias for field in params.model_fields.values()):
                for value in values:
                    assert await daemon.client.error_of(method, **given | {name: value}) != -32603, (method, name)


async def test_a_request_without_an_id_runs_without_a_reply(served):
    async with served() as daemon:
        view = await daemon.client.new_session()
        params = {"sessionId": view.id, "title": "Half a face \ud83d"}
        for method in ("nothing", "session.rename"):
            await daemon.client.socket.send(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}))
        await daemon.client.until(lambda: view.state["title"] == "Half a face ?")
        await daemon.client.call("session.list")
        assert daemon.client.unasked.empty()


async def test_a_frame_or_connection_too_many_ends_only_that_connection(served, monkeypatch):
    monkeypatch.setattr(gateway, "FRAME_BYTES", 1000)
    monkeypatch.setattr(gateway, "CONNECTIONS", 2)
    async with served() as daemon, connected(daemon.url, TOKEN) as second:
        async with connected(daemon.url, TOKEN) as third:
            assert await third.closed() == 1013
        await second.socket.send(" " * 1001)
        assert await second.closed() == 1009
        assert await daemon.client.call("initialize")


@contextlib.asynccontextmanager
async def deaf(daemon, *frames):
    plain = socket.socket()
    plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    plain.connect(("127.0.0.1", int(daemon.url.rpartition(":")[2])))
    peer = await dial(daemon.url, TOKEN, sock=plain)
    try:
        for frame in frames:
            await peer.send(frame)
            await peer.recv()
        peer.transport.pause_reading()
        yield
    finally:
        peer.transport.abort()


async def test_a_client_that_reads_nothing_holds_up_nobody_and_is_cut_off(served, monkeypatch):
    monkeypatch.setattr(connection, "BACKLOG_BYTES", 500_000)
    async with served() as daemon:
        view = await daemon.client.new_session()
        async with deaf(daemon, request("session.subscribe", {"sessionId": view.id})):
            assert len(daemon.door._clients) == 2
            for _ in range(15):
                await daemon.client.call("turn.start", sessionId=view.id, prompt="/model openai:" + "x" * 100_000)
            await daemon.client.until(lambda: len(view.of("thread.upserted")) == 15)
            await daemon.client.until(lambda: len(daemon.door._clients) == 1)


async def test_a_peer_that_answers_no_ping_is_dropped(served, monkeypatch):
    monkeypatch.setattr(connection, "PING_S", 0.5)
    async with served() as daemon, deaf(daemon):
        assert len(daemon.door._clients) == 2
        await daemon.client.until(lambda: len(daemon.door._clients) == 1)
        await (await daemon.client.socket.ping())
        assert await daemon.client.call("initialize")


async def test_when_the_daemon_is_full_only_unwatched_sessions_make_room(served, monkeypatch):
    monkeypatch.setattr(directory, "OPEN_SESSIONS", 3)
    monkeypatch.setattr(directory, "SESSIONS_PER_HOST", 2)
    async with served() as daemon:
        client = daemon.client
        first, *others = [await client.new_session() for _ in range(3)]
        assert len(daemon.sessions._homes) == 2
        assert await client.error_of("session.create") == -32603
        assert await client.call("session.delete", sessionId="sess_0") == {"ok": False}
        await client.call("session.unsubscribe", sessionId=first.id)
        await client.new_session()
        listed = (await client.call("session.list"))["sessions"]
        assert (len(listed), [item["id"] for item in listed if not item["live"]]) == (4, [first.id])
        assert await client.error_of("session.subscribe", sessionId=first.id) == -32603
        await client.call("session.delete", sessionId=others[0].id)
        await client.watch(first.id, first)


async def test_an_idle_session_is_left_to_the_terminal_and_a_spare_host_ends(served, monkeypatch):
    monkeypatch.setattr(directory, "SESSIONS_PER_HOST", 1)
    monkeypatch.setattr(directory, "IDLE_S", 0.1)
    async with served() as daemon:
        watched, left = [await daemon.client.new_session() for _ in range(2)]
        spare = daemon.sessions._homes[1]
        await daemon.client.call("session.unsubscribe", sessionId=left.id)
        await daemon.client.until(lambda: spare.ask is None)
        assert [item.id for item in await daemon.sessions.live()] == [watched.id]
        await (await Conversation.open(daemon.options, left.id)).close()


async def test_requests_that_race_for_a_closed_session_open_it_once_and_keep_their_order(served):
    async with served() as daemon:
        await (chat := await Conversation.create(daemon.options, daemon.options.home)).close()
        ours = {"sessionId": chat.id}
        calls = [daemon.client.call("session.subscribe", **ours), daemon.client.call("session.unsubscribe", **ours)]
        calls += [daemon.client.call("session.rename", title=f"{number}", **ours) for number in range(10)]
        await asyncio.gather(*calls)
        view = await daemon.client.watch(chat.id, View(chat.snapshot.wire()))
        assert [event["title"] for event in view.events] == list("0123456789")


async def test_a_key_from_login_reaches_hosts_that_start_later(served, monkeypatch):
    monkeypatch.setattr(os, "environ", {**os.environ, "ANTHROPIC_API_KEY": "old"})
    async with served() as daemon:
        view = await daemon.client.new_session()
        await daemon.client.call("turn.start", sessionId=view.id, prompt="/login anthropic new-key")
        assert daemon.sessions._environment["ANTHROPIC_API_KEY"] == "new-key"
        assert "new-key" not in json.dumps(view.events)


async def test_a_router_that_is_down_and_a_damaged_config_are_internal_errors(served, tmp_path):
    (tmp_path / "config.json").write_text("{")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with served(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1") as daemon:
            assert await daemon.client.error_of("neo.request", path="/health") == -32603
            assert await daemon.client.error_of("settings.set", subagentModels={}) == -32603
    assert (tmp_path / "config.json").read_text() == "{"
