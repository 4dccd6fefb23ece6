"""Starts a Ray for one command, with no more processes than it needs and no keys in their environment."""

from __future__ import annotations

import logging
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from unittest import mock

import psutil

from morpheus_ray.actors.signals import ignoring_hangup
from morpheus_ray.secret_names import SECRET_NAME

OBJECT_STORE_BYTES = 256 * 2**20
PRIVATE_LABEL = "morpheus-ray/private"
HEAD_CONFIG = {
    "enable_worker_prestart": False,
    "prestart_worker_first_driver": False,
    "memory_monitor_refresh_ms": 0,  # It would kill our actors, again and again, for memory that other programs use.
}
# A signal to the command's group must leave Ray for the driver to end. Only on Linux does Ray need no group to end.
OWN_GROUP: dict[str, Any] = {"process_group": 0} if sys.platform == "linux" else {}

# A raylet insists on two agents, each of which imports all of Ray. This one only waits for the raylet's end.
IDLE_AGENT = subprocess.list2cmdline([sys.executable, "-I", "-S", "-c", "input()"])
NO_RUNTIME_ENV_AGENT = {"--runtime_env_agent_command": IDLE_AGENT, "--runtime_env_agent_port": "-1"}
RUNTIME_ENV_VARIABLES = {"RAY_JOB_CONFIG_JSON_ENV_VAR", "RAY_RUNTIME_ENV_HOOK"}  # each would need that agent
NO_DASHBOARD_AGENT = {
    "--dashboard_agent_command": IDLE_AGENT,
    "--metrics-agent-port": "-1",
    "--metrics_export_port": "-1",
    "--dashboard_agent_listen_port": "-1",
}


def secret_variables() -> dict[str, str]:
    """Those of this process, less Ray's own token."""
    named = {name: value for name, value in os.environ.items() if SECRET_NAME.search(name)}
    return {name: value for name, value in named.items() if value and not name.startswith("RAY_")}


def start(dashboard_variables: Mapping[str, str] | None, daemons: list[psutil.Process]) -> str | None:
    """Returns the dashboard's address. Without variables for it there is none. Lists what it starts in `daemons`."""
    import ray

    with_dashboard = dashboard_variables is not None
    settings = HEAD_CONFIG | {"enable_pipe_based_agent_to_parent_health_check": True}
    if not with_dashboard:
        settings |= {"enable_metrics_collection": False, "enable_ray_event": False}
    with warnings.catch_warnings(action="ignore"), ignoring_hangup(), _launching(dashboard_variables, daemons):
        context = ray.init(
            address="local",
            include_dashboard=with_dashboard,
            object_store_memory=OBJECT_STORE_BYTES,
            labels={PRIVATE_LABEL: "true"},
            logging_level=logging.ERROR,
            log_to_driver=False,
            _system_config=settings,
        )
    return context.dashboard_url


@contextmanager
def _launching(dashboard_variables: Mapping[str, str] | None, daemons: list[psutil.Process]) -> Iterator[None]:
    """`ray.init` has no options for any of this, and our other threads need this process's environment meanwhile."""
    from ray._private import node, services

    popen, secrets = services.ConsolePopen, secret_variables()
    flags = NO_RUNTIME_ENV_AGENT | (NO_DASHBOARD_AGENT if dashboard_variables is None else {})

    def launch(command: list[str], env: Mapping[str, str], **options: Any) -> Any:
        env = {name: value for name, value in env.items() if name not in secrets}
        if command[0] == services.RAYLET_EXECUTABLE:
            command = [*command, *(f"{flag}={value}" for flag, value in flags.items())]  # the last one counts
        elif any(word.endswith("dashboard.py") for word in command):
            env |= dashboard_variables or {}
        process = popen(command, env=env, **OWN_GROUP, **options)
        with suppress(psutil.NoSuchProcess):
            daemons.append(psutil.Process(process.pid))
        return process

    unwanted = ["start_log_monitor", *(["start_monitor", "start_api_server"] if dashboard_variables is None else [])]
    with ExitStack() as patches:
        for name in RUNTIME_ENV_VARIABLES & os.environ.keys():
            patches.callback(os.environ.__setitem__, name, os.environ.pop(name))
        patches.enter_context(mock.patch.object(services, "ConsolePopen", launch))
        for name in unwanted:
            patches.enter_context(mock.patch.object(node.Node, name, lambda *_, **__: None))
        yield
