"""Putting the skill where an agent finds it, and updating it without losing what a user has changed."""

from __future__ import annotations

import contextlib
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from morpheus_ray.bundled import bundled
from morpheus_ray.results.files import write_json
from morpheus_ray.toolkit.versions import sha256

NAME = "morpheus"
RECEIPT = ".installed.json"
HOMES = {"codex": ".agents", "claude": ".claude"}


class Receipt(BaseModel):
    """What was last installed, by which an older version is told from an edited one."""

    version: int = 1
    sha256: dict[str, str] = {}


@dataclass(frozen=True)
class Step:
    path: Path
    outcome: Literal["installed", "updated", "up to date", "kept"]
    backup: Path | None = None


def skill_source() -> Path:
    return bundled("references").with_name(HOMES["codex"]) / "skills" / NAME


def install_skill(base: Path, agent: str, *, force: bool = False) -> list[Step]:
    """`base` is a project or the home folder. A file that was edited is kept, or with `force` renamed."""
    source, target = skill_source(), base / HOMES[agent] / "skills" / NAME
    receipt, steps = Receipt(), []
    with contextlib.suppress(FileNotFoundError, ValidationError):
        receipt = Receipt.model_validate_json((target / RECEIPT).read_bytes())
    for file in sorted(path for path in source.rglob("[!.]*") if path.is_file()):
        name, content = file.relative_to(source).as_posix(), file.read_bytes()
        steps.append(step := _install(target / name, content, receipt.sha256.get(name), force))
        if step.outcome != "kept":
            receipt.sha256[name] = _digest(content)
    if target.resolve() != source.resolve():
        write_json(target / RECEIPT, receipt)
    return steps


def _install(path: Path, content: bytes, installed: str | None, force: bool) -> Step:
    present, backup = _digest(path.read_bytes()) if path.exists() else None, None
    if present == _digest(content):
        return Step(path, "up to date")
    if present not in (None, installed) or path.is_symlink():
        if not force:
            return Step(path, "kept")
        names = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
        backup = path.rename(next(name for name in names if not name.exists()))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return Step(path, "updated" if present else "installed", backup)


def _digest(content: bytes) -> str:
    """Git may change the line ends, which is no edit."""
    return sha256(content.replace(b"\r\n", b"\n"))
