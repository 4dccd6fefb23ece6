"""Starts Ray nodes on a machine that others use too. The scripts in `cluster/` are built on it.

Unlike `ray start`, it takes no fixed port, asks no cloud metadata service, and ends exactly its own processes.
As a program it runs one node until it is stopped.
"""

from __future__ import annotations

import itertools
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from unittest import mock

import psutil
import typer

from morpheus_ray.actors.errors import ClusterError
from morpheus_ray.actors.local_ray import ALWAYS, daemon_variables, ending_trees
from morpheus_ray.actors.ports import claimed_ports, free_port, parse_ports
from morpheus_ray.actors.private_ray import HEAD_CONFIG, OBJECT_STORE_BYTES, secret_variables
from morpheus_ray.actors.signals import termination_as_interrupt, uninterrupted
from morpheus_ray.texts import counted

if TYPE_CHECKING:
    from ray._private.node import Node

NODE_PORTS = (
    "node_manager_port",
    "object_manager_port",
    "metrics_agent_port",
    "metrics_export_port",
    "dashboard_agent_listen_port",
    "runtime_env_agent_port",
)
TRIES = 3
HEAD_PORT_COUNT = 96
SPARE_PORT_COUNT = 24
PATIENT = {
    "RAY_DASHBOARD_STARTUP_TIMEOUT_S": "300",
    "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": "300",
    "RAY_worker_register_timeout_seconds": "300",
    "RAY_agent_register_timeout_ms": "300000",
}


@contextmanager
def node_folder() -> Iterator[Path]:
    """Ray puts sockets here, and the usual temporary folder of macOS or of a batch job is too long for their names."""
    parent = os.environ.get("RAY_TMPDIR") or (None if os.name == "nt" else "/tmp")
    with tempfile.TemporaryDirectory(prefix="ray-", dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def running_node(
    folder: Path, head: str | None = None, cpus: int = 0, memory_mb: int | None = None, ports: range | None = None
) -> Iterator[Node]:
    """A head, or with the address of one a simulation node. Without `ports`, the system chooses free ones."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams
    from ray._private.services import get_node_ip_address
    from ray._private.utils import write_ray_address

    from morpheus_ray.actors.nodes import ROLE, SIMULATION

    class QuietNode(Node):
        def start_api_server(self, **options: Any) -> None:
            """Only the dashboard gets another home: submitted jobs and actors keep the user's."""
            with mock.patch.dict(os.environ, daemon_variables(folder)):
                super().start_api_server(**options)

    with ExitStack() as stack:
        count = SPARE_PORT_COUNT + 2 * cpus if head else HEAD_PORT_COUNT
        numbers = iter(stack.enter_context(claimed_ports(ports, count))) if ports else itertools.repeat(0)
        options: dict[str, Any] = {name: next(numbers) for name in NODE_PORTS}
        if head:
            options |= {"gcs_address": head, "labels": {ROLE: SIMULATION}}
            options["node_ip_address"] = get_node_ip_address(head)  # type: ignore[no-untyped-call]
            variables = dict.fromkeys(secret_variables(), "")  # Nothing that simulates needs a key.
        else:
            options |= {"gcs_server_port": next(numbers), "dashboard_port": next(numbers) or free_port()}
            options |= {"include_dashboard": True, "_system_config": HEAD_CONFIG}
            variables = {name: str(next(numbers)) for name in ("DASHBOARD_METRIC_PORT", "AUTOSCALER_METRIC_PORT")}
        options |= {
            "num_cpus": cpus,
            "num_gpus": 0,
            "memory": memory_mb and memory_mb * 2**20,
            "object_store_memory": OBJECT_STORE_BYTES,
            "temp_dir": str(folder),
            "worker_port_list": ",".join(map(str, numbers)) if ports else None,
        }

        def start() -> Node:
            with mock.patch.dict(os.environ, variables):
                return QuietNode(RayParams(**options), head=not head, shutdown_at_exit=False)

        node = stack.enter_context(_started(start, folder))
        # Without this, a submitted job is sent to any one of the Rays on this machine.
        write_ray_address(node.address, str(folder))
        yield node


@contextmanager
def _started(start: Callable[[], Node], folder: Path) -> Iterator[Node]:
    """Ray gives its processes a fixed time to import it. From a cold network disk, only a later try is that quick."""
    for tries_left in reversed(range(TRIES)):
        before, node = psutil.Process().children(), None
        try:
            try:
                node = start()
            except Exception as error:
                if tries_left and "timed out" in str(error):
                    continue
                raise ClusterError(f"The Ray node did not start: {error}\n{_last_words(folder)}".strip()) from error
            yield node
            return
        finally:
            with uninterrupted(), ending_trees([each for each in psutil.Process().children() if each not in before]):
                if node:
                    node.kill_all_processes(check_alive=False, allow_graceful=True)


def _last_words(folder: Path) -> str:
    """The logs go with the folder."""
    logs = sorted(folder.glob("session_2*/logs/raylet*.err"), key=lambda log: log.stat().st_mtime)
    return logs[-1].read_text(errors="replace")[:1000] if logs else ""


def watch(*nodes: Node) -> None:
    """Lasts until it is interrupted, or raises `ClusterError` when a process of a node has ended."""
    while True:
        for node in nodes:
            for name, _ in node.dead_processes():  # type: ignore[no-untyped-call]
                raise ClusterError(f"Ray's {name} has ended.")
        time.sleep(1)


def main(
    head: Annotated[str | None, typer.Option(help="Join this head, as a simulation node. Default: be one.")] = None,
    cpus: Annotated[int, typer.Option(min=0, help="How many simulate at once.")] = 0,
    memory_mb: Annotated[int, typer.Option(min=0, help="What Ray counts on. 0: the machine's.")] = 0,
    ports: Annotated[str, typer.Option(metavar="FIRST-LAST", help="Listen only on these.")] = "",
    address_file: Annotated[Path | None, typer.Option(help="Gets the head's address once it is up.")] = None,
) -> None:
    """Run one node of a cluster. The token is in RAY_AUTH_TOKEN, RAY_AUTH_TOKEN_PATH or ~/.ray/auth_token."""
    os.environ.update(PATIENT | dict(os.environ))
    os.environ.update(ALWAYS, RAY_AUTH_MODE="token", RAY_USAGE_STATS_ENABLED="0", RAY_USAGE_STATS_REPORT_URL="nowhere:")
    try:
        with (
            suppress(KeyboardInterrupt),
            termination_as_interrupt(),
            node_folder() as folder,
            running_node(folder, head, cpus, memory_mb or None, parse_ports(ports) if ports else None) as node,
        ):
            if head:
                print(f"A node has joined from {node.node_ip_address}, with {counted(cpus, 'CPU')}", flush=True)
            else:
                print(f"Ray's head is at {node.address}, and its dashboard at http://{node.webui_url}", flush=True)
            if address_file:
                address_file.write_text(node.address)
            watch(node)
    except ClusterError as error:
        raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    typer.run(main)
