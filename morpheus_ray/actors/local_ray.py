"""Starts a private Ray on this machine, or joins a cluster: one that is named, or that of a submitted job."""

from __future__ import annotations

import os
import secrets
import shlex
import site
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock

import psutil

from morpheus_ray.actors import joining, private_ray
from morpheus_ray.actors.errors import ClusterError as ClusterError
from morpheus_ray.actors.private_ray import OBJECT_STORE_BYTES as OBJECT_STORE_BYTES
from morpheus_ray.actors.signals import termination_as_interrupt, uninterrupted
from morpheus_ray.other_processes import kill_all, with_descendants

HOME_VARIABLE = "USERPROFILE" if os.name == "nt" else "HOME"
SUBMITTED_JOB_VARIABLE = "RAY_JOB_CONFIG_JSON_ENV_VAR"
LONGEST_SOCKET_FOLDER = 24

# Ray reads these when it is imported.
ALWAYS = {
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # else `uv run` uploads the current folder and builds a second venv
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too: bind 127.0.0.1 and probe for no route
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "nowhere:",  # `ray start` would still report that reporting is off
    "RAY_AUTH_MODE": "token",
}


@dataclass(frozen=True)
class Cluster:
    joined: bool
    cpus: int
    dashboard_url: str | None
    token_file: Path | None
    """What the dashboard asks for; None when the token is the cluster's own or in RAY_AUTH_TOKEN."""


def is_submitted_job() -> bool:
    return SUBMITTED_JOB_VARIABLE in os.environ


def joins(address: str | None) -> bool:
    return is_submitted_job() if address is None else address != "local"


def own_cluster() -> Cluster | None:
    """The Ray that this process is connected to already, if any: a user's script may have its own."""
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized():
        return None
    return Cluster(joined=True, cpus=int(ray.cluster_resources().get("CPU", 0)), dashboard_url=None, token_file=None)


def lasting_path(path: Path) -> Path:
    """A job submitted with `--working-dir` runs in a folder that Ray deletes. There, a relative path starts at home."""
    doomed = is_submitted_job() and "runtime_resources" in Path.cwd().parts
    return (Path.home() if doomed else Path.cwd()) / path


@contextmanager
def connect(address: str | None = None, *, with_dashboard: bool = True) -> Iterator[Cluster]:
    """On leaving, a private Ray ends with all its processes; on a joined one only our actors end."""
    joined = joins(address)
    if joined:
        joining.require_valid(address or "auto")
    for argument in sys.argv:  # Ray stores the command line, and would only say that it cannot encode something.
        if (printable := argument.encode(errors="backslashreplace").decode()) != argument:
            raise ClusterError(f"The argument '{printable}' is not UTF-8 text. Retype it, or rename the file.")
    with (
        tempfile.TemporaryDirectory(prefix="morpheus-ray-") as private_home,
        _environment(_joining_variables(address) if joined else loopback_variables(Path(private_home))),
    ):
        import ray

        daemons: list[psutil.Process] = []
        _hide_secrets_in_title()
        try:
            try:
                # Ray would print of each worker that waits for a node, or has died. The pool sees to both.
                with (
                    mock.patch("ray._private.worker.listen_error_messages", lambda *_: None),
                    # Its variable comes too late for a script that has imported Ray.
                    mock.patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
                    _only_the_drivers_imports(),
                ):
                    if joined:
                        dashboard = joining.join(address or "auto")
                    else:
                        variables = daemon_variables(Path(private_home)) if with_dashboard else None
                        dashboard = private_ray.start(variables, daemons)
            except ClusterError:
                raise
            except Exception as error:
                raise ClusterError(f"Ray could not be {'joined' if joined else 'started'}: {error}") from error
            cpus = int(ray.cluster_resources().get("CPU", 0))
            token_file = None if joined else os.environ.get("RAY_AUTH_TOKEN_PATH")
            url = f"http://{dashboard}" if dashboard else None
            with termination_as_interrupt():
                yield Cluster(joined, cpus, url, Path(token_file) if token_file else None)
        finally:
            # Ray's own shutdown leaves the dashboard's processes running for some seconds.
            with uninterrupted(), ending_trees(daemons):
                ray.shutdown(wait_for_processes=True)


def _only_the_drivers_imports() -> AbstractContextManager[object]:
    """Ray would have its actors import from the current folder first, whoever wrote the files in it."""
    from ray.job_config import JobConfig

    serialize, own = JobConfig._serialize, {Path(folder).resolve() for folder in sys.path}

    def without_others(config: JobConfig) -> object:
        config._py_driver_sys_path = [folder for folder in config._py_driver_sys_path if Path(folder).resolve() in own]
        return serialize(config)

    return mock.patch.object(JobConfig, "_serialize", without_others)


def _hide_secrets_in_title() -> None:
    """Ray lists a job under its driver's command line, where a URI may hold a key."""
    if any("://" in word for word in sys.orig_argv):
        from ray._raylet import setproctitle  # type: ignore[attr-defined]

        from morpheus_ray.results.buckets import without_secrets

        if (words := list(map(without_secrets, sys.orig_argv))) != sys.orig_argv:
            setproctitle(shlex.join(words))


def _joining_variables(address: str | None) -> dict[str, str]:
    variables = ALWAYS | joining.IMPATIENT
    if "://" in os.environ.get("RAY_ADDRESS", ""):  # the dashboard's URL, for `ray job`
        variables["RAY_ADDRESS"] = ""
    head = os.environ.get("RAY_ADDRESS", "") if address in (None, "auto") else address
    if head and head.startswith(("127.0.0.1:", "localhost:")):  # Ray would look for a routable address instead.
        variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    return variables


def loopback_variables(private_home: Path) -> dict[str, str]:
    """For every process of a private Ray, its clients included."""
    return ALWAYS | LOOPBACK_ONLY | _token_variables(private_home) | _socket_variables()


def daemon_variables(private_home: Path) -> dict[str, str]:
    """Gives Ray's dashboard a home of its own.

    Even with usage statistics off, Ray asks three cloud metadata services where it runs, unless its home holds a
    cluster configuration.
    """
    (private_home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {HOME_VARIABLE: str(private_home), "PYTHONUSERBASE": site.getuserbase()}


@contextmanager
def ending_trees(roots: Collection[psutil.Process]) -> Iterator[None]:
    """Those of these processes and their descendants that outlive the block are killed, even if it orphans them."""
    started = with_descendants(roots)
    try:
        yield
    finally:
        psutil.wait_procs(kill_all(started), timeout=1)


def _socket_variables() -> dict[str, str]:
    """Ray puts its sockets in the temporary folder, and their names must be short and in ASCII."""
    folder = os.environ.get("TMPDIR", "")
    fits = folder.isascii() and len(folder) <= LONGEST_SOCKET_FOLDER
    return {} if fits or os.name == "nt" or "RAY_TMPDIR" in os.environ else {"RAY_TMPDIR": "/tmp"}


def _token_variables(private_home: Path) -> dict[str, str]:
    """The user's own Ray token if there is one, else one that lasts for this process."""
    # A shell may still name the file of a cluster that has ended.
    if os.environ.get("RAY_AUTH_TOKEN") or Path(os.environ.get("RAY_AUTH_TOKEN_PATH", "")).is_file():
        return {}
    token_file = Path.home() / ".ray" / "auth_token"
    if not token_file.is_file():
        token_file = private_home / "auth_token"
        token_file.write_text(_own_token())
    return {"RAY_AUTH_TOKEN_PATH": str(token_file)}


@cache
def _own_token() -> str:
    """One per process: Ray remembers the first that it reads, and a script may start Ray several times."""
    return secrets.token_hex(32)


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
