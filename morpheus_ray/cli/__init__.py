"""The command line: parsing and display, no logic."""

import atexit
import gc
import os


def _tune_this_process() -> None:
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
    atexit.register(gc.freeze)  # This spares a last collection of all modules.
    # Nothing here needs BLAS, whose threads would spin for longer than many simulations take.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps several MB for each thread that has stored a row.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def main() -> None:
    _tune_this_process()
    from morpheus_ray.cli.app import app

    app()


def run_benchmark_command() -> None:
    """`run` as a program of its own."""
    _tune_this_process()
    import typer

    from morpheus_ray.cli.run import run

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command(context_settings={"help_option_names": ["-h", "--help"]})(run)
    app(prog_name="python -m morpheus_ray.bench")
