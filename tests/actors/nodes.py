"""A Ray cluster on loopback, with token authentication, whose nodes cannot see each other's folders.

    with LoopbackCluster(tmp_path_factory) as cluster:
        node = cluster.add(cpus=1, labelled=True)
        process = start(folder, "--address", cluster.address, **cluster.environment)
        cluster.kill_actor("SessionHost")
        node.kill()

Each node but the head has its own processes, and empty folders in place of the other nodes' and of pytest's.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from morpheus_ray.actors import local_ray
from morpheus_ray.actors.node_launcher import PATIENT
from morpheus_ray.other_processes import kill_all
from morpheus_ray.providers import CREDENTIAL_VARIABLES
from tests.processes import command_of

# Not bubblewrap, within which an agent's own sandbox could not start.
APART = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
APART += ["--map-root-user"] * (sys.platform == "linux" and os.geteuid() != 0)
HIDING = (
    'for folder in "$1" "$2" /dev/shm; do mount -t tmpfs none "$folder" || exit; done; '
    'mkdir "$1/tmp" && mount -t tmpfs -o size=64m none "$1/tmp" && export TMPDIR="$1/tmp" && shift 2 && "$@"'
)
ONE_NODE = Path(__file__).with_name("one_node.py")


class Node:
    def __init__(self, process):
        self.process = process
        facts = json.loads(process.stdout.readline())
        self.id, self.address, self.dashboard, self.metrics_port, self._logs, self._scratch = (
            facts[name] for name in ("id", "address", "dashboard", "metrics_port", "logs", "scratch")
        )

    def processes(self):
        with suppress(psutil.NoSuchProcess):
            return self.process.children(recursive=True)
        return []

    def actors(self, kind):
        """The processes of the actors of this class."""
        return [process for process in self.processes() if command_of(process).startswith(f"ray::{kind}")]

    def logs(self):
        """The bytes of Ray's log files."""
        return b"".join(file.read_bytes() for file in self._inside(self._logs).rglob("*") if file.is_file())

    def scratch(self):
        """Its temporary folder, which is a small disk on all but the head."""
        return self._inside(self._scratch)

    def fill(self):
        with suppress(OSError):  # The last write fails, whatever the actors have removed meanwhile.
            (self.scratch() / "filler").write_bytes(bytes(shutil.disk_usage(self.scratch()).total))

    def make_room(self):
        if self.process.poll() is None:
            (self.scratch() / "filler").unlink()

    def simulating(self):
        """The engine's processes that are at work, and the model of each."""
        found = {}
        for process in self.processes():
            with suppress(psutil.Error, OSError):
                if "actors.simulation_process" in command_of(process):
                    found[process] = Path(f"/proc/{process.pid}/cwd/model.xml").read_text()
        return found

    def _inside(self, path):
        raylet = next(process for process in self.processes() if "raylet/raylet" in command_of(process))
        return Path(f"/proc/{raylet.pid}/root{path}")

    def kill(self):
        """As a power cut would."""
        kill_all([*self.processes(), self.process])
        self.process.wait()


class LoopbackCluster:
    def __init__(self, tmp_path_factory, *, head_cpus=0, head_labelled=False, dashboard=False):
        """Hosts, judges, limiter and pool prefer the driver's node, the head. A label sends them to another."""
        if not shutil.which("unshare") or subprocess.run([*APART, "true"], capture_output=True, check=False).returncode:
            pytest.skip("nodes cannot be kept apart without namespaces")
        self._hidden = tmp_path_factory.getbasetemp()
        self._root = Path(tempfile.mkdtemp(prefix="ray-", dir="/tmp"))  # short, for the names of sockets
        self._head = {"cpus": head_cpus, "labelled": head_labelled, "dashboard": dashboard, "head": None}
        self.token, self.nodes = secrets.token_hex(32), []
        self.environment = local_ray.ALWAYS | local_ray.LOOPBACK_ONLY | PATIENT | {"RAY_AUTH_TOKEN": self.token}
        """What a driver needs."""

    def __enter__(self):
        self.head = self._start([], self._head, {})
        self.address = self.head.address
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.kill()
        shutil.rmtree(self._root, ignore_errors=True)

    def add(self, cpus=1, *, labelled=False, **variables):
        settings = {"cpus": cpus, "labelled": labelled, "dashboard": False, "head": self.address}
        return self._start([*APART, "sh", "-c", HIDING, "node", self._root, self._hidden], settings, variables)

    def kill_all_but_the_head(self):
        for node in self.nodes[1:]:
            node.kill()
        del self.nodes[1:]

    def actors(self, kind):
        return [process for node in self.nodes for process in node.actors(kind)]

    def kill_actor(self, kind, choose=lambda processes: processes[0]):
        """Returns whether there was one."""
        if processes := self.actors(kind):
            kill_all([choose(processes)])
        return bool(processes)

    def get(self, path):
        """From the dashboard."""
        return self._get(f"http://{self.head.dashboard}{path}")

    def listed(self, what):
        """The state API's `actors`, `tasks`, `jobs`, `runtime_envs` and so on."""
        return self.get(f"/api/v0/{what}?detail=1&limit=1000").json()["data"]["result"]["result"]

    def metrics(self, prefix="ray_morpheus_"):
        alive = (node for node in self.nodes if node.process.poll() is None)
        pages = (self._get(f"http://127.0.0.1:{node.metrics_port}") for node in alive)
        return [line for page in pages for line in page.text.splitlines() if line.startswith(prefix)]

    def _get(self, url):
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx.get(url, headers=headers, trust_env=False, timeout=60).raise_for_status()

    def _start(self, prefix, settings, variables):
        settings = settings | {"folder": str(self._root / str(len(self.nodes))), "variables": variables}
        inherited = {name: value for name, value in os.environ.items() if name not in CREDENTIAL_VARIABLES}
        command = [*prefix, sys.executable, "-P", ONE_NODE, json.dumps(settings)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.nodes.append(node := Node(psutil.Popen(command, env=inherited | self.environment, cwd="/", **pipes)))
        return node
