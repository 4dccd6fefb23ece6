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
BLOCK_BYTES = 4096
LEAST_FREE_BYTES = 4 * 2**20
TO_BLAME_BYTES = 2**30
"""Work that has written this much has filled the disk by itself, and bears what follows."""


def is_for_lack_of_room(error: BaseException) -> bool:
    """By its words, which survive the way from another actor."""
    return NO_ROOM in str(error) or OVER_QUOTA in str(error)


def require_room(work: Path, has_failed: bool = False) -> None:
    """Raises `OSError` if the disk with this folder, or the user's share of it, is full.

    Work that has failed may have removed the file that did not fit, so it takes more to show that there is room.
    """
    if (lack := _lack_of_room(work, LEAST_FREE_BYTES if has_failed else BLOCK_BYTES)) is None:
        return
    if sum(max(size, BLOCK_BYTES) for size, _ in stamps_under(work).values()) < TO_BLAME_BYTES:
        raise OSError(lack, f"{os.strerror(lack)} on {socket.gethostname()}", tempfile.gettempdir())


def _lack_of_room(folder: Path, trial_bytes: int) -> int | None:
    """The error's number. Only writing reveals a quota, or a limit on the number of files."""
    if shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
        return errno.ENOSPC
    try:
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(bytes(trial_bytes))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return error.errno
    return None
