"""`morpheus-ray serve`."""

from typing import Annotated

import typer

from morpheus_ray.cli.chat import BaseUrl, Local, MaxSteps, Model, Neo
from morpheus_ray.cli.exits import print_warning, refusing
from morpheus_ray.cli.flags import Prices


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 or a VPN address lets other devices in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 7878,
    rotate_token: Annotated[bool, typer.Option("--rotate-token", help="Replace the token first.")] = False,
    model: Model = None,
    base_url: BaseUrl = None,
    max_steps: MaxSteps = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="Ask no model once this much is spent, across restarts.")
    ] = None,
    reset_cost: Annotated[bool, typer.Option("--reset-cost", help="Count --max-cost from 0 again.")] = False,
    prices: Prices = None,
    local: Local = False,
    neo: Neo = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Print every event on stderr.")] = False,
) -> None:
    """Run the agent without a screen, for WebSocket clients."""
    if reset_cost and max_cost is None:
        raise typer.BadParameter("--reset-cost needs --max-cost")
    import logging
    from pathlib import Path

    from morpheus_ray.actors.local_ray import ClusterError
    from morpheus_ray.daemon.launch import Listening, run_daemon
    from morpheus_ray.harness.errors import HarnessError
    from morpheus_ray.harness.options import Options, load_environment

    log = logging.getLogger("morpheus_ray.daemon")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.DEBUG if verbose else logging.WARNING)
    log.propagate = False

    def announce(listening: Listening) -> None:
        typer.echo("".join(f"Listening on {url}\n" for url in listening.urls) + f"Token: {listening.token}")
        if not listening.is_loopback:
            print_warning("The token is as good as a shell here, and travels unencrypted. Use a VPN or an SSH tunnel.")

    with refusing(HarnessError, ClusterError, OSError):
        for warning in load_environment(Path.cwd()):
            print_warning(warning)
        options = Options.resolve(model, base_url, max_steps, local, neo, max_cost, prices or ())
        if not options.model:
            print_warning("No model is chosen, so each session must name one. --model sets a default.")
        code = run_daemon(options, host, port, rotate_token, reset_cost, announce)
    raise typer.Exit(code)
