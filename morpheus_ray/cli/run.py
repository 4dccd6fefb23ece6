"""`morpheus-ray run`. Most parameters have the name of the setting that they give, in `bench/config.py`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from morpheus_ray.cli.flags import Address

PAPERS, JOBS, AGENT, OUTSIDE = "Papers", "Jobs", "Agent", "Codex and other agents"
SANDBOX, COST, SCORING, STORED = "Sandbox", "Cost and quota", "Simulation and scoring", "Results and recovery"
MODES = "python_web, morpheus_cli, morpheus_cli_docs, morpheus_skill or morpheus_mcp (default)"


def option(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


Text = str | None
Texts = list[str] | None
Number = int | None
Amount = float | None
Place = Path | None
Places = list[Path] | None


def run(
    papers: Annotated[
        Texts,
        typer.Argument(metavar="PDF", help="Papers. Default: the practice papers."),
    ] = None,
    *,
    describe: Annotated[Text, option(PAPERS, "A paragraph to model, in place of papers.")] = None,
    papers_dir: Annotated[Place, option(PAPERS, "A folder of PDFs.")] = None,
    focus: Annotated[Text, option(PAPERS, "What to reproduce, as 'Fig. 3'.")] = None,
    benchmark_focus_dir: Annotated[Place, option(PAPERS, "A folder with a focus text, STEM.txt, per paper.")] = None,
    no_benchmark_focus: Annotated[bool, option(PAPERS, "Use no focus texts.", "--no-benchmark-focus")] = False,
    supplements: Annotated[Places, option(PAPERS, "A file to give the agent too. Repeatable.", "--supplement")] = None,
    start_at_paper: Annotated[Text, option(PAPERS, "Skip the papers before this file name or stem.")] = None,
    max_papers: Annotated[Number, option(PAPERS, "Take only this many.")] = None,
    config: Annotated[Place, option(JOBS, "A file of settings. Default: benchmark.config.json, if there.")] = None,
    preset: Annotated[Text, option(JOBS, "'published': the study's papers, modes and protocol.")] = None,
    benchmark_modes: Annotated[Texts, option(JOBS, f"{MODES}. Repeatable.", "--benchmark-mode")] = None,
    all_benchmark_modes: Annotated[bool, option(JOBS, "All five modes.", "--all-benchmark-modes")] = False,
    benchmark_repetitions: Annotated[Number, option(JOBS, "Of each job. Default: 1.", "--repetitions")] = None,
    max_concurrent_jobs: Annotated[Number, option(JOBS, "Default: it follows the load.")] = None,
    address: Address = None,
    protocol: Annotated[Text, option(JOBS, "cycles (default) or time-limit.")] = None,
    max_turns_per_paper: Annotated[Number, option(JOBS, "Cycles per job. Default: 5.", "--max-turns")] = None,
    codex_turn_timeout_ms: Annotated[Number, option(JOBS, "Of one cycle, for any agent. Default: 90 min.")] = None,
    total_time_limit_ms: Annotated[Number, option(JOBS, "Of the time-limit protocol. Default: 4 h.")] = None,
    finalization_reserve_ms: Annotated[
        Number, option(JOBS, "Its last part, with no simulations. Default: 10 min.")
    ] = None,
    dry_run: Annotated[bool, option(JOBS, "Only list the jobs.", "--dry-run")] = False,
    model: Annotated[
        Texts, option(AGENT, "provider:name, or a bare name for Codex. Repeatable.", "--model", "-m")
    ] = None,
    base_url: Annotated[Text, option(AGENT, "Another endpoint for the models.", metavar="URL")] = None,
    reasoning_effort: Annotated[Text, option(AGENT, "minimal, low, medium, high, xhigh or max.")] = None,
    agent: Annotated[Texts, option(AGENT, "llm, codex, baseline (without --model) or oracle. Repeatable.")] = None,
    page_render_dpi: Annotated[Number, option(AGENT, "Resolution to render pages at. Default: 150.")] = None,
    representative_output_frames: Annotated[Number, option(AGENT, "Frames to look at. Default: 5.")] = None,
    agent_command: Annotated[Text, option(OUTSIDE, "Any agent, with the prompt on stdin.", metavar="CMD")] = None,
    agent_name: Annotated[Text, option(OUTSIDE, "What to call it in the results.")] = None,
    agent_paths: Annotated[Places, option(OUTSIDE, "Where it is installed. Repeatable.", "--agent-path")] = None,
    agent_env: Annotated[Texts, option(OUTSIDE, "A variable that it gets. Repeatable.", metavar="NAME[=VALUE]")] = None,
    agent_endpoints: Annotated[Texts, option(OUTSIDE, "Its model's address. Repeatable.", "--agent-endpoint")] = None,
    codex_windows_sandbox_mode: Annotated[
        Text, option(OUTSIDE, "elevated or unelevated (default).", "--codex-windows-sandbox")
    ] = None,
    search_url: Annotated[Text, option(SANDBOX, "A SearXNG server for the web search.")] = None,
    blocked_hosts: Annotated[Texts, option(SANDBOX, "A further host to deny. Repeatable.", "--block-host")] = None,
    sandbox_memory_mb: Annotated[Number, option(SANDBOX, "Of a command or simulation. Default: 4096.")] = None,
    max_cost: Annotated[Amount, option(COST, "Stop, resumably, at this cost of the run.", metavar="USD")] = None,
    prices: Annotated[
        Texts, option(COST, "USD per million tokens. Repeatable.", "--price", metavar="MODEL=IN/CACHED/OUT")
    ] = None,
    request_timeout_ms: Annotated[Number, option(COST, "Then a reply counts as stalled. Default: 20 min.")] = None,
    max_concurrent_requests: Annotated[Number, option(COST, "To each provider. Default: as it allows.")] = None,
    no_codex_quota_fallback: Annotated[
        bool, option(COST, "Stop at a spent quota, and do not wait.", "--no-codex-quota-fallback")
    ] = False,
    codex_quota_fallback_wait_minutes: Annotated[
        Amount, option(COST, "If no reset time is given. Default: 300.")
    ] = None,
    codex_quota_max_retries: Annotated[Number, option(COST, "Waits per cycle. Default: 3.")] = None,
    codex_quota_retry_buffer_seconds: Annotated[Amount, option(COST, "Added to each wait. Default: 61.")] = None,
    engine: Annotated[Text, option(SCORING, "builtin (default), or morpheus: the binary at MORPHEUS_BIN.")] = None,
    morpheus_run_timeout_ms: Annotated[Number, option(SCORING, "Of one simulation. Default: 1 h.")] = None,
    morpheus_num_threads: Annotated[Number, option(SCORING, "Of one simulation. Default: 1.")] = None,
    morpheus_xml_schema_path: Annotated[Place, option(SCORING, "An XSD to validate models against as well.")] = None,
    biological_scoring_model: Annotated[
        Text, option(SCORING, "provider:name, for checks that code cannot decide.", "--judge-model")
    ] = None,
    judge_base_url: Annotated[Text, option(SCORING, "Another endpoint for the judge.", metavar="URL")] = None,
    bridge_tool_timeout_ms: Annotated[Number, option(SCORING, "Accepted, and has no effect.")] = None,
    results_dir: Annotated[
        Text, option(STORED, "A folder or URI for the runs. Default: benchmark_runs.", metavar="PATH|URI")
    ] = None,
    no_analysis: Annotated[bool, option(STORED, "Make no figures and no report.", "--no-analysis")] = False,
    recover_run: Annotated[Text, option(STORED, "Go on with a run that was stopped.", metavar="RUN")] = None,
    continue_incomplete: Annotated[
        bool, option(STORED, "Also with its jobs that ended with cycles to spare.", "--continue-incomplete")
    ] = False,
    combine_runs: Annotated[bool, option(STORED, "Make one run of the folders that follow.", "--combine-runs")] = False,
    combined_run_dir: Annotated[Text, option(STORED, "Its folder or URI.", metavar="PATH|URI")] = None,
) -> None:
    """Turn papers, or a description, into MorpheusML models, simulate them and score them."""
    given = {
        name: value for name, value in locals().items() if value is not None and value is not False and value != []
    }
    from morpheus_ray.cli.run_command import carry_out

    raise typer.Exit(carry_out(given))
