"""`morpheus-ray fit`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from morpheus_ray.cli.flags import Address
from morpheus_ray.cli.sweep import ModelFile, Restart, TimeLimit, Workers, unique_settings


def _numbers_by_name(texts: list[str] | None, between: str, option: str, form: str) -> dict[str, list[float]]:
    found = {}
    for text in texts or ():
        name, _, numbers = (part.strip() for part in text.rpartition("="))
        try:
            values = [float(each) for each in re.split(between, numbers, maxsplit=1)]
        except ValueError:
            values = []
        if not name or len(values) < (2 if option == "--param" else 1):
            raise typer.BadParameter(f"expected {form}, not {text!r}", param_hint=option)
        if name in found:
            raise typer.BadParameter(f"{name!r} is given twice", param_hint=option)
        found[name] = values
    return found


def _meanings(columns: list[str] | None) -> dict[str, str]:
    pairs = [text.partition("=") for text in columns or ()]
    return {heading.strip(): meaning.strip() for heading, _, meaning in pairs}


def fit(
    model: ModelFile,
    param: Annotated[list[str], typer.Option(metavar="NAME=LOW:HIGH", help="A value to fit. Repeatable.")],
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="MEASUREMENT=VALUE", help="'count(A)=40', or with a tolerance, =40+-5. Repeatable."),
    ] = None,
    data: Annotated[Path | None, typer.Option(help="A CSV file: a time column, and one per measurement.")] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADING=MEASUREMENT", help="Fit only these columns of --data. Repeatable."),
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a value without fitting it.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each candidate, if the seed matters.")] = 4,
    max_runs: Annotated[int, typer.Option(min=1, help="Of the whole fit.")] = 2000,
    outdir: Annotated[
        str | None, typer.Option("--outdir", "-o", metavar="PATH|URI", help="Default: fits/MODEL_NAMES.")
    ] = None,
    workers: Workers = None,
    address: Address = None,
    time_limit: TimeLimit = 3600,
    restart: Restart = False,
) -> None:
    """Find the values with which a model matches targets or a time course. The same command again resumes."""
    from morpheus_ray.cli.study_display import StudyDisplay

    bounds = _numbers_by_name(param, ":", "--param", "NAME=LOW:HIGH")
    targets = _numbers_by_name(target, r"\+/?-|±", "--target", "MEASUREMENT=VALUE or MEASUREMENT=VALUE+-TOLERANCE")
    fixed = unique_settings(settings)
    with StudyDisplay(outdir) as display:
        from morpheus_ray.studies import calls

        result = calls.fit(
            model,
            {name: (low, high) for name, (low, high) in bounds.items()},
            targets={text: (value, rest[0]) if rest else value for text, (value, *rest) in targets.items()},
            data=data,
            columns=_meanings(column),
            set=fixed,
            seeds=seeds,
            max_runs=max_runs,
            outdir=outdir,
            workers=workers,
            address=address,
            time_limit_s=time_limit,
            restart=restart,
            on_progress=display.advance,
            on_warning=display.warn,
        )
    display.show_fit(result, fixed)
