"""The table of commands. Their modules import nothing heavy until called, so that `--help` is quick."""

import typer

from morpheus_ray.cli.check import check
from morpheus_ray.cli.run import run
from morpheus_ray.cli.simulate import simulate

app = typer.Typer(
    help="Agents turn papers into MorpheusML models, which are simulated and scored.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(run)
app.command()(check)
app.command()(simulate)
