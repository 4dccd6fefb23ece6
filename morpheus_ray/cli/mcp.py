"""`morpheus-ray mcp`."""

import os
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from morpheus_ray.cli.exits import INTERRUPTED, refusing
from morpheus_ray.cli.flags import Engine
from morpheus_ray.engine.launch import EngineName

if TYPE_CHECKING:
    from morpheus_ray.actors.local_simulator import LocalSimulator
    from morpheus_ray.toolkit.workspace import Workspace

T = TypeVar("T")
PapersDirs = Annotated[
    list[Path] | None,
    typer.Option(
        "--papers-dir",
        exists=True,
        file_okay=False,
        envvar="MORPHEUS_PAPERS_DIR",
        help="A folder that the tools may read, besides ./papers. Repeatable.",
    ),
]


def mcp(papers: PapersDirs = None, engine: Engine = "builtin") -> None:
    """Serve the modelling tools to your own agent, over MCP on stdin and stdout."""
    from morpheus_ray.toolkit.server import serve

    in_workspace(lambda workspace, simulator: serve(workspace, simulator.prepare), papers, engine, resume=False)


def in_workspace(
    work: Callable[["Workspace", "LocalSimulator"], Awaitable[T]],
    papers: list[Path] | None,
    engine: EngineName,
    *,
    resume: bool,
) -> T:
    import asyncio

    from morpheus_ray.actors.local_simulator import LocalSimulator
    from morpheus_ray.actors.signals import termination_as_interrupt
    from morpheus_ray.studies.for_tools import sweep_here
    from morpheus_ray.toolkit.environment import WorkspaceSettings
    from morpheus_ray.toolkit.results import ToolError
    from morpheus_ray.toolkit.workspace import Workspace

    async def main() -> T:
        settings = WorkspaceSettings.from_environment(engine, papers or ())
        try:
            async with LocalSimulator(engine) as simulator:
                workspace = Workspace(settings, simulator, partial(sweep_here, simulator), resume=resume)
                return await work(workspace, simulator)
        except asyncio.CancelledError:
            os._exit(INTERRUPTED)  # All is tidied up, but for a thread that reads stdin and cannot be stopped.

    try:
        with refusing(ToolError), termination_as_interrupt():
            return asyncio.run(main())
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
