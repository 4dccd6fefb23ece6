"""`morpheus-ray run`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from morpheus_ray.bench.settings import AgentKind, BenchmarkError, JobSettings, PaperSelection, Settings

NOTHING_SCORED, COULD_NOT_START, INTERRUPTED = 1, 2, 130

PAPERS, AGENT, RUN = "Papers", "Agent", "Simulation and results"


def run(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PDF", exists=True, readable=False, help="Papers. Default: the practice papers."),
    ] = None,
    *,
    describe: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="A paragraph to model, in place of papers.", rich_help_panel=PAPERS),
    ] = None,
    papers_dir: Annotated[Path | None, typer.Option(help="A folder of PDFs.", rich_help_panel=PAPERS)] = None,
    focus: Annotated[str | None, typer.Option(help="What to reproduce, as 'Fig. 3'.", rich_help_panel=PAPERS)] = None,
    benchmark_focus_dir: Annotated[
        Path | None, typer.Option(help="A folder with a focus text, STEM.txt, per paper.", rich_help_panel=PAPERS)
    ] = None,
    no_benchmark_focus: Annotated[
        bool, typer.Option("--no-benchmark-focus", help="Use no focus texts.", rich_help_panel=PAPERS)
    ] = False,
    supplement: Annotated[
        list[Path] | None, typer.Option(help="A file to give the agent as well. Repeatable.", rich_help_panel=PAPERS)
    ] = None,
    start_at_paper: Annotated[
        str | None, typer.Option(help="Skip the papers before this file name or stem.", rich_help_panel=PAPERS)
    ] = None,
    max_papers: Annotated[int | None, typer.Option(min=1, help="Take only this many.", rich_help_panel=PAPERS)] = None,
    model: Annotated[
        str | None, typer.Option(help="provider:name, on openai, anthropic, bedrock or ollama.", rich_help_panel=AGENT)
    ] = None,
    base_url: Annotated[str | None, typer.Option(help="Another endpoint for the model.", rich_help_panel=AGENT)] = None,
    agent: Annotated[
        AgentKind | None,
        typer.Option(help="Default: llm with --model, else baseline.", case_sensitive=False, rich_help_panel=AGENT),
    ] = None,
    max_turns: Annotated[
        int, typer.Option(min=1, help="Cycles per job.", rich_help_panel=AGENT)
    ] = JobSettings.max_turns,
    page_render_dpi: Annotated[
        int, typer.Option(min=36, max=600, help="Resolution to render pages at.", rich_help_panel=AGENT)
    ] = JobSettings.page_render_dpi,
    representative_output_frames: Annotated[
        int, typer.Option(min=1, max=20, help="Frames to look at per simulation.", rich_help_panel=AGENT)
    ] = JobSettings.representative_output_frames,
    engine: Annotated[
        Literal["builtin", "morpheus"],
        typer.Option(help="morpheus is the official binary, at MORPHEUS_BIN.", rich_help_panel=RUN),
    ] = JobSettings.engine,
    morpheus_run_timeout_ms: Annotated[
        int, typer.Option(min=1, help="Time limit of one simulation.", rich_help_panel=RUN)
    ] = JobSettings.morpheus_run_timeout_ms,
    repetitions: Annotated[int, typer.Option(min=1, max=10_000, help="Jobs per paper.", rich_help_panel=RUN)] = 1,
    max_concurrent_jobs: Annotated[
        int | None, typer.Option(min=1, help="Default: one per CPU.", rich_help_panel=RUN)
    ] = None,
    results_dir: Annotated[
        Path, typer.Option(help="Where each benchmark gets its folder.", rich_help_panel=RUN)
    ] = Settings.results_dir,
) -> None:
    """Turn papers, or a description, into MorpheusML models, simulate them and score them."""
    from morpheus_ray.cli.run_display import Display

    with Display() as display:
        try:
            from morpheus_ray.bench.runner import run_benchmark
            from morpheus_ray.providers import ModelSettings, ProviderError

            if no_benchmark_focus and (focus is not None or benchmark_focus_dir is not None):
                raise BenchmarkError("--no-benchmark-focus contradicts --focus and --benchmark-focus-dir.")
            if base_url is not None and model is None:
                raise BenchmarkError("--base-url needs --model, such as --model openai:gpt-5.")
            try:
                language_model = None if model is None else ModelSettings.parse(model, base_url)
            except ProviderError as error:
                raise BenchmarkError(str(error)) from error
            papers = PaperSelection(
                files=tuple(files or ()),
                papers_dir=papers_dir,
                focus_dir=benchmark_focus_dir,
                focus="" if no_benchmark_focus else focus,
                supplements=tuple(supplement or ()),
                start_at_paper=start_at_paper,
                max_papers=max_papers,
                description=describe,
            )
            job = JobSettings(
                agent=agent or (AgentKind.BASELINE if model is None else AgentKind.LLM),
                model=language_model,
                engine=engine,
                max_turns=max_turns,
                morpheus_run_timeout_ms=morpheus_run_timeout_ms,
                page_render_dpi=page_render_dpi,
                representative_output_frames=representative_output_frames,
            )
            if agent is None and model is None:
                display.say_baseline_is_used()
            results = run_benchmark(Settings(papers, job, results_dir, repetitions, max_concurrent_jobs), display)
        except BenchmarkError as error:
            display.fail(str(error))
            raise typer.Exit(COULD_NOT_START) from None
        except KeyboardInterrupt:
            display.fail("Interrupted.")
            raise typer.Exit(INTERRUPTED) from None
        display.show(results)
    if results.interrupted:
        raise typer.Exit(INTERRUPTED)
    if results.stopped_by or all(run.technical_score is None for run in results.runs):
        raise typer.Exit(NOTHING_SCORED)
