import errno
import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from morpheus_ray.actors import room
from tests.actors.nodes import APART


@pytest.fixture
def quota(monkeypatch):
    """The bytes that one more file may have."""

    def limit(left):
        def write(data):
            if len(data) > left:
                raise OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))

        def limited(**options):
            file = opening(**options)
            file.write = write
            return file

        monkeypatch.setattr(tempfile, "TemporaryFile", limited)

    opening = tempfile.TemporaryFile
    return limit


@pytest.mark.parametrize(("left", "has_failed"), [(0, False), (0, True), (2**20, True)])
def test_a_spent_quota_is_a_lack_of_room(tmp_path, quota, left, has_failed):
    quota(left)
    with pytest.raises(OSError, match="quota exceeded on") as raised:
        room.require_room(tmp_path, has_failed)
    assert room.is_for_lack_of_room(raised.value)


def test_work_that_has_spent_the_quota_with_empty_files_bears_it(tmp_path, quota, monkeypatch):
    quota(0)
    monkeypatch.setattr(room, "TO_BLAME_BYTES", 2 * room.BLOCK_BYTES)
    (tmp_path / "first").touch()
    with pytest.raises(OSError, match="quota"):
        room.require_room(tmp_path)
    (tmp_path / "second").touch()
    room.require_room(tmp_path)


def test_looking_for_room_leaves_nothing(tmp_path):
    room.require_room(tmp_path, has_failed=True)
    assert list(tmp_path.iterdir()) == []


def test_a_disk_with_bytes_to_spare_but_no_more_files_is_full(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*APART, "true"], capture_output=True, check=False).returncode:
        pytest.skip("no disk can be mounted without namespaces")
    look = f"from morpheus_ray.actors.room import *; require_room(Path({str(tmp_path)!r}))"
    mount = 'mount -t tmpfs -o size=64m,nr_inodes=1 none "$0" && "$@"'
    line = [*APART, "sh", "-c", mount, tmp_path, sys.executable, "-c", look]
    assert f"{room.NO_ROOM} on " in subprocess.run(line, capture_output=True, text=True, check=False).stderr
