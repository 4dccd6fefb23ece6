"""`morpheus-ray doctor`."""

from dataclasses import asdict
from typing import Annotated

import typer

from morpheus_ray.cli.exits import FAILED
from morpheus_ray.cli.flags import Address
from morpheus_ray.doctor import Part, Request, examine
from morpheus_ray.texts import counted, printable

COLOURS = {"ok": "green", "absent": "yellow", "failed": "red"}
JSON_VERSION = 1


def doctor(
    parts: Annotated[
        list[Part] | None, typer.Argument(metavar="PART", help="Check only these, and fail if one is absent.")
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", "-m", help="Also contact this model, which may cost a few tokens. Repeatable."),
    ] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="Another endpoint for the models.")] = None,
    address: Address = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Check the engine, sandbox, Morpheus binary, providers and Ray. Exits with 1 if one fails."""
    import json

    if base_url and not models:
        raise typer.BadParameter("it needs --model, such as --model openai:gpt-6.1-sol", param_hint="--base-url")
    findings = []
    for finding in examine(Request(parts or (), models or (), base_url, address)):
        findings.append(finding)
        if not as_json:
            state = typer.style(f"{finding.state:8}", fg=COLOURS[finding.state])
            typer.echo(f"{state}{finding.part:11}{printable(finding.detail)}")
            if finding.fix:
                typer.echo(f"{'fix:':>12}{'':7}{printable(finding.fix)}")
    failures = sum(finding.state == "failed" for finding in findings)
    if as_json:
        report = {"version": JSON_VERSION, "ok": not failures, "findings": list(map(asdict, findings))}
        typer.echo(json.dumps(report, indent=2))
    else:
        is_lacking = any(finding.state == "absent" for finding in findings)
        all_well = "Nothing failed." + " What is absent is optional." * is_lacking
        typer.echo(f"\n{counted(failures, 'check')} failed." if failures else f"\n{all_well}")
    raise typer.Exit(FAILED if failures else 0)
