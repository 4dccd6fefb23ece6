"""Runs outside the sandbox: starts it, and ends all that is in it at a limit or when the owner is gone.

It is a process of its own so that the limits hold whoever starts it, and however busy or dead they are.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

TIMED_OUT_CODE, KILLED_CODE = 124, 137
TICK_S = 0.1
SLOWEST_COUNT_S = 1.0
DISK_INTERVAL_S = 3.0


class Tree:
    """Remembers each process that it has seen, since outside a PID namespace an orphan cannot be traced."""

    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._members = {psutil.Process(leader)}

    def members(self) -> set[psutil.Process]:
        self._members = {member for member in self._members if member.is_running()}
        found: set[psutil.Process] = set()
        for member in sorted(self._members, key=lambda member: member.pid != self._leader):
            if member not in found:
                with contextlib.suppress(psutil.Error):
                    found.update(member.children(recursive=True))
        self._members |= found
        return self._members

    def excess(self, memory_mb: int, processes: int) -> str | None:
        members = self.members()
        if len(members) > processes:
            return f"it had more than {processes} processes"
        # Resident sizes are quick to read, but count shared pages in every process that maps them.
        if all(sum(_memory(member, exact) for member in members) > memory_mb * 2**20 for exact in (False, True)):
            return f"it used more than {memory_mb} MiB of memory"
        return None

    def kill(self) -> None:
        members = self.members()
        for member in members:  # or a shell would live to report its child's death, or start the next
            with contextlib.suppress(psutil.Error):
                member.suspend()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._leader, signal.SIGKILL)
        for member in members:
            with contextlib.suppress(psutil.Error):
                member.kill()


def _memory(process: psutil.Process, exact: bool) -> int:
    with contextlib.suppress(psutil.Error):
        if exact and sys.platform == "linux":
            with contextlib.suppress(psutil.AccessDenied):
                return process.memory_full_info().pss
        return process.memory_info().rss
    return 0


def _disk_mb(folders: list[str]) -> float:
    try:
        used = subprocess.run(["du", "-skx", *folders], stdin=subprocess.DEVNULL, capture_output=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return 0
    return sum(int(size) for line in used.stdout.splitlines() if (size := line.partition(b"\t")[0]).isdigit()) / 1024


def supervise(order_file: Path) -> int:
    order = json.loads(order_file.read_bytes())
    order_file.write_bytes(b"")  # It may hold keys. Until it is gone, it says that the command runs.
    owner, signals = os.getppid(), []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(number))
    signal.pthread_sigmask(signal.SIG_SETMASK, [])  # Ray blocks SIGINT in its actors, and children inherit that.
    if order["owner"] not in (parent.pid for parent in psutil.Process().parents()):
        return KILLED_CODE
    child = subprocess.Popen(order["argv"], env=order["env"], cwd=order["cwd"], start_new_session=True)
    os.close(0)  # Whoever writes to the command must learn when it stops reading.
    tree, cause, code = Tree(child.pid), None, KILLED_CODE
    started = next_count = time.monotonic()
    next_weighing = started + DISK_INTERVAL_S
    try:
        while not (cause or signals) and os.getppid() == owner:
            with contextlib.suppress(subprocess.TimeoutExpired):
                ended = child.wait(TICK_S)
                return 128 - ended if ended < 0 else ended
            now = time.monotonic()
            if order["time_limit_s"] is not None and now - started > order["time_limit_s"]:
                cause, code = f"it reached its time limit of {order['time_limit_s']:g} s", TIMED_OUT_CODE
            elif now >= next_weighing:
                if _disk_mb(order["writable"]) > order["disk_mb"]:
                    cause = f"its folders held more than {order['disk_mb']} MiB"
                next_weighing = now + max(DISK_INTERVAL_S, 50 * (time.monotonic() - now))
            elif now >= next_count:
                cause = tree.excess(order["memory_mb"], order["processes"])
                next_count = now + min(SLOWEST_COUNT_S, 50 * (time.monotonic() - now))
    finally:
        tree.kill()
        child.wait()
    if cause:
        Path(order["verdict"]).write_text(cause, encoding="utf-8")
    return code


if __name__ == "__main__":
    try:
        sys.exit(supervise(Path(sys.argv[1])))
    finally:
        Path(sys.argv[1]).unlink(missing_ok=True)
