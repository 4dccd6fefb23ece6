"""`morpheus-ray sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from morpheus_ray.cli.exits import FAILED
from morpheus_ray.cli.flags import Address, parse_settings

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="The MorpheusML model.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Default: one per CPU.")]
TimeLimit = Annotated[float, typer.Option(min=0.001, metavar="SECONDS", help="Of one run.")]
Restart = Annotated[bool, typer.Option("--restart", help="Discard the runs that --outdir holds.")]


def unique_settings(settings: list[str] | None) -> dict[str, str]:
    parsed = parse_settings(settings)
    if len(parsed) < len(settings or ()):
        raise typer.BadParameter("a name is given twice; list its values once, as in J=2,4,8", param_hint="--set")
    return parsed


def list_measurements(is_asked: bool) -> None:
    if is_asked:
        from morpheus_ray.measurements import MEASUREMENTS

        typer.echo("\n".join(f"{each.usage}\n    {each.meaning}" for each in MEASUREMENTS.values()))
        raise typer.Exit


def sweep(
    model: ModelFile,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUES", help="J=2,4,8 or 'J=linspace(0,10,6)'. Several make a grid."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each combination, with seeds from 1 up.")] = 1,
    measure: Annotated[
        list[str] | None, typer.Option(help="Such as 'count(A)'. Repeatable. Default: what suits the model.")
    ] = None,
    outdir: Annotated[
        str | None, typer.Option("--outdir", "-o", metavar="PATH|URI", help="Default: sweeps/MODEL_NAMES.")
    ] = None,
    workers: Workers = None,
    address: Address = None,
    time_limit: TimeLimit = 3600,
    restart: Restart = False,
    _: Annotated[
        bool,
        typer.Option(
            "--list-measurements",
            callback=list_measurements,
            is_eager=True,
            help="Show what can be measured, and exit.",
        ),
    ] = False,
) -> None:
    """Measure a model over a grid of values and seeds. The same command again resumes."""
    from morpheus_ray.cli.study_display import StudyDisplay

    values = unique_settings(settings)
    with StudyDisplay(outdir) as display:
        from morpheus_ray.studies import calls

        result = calls.sweep(
            model,
            values,
            seeds=seeds,
            measure=measure or (),
            outdir=outdir,
            workers=workers,
            address=address,
            time_limit_s=time_limit,
            restart=restart,
            on_progress=display.advance,
            on_warning=display.warn,
        )
    display.show_sweep(result)
    if result.errors:
        raise typer.Exit(FAILED)
