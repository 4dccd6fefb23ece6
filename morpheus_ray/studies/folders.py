"""Where a sweep or fit writes. Its journal appends, which an object store cannot, so it always works in a folder."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Literal

from morpheus_ray.actors.local_ray import lasting_path
from morpheus_ray.api.model import Model
from morpheus_ray.results.buckets import LocationError
from morpheus_ray.results.files import require_writable
from morpheus_ray.results.locations import Remote, locate
from morpheus_ray.studies.errors import StudyError
from morpheus_ray.studies.grid import short_names
from morpheus_ray.studies.store import Store

LONGEST_NAME = 100


def destination(
    outdir: str | PathLike[str] | None,
    command: Literal["sweep", "fit"],
    model: Model,
    names: Iterable[str],
    warn: Callable[[str], None],
) -> tuple[Path, Store | None]:
    """For a URI, a folder beside the usual one, and the store that it is copied to."""
    usual = Path(f"{command}s", _name(model, names))
    try:
        place = usual if outdir is None else locate(outdir)
    except LocationError as error:
        raise StudyError(f"results cannot be written there: {error}") from None
    if not isinstance(place, Remote):
        return lasting_path(place), None
    require_writable(place)
    folder = usual.with_name(f"copy-{hashlib.sha256(str(place).encode()).hexdigest()[:12]}")
    return lasting_path(folder), Store(place, command, warn)


def _name(model: Model, names: Iterable[str]) -> str:
    stem = Path(model.name).name.removesuffix(".gz").removesuffix(".xml")
    parts = [stem, *short_names(list(names)).values()]
    words = (word for part in parts for word in re.findall(r"[\w-]+", part))
    return "_".join(words).encode()[:LONGEST_NAME].decode(errors="ignore") or "model"
