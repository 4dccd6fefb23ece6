"""Paths that users begin with `~`."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """As a shell would: `~draft` stays as it is unless there is such a user, where `Path.expanduser` raises."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
