"""Carries out the manual's lines in a folder that has what a reader would have, with stand-ins for the rest."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from typer.testing import CliRunner

from morpheus_ray.cli.app import app
from morpheus_ray.papers.study import study_papers
from tests.bench.in_process import Killed
from tests.bench.support import CHECKS, JUDGED, MODEL, RUN, pdf, report, rows, write
from tests.docs.pages import PAGES, ROOT, blocks, our_arguments
from tests.evaluate.pipeline.scripts import model_reply
from tests.scripted_server import KEY, call, say

MODELS = ("gpt-6.1-sol", "gpt-6-luna", "claude-sonnet-5-5", "my-model", "qwen3-vl")
(FIRST_MODEL,) = (block.text for page in PAGES for block in blocks(page) if block.file == "model.xml")
SHORT_MODEL = FIRST_MODEL.replace('<StopTime value="1000"/>', '<StopTime value="100"/><SaveInterval value="100"/>')
SHELL_WORK = f"printf %s {shlex.quote(MODEL)} > model.xml; morpheus -f model.xml --outdir out"
REPORT = report(agentReportedStatus="completed")  # valid under both protocols
ANSWER = call("final_answer", **REPORT)
SHORTENED_BY = {
    "--preset": ["--repetitions", "1", "--benchmark-mode", "morpheus_mcp"],
    "--combine-runs": ["--no-analysis"],
}
"""The config file shortens all other runs."""
STARTS_RAY = r"doctor|evaluate(?! --init| --list)"
FILES = {
    "model.xml": SHORT_MODEL.replace(">Sorting<", ">Title<"),
    "benchmark.config.json": json.dumps({"papers": ["decay.pdf"], "analysis": False}),
    "table_s1.csv": "k,0.1\n",
    "task.txt": "Explain this project.",
    "edits.json": json.dumps({"edits": [{"old": 'value="16"', "new": 'value="14"'}]}),
    "../.codex/auth.json": json.dumps({"OPENAI_API_KEY": KEY}),
}


def scripted_reply(request):
    if request.tools == ["final_answer"] and "observation" in str(request.body["tools"]):  # a paper's judge
        return call("final_answer", observation="It is smoother.", answer="yes")
    if "functions.exec" in request.tools:  # Codex
        code = f"await tools.exec_command({json.dumps({'cmd': SHELL_WORK, 'yield_time_ms': 120_000})})"
        return say(json.dumps(REPORT)) if request.step else call("exec", input=code)
    if {"final_answer", "write_model_xml"} <= {*request.tools}:
        return [write(MODEL), RUN, ANSWER][min(request.step, 2)]
    if "shell" in request.tools:
        return ANSWER if request.step else call("shell", command=SHELL_WORK)
    return model_reply(request)


def succeed(command, folder=None, **variables):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def query(text):
    with duckdb.connect() as connection:
        for statement in connection.extract_statements(text):
            connection.execute(statement).fetchall()


class Reader:
    def __init__(self, lab, server, s3, cluster):
        """`cluster` starts one, and gives the variables that lead to it."""
        self._lab, self._cluster, self.folder = lab, cluster, lab.folder
        self._stand_ins = {
            r"^http://localhost:8000/v1$": server.base_url(),
            r"minio\.lab:9000": f"127.0.0.1:{s3.server.port}",
            r"^/data/": f"{self.folder}/data/",
            r"^~/": f"{Path.home()}/",
        }
        for name in ("references", "benchmark_papers"):
            shutil.copytree(ROOT / name, self.folder / name)
        first = study_papers()[0]
        like_the_first = pdf(f"{first.title}\n{first.first_author}")
        files = {name: text.encode() for name, text in FILES.items()} | {
            "../.codex/config.toml": f'openai_base_url = "{server.base_url()}"'.encode(),
            "../Downloads/szabo.pdf": like_the_first,
            first.library_path: like_the_first,
            "paper.pdf": pdf("Fig. 3. Cells sort."),
            "data/papers/repressilator.pdf": (ROOT / "benchmark_papers/04_repressilator.pdf").read_bytes(),
        }
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
        lab.paper(checks=CHECKS.replace("seeds: 2", "seeds: 1") + JUDGED)

    def carry_out(self, words):
        words = [self._stand_in(word, words) for word in words]
        words += [flag for word in words for flag in SHORTENED_BY.get(word, ())]
        if words[0] == "cd":
            os.chdir(words[1])
        elif words[:2] == ["duckdb", "-c"]:
            query(words[2])
        elif arguments := our_arguments(words):
            if "--address" in words or words[0] == "ray":
                succeed(words, **self._cluster())
            elif re.match(STARTS_RAY, " ".join(arguments)):
                succeed(["morpheus-ray", *arguments])
            else:
                self._call(arguments, Path(words[-1]).read_text() if "<" in words else None)
            if arguments[0] == "run":
                self._expect_every_job_scored()

    def finished_run(self):
        self._call(["run", "--model", "openai:gpt-6.1-sol"])
        return self._lab.benchmarks[-1]

    def stopped_run(self):
        def kill(_):
            raise Killed

        with pytest.MonkeyPatch.context() as patch, pytest.RaisesGroup(Killed, flatten_subgroups=True):
            patch.setattr(self._lab, "on_piece", kill)
            self._lab.run("--model", "openai:gpt-6.1-sol")
        return self._lab.benchmarks[-1]

    def _stand_in(self, word, words):
        if re.fullmatch(r"RUN\d?|benchmark_runs/\w+", word):
            return str(self.stopped_run() if "--recover-run" in words else self.finished_run())
        for pattern, stand_in in self._stand_ins.items():
            word = re.sub(pattern, stand_in, word)
        return word

    def _expect_every_job_scored(self):
        for table in self.folder.rglob("tables/runs.parquet"):
            assert {(job["error"], job["technical_score"]) for job in rows(table.parents[1], "runs")} == {(None, 7)}

    def _call(self, arguments, stdin=None):
        """In this process, which has the imports and a warm simulator."""
        done = CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False)
        assert done.exit_code == 0, f"{arguments}\n{done.output}"


def run_python(program):
    if re.search(r"\bevaluate\(", program):  # It starts Ray.
        succeed([sys.executable, "-c", program])
    else:
        exec(program, {"__name__": "__main__"})
