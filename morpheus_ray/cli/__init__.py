"""The command line: parsing and display, no logic."""


def main() -> None:
    from morpheus_ray.cli.app import app

    app()


def run_benchmark_command() -> None:
    """`run` as a program of its own."""
    import typer

    from morpheus_ray.cli.run import run

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(run)
    app(prog_name="python -m morpheus_ray.bench")
