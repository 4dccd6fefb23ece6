"""`morpheus-ray papers`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from morpheus_ray.cli.exits import FAILED, refusing
from morpheus_ray.texts import dollars

if TYPE_CHECKING:
    from morpheus_ray.papers import Paper, StudyPaper
    from morpheus_ray.papers.adding import SideFiles

papers = typer.Typer(invoke_without_command=True)


@papers.callback()
def list_papers(
    context: typer.Context,
    papers_dir: Annotated[
        list[Path] | None,
        typer.Option(
            exists=True, file_okay=False, help="A folder with your own copies of the study's papers. Repeatable."
        ),
    ] = None,
) -> None:
    """List the practice papers and those of the Morpheus.AI study, fetch them, or add your own."""
    if context.invoked_subcommand:
        if papers_dir:
            raise typer.BadParameter("it is only for the list of papers", param_hint="--papers-dir")
        return
    from morpheus_ray.papers import PaperError, find_papers, find_study_papers, library_folder, study_papers

    with refusing(PaperError):
        practice, study = find_papers(), find_study_papers(papers_dir or ())
    present = {paper.stem: paper for paper in study.present}
    typer.echo("Practice papers")
    for paper in practice:
        typer.echo(f"  {paper.stem:28}{_state(paper)}")
    typer.echo(f"\nThe Morpheus.AI study: {len(present)} of {len(study_papers())} present")
    for each in study_papers():
        absent = "missing, open access" if each.open_access else "missing, not open access"
        typer.echo(f"  {each.stem:19}{_state(present[each.stem]) if each.stem in present else absent:27}{each.doi}")
    typer.echo(f"\nLibrary: {library_folder()}")
    for paper in study.present:
        if Path(paper.source).parent != library_folder():
            typer.echo(f"{paper.stem} is {paper.source}")
    for paper in (*practice, *study.present):
        _warn_of(paper)
    if any(each.open_access for each in study.missing):
        typer.echo("`morpheus-ray papers download` fetches the open-access papers.")
    if not all(each.open_access for each in study.missing):
        typer.echo("Get the others at https://doi.org/DOI, and run `morpheus-ray papers add FILE`.")


@papers.command()
def download(
    wanted: Annotated[
        list[str] | None, typer.Argument(metavar="PAPER", help="Stems or DOIs. Default: all that are open access.")
    ] = None,
) -> None:
    """Fetch the study's open-access papers and their supplements. Exits with 1 if a paper could not be fetched."""
    from morpheus_ray.papers import PaperError, library_folder
    from morpheus_ray.papers.library import download_papers, open_access_papers

    failed: list[StudyPaper] = []
    with refusing(PaperError):
        for result in download_papers(open_access_papers(wanted or ())):
            outcome = "already there" if result.was_there else "fetched"
            typer.echo(f"{result.study.stem}: {outcome if result.paper else 'not fetched'}")
            for fault in result.faults:
                typer.echo(f"  {fault}", err=True)
            if result.paper:
                _warn_of(result.paper)
            else:
                failed.append(result.study)
    typer.echo(f"Library: {library_folder()}")
    if failed:
        typer.echo("Get these in a browser, and run `morpheus-ray papers add FILE`:", err=True)
        typer.echo("\n".join(f"  {each.stem}  {each.url}" for each in failed), err=True)
        raise typer.Exit(FAILED)


@papers.command()
def add(
    file: Annotated[Path, typer.Argument(metavar="PDF", help="Your paper, or your copy of one of the study's.")],
    focus: Annotated[str | None, typer.Option(help="What to reproduce, as 'Fig. 3'.")] = None,
    model: Annotated[
        str | None,
        typer.Option("--model", "-m", help="provider:name, to draft the checks. Without it you get a template."),
    ] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="Another endpoint for the model.")] = None,
    reasoning_effort: Annotated[str | None, typer.Option(help="minimal, low, medium, high, xhigh or max.")] = None,
    same_as: Annotated[
        str | None, typer.Option("--as", metavar="STEM", help="Copy this bundled paper's focus text and checks.")
    ] = None,
) -> None:
    """Write a focus text and checks beside a PDF, for you to edit. A paper of the study goes into your library."""
    from morpheus_ray.papers import PaperError
    from morpheus_ray.papers.adding import TEMPLATE, SideFiles, bundled_texts, readable_paper

    if same_as and model:
        raise typer.BadParameter("it copies checks, and --model drafts them; give one", param_hint="--as")
    if (base_url or reasoning_effort) and not model:
        hint = "--base-url" if base_url else "--reasoning-effort"
        raise typer.BadParameter("it needs --model, such as --model openai:gpt-6.1-sol", param_hint=hint)
    with refusing(PaperError):
        paper = readable_paper(file)
        if same_as:
            texts = bundled_texts(same_as)
            _show_written(SideFiles(file, focus).write(*texts))
        elif model:
            _draft(paper, SideFiles(file, focus), model, base_url, reasoning_effort)
        elif paper.study and not focus:
            _keep(paper, paper.study)
        else:
            _show_written(SideFiles(file, focus).write(TEMPLATE, None))
            typer.echo("Fill the template in, or add --model to have the checks drafted.")


def _draft(paper: Paper, files: SideFiles, model: str, base_url: str | None, effort: str | None) -> None:
    import asyncio

    from morpheus_ray.fidelity.drafting import DraftError, draft_checks
    from morpheus_ray.providers import ModelSettings, ProviderError
    from morpheus_ray.providers.settings import ReasoningEffort

    efforts = {each: each for each in get_args(ReasoningEffort)}
    if effort and effort.lower() not in efforts:
        raise typer.BadParameter(f"give one of {', '.join(efforts)}", param_hint="--reasoning-effort")
    with refusing(ProviderError), refusing(DraftError, code=FAILED):
        settings = replace(ModelSettings.parse(model, base_url), reasoning_effort=efforts.get((effort or "").lower()))
        typer.echo(f"{settings.label} is reading the paper...", err=True)
        draft = asyncio.run(draft_checks(paper, files.target, settings))
    _show_written(files.write(draft.checks_text, draft.focus))
    by_code = sum(check.method == "code" for check in draft.checks.checks)
    cost = f", {dollars(draft.cost.total)}" if draft.cost else ""
    typer.echo(f"{len(draft.checks.checks)} checks, {by_code} by code; {draft.tokens.total:,} tokens{cost}.")
    typer.echo("They are model-written. Compare each with its quote from the paper before you rely on it.")


def _keep(paper: Paper, study: StudyPaper) -> None:
    from morpheus_ray.papers import find_papers
    from morpheus_ray.papers.library import keep_in_library

    typer.echo(f"This is {study.stem}, {study.citation}. Its focus text and checks are bundled.")
    typer.echo(f"{'Copied to' if keep_in_library(paper) else 'The library keeps its copy,'} {study.library_path}")
    _warn_of(find_papers([study.library_path])[0])


def _state(paper: Paper) -> str:
    if paper.problem:
        return "cannot be read"
    if paper.lacks_supplement:
        return "lacks a supplement"
    return "ready" + ", no checks" * (paper.checks is None) + ", with a solution" * (paper.solution is not None)


def _warn_of(paper: Paper) -> None:
    for line in filter(None, (paper.problem, *paper.warnings)):
        typer.echo(line)


def _show_written(paths: list[Path]) -> None:
    for path in paths:
        typer.echo(f"Wrote {path}")
