"""Ends a simulation process and all that it started when its worker is gone, however the worker died.

It runs as a bare script inside the simulation's process group, and passes the worker's requests on until their pipe
closes. A thread could not do this job, because a stuck simulation may hold the interpreter's lock.
"""

import contextlib
import os
import signal
import subprocess
import sys


def kill_tree(leader: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True, check=False)
    else:
        # macOS answers PermissionError for a group in which only zombies are left.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


if __name__ == "__main__":
    try:
        for request in sys.stdin.buffer:
            sys.stdout.buffer.write(request)
            sys.stdout.buffer.flush()
    finally:
        kill_tree(int(sys.argv[1]))
