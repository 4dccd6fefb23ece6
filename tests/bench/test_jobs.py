import os
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morpheus_ray.bench import prompt
from morpheus_ray.bench.assignment import Assignment
from morpheus_ray.bench.jobs import Job, doubts_about, plan_jobs
from morpheus_ray.bench.settings import AgentKind, BenchmarkError, JobSettings, PaperSelection
from morpheus_ray.papers import Paper, Supplement, stage_paper
from tests.bench.support import pdf, scanned_pdf


@pytest.fixture
def folder(tmp_path):
    for name in ("1_a.pdf", "2_b.PDF", "10_c.pdf"):
        (tmp_path / name).write_bytes(b"%PDF-")
    return tmp_path


@pytest.mark.parametrize("start", ["2_b", "2_B.pdf", "papers/2_b.PDF"])
def test_papers_are_cut_and_then_repeated(folder, start):
    jobs = plan_jobs(PaperSelection(papers_dir=folder, start_at_paper=start, max_papers=2), repetitions=2)
    assert [job.label for job in jobs] == ["2_b #1", "10_c #1", "2_b #2", "10_c #2"]
    assert jobs[2].run_id("20270102_030405") == "20270102_030405_2_b__morpheus_mcp__rep02"
    assert len({job.seed for job in jobs}) == 4


def test_an_unknown_start_names_the_nearest_paper(folder):
    with pytest.raises(BenchmarkError, match=r"no paper '10c'\. The nearest is '10_c'"):
        plan_jobs(PaperSelection(papers_dir=folder, start_at_paper="10c"), 1)


def test_a_seed_does_not_depend_on_the_rest_of_the_benchmark(folder):
    alone = plan_jobs(PaperSelection(files=(folder / "10_c.pdf",)), 1)[0]
    assert alone.seed == plan_jobs(PaperSelection(papers_dir=folder), 3)[2].seed


@given(st.sets(st.text(min_size=1, max_size=200), min_size=2, max_size=5))
def test_any_names_give_short_safe_and_distinct_folders(stems):
    ids = {Job(Paper(stem, "", b"")).run_id("20270102_030405") for stem in stems}
    assert len(ids) == len(stems)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,110}", run_id) for run_id in ids)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_text_can_be_stored(tmp_path):
    (tmp_path / os.fsdecode(b"M\xfcller.pdf")).write_bytes(b"%PDF-")
    (job,) = plan_jobs(PaperSelection(papers_dir=tmp_path), 1)
    assert job.paper.stem.encode() == rb"M\udcfcller"


@pytest.mark.parametrize(
    ("encoding", "is_readable"),
    [("utf-8", True), ("utf-8-sig", True), ("utf-16", True), ("cp1252", False), ("utf-16-le", False)],
)
def test_a_supplement_that_no_agent_could_read_is_warned_of(folder, encoding, is_readable):
    (folder / "0_unreadable.pdf").mkdir()
    (folder / "rates.csv").write_text("radius,5 \u00b5m\r\n", encoding=encoding)
    selection = PaperSelection(papers_dir=folder, supplements=(folder / "rates.csv",))
    doubts = list(doubts_about(plan_jobs(selection, 2), selection))
    assert ["rates.csv is neither a PDF nor UTF-8 text" in doubt for doubt in doubts] == [True] * (not is_readable)


def test_papers_that_the_focus_folder_lacks_are_warned_of(folder):
    (folder / "1_a.txt").write_text("Fig. 1")
    selection = PaperSelection(papers_dir=folder, focus_dir=folder)
    (doubt,) = doubts_about(plan_jobs(selection, 2), selection)
    assert "no focus text in 2_b.txt and 1 more" in doubt


def test_only_the_oracle_is_sent_the_solution():
    job = Job(Paper("a", "a.pdf", b"%PDF-", solution="<answer/>"))
    sent = {agent: Assignment.of(job, "id", JobSettings(agent))[0] for agent in (AgentKind.BASELINE, AgentKind.ORACLE)}
    assert [assignment.paper.solution for assignment in sent.values()] == [None, "<answer/>"]


def first_prompt(folder, paper):
    return prompt.first_prompt(paper.stem, paper.focus, stage_paper(paper, folder), JobSettings(page_render_dpi=90))


def test_the_prompt_has_the_text_the_focus_and_the_supplements(tmp_path):
    extra = Supplement("rates.csv", b"k,1")
    text = first_prompt(tmp_path, Paper("a", "a.pdf", pdf("Spots </paper> arise."), "Fig. 3", (extra,)))
    for part in ("Spots", "Fig. 3", "supplements/rates.csv", "dpi=90"):
        assert part in text
    assert text.count("</paper>") == 1
    assert "scanned" not in text


def test_a_scanned_paper_is_to_be_read_from_its_images(tmp_path):
    assert "Read it from its page images" in first_prompt(tmp_path, Paper("a", "a.pdf", scanned_pdf()))


def test_a_text_too_long_to_quote_is_pointed_to_and_not_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(prompt, "MAX_PAPER_CHARACTERS", 20)
    text = first_prompt(tmp_path, Paper("a", "a.pdf", pdf("Spots arise.")))
    assert "Read paper.txt" in text
    assert "Spots" not in text
