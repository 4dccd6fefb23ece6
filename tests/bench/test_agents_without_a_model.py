import sys

from morpheus_ray.papers import find_papers, list_references
from tests.bench.support import ENDLESS_MODEL, MODEL, REPOSITORY, benchmark_in, finish, pdf, rows, start


def test_the_default_run_scores_each_practice_paper_with_a_visible_example(tmp_path):
    ended = finish(start(tmp_path))
    assert (ended.returncode, ended.stderr) == (0, "")
    assert "No --model given: the baseline agent" in ended.stdout
    folder = benchmark_in(tmp_path)
    runs = {run["paper"]: run for run in rows(folder, "runs")}
    assert len(runs) >= 4
    for paper in find_papers():
        run = runs[paper.stem]
        assert (run["agent"], run["status"], run["technical_score"]) == ("baseline", "completed", 7)
        assert (run["model"], run["reproduction_score"], run["input_tokens"]) == (None, None, None)
        visible = [reference.xml for reference in list_references(paper.hidden_references)]
        assert (folder / run["model_path"]).read_text(encoding="utf-8") in visible
    assert {"read_reference", "write_model_xml", "run_morpheus_model"} < {row["tool"] for row in rows(folder, "events")}


def test_the_oracle_under_ray_job_submit(tmp_path):
    (tmp_path / "solutions").mkdir()
    for name in ("solved", "endless", "unsolved"):
        (tmp_path / f"{name}.pdf").write_bytes(pdf(name))
    (tmp_path / "solutions/solved.xml").write_text(MODEL)
    (tmp_path / "solutions/endless.xml").write_text(ENDLESS_MODEL)
    flags = ["--papers-dir", tmp_path, "--agent", "oracle", "--morpheus-run-timeout-ms", 8000]
    ended = finish(start(tmp_path, *flags, command=[sys.executable, REPOSITORY / "cluster/submit_locally.py"]))
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert "Joined the Ray cluster" in ended.stdout
    folder = benchmark_in(tmp_path)
    runs = {run["paper"]: run for run in rows(folder, "runs")}
    assert (runs["solved"]["status"], runs["solved"]["technical_score"]) == ("completed", 7)
    assert (runs["unsolved"]["status"], runs["unsolved"]["technical_score"]) == ("failed", None)
    assert "solutions/unsolved.xml" in runs["unsolved"]["error"]
    assert runs["endless"]["status"] == "failed"
    assert "time limit of 8 s" in runs["endless"]["error"]
    stopped = [(row["return_code"], row["timed_out"]) for row in rows(folder, "attempts") if row["paper"] == "endless"]
    assert stopped == [(124, True)] * 2


def test_the_published_papers_are_staged_and_scored(tmp_path, shared):
    ended = finish(start(tmp_path, "--papers-dir", shared / "papers"))
    assert (ended.returncode, ended.stderr) == (0, "")
    assert [run["technical_score"] for run in rows(benchmark_in(tmp_path), "runs")] == [7] * 6
