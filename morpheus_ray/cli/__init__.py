"""The command line: parsing and display, no logic."""

import _thread
import atexit
import gc
import os
import sys


def _tune_this_process() -> None:
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
    atexit.register(gc.freeze)  # This spares a last collection of all modules.
    # Nothing here needs BLAS, whose threads would spin for longer than many simulations take.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps several MB for each thread that has stored a row.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    sys.unraisablehook = _lose_no_interrupt


def _lose_no_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Ctrl+C during a garbage collection is raised in some object's finalizer, where Python would only print it."""
    if unraisable.exc_type is KeyboardInterrupt:
        _thread.start_new_thread(_thread.interrupt_main, ())
    else:
        sys.__unraisablehook__(unraisable)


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
