"""`morpheus-ray chat`."""

from typing import Annotated

import typer

from morpheus_ray.cli.exits import BAD_INPUT
from morpheus_ray.cli.flags import Prices

Model = Annotated[str | None, typer.Option("--model", "-m", help="provider:name, or a name at the base URL.")]
BaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Another endpoint: the provider's, or an OpenAI-compatible one.")
]
MaxSteps = Annotated[
    int | None, typer.Option("--max-steps", "-s", help="Model calls in a turn. Default: 25, growing to 50.")
]
Local = Annotated[bool, typer.Option("--local", "--ollama", help="Use Ollama on this machine.")]
Neo = Annotated[bool, typer.Option("--neo", help="Use the router on this machine.")]


def chat(
    words: Annotated[list[str] | None, typer.Argument(metavar="[TASK]", help="The first prompt.")] = None,
    model: Model = None,
    base_url: BaseUrl = None,
    max_steps: MaxSteps = None,
    max_cost: Annotated[float | None, typer.Option(metavar="USD", help="Ask no model once this much is spent.")] = None,
    prices: Prices = None,
    local: Local = False,
    neo: Neo = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Show reasoning and tool calls in full; with --json, on stderr.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Run the task once, without the screen. A TASK of - is read from stdin.")
    ] = False,
) -> None:
    """Work with the agent in this terminal."""
    from pathlib import Path

    from morpheus_ray.harness.errors import HarnessError
    from morpheus_ray.harness.options import Options, load_environment

    task = " ".join(words or ()).strip().encode(errors="replace").decode()
    try:
        warnings = load_environment(Path.cwd())
        options = Options.resolve(model, base_url, max_steps, local, neo, max_cost, prices or ())
        if as_json:
            from morpheus_ray.cli.chat_once import run_once

            code = run_once(options, task, verbose, warnings)
        else:
            from morpheus_ray.tui.launch import run_screen

            code = run_screen(options, task, verbose, warnings)
    except (HarnessError, OSError) as error:
        from morpheus_ray.cli.chat_once import refuse

        refuse(str(error), as_json)
        code = BAD_INPUT
    raise typer.Exit(code)
