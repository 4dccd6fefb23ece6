"""Joins a cluster that is running, or says at once why that cannot work. Ray itself would try for minutes."""

from __future__ import annotations

import logging
import os
import socket
from urllib.parse import urlsplit

from morpheus_ray.actors.errors import ClusterError

ANSWER_TIME_S = 10
# Ray reads these when it is imported.
IMPATIENT = {"RAY_gcs_server_port_wait_time_s": "1", "RAY_py_gcs_connect_timeout_s": str(ANSWER_TIME_S)}
TOKEN_ADVICE = "Put the cluster's token in ~/.ray/auth_token, or name its file in RAY_AUTH_TOKEN_PATH."


def require_valid(address: str) -> None:
    if "://" in address:
        raise ClusterError(
            "--address takes the head's HOST:PORT (Ray's usual port is 6379) or auto, on a node of the cluster. From "
            "elsewhere, submit the command: ray job submit --address http://HOST:8265 -- morpheus-ray ..."
        )
    if address != "auto":
        _host_and_port(address)


def join(address: str) -> str | None:
    """Returns the dashboard's address."""
    import ray
    from ray._private import services
    from ray.exceptions import AuthenticationError

    head = _the_running_one() if address == "auto" else address
    try:
        socket.create_connection(_host_and_port(head), ANSWER_TIME_S).close()
    except (OSError, UnicodeError) as error:
        raise ClusterError(f"No Ray cluster answers at {head}: {getattr(error, 'strerror', None) or error}.") from None
    not_a_node = (
        f"This machine is not a node of the Ray cluster at {head}. "
        f"Run the command on one, or make it one: ray start --address {head} --num-cpus 0"
    )
    if not services.find_node_ids():  # type: ignore[no-untyped-call]
        raise ClusterError(not_a_node)
    try:
        return ray.init(head, logging_level=logging.ERROR, log_to_driver=False).dashboard_url
    except AuthenticationError as error:
        raise ClusterError(f"The Ray cluster at {head} wants another token. {TOKEN_ADVICE}") from error
    except ConnectionError as error:
        cause = " ".join(str(error.__cause__ or error).split())
        if cause.startswith("No node info"):
            raise ClusterError(not_a_node) from error
        if "Version mismatch" in cause:
            raise ClusterError(f"The Ray cluster at {head} cannot be joined. {cause}") from error
        raise ClusterError(f"What answers at {head} is not a Ray head, whose usual port is 6379.") from error


def _the_running_one() -> str:
    """Of several, with none named by RAY_ADDRESS or by `ray start`, Ray would take any."""
    from ray._private import services

    is_named = os.environ.get("RAY_ADDRESS", "") not in ("", "auto") or services.find_bootstrap_address(None)
    if not is_named and len(heads := sorted(services.find_gcs_addresses())) > 1:  # type: ignore[no-untyped-call]
        raise ClusterError(f"--address auto: several Rays run on this machine. Name one: {', '.join(heads)}.")
    try:
        return str(services.canonicalize_bootstrap_address("auto"))
    except ConnectionError:
        raise ClusterError("--address auto: no Ray cluster has been started on this machine.") from None


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and "@" not in address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise ClusterError(f"--address takes HOST:PORT, auto or local, unlike {address!r}.")
