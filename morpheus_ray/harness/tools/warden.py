"""Runs a program, and ends all that it started when it ends, on a signal, or when the owner is gone.

A bare script in a process of its own, since an owner that is killed can clean up nothing.
It is for the user's own programs, on any system, and gives them time to tidy up. The sandbox's supervisor enforces
limits on an agent's, and gives none.
Arguments: the folder that holds psutil, the owner's process id, and the program's command line.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time

if __name__ == "__main__":
    sys.path.append(sys.argv[1])

import psutil

GRACE_S = 1.0
TICK_S = 0.2
PR_SET_CHILD_SUBREAPER = 36
NOT_FOUND_CODE, STOPPED_CODE = 127, 143


def warded(argv: list[str]) -> list[str]:
    """Isolated, so that neither the environment nor the working folder decides what this script imports."""
    libraries = os.path.dirname(psutil.__path__[0])  # noqa: PTH120 (pathlib would slow every command's start)
    return [sys.executable, "-I", "-S", __file__, libraries, str(os.getpid()), *argv]


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _family(known: set[psutil.Process]) -> set[psutil.Process]:
    return set(filter(_is_alive, known.union(psutil.Process().children(recursive=True))))


def _seniority(process: psutil.Process) -> tuple[float, int]:
    """Parents are ended first, or a shell would live to start its next command."""
    try:
        return process.create_time(), process.pid
    except psutil.Error:
        return 0.0, process.pid


def _end(child: subprocess.Popen[bytes], known: set[psutil.Process]) -> None:
    known = _family(known)
    for member in sorted(known, key=_seniority):
        with contextlib.suppress(psutil.Error):
            if member.name() != "bwrap":  # Its end would kill all that is in it at once.
                member.terminate()
    deadline = time.monotonic() + GRACE_S
    while any(map(_is_alive, known)) and time.monotonic() < deadline:
        time.sleep(0.02)
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    while (known := _family(known)) and time.monotonic() < deadline + GRACE_S:
        for member in known:
            with contextlib.suppress(psutil.Error):
                member.kill()
        time.sleep(0.01)


def _ward(owner: psutil.Process, argv: list[str]) -> int:
    signals: list[int] = []
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: signals.append(number))
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_SETMASK, [])  # Ray blocks SIGINT in its actors, and children inherit that.
    if sys.platform == "linux":
        import ctypes

        # Orphans become this process's children, even those that start a session of their own.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        child = subprocess.Popen(argv, start_new_session=True)
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        return NOT_FOUND_CODE
    for stream in (0, 1):  # Whoever talks to the program must learn when it closes them.
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    known: set[psutil.Process] = set()
    try:
        while not signals and _is_alive(owner):
            if sys.platform != "linux":
                known = _family(known)
            with contextlib.suppress(subprocess.TimeoutExpired):
                code = child.wait(TICK_S)
                return 128 - code if code < 0 else code
        return STOPPED_CODE
    finally:
        _end(child, known)


if __name__ == "__main__":
    with contextlib.suppress(psutil.NoSuchProcess):
        sys.exit(_ward(psutil.Process(int(sys.argv[2])), sys.argv[3:]))
