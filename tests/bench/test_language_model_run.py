"""One real `run` against the scripted server. Each paper's name says how its agent behaves."""

import ipaddress
import json
import re
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pymupdf
import pytest

from tests.bench.support import (
    BROKEN_LINE,
    BROKEN_MODEL,
    CHECKS,
    MODEL,
    REPOSITORY,
    RUN,
    answer,
    benchmark_in,
    finish,
    pdf,
    rows,
    rubric,
    scanned_pdf,
    start,
    without_warnings,
    write,
)
from tests.processes import sockets_of, survivors
from tests.scripted_server import INPUT_TOKENS, KEY, ScriptedServer, call, say

HOSTILE = "[bold]x[/nope] \x1b]0;title\x07"

SCRIPTS = {
    "repairs": [write(BROKEN_MODEL), RUN, write(MODEL), RUN, call("sample_output_images", limit=2), answer()],
    "improves": [write(MODEL.replace('step="1"', 'step="5"')), RUN, answer(), write(MODEL), RUN, answer()],
    "boasts": [write(BROKEN_MODEL), answer(), answer()],
    "swaps": [write(MODEL), RUN, answer(reproduction=rubric(2, 2, 1, 2)), write(BROKEN_MODEL), say("", "refused")],
    "talks": [answer(reproduction=None), answer(reproduction=None)],
    "gives_up": [answer(status="failed", summary=HOSTILE, reproduction=None)],
    "scanned": [call("render_pdf_pages", pdf_path="paper.pdf", dpi=50), write(MODEL), RUN, answer()],
}
BAD_FILES = {
    "empty": (b"", "the file is empty"),
    "locked": (pdf("Secret", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="x"), "password"),
    "web page": (b"<html>Sign in to download</html>", "not a PDF"),
}


def paper_of(request):
    return re.search(r"of the paper (\w+)\.", request.text)[1]


@dataclass
class Finished:
    process: object
    folder: Path
    runs: dict
    requests: list
    processes: list
    listeners: list

    def job(self, paper):
        return self.folder / self.runs[paper]["run_id"]

    def last_request(self, paper):
        return [request for request in self.requests if paper_of(request) == paper][-1]

    def scores(self, paper):
        return tuple(self.runs[paper][name] for name in ("status", "cycles", "technical_score", "reproduction_score"))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("run")
    (home / "papers").mkdir()
    for name in SCRIPTS:
        (home / f"papers/{name}.pdf").write_bytes(scanned_pdf() if name == "scanned" else pdf(name))
    for name, (content, _) in BAD_FILES.items():
        (home / f"papers/{name}.pdf").write_bytes(content)
    (home / "papers/checks").mkdir()
    for name in ("repairs", "boasts"):
        (home / f"papers/checks/{name}.yaml").write_text(CHECKS)
    (home / "rates.csv").write_text("k\n0.1\n")
    processes, listeners = [], []

    def script(request):
        if paper_of(request) == "repairs" and request.step == 4:
            processes.extend(process.children(recursive=True))
            listeners.extend(socket.laddr.ip for socket in sockets_of([process, *processes]) if not socket.raddr)
        return SCRIPTS[paper_of(request)][request.step]

    with ScriptedServer(script) as server:
        flags = ["--papers-dir", "papers", "--focus", "Fig. 3", "--supplement", "rates.csv", "--max-turns", 2]
        flags += [
            "--model",
            "openai:scripted",
            "--base-url",
            server.base_url(),
            "--max-concurrent-jobs",
            4,
            "--no-analysis",
        ]
        process = start(home, *flags, **server.environment)
        ended = finish(process)
    assert (ended.returncode, without_warnings(ended.stderr)) == (0, ""), ended.stdout
    folder = benchmark_in(home)
    runs = {row["paper"]: row for row in rows(folder, "runs")}
    return Finished(ended, folder, runs, server.requests, processes, listeners)


def test_an_agent_repairs_its_model_looks_at_a_frame_and_reports(run):
    request = run.last_request("repairs")
    failure = json.loads(request.tool_results[1])
    assert not failure["ok"]
    assert f"model.xml:{BROKEN_LINE}:" in failure["stderr_tail"]
    assert "decay" in failure["stderr_tail"]
    assert len(request.images) == 2
    assert "Fig. 3" in request.text
    assert run.scores("repairs") == ("completed", 1, 7, 8)
    assert run.runs["repairs"]["input_tokens"] == 6 * INPUT_TOKENS
    assert (run.runs["repairs"]["agent"], run.runs["repairs"]["model"]) == ("llm", "openai:scripted")


def test_a_job_has_the_files_of_the_original(run):
    job = run.job("repairs")
    assert re.fullmatch(r"\d{8}_\d{6}_repairs__morpheus_mcp", job.name)
    names = """run_manifest.json paper.txt paper_visual_manifest.json model.xml xml_versions/model_v002.xml
        attempts/attempt_001/stdout.log agent_workspace/attempts/attempt_002/model.xml transcripts/cycle_01.jsonl
        technical_evaluation.json technical_evaluation.txt reproduction_report.txt supplements/rates.csv"""
    assert [name for name in names.split() if not (job / name).is_file()] == []
    assert json.loads((job / "reproduction_report.json").read_text())["reproduction"]["total_score"] == 8
    summary = json.loads((run.folder / "benchmark_summary.json").read_text())
    assert (summary["state"], summary["totalPapers"], summary["completedPapers"]) == ("finished", 10, 3)
    assert summary["averageTechnicalScore"] == 21 / 5
    manifest = json.loads((run.folder / "benchmark_manifest.json").read_text())
    assert all((run.folder / entry["runManifestPath"]).is_file() for entry in manifest["papers"])


def test_the_scored_rerun_repeats_what_the_agent_saw(run):
    attempts = [row for row in rows(run.folder, "attempts") if row["paper"] == "repairs"]
    facts = [(row["started_by"], row["return_code"] == 0, row["scored"]) for row in attempts]
    assert facts == [("agent", False, False), ("agent", True, False), ("host", True, True)]
    frame = run.folder / run.runs["repairs"]["last_frame_path"]
    assert frame.read_bytes() == (run.folder / attempts[1]["path"] / frame.name).read_bytes()
    assert frame.read_bytes() != (run.folder / run.runs["improves"]["last_frame_path"]).read_bytes()


def test_the_host_says_why_it_wants_another_cycle(run):
    assert "6/7: it wrote 3 PNG frames" in run.last_request("improves").text
    assert run.scores("improves") == ("completed", 2, 7, 8)
    assert (run.job("improves") / "transcripts/cycle_02.jsonl").is_file()


def test_claiming_success_does_not_earn_completed(run):
    assert "You have not run the current model.xml" in run.last_request("boasts").text
    assert run.scores("boasts") == ("max_turns", 2, 0, 8)
    assert "decay" in run.runs["boasts"]["error"]


def test_the_scores_are_those_of_the_final_model(run):
    assert run.scores("swaps") == ("failed", 2, 0, None)


def test_without_a_model_there_is_no_score(run):
    assert "There is no model.xml" in run.last_request("talks").text
    assert run.scores("talks") == ("max_turns", 2, None, None)


def test_an_agent_may_give_up_and_its_words_stay_text(run):
    assert run.scores("gives_up") == ("failed", 1, None, None)
    assert "[bold]x[/nope]" in run.process.stdout
    assert "\x1b" not in run.process.stdout


def test_a_scanned_paper_is_an_ordinary_one(run):
    assert len(run.last_request("scanned").images) == 1
    assert run.scores("scanned") == ("completed", 1, 7, 8)


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_pdf_fails_alone_and_with_its_cause(run, name):
    assert run.scores(name) == ("failed", 0, None, None)
    assert BAD_FILES[name][1] in run.runs[name]["error"]
    assert run.runs[name]["error"] in run.process.stdout


def test_paths_are_printed_whole(run):
    for column in ("model_path", "last_frame_path"):
        assert f" {run.folder / run.runs['repairs'][column]}\n" in run.process.stdout
    assert "Ray dashboard: http://127.0.0.1:" in run.process.stdout


def test_the_queries_of_the_manual_work(run, monkeypatch):
    monkeypatch.chdir(run.folder.parents[1])
    (queries,) = re.findall(r"```sql\n(.*?)```", (REPOSITORY / "docs/results.md").read_text(), re.DOTALL)
    means, failed_checks, failures, times, costs, hardest = (
        duckdb.sql(query).fetchall() for query in queries.strip().rstrip(";").split(";")
    )
    assert means == [("openai:scripted", "morpheus_mcp", 10, 0.5, 5, 21 / 5, 8)]
    assert {row[0] for row in failed_checks} == {"boasts"}
    assert {row[0] for row in failures} == {"repairs", "boasts", "swaps"}
    assert "sample_output_images" in {row[0] for row in times}
    assert [(row[0], row[2] > 0) for row in costs] == [("openai:scripted", True)]
    assert {row[1] for row in hardest} == {"decays", "needs_decay"}


def test_it_listens_on_loopback_only(run):
    addresses = [ipaddress.ip_address(address.removeprefix("::ffff:")) for address in run.listeners]
    assert len(addresses) > 5
    assert all(address.is_loopback for address in addresses)


def test_no_process_is_left(run):
    assert len(run.processes) > 10
    assert survivors(run.processes) == []


def test_the_key_is_stored_nowhere(run):
    assert KEY not in run.process.stdout + str([rows(run.folder, name) for name in ("runs", "attempts", "events")])
    assert not [path for path in run.folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
