"""The same mistake gets the same kind of answer from every command."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from typer.testing import CliRunner

from morpheus_ray.cli.app import app

COMMANDS = typer.main.get_command(app).commands
MODEL = Path(__file__).parents[1] / "references/CPM/differential_adhesion.xml"
MISTAKES = {
    "nowhere": (
        "run nowhere.pdf",
        "run --config nowhere.json",
        "run --recover-run nowhere",
        "analyze nowhere",
        "status nowhere",
        "score nowhere",
        "score MODEL --checks nowhere.yaml",
        "evaluate --config nowhere.yml",
        "sweep nowhere.xml --set a=1,2",
        "fit nowhere.xml --param a=1:2 --target count()=1",
        "papers add nowhere.pdf",
        "papers --papers-dir nowhere",
        "autopilot status nowhere",
        "awake nowhere",
    ),
    "--max-": (
        "run --max-cost -1",
        "run --max-cost 0",
        "evaluate --max-cost -1",
        "chat --max-steps 0",
        "serve --max-steps 0",
        "autopilot -m openai:x --max-steps 0 do the work",
    ),
    "opnai": (
        "run -m opnai:gpt-5",
        "evaluate --init -m opnai:gpt-5",
        "chat --json -m opnai:gpt-5 hello",
        "autopilot -m opnai:gpt-5 do the work",
    ),
}


@pytest.mark.parametrize(("named", "line"), [(named, line) for named, lines in MISTAKES.items() for line in lines])
def test_bad_input_is_named_on_stderr_with_exit_code_2(named, line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = [str(MODEL) if word == "MODEL" else word for word in shlex.split(line)]
    result = CliRunner().invoke(app, words, env={"HOME": str(tmp_path), "COLUMNS": "200", "MORPHEUS_BASE_URL": None})
    assert result.exit_code == 2, result.output
    assert "error" in result.stderr.lower()
    assert named in result.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--max-cost 0", "error: --max-cost: should be greater than 0; it is 0.0\n"),
        ("--max-cost 1", "error: --max-cost needs the price of openai:x, which is not known. Give it with --price"),
        ("--price openai:x=1", "error: --price openai:x=1: The price '1' is not of the form"),
    ],
)
@pytest.mark.parametrize("command", ["run", "evaluate", "chat --json hello", "serve", "autopilot do the work"])
def test_all_that_spend_refuse_in_the_same_words(command, flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CliRunner().invoke(app, ["evaluate", "--init", "-m", "openai:x"])
    result = CliRunner().invoke(app, f"{command} -m openai:x {flags}", env={"HOME": str(tmp_path)})
    assert (result.exit_code, result.stderr[: len(message)]) == (2, message)


def test_a_flag_has_the_same_short_form_in_every_command():
    short_forms = {}
    for command in COMMANDS.values():
        for param in command.params:
            for name in (name for name in param.opts if name.startswith("--")):
                short_forms.setdefault(name, set()).add(tuple(each for each in param.opts if each[1] != "-"))
    assert {name: forms for name, forms in short_forms.items() if len(forms) > 1} == {}


def test_ctrl_c_that_lands_in_a_finalizer_still_interrupts():
    script = """
import signal, time
from morpheus_ray import cli
class Garbage:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
cli._tune_this_process()
try:
    Garbage()
    for _ in range(3000):
        time.sleep(0.01)
except KeyboardInterrupt:
    print("interrupted")
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (ended.stdout, ended.stderr) == ("interrupted\n", "")
