"""A full disk is the machine's fault. What was written to it may be cut short, and no agent or model is to blame."""

from __future__ import annotations

import errno
import os
import shutil
import socket
import tempfile
from pathlib import Path

from morpheus_ray.actors.transfer import stamps_under

NO_ROOM = os.strerror(errno.ENOSPC)
OVER_QUOTA = os.strerror(errno.EDQUOT)
MAKE_ROOM = "A node's temporary folder is full. Make room there, or set TMPDIR."
LEAST_FREE_BYTES = 4 * 2**20
TO_BLAME_BYTES = 2**30
"""Work that has written this much has filled the disk by itself, and bears what follows."""


def is_for_lack_of_room(error: BaseException) -> bool:
    """By its words, which survive the way from another actor."""
    return NO_ROOM in str(error) or OVER_QUOTA in str(error)


def require_room(work: Path) -> None:
    """Raises `OSError` if the disk with this folder is full."""
    is_full = shutil.disk_usage(work).free < LEAST_FREE_BYTES
    if is_full and sum(size for size, _ in stamps_under(work).values()) < TO_BLAME_BYTES:
        raise OSError(errno.ENOSPC, f"{NO_ROOM} on {socket.gethostname()}", tempfile.gettempdir())
