"""`morpheus-ray evaluate`. Most parameters have the name of a field in `evaluate/options.py`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from morpheus_ray.cli.flags import Address
from morpheus_ray.cli.run import option

INPUT, MODELS, BASELINE, COST, INSTEAD = "Input", "Models", "Baseline", "Cost", "Instead of a new run"


def evaluate(
    folder: Annotated[
        str | None,
        typer.Argument(
            metavar="RUN|FOLDER",
            help="For --resume and --rejudge, the run. Default: the latest. For --init, where to write. Default: here.",
            show_default=False,
        ),
    ] = None,
    *,
    config: Annotated[Path | None, option(INPUT, "Default: configMorpheus.yml, here or in src/.")] = None,
    payload: Annotated[
        Path | None, option(INPUT, "The agent's description. Default: stdin, _MORPHEUS_PAYLOAD or payload.json.")
    ] = None,
    dimensions: Annotated[str | None, option(INPUT, "all, quick, core, or categories and ids with commas.")] = None,
    results_dir: Annotated[
        str | None, option(INPUT, "Default: results, beside the configuration.", metavar="PATH|URI")
    ] = None,
    model: Annotated[
        str | None, option(MODELS, "provider:name or a Bedrock id, for the users and the judges.", "--model", "-m")
    ] = None,
    base_url: Annotated[str | None, option(MODELS, "Another endpoint for it.", metavar="URL")] = None,
    judge_model: Annotated[str | None, option(MODELS, "Another model for all judges.")] = None,
    judge_base_url: Annotated[str | None, option(MODELS, "Another endpoint for the judges.", metavar="URL")] = None,
    baseline: Annotated[Path | None, option(BASELINE, "Compare with this file, and leave it as it is.")] = None,
    update_baseline: Annotated[bool, option(BASELINE, "Make this run the baseline.", "--update-baseline")] = False,
    new_scenarios: Annotated[bool, option(BASELINE, "Do not use the baseline's again.", "--new-scenarios")] = False,
    max_cost: Annotated[float | None, option(COST, "Stop, resumably, at this cost of the run.", metavar="USD")] = None,
    prices: Annotated[
        list[str] | None, option(COST, "USD per million tokens. Repeatable.", "--price", metavar="MODEL=IN/CACHED/OUT")
    ] = None,
    max_concurrent_requests: Annotated[int | None, option(COST, "To each provider. Default: as it allows.")] = None,
    address: Address = None,
    init: Annotated[bool, option(INSTEAD, "Write a small agent, its configuration and payload.", "--init")] = False,
    list_dimensions: Annotated[bool, option(INSTEAD, "Show dimensions and personas.", "--list-dimensions")] = False,
    resume: Annotated[bool, option(INSTEAD, "Go on with a run that was stopped.", "--resume")] = False,
    rejudge: Annotated[bool, option(INSTEAD, "Judge a run's transcripts again.", "--rejudge")] = False,
) -> None:
    """Test any agent with simulated users and judges.

    Exit codes: 0 passed, 1 regression or critical finding, 2 bad input, 3 too little coverage, 4 stopped.
    """
    given: dict[str, Any] = {
        name: value for name, value in locals().items() if value is not None and value is not False
    }
    actions = [name for name in ("init", "list_dimensions", "resume", "rejudge") if given.pop(name, False)]
    if len(actions) > 1:
        raise typer.BadParameter(" does not go with ".join(f"--{name.replace('_', '-')}" for name in actions[:2]))
    if given.pop("folder", None) and not (init or resume or rejudge):
        raise typer.BadParameter(
            "A folder needs --init, --resume or --rejudge. Name a file with --config or --payload."
        )
    from morpheus_ray.cli import evaluate_command as command

    if init:
        raise typer.Exit(command.initialise(Path(folder or "."), model, base_url))
    if list_dimensions:
        raise typer.Exit(command.list_dimensions(config, dimensions))
    raise typer.Exit(command.carry_out(given | dict.fromkeys(actions, folder or True)))
