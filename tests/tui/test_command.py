import json
import os
import signal
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from morpheus_ray.cli.app import app
from morpheus_ray.harness.sessions import list_sessions
from tests.scripted_server import KEY, ScriptedServer, broken, call, fail, say
from tests.tui.terminal import Terminal

KEYS = "version stopReason response error sessionId model stepCount steps fileEdits findings usage"
DRIVING = "\x1b]0;title\x07\x1b]52;c;eA==\x07\x1b]8;;http://a.example\x07\x9b2J"
LIKE_RAY = """
import faulthandler, os, signal

def start(*_):
    faulthandler.enable()
    os.write(1, b"stray output")
    os.write(2, b"stray output")
    open("started", "w")

signal.signal(signal.SIGUSR1, start)
"""


def use(server):
    os.environ.update(MORPHEUS_API_KEY=KEY, MORPHEUS_MODEL="scripted", MORPHEUS_BASE_URL=server.base_url())
    os.environ["NO_PROXY"] = "127.0.0.1"


def once(replies, *arguments, stdin=None):
    with ScriptedServer(replies) as server:
        use(server)
        result = CliRunner().invoke(app, ["chat", "--json", *arguments], input=stdin, catch_exceptions=False)
    report = json.loads(result.stdout)
    assert list(report) == KEYS.split() and result.stdout.rstrip("\n").isprintable()
    return result, report


def test_json_reports_the_turn_and_denies_what_would_ask(home):
    calls = call("write_file", filePath="a.txt", content="a\n") + call("bash", command="rm a.txt")
    result, report = once([calls, say(f"Done.{DRIVING}")], "-v", "write", "a", "file")
    assert (result.exit_code, report["stopReason"], report["stepCount"], report["error"]) == (0, "completed", 2, None)
    assert report["response"].startswith("Done.") and report["usage"]["totalTokens"] == 220
    assert [(step["name"], step["isError"]) for step in report["steps"]] == [("write_file", False), ("bash", True)]
    assert report["fileEdits"][0]["filePath"] == "a.txt" and Path("a.txt").exists()
    events = [json.loads(line) for line in result.stderr.splitlines() if not line.startswith("warning:")]
    assert [event["prompt"] for event in events if event["type"] == "turn.started"] == ["write a file"]
    assert [session.id for session in list_sessions(home)] == [report["sessionId"]]


def test_the_limit_on_cost_ends_a_turn_and_needs_a_price(home):
    replies = [call("list_dir"), say("Done.")]
    result, report = once(replies, "--max-cost", "1", "look")
    assert result.exit_code == 2 and "needs the price" in report["error"]
    result, report = once(replies, "--max-cost", "0.00001", "--price", "1/10", "look")
    assert (result.exit_code, len(report["steps"])) == (1, 1) and "limit on cost" in report["error"]
    assert once(replies, "--max-cost", "1", "--price", "1/10", "look")[1]["response"] == "Done."


def test_json_reads_the_task_from_stdin(home):
    _, report = once(lambda request: say(request.texts[-1]), "-", stdin="\ufeffone\r\ntwo\r\n".encode())
    assert report["response"] == "one\ntwo"


@pytest.mark.parametrize(
    ("replies", "arguments", "code", "reason", "error"),
    [
        ([fail(400, "No.")], ["task"], 1, "error", "No."),
        ([], [], 2, "error", "needs a task"),
        ([], ["-s", "0", "task"], 2, "error", "--max-steps"),
        ([call("list_dir"), say("So far.")], ["-s", "1", "task"], 3, "step_limit", ""),
    ],
)
def test_json_exit_codes(home, replies, arguments, code, reason, error):
    result, report = once(replies, *arguments)
    assert (result.exit_code, report["stopReason"]) == (code, reason)
    assert error in (report["error"] or "") and error in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="a signal would end the test's process")
def test_json_reports_an_interrupted_turn(home):
    def interrupt(_):
        os.kill(os.getpid(), signal.SIGTERM)
        return broken("silent")

    result, report = once(interrupt, "task")
    assert (result.exit_code, report["stopReason"]) == (130, "aborted")


@pytest.mark.parametrize(("arguments", "error"), [([], "needs a terminal"), (["--json", "task"], "No model is chosen")])
def test_without_a_terminal_or_a_model_it_says_so(home, arguments, error):
    result = CliRunner().invoke(app, ["chat", *arguments])
    assert result.exit_code == 2 and error in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_in_a_terminal_no_text_drives_it_no_ray_is_loaded_and_a_hang_up_saves(home, tmp_path):
    (tmp_path / "ray.py").write_text("open('ray-was-imported', 'w')")
    (tmp_path / "sitecustomize.py").write_text(LIKE_RAY)
    Path("out.txt").write_text(DRIVING)
    replies = [
        say(DRIVING) + call("bash", command="cat out.txt; false") + call("bash", command=f"rm 'x{DRIVING}'"),
        say(f"{DRIVING} [link](http://a.example) Finished."),
    ]
    with ScriptedServer(lambda request: replies[request.step] if request.tools else say(DRIVING)) as server:
        use(server)
        with Terminal("Show", "it.", size=(140, 40), PYTHONPATH=str(tmp_path)) as terminal:
            terminal.wait_for("Finished.")
            terminal.process.send_signal(signal.SIGUSR1)
            terminal.type("ж")
            terminal.wait_for("ж")
            terminal.process.send_signal(signal.SIGHUP)
            assert terminal.exit_code() == 129
    assert not [code for code in ("\x1b]0;", "\x1b]52;", "\x1b]8;", "\x9b") if code.encode() in terminal.output]
    assert Path("started").exists() and b"stray output" not in terminal.output
    assert not Path("ray-was-imported").exists()
    assert [session.turn_count for session in list_sessions(home)] == [1]
