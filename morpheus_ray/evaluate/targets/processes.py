"""Starts, talks to and ends the worker process of a conversation."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import IO, Any

import psutil

from morpheus_ray.evaluate.errors import TargetFault
from morpheus_ray.evaluate.targets.target import SizeLimit
from morpheus_ray.evaluate.targets.worker import Answer, Say, Start

CAN_FORK = sys.platform == "linux"
"""The system libraries of macOS do not bear it."""


def _python(module: str, stdin: Any, stdout: int) -> subprocess.Popen[bytes]:
    code = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.{module} import main; main()"
    return subprocess.Popen([sys.executable, "-c", code, *sys.path], stdin=stdin, stdout=stdout, start_new_session=True)


class ForkServer:
    """It ends when this process does, or when this object is dropped."""

    def __init__(self) -> None:
        self._one_at_a_time = threading.Lock()
        self._waiting: list[str] = []
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = _python("fork_server", theirs, subprocess.DEVNULL)

    def preload(self, libraries: Sequence[str]) -> None:
        self._waiting += libraries

    def fork(self, requests_fd: int, answers_fd: int) -> int | None:
        with self._one_at_a_time, contextlib.suppress(OSError, ValueError):
            libraries, self._waiting = self._waiting, []
            socket.send_fds(self._control, [b"."], [requests_fd, answers_fd])
            self._control.sendall(json.dumps(libraries).encode() + b"\n")
            return int(self._control.recv(32)) or None
        return None


@functools.lru_cache(maxsize=4)
def _fork_server(key: object) -> ForkServer:
    return ForkServer()


def fork_server(agent: str) -> ForkServer | None:
    """One for each agent and each state of what a worker inherits."""
    inherited = (os.getcwd(), tuple(sys.path), frozenset(os.environ.items()))  # noqa: PTH109
    return _fork_server((agent, inherited)) if CAN_FORK else None


class Worker:
    """`start` and `ask` block, and `kill` makes them return."""

    def __init__(self, server: ForkServer | None, size: SizeLimit) -> None:
        self._server = server
        self._size = size
        self._child: subprocess.Popen[bytes] | None = None
        self._process: psutil.Process | None = None
        self._pipes: list[IO[bytes]] = []
        self._killed = False

    def start(self) -> None:
        their_requests, requests = os.pipe()
        answers, their_answers = os.pipe()
        self._pipes = [os.fdopen(requests, "wb"), os.fdopen(answers, "rb")]
        try:
            if not (pid := self._server and self._server.fork(their_requests, their_answers)):
                self._child = _python("worker", their_requests, their_answers)
                pid = self._child.pid
            with contextlib.suppress(psutil.NoSuchProcess):  # The first question will find that it has ended.
                self._process = psutil.Process(pid)
        finally:
            os.close(their_requests)
            os.close(their_answers)
        if self._killed:
            self.kill()

    def ask(self, request: Start | Say) -> Answer:
        requests, answers = self._pipes
        with contextlib.suppress(OSError):
            requests.write(request.model_dump_json().encode() + b"\n")
            requests.flush()
        line = answers.readline(self._size.wire_bytes + 1)
        self._size.check_wire(len(line))
        if not line.endswith(b"\n"):
            raise TargetFault("its process ended without a reply: it crashed, ran out of memory or called os._exit")
        answer = Answer.model_validate_json(line)
        if answer.fault:
            raise TargetFault(*answer.fault)
        return answer

    def kill(self) -> None:
        """With all that it has started."""
        self._killed = True
        if (process := self._process) is None:
            return
        family = [process]
        with contextlib.suppress(psutil.Error):
            family += process.children(recursive=True)
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        for member in family:
            with contextlib.suppress(psutil.Error):
                member.kill()
        if self._child:
            self._child.wait()
        # Closing waits for a thread that still reads.
        threading.Thread(target=self._close_pipes, daemon=True).start()

    def _close_pipes(self) -> None:
        for pipe in self._pipes:
            with contextlib.suppress(OSError):
                pipe.close()
