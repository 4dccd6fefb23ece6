import os
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from typer.testing import CliRunner

from morpheus_ray.cli.app import app
from morpheus_ray.harness.autopilot import background, control
from morpheus_ray.harness.autopilot.goal import Goal, Limits, Owner
from morpheus_ray.harness.autopilot.jobs import Job
from tests.scripted_server import KEY, OUTPUT_TOKENS, call, say
from tests.support import MORPHEUS_RAY, eventually

WEIGHT = 60 + 0.1 * 40 + 10
A_DOLLAR_A_REPLY = f"0/{10**6 / OUTPUT_TOKENS}"


def autopilot(*arguments):
    return CliRunner().invoke(app, ["autopilot", *arguments])


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_a_job_outlives_its_terminal_and_resumes_after_kill_9_with_its_budgets(model, project, home, logind):
    terminal_is_closed = threading.Event()

    def script(request):
        if request.step:
            terminal_is_closed.wait(60)
        return replies.pop(0)

    replies = [say("Done, I think."), call("list_dir"), call("bash", command="touch waiting; sleep 600")]
    replies += [call("write_file", filePath="proof", content=""), say("Done.")]
    server = model(script)
    tmux = ["tmux", "-S", str(logind.folder / "tmux"), "-f", os.devnull]
    command = [*MORPHEUS_RAY, "autopilot", "Leave the proof"]
    command += ["--until", "ls proof", "--closed-lid", "--max-cost", "100", "--price", A_DOLLAR_A_REPLY]
    subprocess.run([*tmux, "new-session", "-d", f"{shlex.join(command)}; sleep 600"], check=True)
    try:
        eventually(lambda: b"outlives" in subprocess.check_output([*tmux, "capture-pane", "-pJ"]))
    finally:
        subprocess.run([*tmux, "kill-server"], check=True)
    terminal_is_closed.set()

    (job,) = Job.all(home)
    eventually(lambda: (project / "waiting").exists() and job.read().used.steps == 3)
    assert logind.locks() == ["handle-lid-switch", "sleep"]
    assert "is running" in autopilot("resume").output
    psutil.Process(job.read().owner.pid).kill()
    eventually(lambda: not job.is_live())
    assert "interrupted" in autopilot("status").output
    record = job.read()
    record.used.steps, record.used.tokens, record.used.seconds = 0, 0, 3600  # As if saved before those steps.
    record.used.cost_usd = 0
    job.save(record)

    assert autopilot("resume").exit_code == 0
    eventually(lambda: not job.is_live())
    record = job.read()
    assert (record.state, record.used.cycles, record.used.steps) == ("completed", 2, 5)
    assert record.used.tokens == pytest.approx(len(server.requests) * WEIGHT) and record.used.seconds > 3600
    assert record.used.cost_usd == pytest.approx(len(server.requests))
    assert "may be half done" in server.asked[3].texts[-1]
    assert autopilot("status", job.id).output.endswith("\nDone.\n")
    assert job.folder.stat().st_mode & 0o777 == 0o700
    assert not any(KEY in path.read_text() for path in job.folder.iterdir())


def test_closed_lid_refuses_before_any_request_unless_the_system_confirms(model, project, logind, monkeypatch):
    logind.refuse("handle-lid-switch")
    server = model([])
    monkeypatch.setattr("signal.signal", lambda *_: None)
    job = control.new_job(Goal(text="Do it", keep_awake="closed lid"), Limits(), server.options, project)
    background.main(job)
    assert job.read().state == "failed" and "refused the handle-lid-switch lock" in job.read().reason
    assert server.requests == []


def test_the_limit_on_cost_is_of_the_whole_job_and_needs_a_price(model, home, monkeypatch):
    server = model([call("list_dir"), call("bash", command="true"), call("bash", command="ls"), say("Done.")])
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(control, "launch", lambda job: background.main(job) or job.read())
    refused = autopilot("Do the work", "--max-cost", "1.5")
    assert (refused.exit_code, "Give it with --price" in refused.stderr, Job.all(home)) == (2, True, [])

    said = autopilot("Do the work", "--max-cost", "1.5", "--price", A_DOLLAR_A_REPLY).stdout
    assert "limit. The limit on cost, $1.5, is reached: $2.0000" in said and "Cost: $2.00 of $1.50" in said
    for flags in ([], ["--max-cost", "2"]):
        assert "has cost $2.00. To go on, give a --max-cost above" in autopilot("resume", *flags).stderr
    assert "Cost: $3.00 of $2.50" in autopilot("resume", "--max-cost", "2.5", "--model", "scripted").stdout
    assert ": completed" in autopilot("resume", "--max-cost", "9").stdout
    assert (len(server.requests), Job.all(home)[0].read().used.cycles) == (4, 1)


def test_ctrl_c_while_a_job_starts_stops_it(model, home, monkeypatch):
    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    server = model([])
    monkeypatch.setattr(control, "start_detached", press_ctrl_c)
    result = autopilot("Do the work")
    (job,) = Job.all(home)
    assert result.exit_code == 130 and f"{job.id}: stopped" in result.output
    background.main(job)  # Its process may be on its way already.
    assert (job.read().state, server.requests) == ("stopped", [])


@pytest.fixture
def job(model, project):
    job = control.new_job(Goal(text="Show \x1b[2J this"), Limits(), model([]).options, project)
    record = job.read()
    record.state = "running"
    job.save(record)
    return job


def test_a_reused_process_id_is_never_taken_for_the_job(job, monkeypatch):
    monkeypatch.setattr(control, "STOP_PATIENCE_S", 0.1)
    with subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        record = job.read()
        record.owner = Owner(pid=stranger.pid, created=psutil.Process(stranger.pid).create_time() - 100)
        job.save(record)
        shown = autopilot("status").output
        assert "interrupted" in shown and "\x1b" not in shown
        assert "No job is running" in autopilot("stop").output
        with job.locked():
            assert "does not respond" in autopilot("stop", job.id).output
        assert "stopped" in autopilot("stop", job.id).output
        stranger.communicate(b"\n")
    assert stranger.returncode == 0


def test_ids_form_no_paths_and_a_damaged_record_is_named_and_kept(job, home):
    shutil.copytree(job.folder, home / "elsewhere")
    for name in ("../elsewhere", str(home / "elsewhere"), f"{job.id}/../{job.id}", f"{job.id}\n"):
        for action in ("status", "stop", "resume"):
            assert "There is no job" in autopilot(action, name).output
    job.record_file.write_text("{")
    result = autopilot("resume", job.id)
    assert result.exit_code == 2 and f"{job.record_file} is damaged" in result.output
    assert job.record_file.read_text() == "{"


def test_resume_without_an_id_keeps_to_this_folder(job, monkeypatch):
    monkeypatch.chdir(Path.home())
    assert "No unfinished job belongs to this folder" in autopilot("resume").output


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["stauts"], "Did you mean `status`"),
        (["stop", "all", "jobs"], "put them in quotes"),
        (["Resume", "my", "job"], "put them in quotes"),
        ([" "], "The goal"),
        (["Do the work", "--max-cycles", "0"], "--max-cycles"),
        (["Do the work", "--hours", "inf"], "--hours"),
        (["Do the work", "--until", ""], "--until"),
        (["Do the work", "--closed-lid", "--no-keep-awake"], "contradict"),
        (["Do the work"], "No model"),
    ],
)
def test_bad_input_starts_no_job(home, arguments, complaint):
    result = autopilot(*arguments)
    assert result.exit_code == 2 and complaint in result.output
    assert Job.all(home) == []
