"""Flags that several commands have in common."""

from typing import Annotated

import typer

from morpheus_ray.engine.launch import EngineName

Address = Annotated[
    str | None,
    typer.Option(
        "--address",
        help="Join this Ray cluster, from one of its nodes: its head's HOST:PORT, or auto. Default: this machine.",
        metavar="HOST:PORT",
        show_default=False,
    ),
]
Engine = Annotated[EngineName, typer.Option(help="'morpheus' runs the official binary, MORPHEUS_BIN.")]
Prices = Annotated[
    list[str] | None, typer.Option("--price", metavar="MODEL=IN/CACHED/OUT", help="USD per million tokens. Repeatable.")
]


def parse_settings(settings: list[str] | None) -> dict[str, str]:
    overrides = {}
    for setting in settings or ():
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not (name and equals and value):
            raise typer.BadParameter(f"expected symbol=value, not '{setting}'", param_hint="--set")
        overrides[name] = value
    return overrides
