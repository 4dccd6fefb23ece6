"""The real command in a home of its own, and a scripted model that is also a router."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from morpheus_ray.harness.options import ENVIRONMENT
from morpheus_ray.other_processes import kill_all, with_descendants
from tests import scripted_server
from tests.daemon.client import connected
from tests.processes import command_of
from tests.scripted_server import ScriptedServer

COMMAND = [str(Path(sys.executable).with_name("morpheus-ray")), "serve"]
A_DOLLAR_A_REPLY = f"0/{10**6 / scripted_server.OUTPUT_TOKENS}"
DRIP, DRIP_S = "Drip", 0.05
"""A reply that starts with this word is streamed one word at a time."""


class _Router(scripted_server._Handler):
    def do_GET(self):
        self.server.scripted.visits.append(self.path)
        if self.path == "/v1/auth/moved":
            return self._send(302, {}, {"location": "/elsewhere"})
        return super().do_GET()

    def do_POST(self):
        if not self.path.startswith("/v1/auth/"):
            return super().do_POST()
        return self._send(201, {"got": json.loads(self.rfile.read(int(self.headers["content-length"])))})

    def _stream(self, reply, body, kind="text/event-stream"):
        if not reply.text.startswith(DRIP):
            return super()._stream(reply, body, kind)
        first, _, _, *ending = body.split("\n\n")
        chunk = json.loads(first.removeprefix("data: "))
        self.close_connection = True
        with contextlib.suppress(OSError):
            self.wfile.write(f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n".encode())
            for word in reply.text.split():
                chunk["choices"][0]["delta"] = {"content": f"{word} "}
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
                if self.server.scripted.closed.wait(self.server.scripted.drip_s):
                    break
            self.wfile.write("\n\n".join(ending).encode())
        return None


class RouterServer(ScriptedServer):
    def __init__(self, script, drip_s=DRIP_S):
        super().__init__(script, models=("scripted", "small"))
        self._http.RequestHandlerClass = _Router
        self.visits, self.drip_s = [], drip_s


def environment_in(home):
    unwanted = {*ENVIRONMENT, "RAY_worker_niceness"}  # The daemon must set that itself.
    inherited = {name: value for name, value in os.environ.items() if name not in unwanted}
    return inherited | {"HOME": str(home), "USERPROFILE": str(home), "MORPHEUS_RAY_KEEP_AWAKE": "0"}


class Daemon:
    def __init__(self, home, project, model, max_cost=None):
        self.max_cost = max_cost
        self.home, self.project, self.model = home, project, model
        self.state, self.errors = home / ".morpheus", home / "stderr.txt"
        self.port, self.process = 0, None

    def start(self, *flags):
        """On the same port as before."""
        flags = ["--port", str(self.port), "-m", "scripted", "--base-url", self.model.base_url(), *flags]
        if self.max_cost:
            flags += ["--max-cost", str(self.max_cost), "--price", A_DOLLAR_A_REPLY]
            flags += ["--price", f"small={A_DOLLAR_A_REPLY}"]
        with self.errors.open("a") as errors:
            self.process = subprocess.Popen(
                [*COMMAND, *flags],
                cwd=self.project,
                env=environment_in(self.home) | self.model.environment,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                start_new_session=True,
            )
        words = (self.process.stdout.readline() + self.process.stdout.readline()).split()
        assert words, self.errors.read_text()
        self.url, self.token = words[2], words[4]
        self.port = int(self.url.rpartition(":")[2])
        return self

    def client(self):
        return connected(self.url, self.token)

    def processes(self):
        return with_descendants([psutil.Process(self.process.pid)])

    def hosts(self):
        return [process for process in self.processes() if command_of(process).startswith("ray::_House")]

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.communicate(timeout=60)
        finally:
            self.process.kill()


def survivors(processes, patience_s=60):
    """Ray's two idle agents take a minute or two to end by themselves, and are not waited for."""
    kill_all(p for p in processes if command_of(p).startswith(("ray::DashboardAgent", "ray::RuntimeEnvAgent")))
    deadline = time.monotonic() + patience_s
    while (left := [command_of(p) for p in processes if p.is_running() and command_of(p)]) and (
        time.monotonic() < deadline
    ):
        time.sleep(0.1)
    return left
