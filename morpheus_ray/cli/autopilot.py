"""`morpheus-ray autopilot`."""

from typing import Annotated

import typer

from morpheus_ray.cli.chat import BaseUrl, Local, Model, Neo
from morpheus_ray.cli.exits import FAILED, refusing
from morpheus_ray.cli.flags import Prices


def autopilot(
    words: Annotated[list[str], typer.Argument(metavar="GOAL", help="Or: status [ID], stop [ID], resume [ID].")],
    until: Annotated[
        str | None, typer.Option(metavar="CMD", help="The goal is met when this shell command exits with 0.")
    ] = None,
    max_steps: Annotated[
        int | None, typer.Option("--max-steps", "-s", help="Model calls in a cycle. Default: 100.")
    ] = None,
    max_cycles: Annotated[int | None, typer.Option(help="Turns of the agent, in all. Default: 12.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="Weighted tokens, in all. Default: 1000000.")] = None,
    hours: Annotated[float | None, typer.Option(help="Hours of work, in all. Default: 8.")] = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="Stop, resumably, at this cost of the job.")
    ] = None,
    prices: Prices = None,
    closed_lid: Annotated[
        bool, typer.Option("--closed-lid", help="Start only if the system confirms that the lid can be closed.")
    ] = False,
    no_keep_awake: Annotated[bool, typer.Option("--no-keep-awake", help="Let the machine sleep.")] = False,
    model: Model = None,
    base_url: BaseUrl = None,
    local: Local = False,
    neo: Neo = False,
) -> None:
    """Leave the agent a goal. It works in the background, with full access, and outlives the terminal."""
    from morpheus_ray.cli.autopilot_command import Order, carry_out
    from morpheus_ray.harness.errors import HarnessError

    limits = {"max_steps": max_steps, "max_cycles": max_cycles, "max_tokens": max_tokens, "hours": hours}
    limits["max_cost"] = max_cost
    order = Order(words, until, limits, closed_lid, no_keep_awake, model, base_url, local, neo, prices or [])
    with refusing(HarnessError, OSError):
        succeeded = carry_out(order)
    if not succeeded:
        raise typer.Exit(FAILED)
