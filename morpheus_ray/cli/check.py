"""`morpheus-ray check`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from morpheus_ray.cli.exits import FAILED

_COLOURS = {"error": "red", "warning": "yellow"}


def check(
    models: Annotated[list[Path], typer.Argument(metavar="MODEL...", help="MorpheusML files.", readable=False)],
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list with one report per model.")] = False,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Also set up large lattices, and compile the kernels if need be.")
    ] = False,
) -> None:
    """Find the errors in models, and what would mislead, without simulating. Exits with 1 on errors."""
    from morpheus_ray.toolkit.checking import check_file

    reports = []
    for model in models:
        reports.append(report := check_file(model, thorough=thorough))
        if not as_json:
            for finding in report.findings:
                heading, _, details = str(finding).partition("\n")
                typer.secho(heading, fg=_COLOURS[finding.severity])
                typer.echo(details)
            typer.echo(report.footer)
    if as_json:
        typer.echo(json.dumps([report.to_dict() for report in reports], indent=2))
    raise typer.Exit(0 if all(report.ok for report in reports) else FAILED)
