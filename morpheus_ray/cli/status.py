"""`morpheus-ray status`."""

from typing import Annotated

import typer

from morpheus_ray.cli.exits import refusing


def status(
    run: Annotated[
        str, typer.Argument(metavar="RUN", help="A run's folder or URI; or the results', for the latest run in them.")
    ] = "benchmark_runs",
    as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON, with every running job.")] = False,
) -> None:
    """Show how a run or an evaluation stands, from any terminal or machine."""
    from morpheus_ray.cli.status_display import as_document, show_status
    from morpheus_ray.results.buckets import LocationError
    from morpheus_ray.results.locations import locate
    from morpheus_ray.results.status import StatusError, find_status

    with refusing(StatusError, LocationError, OSError):
        folder, found = find_status(locate(run).absolute())
    if as_json:
        typer.echo(as_document(folder, found))
    else:
        show_status(folder, found)
