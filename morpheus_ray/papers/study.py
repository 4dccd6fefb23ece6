"""The papers of the Morpheus.AI study, as the bundled manifest lists them."""

import functools
import hashlib
import os
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel

from morpheus_ray.bundled import bundled
from morpheus_ray.home_paths import expanded
from morpheus_ray.yaml_files import load_yaml

LIBRARY_VARIABLE = "MORPHEUS_RAY_PAPERS"


class NeededSupplement(BaseModel, frozen=True, extra="forbid"):
    holds: str
    heading: str | None = None
    """Begins a line of a PDF that has the supplement bound in."""


class StudyPaper(BaseModel, frozen=True, extra="forbid"):
    stem: str
    citation: str
    first_author: str
    title: str | None = None
    doi: str
    licence: str
    open_access: bool
    cohort: str
    sha256: str
    """Of the PDF that the published runs used."""
    original_focus: tuple[str, ...]
    supplement: NeededSupplement | None = None

    def is_original_focus(self, text: str) -> bool:
        """Whether this is one of the study's own texts for the target, however its lines are broken."""
        digest = hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()
        return digest.startswith(self.original_focus)

    @property
    def url(self) -> str:
        return f"https://doi.org/{self.doi}"

    @property
    def home(self) -> Path:
        """Where the PDF would be, if it were bundled beside its focus text, checks and solution."""
        return bundled("benchmark_papers") / "study" / f"{self.stem}.pdf"

    @property
    def library_path(self) -> Path:
        return library_folder() / f"{self.stem}.pdf"


class _Manifest(BaseModel, extra="forbid"):
    version: Literal[1]
    papers: list[StudyPaper]


@functools.cache
def study_papers() -> tuple[StudyPaper, ...]:
    return tuple(load_yaml(bundled("benchmark_papers") / "study" / "manifest.yaml", _Manifest).papers)


def library_folder() -> Path:
    """Where the user's copies of the study's papers are kept."""
    chosen = os.environ.get(LIBRARY_VARIABLE, "").strip()
    return expanded(chosen) if chosen else platformdirs.user_data_path("morpheus-ray", False) / "papers"
