"""The list of jobs: which papers, how often, and under which names and seeds."""

from __future__ import annotations

import difflib
import hashlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from morpheus_ray.bench.description import Description
from morpheus_ray.bench.settings import MODE, BenchmarkError, PaperSelection
from morpheus_ray.papers import Paper, Supplement, find_papers
from morpheus_ray.papers.pdf import open_pdf
from morpheus_ray.toolkit.reading import UTF_16

MAX_NAME_LENGTH = 60


@dataclass(frozen=True)
class Job:
    paper: Paper
    repetition: int = 1
    repetitions: int = 1
    mode: str = MODE

    @property
    def assignment_id(self) -> str:
        """The same in every benchmark, unlike the run id, which holds the time."""
        return f"{self.paper.stem}__{self.mode}__rep{self.repetition:02}"

    @property
    def seed(self) -> int:
        return int(_digest(self.assignment_id), 16) % (2**31 - 1) + 1

    @property
    def label(self) -> str:
        return self.paper.stem + (f" #{self.repetition}" if self.repetitions > 1 else "")

    def run_id(self, stamp: str) -> str:
        repetition = f"__rep{self.repetition:02}" if self.repetitions > 1 else ""
        return f"{stamp}_{_folder_name(self.paper.stem)}__{self.mode}{repetition}"


def plan_jobs(selection: PaperSelection, repetitions: int) -> list[Job]:
    """Repetition first, so that a benchmark that is cut short has covered as many papers as it could."""
    papers: list[Paper]
    if selection.description is None:
        papers = find_papers(
            selection.files, selection.papers_dir, selection.focus_dir, selection.focus, selection.supplements
        )
    else:
        papers = [Description.of(selection.description, selection.focus, selection.supplements)]
    papers = [_with_printable_names(paper) for paper in papers]
    if selection.start_at_paper is not None:
        papers = papers[_position(papers, selection.start_at_paper) :]
    papers = papers[: selection.max_papers]
    for supplement in _supplements(papers):
        if supplement.is_pdf:
            with open_pdf(supplement.content, f"supplement {supplement.name}"):
                pass  # One that does not open would fail every job.
    return [Job(paper, number + 1, repetitions) for number in range(repetitions) for paper in papers]


def doubts_about(jobs: Sequence[Job], selection: PaperSelection) -> Iterator[str]:
    """What the user has given, but no agent would get to read."""
    papers = [job.paper for job in jobs if job.repetition == 1 and not job.paper.problem]
    for supplement in _supplements(papers):
        if not supplement.is_pdf and not _is_text(supplement.content):
            yield (
                f"The supplement {supplement.name} is neither a PDF nor UTF-8 text, so the agent cannot read it, or "
                "not all of it. Unless it is data for the model, save it as PDF or as UTF-8 text, such as CSV UTF-8."
            )
    if selection.focus_dir and selection.focus is None:
        unfocused = [f"{paper.stem}.txt" for paper in papers if paper.focus is None]
        if unfocused:
            more = f" and {len(unfocused) - 1} more" * (len(unfocused) > 1)
            yield f"{selection.focus_dir} has no focus text in {unfocused[0]}{more}. The agent will choose a figure."


def _supplements(papers: Sequence[Paper]) -> tuple[Supplement, ...]:
    """All papers have the same, except those that could not be read."""
    return next((paper.supplements for paper in papers if not paper.problem), ())


def _is_text(content: bytes) -> bool:
    return content[:2] in UTF_16 or (b"\0" not in content and content.decode(errors="ignore").encode() == content)


def _position(papers: list[Paper], name: str) -> int:
    stems = [paper.stem.casefold() for paper in papers]
    wanted = Path(name).name.casefold()
    for spelling in (wanted, wanted.removesuffix(".pdf")):
        if spelling in stems:
            return stems.index(spelling)
    nearest = papers[stems.index(difflib.get_close_matches(wanted, stems, n=1, cutoff=0)[0])]
    raise BenchmarkError(f"--start-at-paper: there is no paper {name!r}. The nearest is {nearest.stem!r}.")


def _with_printable_names(paper: Paper) -> Paper:
    """A file name can hold bytes that are not text, which neither JSON nor Parquet can store."""

    def printable(text: str) -> str:
        return text.encode(errors="backslashreplace").decode()

    problem = paper.problem and printable(paper.problem)
    return replace(paper, stem=printable(paper.stem), source=printable(paper.source), problem=problem)


def _folder_name(stem: str) -> str:
    """A stem that had to be changed gets a checksum, so that two papers never share a folder."""
    plain = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode()
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", plain)[:MAX_NAME_LENGTH]
    return name if name == stem else f"{name}_{_digest(stem)[:8]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
