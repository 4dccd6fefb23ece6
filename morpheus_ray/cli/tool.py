"""`morpheus-ray tool`."""

import json
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from morpheus_ray.cli.flags import Engine
from morpheus_ray.cli.mcp import PapersDirs, in_workspace

if TYPE_CHECKING:
    from morpheus_ray.toolkit.workspace import Workspace

QUIET_S = 10.0


def tool(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Without it, the tools are listed.")] = None,
    arguments: Annotated[
        str, typer.Argument(metavar="JSON", help="The arguments as an object; - for stdin; @FILE for a file.")
    ] = "{}",
    texts: Annotated[
        list[str] | None,
        typer.Option("--text", metavar="KEY=FILE", help="An argument from a file, or from -: xml_content=model.xml."),
    ] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Describe the tool and its arguments instead.")] = False,
    papers: PapersDirs = None,
    engine: Engine = "builtin",
) -> None:
    """Call one of the MCP server's tools, and print its result as JSON. Exits with 1 unless the result is ok."""
    request = "" if name is None or schema else _request(arguments, texts or [])

    async def call(workspace: "Workspace", _: object) -> bool:
        from morpheus_ray.toolkit.progress import reporting_to

        if name is None:
            for spec in workspace.specs:
                summary = spec.description.partition("\n")[0]
                _print(f"{spec.name}({', '.join(spec.parameters['properties'])})\n    {summary}")
            return True
        if schema:
            _print(json.dumps(vars(workspace.spec(name)), indent=2, ensure_ascii=False))
            return True
        with reporting_to(_Progress()):
            answer = await workspace.call(name, request)
        if sys.stderr.isatty():
            typer.echo("\r\x1b[K", err=True, nl=False)
        _print(json.dumps(answer.fields, indent=2 if sys.stdout.isatty() else None, ensure_ascii=False))
        return bool(answer.fields["ok"])

    raise typer.Exit(0 if in_workspace(call, papers, engine, resume=True) else 1)


def _request(arguments: str, texts: list[str]) -> str:
    if arguments == "-" or arguments.startswith("@"):
        arguments = _read(arguments.removeprefix("@"), "JSON")
    try:
        fields = json.loads(arguments)
    except (ValueError, RecursionError) as error:
        raise typer.BadParameter(str(error), param_hint="JSON") from None
    if not isinstance(fields, dict):
        raise typer.BadParameter("""expected an object, such as '{"xml_path": "model.xml"}'""", param_hint="JSON")
    for key, equals, file in (text.partition("=") for text in texts):
        if not equals:
            raise typer.BadParameter(f"expected KEY=FILE, not {key!r}", param_hint="--text")
        fields[key] = _read(file, "--text")
    return json.dumps(fields)


def _read(file: str, option: str) -> str:
    from morpheus_ray.toolkit.model_xml import as_text

    try:
        return as_text(sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes())
    except OSError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None


class _Progress:
    """On stderr: in a terminal one line that changes, and elsewhere a line now and then."""

    def __init__(self) -> None:
        self._shown = time.monotonic()

    async def __call__(self, _done: float, _total: float | None, text: str) -> None:
        if sys.stderr.isatty():
            typer.echo(f"\r{text}\x1b[K", err=True, nl=False)
        elif time.monotonic() - self._shown > QUIET_S:
            self._shown = time.monotonic()
            typer.echo(text, err=True)


def _print(text: str) -> None:
    """JSON is UTF-8, whatever the console's code page."""
    typer.echo(text.encode(errors="replace"))
