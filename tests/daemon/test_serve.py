"""The real daemon, with Ray. It is one test, since a start is dear and parallel runs would repeat it."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from typer.testing import CliRunner

from morpheus_ray.cli.app import app
from morpheus_ray.harness.conversation import Conversation
from morpheus_ray.harness.options import Options
from morpheus_ray.harness.protocol import ThreadRemoved
from tests.daemon.client import FIELDS, View, connected
from tests.daemon.serving import DRIP, Daemon, RouterServer, survivors
from tests.processes import command_of, sockets_of
from tests.scripted_server import KEY, TITLE, Reply, call, say

pytestmark = [pytest.mark.anyio, pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and shell")]

METHODS = """initialize session.list session.create session.subscribe session.unsubscribe session.rename
session.setModel session.setMaxSteps session.delete turn.start turn.abort permission.resolve commands.list autocomplete
workspace.diff settings.get settings.set neo.request"""
OK = {"ok": True}
ENDLESS = " ".join([DRIP, *map(str, range(5000))])
SLEEP = "sleep 299"
SCRIPTS = {
    "Edit.": [
        Reply(" Let me see. ", call("read_file", filePath="notes.txt").calls, reasoning="The notes are old."),
        call("write_file", filePath="notes.txt", content="new\n"),
        call("bash", command="env; echo nice $(nice); grep SigBlk /proc/self/status; true"),
    ],
    "Tidy.": [call("bash", command="rm -r junk")],
    "Ask and go on.": [call("bash", command="rm -r junk"), say(ENDLESS)],
    "Stream.": [say(ENDLESS)],
    "Sleep.": [call("bash", command=f"{SLEEP} & {SLEEP}")],
}


def script(request):
    messages = request.body["messages"]
    for at in reversed(range(len(messages))):
        prompt = messages[at]["content"] if messages[at]["role"] == "user" else ""
        if name := next((name for name in (*SCRIPTS, "Hello.") if name in str(prompt)), None):
            replies = SCRIPTS.get(name, [])[sum(message["role"] == "assistant" for message in messages[at:]) :]
            return replies[0] if replies else say("Done.")
    return say("Done.")


@pytest.fixture
def daemon(tmp_path):
    project = tmp_path / "project"
    (project / "junk").mkdir(parents=True)
    (project / "notes.txt").write_text("old\n")
    (project / "openai.py").write_text("raise SystemExit('A file of the project was imported.')\n")
    for words in ("init -q -b main", "add .", "-c user.name=t -c user.email=t@example.org commit -qm first"):
        subprocess.run(["git", *words.split()], cwd=project, check=True)
    with RouterServer(script) as model, Daemon(tmp_path, project, model, max_cost=1000) as daemon:
        yield daemon


async def snapshot_of(daemon, session_id):
    async with daemon.client() as client:
        return (await client.call("session.subscribe", sessionId=session_id))["snapshot"]


async def agrees(daemon, client, view):
    """What the client has folded is what the daemon has."""
    while True:
        snapshot = await snapshot_of(daemon, view.id)
        await client.until(lambda: view.state["seq"] >= snapshot["seq"])  # noqa: B023
        if view.state["seq"] == snapshot["seq"]:
            assert view.state | {"pendingApprovals": []} == snapshot | {"pendingApprovals": []}
            return


@pytest.mark.timeout(600)
async def test_every_method_and_event_and_no_event_lost_or_doubled_through_a_restart(daemon):
    await only_the_token_opens_it(daemon)
    async with daemon.client() as client:
        await the_daemon_describes_itself(daemon, client)
        await the_relay_reaches_only_the_router(daemon, client)
        views = [await a_session_is_driven(daemon, client), await an_earlier_session_is_replayed(daemon, client)]
        await sessions_are_listed_and_deleted(daemon, client, views[0])
        assert client.methods == set(METHODS.split())
        assert {event["type"] for view in views for event in view.events} == FIELDS.keys()
        await a_dead_actors_sessions_come_back(daemon, client)
    await clients_reconnect_through_a_kill(daemon)
    await an_interrupt_aborts_and_saves(daemon)
    the_budget_stays_spent(daemon)
    assert "Traceback" not in daemon.errors.read_text()


async def only_the_token_opens_it(daemon):
    assert json.loads((daemon.state / "daemon.json").read_text()) == {"token": daemon.token}
    async with httpx.AsyncClient(base_url=daemon.url.replace("ws", "http"), trust_env=False) as http:
        health = (await http.get("/health")).json()
    assert health == {"ok": True, "server": "morpheus", "version": health["version"], "protocol": 1}
    async with connected(daemon.url, "wrong") as stranger:
        assert await stranger.closed() == 4401
    sockets = sockets_of(daemon.processes())
    assert {s.laddr.ip.removeprefix("::ffff:") for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


async def the_daemon_describes_itself(daemon, client):
    hello = await client.call("initialize", client={"name": "test"})
    assert hello.pop("version")
    assert hello == {"server": "morpheus", "protocol": 1, "defaultModel": "scripted", "cwd": str(daemon.project)}
    commands = {command["name"]: command for command in (await client.call("commands.list"))["commands"]}
    assert commands["stop"]["aliases"] == ["/abort", "/cancel"]
    assert commands["stop"]["description"]
    assert await client.call("settings.set", subagentModels={"explore": "small", "review": "small"}) == OK
    assert await client.call("settings.set", subagentModels={"review": "small"}) == OK
    settings = {"subagentModels": {"review": "small"}, "baseURL": daemon.model.base_url(), "isLocal": False}
    assert await client.call("settings.get") == settings


async def the_relay_reaches_only_the_router(daemon, client):
    models = await client.call("neo.request", path="/v1/models")
    assert (models["status"], models["body"]["data"][0]["id"]) == (200, "scripted")
    posted = await client.call("neo.request", path="/v1/auth/login", method="POST", body={"a": [1]})
    assert posted == {"status": 201, "body": {"got": {"a": [1]}}}
    assert (await client.call("neo.request", path="/v1/auth/moved"))["status"] == 302
    own = daemon.model.base_url().removeprefix("http://").removesuffix("/v1")
    paths = ["", "/v1/chat/completions", f"@{own}/health", f"//{own}/health", f"http://{own}/health", "/healthy"]
    paths += ["/v1/auth/../x", "/v1/auth/%2e%2e/x", "/v1/auth/a\\..\\x", "/hea\nlth", "/health?a\r\nb: c"]
    assert {await client.error_of("neo.request", path=path) for path in paths} == {-32602}
    assert await client.error_of("neo.request", path="/health", method="DELETE") == -32602
    assert daemon.model.visits == ["/v1/models", "/v1/auth/moved"]


async def a_session_is_driven(daemon, client):
    view = await client.new_session()
    ours = {"sessionId": view.id}
    async with daemon.client() as second:
        other = await second.watch(view.id)
        thread = await client.turn(view, "Edit.")
        assert (thread["status"], thread["response"]) == ("completed", "Done.")
        assert [step["type"] for step in thread["steps"]] == ["thinking", "note", "tool", "tool", "tool"]
        variables = thread["steps"][-1]["output"]
        assert f"HOME={daemon.home}\n" in variables
        assert f"nice {os.nice(0)}" in variables
        assert "RAY_AUTH" not in variables
        assert "SigBlk:\t0000000000000002" not in variables
        assert "+new" in (await client.call("workspace.diff", **ours))["diff"]
        await client.until(lambda: view.state["title"] == TITLE)

        await second.turn(other, "Tidy.")
        (pending,) = (await snapshot_of(daemon, view.id))["pendingApprovals"]
        assert pending.items() <= other.of("permission.requested")[0].items()
        answer = {"requestId": pending["requestId"], "decision": "allow", **ours}
        assert await client.call("permission.resolve", **answer) == OK
        assert await second.error_of("permission.resolve", **answer) == -32602
        await client.until(lambda: len(view.of("tool.finished")) == 4)
        assert not (daemon.project / "junk").exists()

        assert await second.call("session.unsubscribe", **ours) == OK
        left_at = other.state["seq"]
        starts = [client.call("turn.start", prompt=prompt, **ours) for prompt in ("Stream.", "Hello.", "Hello. 2")]
        assert [started["queued"] for started in await asyncio.gather(*starts)] == [False, True, True]
        await client.until(lambda: view.state["threads"][-3]["response"])
        assert await client.error_of("session.delete", **ours) == -32002
        assert await client.call("turn.abort", **ours) == OK
        assert [(each["prompt"], each["status"]) for each in view.state["threads"][-3:]] == [
            (prompt, "aborted") for prompt in ("Stream.", "Hello.", "Hello. 2")
        ]
        assert other.state["seq"] == left_at
        await second.watch(view.id, other)
        await second.watch(view.id, other)  # It replaces the first, or events would come twice.

        assert await client.call("session.rename", title="Mine", **ours) == OK
        assert await client.call("session.setModel", model="small", **ours) == OK
        assert await client.call("session.setMaxSteps", maxSteps=7.9, **ours) == OK
        assert [view.state[name] for name in ("title", "model", "maxSteps")] == ["Mine", "small", 7]
        assert await client.call("session.setMaxSteps", maxSteps=None, **ours) == OK
        assert "maxSteps" not in view.state
        for command in ("/help", "/model", "/new"):
            assert await client.call("turn.start", prompt=command, **ours) == {"command": True}
        assert (await snapshot_of(daemon, view.of("session.switched")[0]["to"]))["model"] == "small"
        await agrees(daemon, second, other)

    found = await client.call("autocomplete", input="🧬 @not and", cursorPos=7, **ours)
    assert found["selectedIndex"] == 0
    assert found["suggestions"][0].items() >= {"category": "file", "replaceRange": {"start": 3, "end": 7}}.items()
    await agrees(daemon, client, view)
    async with daemon.client() as late:
        assert "snapshot" in await late.call("session.subscribe", afterSeq=view.state["seq"] + 1, **ours)
    return view


async def an_earlier_session_is_replayed(daemon, client):
    """No command takes its output back, so a log that is written here supplies `thread.removed`."""
    chat = await Conversation.create(Options(home=daemon.state), daemon.home)
    view = View(chat.snapshot.wire())
    await chat.submit("/help")
    assert await client.error_of("session.subscribe", sessionId=chat.id) == -32002
    chat.state.journal.emit(ThreadRemoved(thread_id=chat.snapshot.threads[0].id))
    await chat.close()
    await client.watch(chat.id, view)
    await agrees(daemon, client, view)
    return view


async def sessions_are_listed_and_deleted(daemon, client, view):
    broken = daemon.state / "sessions" / "sess_broken.json"
    broken.write_text("{")
    new = (await client.call("session.create", cwd="..", model="small"))["session"]
    assert (new["cwd"], new["model"], new["status"]) == (str(daemon.home), "small", "idle")
    (newest,) = (await client.call("session.list", limit=1))["sessions"]
    assert (newest["id"], newest["live"], newest["turnCount"]) == (new["id"], True, 0)
    here = {item["id"]: item for item in (await client.call("session.list", cwd=str(daemon.project)))["sessions"]}
    assert new["id"] not in here
    assert here[view.id]["totalTokens"] == view.state["usage"]["totalTokens"] > 0
    assert await client.call("session.unsubscribe", sessionId=new["id"]) == OK
    assert [await client.call("session.delete", sessionId=new["id"]) for _ in range(2)] == [OK, {"ok": False}]
    for unknown in (new["id"], "../daemon", "latest", str(daemon.state / "daemon")):
        assert await client.error_of("session.subscribe", sessionId=unknown) == -32001
    assert await client.error_of("session.delete", sessionId="../daemon") == -32001
    assert await client.error_of("session.create", cwd="missing") == -32602
    assert await client.error_of("session.subscribe", sessionId=broken.stem) == -32603
    assert broken.read_text() == "{"
    assert str(broken) in daemon.errors.read_text()


async def a_dead_actors_sessions_come_back(daemon, client):
    view = await client.new_session()
    await client.call("turn.start", sessionId=view.id, prompt="Stream.")
    await client.until(lambda: len(view.of("text.delta")) > 3)
    (host,) = daemon.hosts()
    logs = Path(re.search(r"--log_dir=(\S+)", " ".join(map(command_of, daemon.processes())))[1])
    assert not [log for log in logs.glob("*.*") if KEY in log.read_text(errors="replace")]
    host.kill()
    await client.until(lambda: view.state["status"] == "aborted")
    assert (await client.turn(view, "Hello."))["response"] == "Done."
    await agrees(daemon, client, view)


async def with_children(daemon, client):
    """A shell outside the sandbox, and an MCP server that would stay when its input ends."""
    stand_in = str(Path(__file__).parents[1] / "harness/mcp/stand_in.py")
    server = {"command": "sh", "args": ["-c", '"$0" "$1"; sleep 298', sys.executable, stand_in]}
    config = daemon.state / "config.json"
    config.write_text(json.dumps({"mcpServers": {"echo": server}, "permissionMode": "fullAccess"}))
    view = await client.new_session()
    await client.call("turn.start", sessionId=view.id, prompt="Sleep.")
    await client.until(lambda: list(map(command_of, daemon.processes())).count(SLEEP) == 2, every_s=0.2)
    assert any("stand_in.py" in command_of(process) for process in daemon.processes())
    config.write_text(json.dumps({"mcpServers": {"echo": server}}))
    return view


async def clients_reconnect_through_a_kill(daemon):
    async with daemon.client() as client:
        await with_children(daemon, client)
        view = await client.new_session()
        async with daemon.client() as early:
            behind = await early.watch(view.id)
        for prompt in ("Ask and go on.", "Hello."):
            await client.call("turn.start", sessionId=view.id, prompt=prompt)
        await client.until(lambda: len(view.of("text.delta")) > 5)
        assert len((await snapshot_of(daemon, view.id))["pendingApprovals"]) == 1
        processes, token = daemon.processes(), daemon.token
        await client.until(lambda: spent(daemon) > 2)
        daemon.process.kill()
        daemon.process.wait()
        daemon.process.stdout.close()
        assert await client.closed() == 1006
    assert survivors(processes) == []

    seen = view.state["threads"][0]["response"]
    daemon.max_cost = spent(daemon) + 4.5
    assert daemon.start().token == token
    async with daemon.client() as client, daemon.client() as early:
        await client.watch(view.id, view)
        await early.watch(view.id, behind)
        assert [thread["status"] for thread in view.state["threads"]] == ["aborted", "aborted"]
        assert view.state["threads"][0]["response"].startswith(seen)
        assert ENDLESS.startswith(view.state["threads"][0]["response"])
        assert view.of("permission.resolved")[0]["decision"] == "deny"
        assert (await client.turn(view, "Hello."))["response"] == "Done."
        await agrees(daemon, client, view)
        await agrees(daemon, early, behind)
        assert behind.events[-len(view.events) :] == view.events[-len(behind.events) :]


async def an_interrupt_aborts_and_saves(daemon):
    async with daemon.client() as client:
        view = await with_children(daemon, client)
        other = await client.new_session()
        responses = [(await client.turn(other, "Hello."))["response"] for _ in range(5)]
        assert "The limit on cost" in responses[-1]
        processes = daemon.processes()
        os.killpg(daemon.process.pid, signal.SIGINT)  # as Ctrl+C does
        assert await client.closed() == 1001
    assert view.state["status"] == "aborted"
    assert daemon.process.wait(60) == 0
    assert survivors(processes) == []
    saved = json.loads((daemon.state / "sessions" / f"{view.id}.json").read_text())
    assert saved["threads"] == view.state["threads"]


def spent(daemon):
    return json.loads((daemon.state / "daemon-cost.json").read_text())["spent_usd"]


def the_budget_stays_spent(daemon):
    assert daemon.errors.read_text().count("The limit on cost") == 1
    words = ["serve", "--port", "0", "--max-cost", str(daemon.max_cost)]
    refused = CliRunner().invoke(app, words, env={"HOME": str(daemon.home)})
    assert refused.exit_code == 2 and f"has cost ${spent(daemon):.2f}" in refused.stderr
