import csv
import gc
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from PIL import Image
from typer.testing import CliRunner

from morpheus_ray.cli.app import app
from morpheus_ray.results.analysis import AnalysisError, analyze, pipeline
from morpheus_ray.results.analysis.findings import Findings
from morpheus_ray.results.analysis.reading import StoredRun
from morpheus_ray.results.schema import VERSION_KEY
from morpheus_ray.results.spreadsheet import as_cell
from tests.results.analysis.made_up_runs import failed_row, run_row, write_run

FIGURES = [
    *["full_comparison", "scores_by_mode", "score_heatmaps", "cost_time_by_mode", "outcomes_efficiency"],
    *["cost_quality_pareto", "attempt_self_scores_by_paper", "attempt_self_scores_by_mode"],
]


def rows(analysis, name, **wanted):
    with (analysis.folder / f"benchmark_{name}.csv").open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def numbers(row, *columns):
    return [float(row[column]) if row[column] else None for column in columns]


def test_all_eight_figures_come_in_three_formats(analysed):
    assert analysed.folder.name == "analysis_figures"
    assert analysed.report == analysed.folder.parent / "report.html"
    for name in FIGURES:
        path = analysed.folder / f"benchmark_{name}"
        with Image.open(path.with_suffix(".png")) as image:
            assert image.height > 500
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert not etree.parse(path.with_suffix(".svg")).xpath("//*[local-name() = 'script' or local-name() = 'img']")


def test_a_run_has_its_tokens_and_overlapping_simulations(analysed):
    (run,) = rows(analysed, "analysis_by_run", run_id="first")
    assert (run["paper_short"], run["paper_number"], run["paper_cohort"]) == ("Thapa2024", "2", "papers_01_10")
    assert numbers(run, "biological_score", "duration_h", "agent_analysis_min") == [0.8, 0.5, 20]
    assert numbers(run, "uncached_input_tokens_m", "total_tokens_m", "total_cost_usd") == [1, 3.5, 2]
    assert numbers(run, "morpheus_active_min", "morpheus_peak_concurrency", "morpheus_interval_count") == [4, 2, 3]
    (failed,) = rows(analysed, "analysis_by_run", status="failed")
    assert numbers(failed, "biological_score", "biological_score_itt", "total_tokens_m") == [None, 0, None]


def test_a_mode_keeps_intention_to_treat_and_valid_only_apart(analysed):
    (mode,) = rows(analysed, "analysis_by_mode", mode="morpheus_mcp", contender="m")
    assert numbers(mode, "n", "papers", "completed", "max_turns", "failed", "infrastructure_failure") == [
        3,
        2,
        1,
        1,
        1,
        1,
    ]
    assert numbers(mode, "biological_itt_mean", "biological_itt_n", "biological_valid_only_mean") == [0.5, 3, 0.7]
    assert numbers(mode, "quality_mean", "quality_ci_low", "quality_ci_high") == [0.5, 0.4, 0.6]
    (cost,) = rows(analysed, "cost_quality_by_mode", mode="morpheus_mcp", contender="m")
    assert numbers(cost, "quality_median", "technical_normalized_mean", "fidelity_coverage_mean") == [0.6, 0.75, 0.75]
    assert len(rows(analysed, "analysis_by_paper_cohort_and_mode", paper_cohort="papers_11_15")) == 2
    assert any("covers 88%" in note for note in analysed.notes)


def test_an_unscored_attempt_is_zero_only_if_it_failed(analysed):
    attempts = rows(analysed, "attempt_self_scores", run_id="first")
    assert [numbers(row, "attempt_number", "self_score", "normalized_self_score") for row in attempts] == [
        [1, 0, 0],
        [2, None, None],
        [10**15, 6, 0.75],
    ]


def test_no_cell_is_a_formula(analysed):
    assert rows(analysed, "attempt_self_scores", run_id="hostile")[0]["comment"].startswith("'=$")
    for path in analysed.tables:
        cells = [cell for row in csv.reader(path.read_text(encoding="utf-8").splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=") or "\x1b" in cell]


@given(st.text('=+-@;\t\r\n\x00"a1 ', max_size=8))
def test_text_starts_no_formula_whatever_separates_the_cells(text):
    first, *others = as_cell(text).split(";")
    assert first[:1] not in tuple("=+-@") or (not others and float(first) is not None)
    assert not [cell for cell in others if cell.lstrip('"')[:1] in tuple("=+-@")]


@pytest.mark.parametrize(
    "runs",
    [
        [],
        [failed_row(duration_s=0.0, agent_wall_s=0.0, agent_simulation_s=0.0, host_simulation_s=0.0)],
        [run_row(agent="baseline", model=None, reproduction_score=None)],
    ],
    ids=["no job", "no checks", "no tokens"],
)
def test_a_run_with_next_to_nothing_has_every_file_and_column(tmp_path, analysed, runs):
    made = analyze(write_run(tmp_path, runs), formats=["png"])
    assert made.jobs == len(runs) == len(rows(made, "analysis_by_mode"))
    assert sum(path.is_file() for path in made.figures) == 8
    for own, full in list(zip(made.tables, analysed.tables, strict=True))[:7]:
        assert own.read_bytes().splitlines()[0] == full.read_bytes().splitlines()[0]


def test_a_running_benchmark_counts_jobs_that_are_not_gathered_yet(tmp_path):
    gathered = write_run(tmp_path, [run_row("a", fidelity=0.1)]) / "tables/runs.parquet"
    stale = gathered.read_bytes()
    write_run(tmp_path, [run_row("a", fidelity=0.2), run_row("b", fidelity=0.3)])
    gathered.write_bytes(stale)
    assert StoredRun(tmp_path).runs["fidelity"].tolist() == [0.1, 0.3]
    (tmp_path / "tables/by_job/runs/.replaced").touch()
    (tmp_path / "benchmark_summary.json").write_text(json.dumps({"state": "running"}))
    findings = Findings(StoredRun(tmp_path))
    assert findings.jobs["fidelity"].tolist() == [0.2, 0.3]
    assert "has not finished" in findings.notes[0]


def test_reading_a_job_leaves_nothing_for_the_garbage_collector(analysed):
    run = StoredRun(analysed.report.parent)
    job = run.runs["run_id"][0]
    assert run.events(job)
    gc.collect()
    run.events(job)
    assert gc.collect() == 0


def test_tables_from_before_fidelity_are_read(tmp_path, analysed):
    table = pq.read_table(analysed.report.parent / "tables/runs.parquet")
    added = ["contender", "protocol", "stop_reason", "artifact_status", "fidelity", "checks_sha256", "agent_wall_s"]
    (tmp_path / "tables").mkdir()
    pq.write_table(table.drop_columns(added), tmp_path / "tables/runs.parquet")
    made = analyze(tmp_path, formats=["png"])
    assert len(rows(made, "analysis_by_run", contender="m", biological_score="")) == 4


def test_what_is_not_a_readable_benchmark_is_named(tmp_path):
    runs = write_run(tmp_path / "20270102_benchmark", []) / "tables/runs.parquet"
    with pytest.raises(AnalysisError, match=r"did you mean .*20270102_benchmark\?"):
        analyze(tmp_path)
    pq.write_table(pa.table({"run_id": ["a"]}, metadata={VERSION_KEY: "99"}), runs)
    with pytest.raises(AnalysisError, match=r"runs\.parquet: the table has version 99"):
        analyze(runs.parents[1])
    runs.write_bytes(b"PAR1")
    with pytest.raises(AnalysisError, match=r"runs\.parquet: cannot be read"):
        analyze(runs.parents[1])


@pytest.mark.parametrize(
    "words",
    ["RUN --formats png svg", "--formats png svg RUN", "RUN --formats PNG,svg", "RUN --formats png --formats .svg"],
)
def test_formats_are_spelled_in_any_usual_way(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "RUN", [])
    monkeypatch.setattr(pipeline, "write_tables", lambda *_: [])
    result = CliRunner().invoke(app, ["analyze", *words.split(), "--out-dir", "out"])
    assert result.exit_code == 0, result.output
    assert {path.suffix for path in (tmp_path / "out").iterdir()} == {".png", ".svg", ".html"}
    assert [path.name for path in (tmp_path / "RUN").iterdir()] == ["tables"]


@pytest.mark.parametrize(
    ("words", "said"),
    [("RUN --formats png pfd", "did you mean pdf?"), ("gone --formats png svg", "gone: no such"), ("RUN RUN", "one")],
)
def test_a_mistake_on_the_command_line_writes_nothing(tmp_path, monkeypatch, words, said):
    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "RUN", [])
    result = CliRunner().invoke(app, ["analyze", *words.split()])
    assert result.exit_code == 2
    assert said in result.output
    assert [path.name for path in (tmp_path / "RUN").iterdir()] == ["tables"]


def test_the_command_needs_no_ray_and_ignores_the_users_matplotlibrc(tmp_path):
    write_run(tmp_path / "run", [])
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\ntext.latex.preamble: \\undefined\n")
    program = (
        "import sys; from morpheus_ray.cli.app import app; assert 'pandas' not in sys.modules; "
        "app(['analyze', 'run', '--formats', 'png'], standalone_mode=False); assert 'ray' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "No job has ended yet." in done.stdout
