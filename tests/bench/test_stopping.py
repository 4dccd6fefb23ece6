"""Runs that cannot start, or do not reach their end."""

import json
import os
import re
import signal
import socket
import sys

import pytest
from typer.testing import CliRunner

from morpheus_ray.cli.app import app
from morpheus_ray.other_processes import kill_all
from tests.bench.support import (
    COMMAND,
    ENDLESS_MODEL,
    MODEL,
    benchmark_in,
    finish,
    pdf,
    rows,
    start,
    without_warnings,
)
from tests.processes import survivors
from tests.scripted_server import ScriptedServer
from tests.support import eventually

IN_A_SCRIPTS_BACKGROUND = ("sh", "-c", 'trap "" INT; exec "$@"', "sh")

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends signals to a process group")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--papers-dir", "missing"], "missing: cannot list the papers"),
        (["--papers-dir", "."], "no PDF files"),
        (["missing.pdf"], "does not exist"),
        (["--supplement", "missing.csv"], "missing.csv: cannot be read"),
        (["--supplement", "extra/empty.pdf"], "supplement empty.pdf: the file is empty"),
        (["--model", "opnai:gpt-5"], "provider:name"),
        (["--agent", "llm"], "needs --model"),
        (["--agent", "oracle", "--model", "openai:x"], "uses no language model"),
        (["--base-url", "http://127.0.0.1"], "needs --model"),
        (["--focus", "Fig. 1", "--no-benchmark-focus"], "contradicts"),
        (["--results-dir", "file/runs"], "results cannot be written there"),
        (["--max-turns", "0"], "--max-turns"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    (tmp_path / "extra").mkdir()
    (tmp_path / "extra/empty.pdf").touch()
    result = CliRunner().invoke(app, ["run", *flags])
    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "benchmark_runs").exists()


@posix
def test_an_argument_that_is_not_text_is_named(tmp_path):
    ended = finish(start(tmp_path, "--focus", os.fsdecode(b"3 \xb5m")))
    assert ended.returncode == 2
    assert without_warnings(ended.stderr).startswith(r"error: The argument '3 \udcb5m' is not UTF-8 text.")


def test_a_wrong_key_is_one_message(tmp_path):
    with ScriptedServer() as server:
        keys = server.environment | {"OPENAI_API_KEY": "sk-mistyped"}
        ended = finish(start(tmp_path, "--model", "openai:scripted", "--base-url", server.base_url(), **keys))
    (message,) = ended.stderr.splitlines()
    assert ended.returncode == 2
    assert "OPENAI_API_KEY" in message
    assert "sk-mistyped" not in message
    assert "Ray" not in ended.stdout


def test_an_unreachable_endpoint_is_one_message(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        flags = ["--model", "ollama:any", "--base-url", f"http://{address}/v1"]
        ended = finish(start(tmp_path, *flags, NO_PROXY="127.0.0.1", no_proxy="127.0.0.1"))
    (message,) = ended.stderr.splitlines()
    assert ended.returncode == 2
    assert address in message


@pytest.fixture
def halfway(tmp_path, request):
    """A run whose first job has ended and whose second is in an endless simulation, with all its processes."""
    (tmp_path / "solutions").mkdir()
    for name, model in {"a": MODEL, "b": ENDLESS_MODEL}.items():
        (tmp_path / f"{name}.pdf").write_bytes(pdf(name))
        (tmp_path / f"solutions/{name}.xml").write_text(model)
    command = [*getattr(request, "param", ()), *COMMAND]
    process = start(tmp_path, "a.pdf", "b.pdf", "--agent", "oracle", "--max-concurrent-jobs", 1, command=command)
    processes = []
    try:
        eventually(lambda: list(tmp_path.glob("benchmark_runs/*/*_b__*/attempts/*/model.xml")))
        processes = process.children(recursive=True)
        yield process, processes
    finally:
        kill_all([process, *processes])


def assert_first_job_is_readable(folder):
    (run,) = rows(folder, "runs")
    assert (run["paper"], run["status"], run["technical_score"]) == ("a", "completed", 7)
    assert (folder / run["last_frame_path"]).is_file()
    assert len(rows(folder, "attempts")) == 1
    assert rows(folder, "events")[-1]["text"] == "job_ended"


@posix
@pytest.mark.parametrize(
    ("halfway", "send", "name"),
    [
        ((), "killpg", "SIGINT"),
        ((), "killpg", "SIGHUP"),
        ((), "killpg", "SIGTERM"),
        (IN_A_SCRIPTS_BACKGROUND, "kill", "SIGTERM"),
    ],
    indirect=["halfway"],
    ids=["ctrl_c", "closed_terminal", "kill_of_the_job", "kill_in_a_script"],
)
def test_an_interrupt_leaves_finished_jobs_and_no_process(tmp_path, halfway, send, name):
    process, processes = halfway
    getattr(os, send)(process.pid, signal.Signals[name])
    process.wait(timeout=120)
    assert survivors(processes) == []
    ended = finish(process)
    advice = f"To go on: morpheus-ray run --recover-run {benchmark_in(tmp_path)}"
    assert (ended.returncode, without_warnings(ended.stderr)) == (
        130,
        f"error: Interrupted after 1 of 2 jobs.\n{advice}\n",
    )
    assert_first_job_is_readable(benchmark_in(tmp_path))
    assert json.loads((benchmark_in(tmp_path) / "benchmark_summary.json").read_text())["state"] == "stopped"


@posix
def test_a_closed_pipe_interrupts_without_a_stack_trace(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf("a"))
    process = start(tmp_path, "a.pdf", "--agent", "oracle", "--repetitions", 800, "--max-concurrent-jobs", 1)
    next(line for line in process.stdout if line.startswith("[1/"))
    process.stdout.close()
    assert re.fullmatch(
        r"error: Interrupted after \d+ of 800 jobs.\nTo go on: .*\n", without_warnings(process.stderr.read())
    )
    assert process.wait() == 130
    assert rows(benchmark_in(tmp_path), "runs")
