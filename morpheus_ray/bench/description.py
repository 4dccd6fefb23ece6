"""A model that is asked for in a paragraph, in place of a paper."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from morpheus_ray.papers import Paper, Supplement, stage_paper
from morpheus_ray.papers.paper import read_file
from morpheus_ray.toolkit.citations import DESCRIPTION_FILE

STEM = "description"


@dataclass(frozen=True)
class Description(Paper):
    """It travels as a paper does, with no PDF."""

    text: str = ""

    @classmethod
    def of(cls, text: str, focus: str | None, supplements: Sequence[Path]) -> Description:
        files = tuple(Supplement(path.name, read_file(path)) for path in supplements)
        text = text.encode(errors="replace").decode().strip()
        return cls(STEM, "--describe", b"", focus or None, files, text=text)


@dataclass(frozen=True)
class StagedDescription:
    text: str
    text_path: Path
    supplement_paths: tuple[Path, ...]


def stage_description(description: Description, folder: Path) -> StagedDescription:
    """A PDF among the supplements gets its text beside it."""
    (text_path := folder / DESCRIPTION_FILE).write_text(description.text + "\n", encoding="utf-8")
    files: dict[Path, bytes] = {}
    for supplement in description.supplements:
        path = folder / "supplements" / PureWindowsPath(supplement.name).name
        files[path] = supplement.content
        if supplement.is_pdf:
            with tempfile.TemporaryDirectory() as scratch:
                staged = stage_paper(Paper(path.stem, f"supplement {path.name}", supplement.content), Path(scratch))
            files[path.with_name(f"{path.name}.txt")] = staged.text.encode()
    for path, content in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    return StagedDescription(description.text, text_path, tuple(files))
