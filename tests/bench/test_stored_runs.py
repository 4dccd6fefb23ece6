"""Combining runs, scoring them again, and what their summary files say."""

import csv
import json
import shutil
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morpheus_ray.actors import local_ray
from morpheus_ray.actors.workplace import SessionLost
from morpheus_ray.bench.benchmark import Benchmark
from morpheus_ray.bench.config import Config
from morpheus_ray.bench.contenders import judge_of
from morpheus_ray.bench.plan import Plan
from morpheus_ray.bench.rescoring import with_judge
from morpheus_ray.bench.self_scores import FILE, self_score_columns
from morpheus_ray.providers import Price
from tests.bench.support import BROKEN_MODEL, CHECKS, CRITERIA, JUDGED, MODEL, answer, rows
from tests.scripted_server import ScriptedServer, call

ORACLE = ("--agent", "oracle")
OLD_JUDGE = {"biological_scoring_model": "openai:old", "judge_base_url": "http://127.0.0.1:1", "prices": "3/4"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_combined_runs_are_renumbered_and_their_sources_untouched(lab, monkeypatch):
    papers = lab.paper("a"), lab.paper("b", solution=BROKEN_MODEL)
    lab.run(*papers, *ORACLE)
    lab.run(papers[0], *ORACLE, "--benchmark-mode", "morpheus_mcp", "--benchmark-mode", "python_web")
    sources = lab.benchmarks
    before = list(map(contents, sources))
    with monkeypatch.context() as patch:
        patch.setattr(Benchmark, "sum_up", Mock(side_effect=KeyboardInterrupt))
        assert lab.run("--combine-runs", *sources).exit_code == 130
    assert list(lab.folder.glob("benchmark_runs/combined/*")) == []
    assert lab.run("--combine-runs", *sources).exit_code == 0
    assert sorted(tables.parent for tables in lab.folder.glob("benchmark_runs/*/tables")) == sources
    assert lab.run("--combine-runs", *sources, "--combined-run-dir", "both").exit_code == 0
    both = lab.folder / "both"
    runs = sorted((run["paper"], run["mode"], run["repetition"], run["fidelity"]) for run in rows(both, "runs"))
    assert runs == [
        ("a", "morpheus_mcp", 1, 1.0),
        ("a", "morpheus_mcp", 2, 1.0),
        ("a", "python_web", 1, 1.0),
        ("b", "morpheus_mcp", 1, 0.0),
    ]
    assert list(map(contents, sources)) == before
    assert all((both / run["model_path"]).is_file() for run in rows(both, "runs"))
    assert {row["repetition"] for row in rows(both, "checks") if row["paper"] == "a"} == {1, 2}

    summary = json.loads((both / "benchmark_summary.json").read_text())
    assert (summary["totalRuns"], summary["averageBiologicalScore"], summary["averageTechnicalScore"]) == (
        4,
        0.75,
        5.25,
    )
    assert summary["paperModeStatistics"][0]["metrics"]["technicalScore"]["count"] == 2
    with (both / "benchmark_comparison.csv").open(encoding="utf-8-sig", newline="") as file:
        modes = [(row["mode"], row["totalRuns"], row["averageBiologicalScore"]) for row in csv.DictReader(file)]
    assert [(mode, int(count), float(mean)) for mode, count, mean in modes] == [
        ("morpheus_mcp", 3, 0.67),
        ("python_web", 1, 1.0),
    ]
    assert "would count twice" in lab.run("--combine-runs", both, sources[0]).stderr
    assert "new or empty folder" in lab.run("--combine-runs", *sources, "--combined-run-dir", "both").stderr
    assert "No job is left" in lab.run("--recover-run", both).stdout


def test_runs_that_are_not_comparable_are_not_combined(lab):
    lab.run(paper := lab.paper(solution=None), *ORACLE)
    for flags, checks, message in [
        (["--max-turns", 2], CHECKS, "maxTurnsPerPaper is 5 in"),
        (["--focus", "Fig. 2"], CHECKS, "in its focus"),
        ([], CHECKS.replace("0.99", "0.98"), "in its checks"),
    ]:
        (lab.folder / "checks/decay.yaml").write_text(checks)
        lab.run(paper, *ORACLE, *flags)
        runs = lab.benchmarks
        ended = lab.run("--combine-runs", runs[0], runs[-1])
        assert (ended.exit_code, message in ended.stderr, lab.benchmarks) == (2, True, runs)


def test_a_combined_run_does_not_send_one_runs_models_to_anothers_endpoint(lab):
    with ScriptedServer(lambda _: answer(status="failed")) as server:
        flags = lab.paper(checks=None), *lab.model(server)
        lab.run(*flags)
        lab.run(*flags[:-1], server.base_url().replace("127.0.0.1", "localhost"))
    lab.run("--combine-runs", *lab.benchmarks, "--combined-run-dir", "both")
    assert Plan.load(lab.folder / "both").config.base_url is None


def test_scoring_again_takes_new_checks_and_a_judge_and_changes_nothing_else(lab):
    lab.run(lab.paper(checks=None), *ORACLE)
    (folder,), (before,) = lab.benchmarks, lab.rows()
    assert (before["fidelity"], lab.command("score", folder).exit_code) == (None, 2)

    (lab.folder / "checks").mkdir()
    (lab.folder / "checks/decay.yaml").write_text(CHECKS + JUDGED)
    assert "were not told to bind u, k" in lab.command("score", folder).stderr
    assert [(run["fidelity"], run["fidelity_coverage"]) for run in lab.rows()] == [(1.0, 0.5)]

    shutil.rmtree(lab.folder / "checks")
    with ScriptedServer(lambda _: call("final_answer", observation="It is as rough.", answer="no")) as server:
        lab.model(server)
        for _ in range(2):
            lab.command("score", folder, "--judge-model", "openai:scripted", "--judge-base-url", server.base_url())
    (after,) = lab.rows()
    assert (after["fidelity"], after["fidelity_coverage"], len(server.requests)) == (0.5, 1.0, 2)
    changed = {name for name in before if before[name] != after[name]}
    assert all(name.startswith(("fidelity", "checks_", "judge_")) for name in changed)
    assert len(lab.rows("checks")) == 6


def test_a_submitted_score_finds_the_run_where_a_submitted_run_puts_it(lab, monkeypatch):
    lab.run(lab.paper(), *ORACLE)
    (unpacked := lab.folder / "runtime_resources").mkdir()
    monkeypatch.chdir(unpacked)
    monkeypatch.setenv(local_ray.HOME_VARIABLE, str(lab.folder))
    monkeypatch.setenv(local_ray.SUBMITTED_JOB_VARIABLE, "{}")
    assert lab.command("score", lab.benchmarks[0].relative_to(lab.folder)).exit_code == 0


def test_scoring_again_that_is_cut_short_leaves_no_scores_of_two_kinds(lab):
    def on_piece(piece):
        if any(b"fidelity_scored" in chunk.data for chunk in piece.chunks) and lab.rows()[-1]["fidelity"] is not None:
            raise SessionLost("Its session host died.")

    lab.run(lab.paper(), *ORACLE, "--repetitions", 2)
    (folder,) = lab.benchmarks
    (lab.folder / "stricter.yaml").write_text(CHECKS.replace("0.3173", "0.41"))
    lab.on_piece = on_piece
    ended = lab.command("score", folder, "--checks", "stricter.yaml", "--max-cost", 1.5)
    assert f"To go on: morpheus-ray score {folder} --checks stricter.yaml --max-cost 1.5" in ended.stderr
    assert lab.command("status", folder).stdout.endswith(f"To go on: morpheus-ray score {folder}\n")
    assert {run["repetition"]: run["fidelity"] for run in lab.rows()} == {1: 0.5, 2: None}
    assert {row["repetition"] for row in lab.rows("checks")} == {1}
    assert json.loads((folder / "benchmark_summary.json").read_text())["state"] == "stopped"
    assert "did not get to 1 of the jobs" in lab.run("--recover-run", folder).stderr
    assert "was cut short" in lab.run("--combine-runs", folder, shutil.copytree(folder, "copy")).stderr
    lab.on_piece = lambda _: None
    lab.command("score", folder, "--checks", "stricter.yaml")
    assert [run["fidelity"] for run in lab.rows()] == [0.5, 0.5]


@pytest.mark.parametrize(
    ("stored", "flags", "endpoint", "usd"),
    [
        ({"model": "openai:a", "prices": "1/2"}, {"biological_scoring_model": "openai:new"}, None, None),
        (OLD_JUDGE, {"biological_scoring_model": "anthropic:new", "prices": "5/6"}, None, "5/6"),
        (OLD_JUDGE, {"biological_scoring_model": "openai:old"}, "http://127.0.0.1:1", "3/4"),
        (OLD_JUDGE, {"prices": "5/6"}, "http://127.0.0.1:1", "5/6"),
    ],
)
def test_another_judge_inherits_no_endpoint_and_no_price(stored, flags, endpoint, usd):
    judge = judge_of(with_judge(Config(**stored), flags))
    assert (judge.base_url, judge.price) == (endpoint, usd and Price.parse(usd))


def test_a_model_cannot_read_the_jobs_log(lab):
    reader = '<Field symbol="v" value="0"><TIFFReader filename="events/segments/0001-00000000.json"/></Field><System'
    lab.run(lab.paper(solution=MODEL.replace("<System", reader, 1)), *ORACLE)
    (run,) = lab.rows()
    assert (run["fidelity"], run["fidelity_status"], "events/" in run["error"]) == (0, "model_failed", True)


values = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("score"), inner),
    max_leaves=3,
)


@given(said=values | st.dictionaries(st.sampled_from([*CRITERIA, "attempt", "comment"]), values | st.integers(0, 2)))
def test_a_self_score_is_the_sum_of_four_valid_criteria_or_nothing(tmp_path_factory, said):
    (folder := tmp_path_factory.getbasetemp() / "claims/workspace/out").mkdir(parents=True, exist_ok=True)
    (folder / FILE).write_text(json.dumps(said))
    columns = self_score_columns(folder.parents[1], "workspace", ["missing", "out"])
    scores = [columns.get(name) for name in CRITERIA]
    assert set(scores) <= {None, 0, 1, 2}
    assert columns.get("self_score") == (None if None in scores else sum(scores))
