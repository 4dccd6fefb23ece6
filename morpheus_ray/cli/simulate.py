"""`morpheus-ray simulate`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from morpheus_ray.cli.flags import Engine, parse_settings
from morpheus_ray.engine.launch import Launch, launch


def simulate(
    model: Annotated[
        Path | None, typer.Argument(metavar="MODEL", help="The MorpheusML model, or a checkpoint to resume.")
    ] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="MODEL, as Morpheus takes it.")] = None,
    outdir: Annotated[Path, typer.Option("--outdir", "-o", help="Where logs and pictures go.")] = Path(),
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Override a value, also by path: Time/StopTime/@value=50."),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**63 - 1, help="Replaces the model's RandomSeed.")] = None,
    num_threads: Annotated[
        int | None,
        typer.Option(min=1, envvar="OMP_NUM_THREADS", help="The built-in engine's results never depend on it."),
    ] = None,
    engine: Engine = "builtin",
    movie: Annotated[bool, typer.Option("--movie", help="Also join the frames into an animation.")] = False,
) -> None:
    """Simulate one model."""
    if not (path := model or file) or (model and file):
        raise typer.BadParameter("give one model, as an argument or with -f", param_hint="MODEL")
    if re.match(r"[a-z][a-z0-9]+:/", outdir.as_posix()):
        raise typer.BadParameter("give a folder on this machine, not a URI", param_hint="--outdir")
    request = Launch(path, outdir, parse_settings(settings), seed, num_threads, engine, movie)
    raise typer.Exit(launch(request, sys.stdout, sys.stderr))
