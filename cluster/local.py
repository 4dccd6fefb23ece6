"""A Ray cluster on this machine: a head and labelled simulation nodes, on 127.0.0.1, behind a token.

python cluster/local.py --nodes 2                               # until Ctrl+C
python cluster/local.py -- morpheus-ray run --address auto      # for one command
python cluster/local.py -- ray job submit -- python -m morpheus_ray.bench --agent oracle
"""

import os
import shlex
import sys
import sysconfig
from contextlib import ExitStack
from typing import Annotated

import psutil
import typer

from morpheus_ray.actors.errors import ClusterError
from morpheus_ray.actors.local_ray import ending_trees, loopback_variables
from morpheus_ray.actors.node_launcher import PATIENT, node_folder, running_node, watch
from morpheus_ray.actors.signals import termination_as_interrupt
from morpheus_ray.cli.exits import INTERRUPTED, refusing
from morpheus_ray.texts import counted

STOPPING_S = 30
FOR_CLIENTS = ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "RAY_AUTH_TOKEN_PATH")


def main(
    command: Annotated[list[str] | None, typer.Argument(help="Run this against the cluster, then stop.")] = None,
    nodes: Annotated[int, typer.Option(min=1, help="Simulation nodes.")] = 2,
    cpus: Annotated[int | None, typer.Option(min=1, help="Of each. Default: an equal share of this machine.")] = None,
) -> None:
    """Start a Ray head and simulation nodes on this machine. The exit code is the command's."""
    # A submitted job's `python` is then this one.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    try:
        with refusing(ClusterError, OSError), termination_as_interrupt(), ExitStack() as stack:
            folder = stack.enter_context(node_folder())
            os.environ.update(PATIENT | dict(os.environ) | loopback_variables(folder))
            os.environ.pop("RAY_ADDRESS", None)
            cpus = cpus or max(1, (os.cpu_count() or 1) // nodes)
            head = stack.enter_context(running_node(folder))
            # In a shared folder, each would remove and unpack again the working directory of a submitted job.
            folders = [stack.enter_context(node_folder()) for _ in range(nodes)]
            workers = [stack.enter_context(running_node(own, head.address, cpus)) for own in folders]
            os.environ.update(RAY_ADDRESS=head.address, RAY_API_SERVER_ADDRESS=f"http://{head.webui_url}")
            size = f"{counted(nodes, 'simulation node')} of {counted(cpus, 'CPU')}"
            print(f"A head and {size} are up. Dashboard: http://{head.webui_url}", file=sys.stderr)
            if command:
                raise typer.Exit(run(command))
            print(instructions(head.address), flush=True)
            watch(head, *workers)
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED if command else 0) from None


def run(command: list[str]) -> int:
    process = psutil.Popen(command)
    try:
        code = process.wait() or 0
    except KeyboardInterrupt:
        with ending_trees([process]):
            process.terminate()  # A run stops recoverably, for which it still needs the cluster.
            psutil.wait_procs([process], timeout=STOPPING_S)
        raise
    return code if code >= 0 else 128 - code


def instructions(address: str) -> str:
    exports = [f"export {name}={shlex.quote(os.environ[name])}" for name in FOR_CLIENTS if name in os.environ]
    if "RAY_AUTH_TOKEN" in os.environ:
        exports.append("# and the RAY_AUTH_TOKEN that this terminal has")
    commands = [f"morpheus-ray run --address {address}", "ray job submit -- python -m morpheus_ray.bench"]
    return "\n    ".join(["In another terminal:", *exports, *commands]) + "\nCtrl+C stops the cluster."


if __name__ == "__main__":
    typer.run(main)
