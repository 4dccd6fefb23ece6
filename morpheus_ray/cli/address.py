"""The flag by which a command joins a Ray cluster."""

from typing import Annotated

import typer

Address = Annotated[
    str | None,
    typer.Option(
        "--address",
        help="Join this Ray cluster, from one of its nodes: its head's HOST:PORT, or auto. Default: this machine.",
        metavar="HOST:PORT",
        show_default=False,
    ),
]
