"""The daemon's life: the port, the token, Ray, and the signals that end it."""

from __future__ import annotations

import asyncio
import contextlib
import ipaddress
import os
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from morpheus_ray.actors.local_ray import connect
from morpheus_ray.actors.residences import RAY_VARIABLES, end_of_ray
from morpheus_ray.actors.signals import handling_stop, termination_as_interrupt
from morpheus_ray.daemon.access import load_token
from morpheus_ray.daemon.account import Account, open_account
from morpheus_ray.daemon.directory import Directory
from morpheus_ray.daemon.gateway import Gateway
from morpheus_ray.daemon.methods import Methods
from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.harness.options import Options

FAILING_S = 3.0


@dataclass(frozen=True)
class Listening:
    urls: list[str]
    token: str
    is_loopback: bool


def run_daemon(
    options: Options, host: str, port: int, rotate_token: bool, reset_cost: bool, on_ready: Callable[[Listening], None]
) -> int:
    """Returns the exit code. A port that is taken shows before Ray starts, and before the token changes."""
    cwd, environment = Path.cwd(), dict(os.environ)
    interrupts = KeyboardInterrupt, SystemExit  # the latter for SIGTERM while Ray starts
    with contextlib.suppress(*interrupts), termination_as_interrupt(), contextlib.ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        account = (
            stack.enter_context(open_account(options.home, options.max_cost, reset_cost)) if options.max_cost else None
        )
        listening = _describe(listener, load_token(options.home, rotate_token))
        os.environ.update(RAY_VARIABLES)
        # Ray's actors import from the folder in which it starts, and the agent writes to the project's.
        with contextlib.chdir(Path(sys.executable).parent):
            stack.enter_context(connect(with_dashboard=False))
        return asyncio.run(
            _serve(options, account, environment, cwd, listener, listening.token, lambda: on_ready(listening))
        )
    return 0


async def _serve(
    options: Options,
    account: Account | None,
    environment: dict[str, str],
    cwd: Path,
    listener: socket.socket,
    token: str,
    on_ready: Callable[[], None],
) -> int:
    loop, signals = asyncio.get_running_loop(), asyncio.Queue[None]()
    directory = Directory(options, account.start_limiter() if account else None, environment, cwd)
    gateway = Gateway(token, Methods(options, cwd, directory).perform, directory.unsubscribe)

    failures = [directory.failure, asyncio.create_task(end_of_ray())]
    if account:
        failures.append(asyncio.create_task(account.keep_saving()))

    async def close() -> None:
        with contextlib.suppress(TimeoutError):  # The sessions are on disk in any case.
            await asyncio.wait_for(directory.close(), FAILING_S if any(each.done() for each in failures) else None)
        await gateway.close()
        if account:
            await account.close()

    async def is_signalled_before(*others: asyncio.Future[Any]) -> bool:
        signalled = asyncio.create_task(signals.get())
        await asyncio.wait([signalled, *others], return_when=asyncio.FIRST_COMPLETED)
        return not signalled.cancel()

    with handling_stop(lambda: loop.call_soon_threadsafe(signals.put_nowait, None)):
        await gateway.open(listener)
        on_ready()
        was_asked = await is_signalled_before(*failures)
        was_hurried = await is_signalled_before(asyncio.create_task(close()))
    if not was_asked:
        raise HarnessError(next(each.result() for each in failures if each.done()))
    return int(was_hurried)


def _listen(host: str, port: int) -> socket.socket:
    if not (host := host.strip().strip("[]")):  # The system would take that for every address.
        raise HarnessError("--host is empty.")
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM), key=lambda found: found[0])
        everywhere = host == "::" and socket.has_dualstack_ipv6()
        return socket.create_server(address, family=family, backlog=socket.SOMAXCONN, dualstack_ipv6=everywhere)
    except (OSError, UnicodeError) as error:
        cause = os.strerror(error.errno) if type(error) is OSError and error.errno else error
        raise HarnessError(f"Cannot listen on {host}, port {port}: {cause}. Change --host or --port.") from None


def _describe(listener: socket.socket, token: str) -> Listening:
    host, port = listener.getsockname()[:2]
    address, hosts = ipaddress.ip_address(host), [host]
    if address.is_unspecified:
        own = (each for interface in psutil.net_if_addrs().values() for each in interface)
        hosts = [each.address for each in own if each.family in (socket.AF_INET, listener.family)]
    urls = [f"ws://[{each}]:{port}" if ":" in each else f"ws://{each}:{port}" for each in hosts if "%" not in each]
    return Listening(urls, token, address.is_loopback)
