"""`morpheus-ray score`."""

from pathlib import Path
from typing import Annotated

import typer

from morpheus_ray.cli.exits import FAILED, refusing
from morpheus_ray.cli.flags import Address, Engine, parse_settings

ONLY_FOR_A_MODEL = ("seeds", "seed", "settings", "engine", "frames", "time_limit", "as_json")
ONLY_FOR_A_RUN = ("max_cost", "price", "address")


def score(
    context: typer.Context,
    place: Annotated[str | None, typer.Argument(metavar="MODEL|RUN", help="A model, or a run's folder or URI.")] = None,
    checks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Alone, it is only validated. For a run, also a folder of them.")
    ] = None,
    seeds: Annotated[int | None, typer.Option(min=1, max=100, help="Default: as many as the checks ask for.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="From which the seeds are derived.")] = 1,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change the model first.")
    ] = None,
    engine: Engine = "builtin",
    judge_model: Annotated[
        str | None, typer.Option(metavar="PROVIDER:NAME", help="Without one, checks for a judge are unscored.")
    ] = None,
    judge_base_url: Annotated[str | None, typer.Option(metavar="URL", help="The judge model's endpoint.")] = None,
    max_cost: Annotated[float | None, typer.Option(metavar="USD", help="For a run: stop at this cost.")] = None,
    price: Annotated[
        str | None, typer.Option(metavar="IN/CACHED/OUT", help="For a run: the judge's USD per million tokens.")
    ] = None,
    address: Address = None,
    frames: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Keep the frames that a judge sees.")] = None,
    time_limit: Annotated[float, typer.Option(min=0.001, metavar="SECONDS", help="Of one simulation.")] = 3600,
    as_json: Annotated[bool, typer.Option("--json", help="Print the score and every row as JSON.")] = False,
) -> None:
    """Measure a model's fidelity by a paper's checks, or that of all the models of a run again."""
    from morpheus_ray.results.buckets import LocationError
    from morpheus_ray.results.locations import locate

    with refusing(LocationError, FileNotFoundError):
        target = None if place is None else locate(place)
        if isinstance(target, Path) and not target.exists():
            from morpheus_ray.actors.job_folders import lasting

            if not (target := lasting(target)).exists():
                raise FileNotFoundError(f"{place} does not exist")
    is_run = target is not None and (not isinstance(target, Path) or target.is_dir())
    for parameter in context.command.params:
        source = context.get_parameter_source(parameter.name or "")
        if parameter.name in (ONLY_FOR_A_MODEL if is_run else ONLY_FOR_A_RUN) and source and source.name != "DEFAULT":
            raise typer.BadParameter(
                f"it is not for {'a run' if is_run else 'one model'}", param_hint=parameter.opts[0]
            )
    if target is not None and (is_run or not isinstance(target, Path)):
        from morpheus_ray.cli.run_command import rescore

        flags = {
            "biological_scoring_model": judge_model,
            "judge_base_url": judge_base_url,
            "max_cost": max_cost,
            "prices": price,
            "address": address,
        }
        raise typer.Exit(rescore(target, checks, {name: value for name, value in flags.items() if value is not None}))
    if checks is None:
        raise typer.BadParameter("give the file of checks to score the model by", param_hint="--checks")
    from morpheus_ray.cli.score_display import show_checks, show_fidelity
    from morpheus_ray.cli.score_model import FAULTS, read_checks, score_model

    with refusing(*FAULTS):
        parsed = read_checks(checks, seeds)
        if target is None:
            return show_checks(parsed)
        judge = (judge_model, judge_base_url) if judge_model else None
        result = score_model(target, parsed, parse_settings(settings), seed, engine, time_limit, judge, frames)
    if as_json:
        typer.echo(result.model_dump_json(indent=2, ensure_ascii=True))
    else:
        show_fidelity(result)
    raise typer.Exit(0 if result.columns.fidelity_status == "scored" else FAILED)
