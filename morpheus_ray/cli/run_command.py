"""Takes the flags of `run`, and of `score` on a run, to the benchmark, and what comes of it to the terminal."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from morpheus_ray.bench.errors import BenchmarkError
from morpheus_ray.cli.exits import BAD_INPUT, FAILED, INTERRUPTED
from morpheus_ray.cli.run_display import Display
from morpheus_ray.results.buckets import LocationError
from morpheus_ray.results.locations import Location, locate

if TYPE_CHECKING:
    from morpheus_ray.bench.queue import Results


def carry_out(given: dict[str, Any]) -> int:
    return _shown(lambda display: _run(given, display))


def rescore(folder: Location, checks: Path | None, flags: dict[str, Any]) -> int:
    def work(display: Display) -> Results:
        from morpheus_ray.bench.rescoring import rescore_benchmark

        return rescore_benchmark(folder, checks, flags, display)

    # The run remembers its judge, but none of these.
    options = {"--checks": checks, "--max-cost": flags.get("max_cost"), "--address": flags.get("address")}
    words = [str(word) for option in options.items() if option[1] is not None for word in option]
    return _shown(work, again=shlex.join(["morpheus-ray", "score", str(folder), *words]))


def _shown(work: Callable[[Display], Results | None], again: str | None = None) -> int:
    with Display() as display:
        try:
            if (results := work(display)) is None:
                return 0
            display.show(results, again)
        except (BenchmarkError, LocationError) as error:
            display.fail(str(error))
            return BAD_INPUT
        except OSError as error:  # such as a full disk
            display.fail(f"The run's files could not be read or written: {error}")
            return BAD_INPUT
        except KeyboardInterrupt:
            display.fail("Interrupted.")
            return INTERRUPTED
    if results.interrupted:
        return INTERRUPTED
    is_unscored = all(run.technical_score is None for run in results.benchmark.runs)
    return FAILED if results.stopped_by or is_unscored else 0


def _run(flags: dict[str, Any], display: Display) -> Results | None:
    from morpheus_ray.bench.combining import combine
    from morpheus_ray.bench.configuring import configure, flag
    from morpheus_ray.bench.queue import Results
    from morpheus_ray.bench.runner import Draft, analyzed, recover_benchmark, run_benchmark

    _as_settings(flags)
    _as_locations(flags)
    if flags.pop("combine_runs", False):
        folders, target, analysis = (
            flags.pop("papers", []),
            flags.pop("combined_run_dir", None),
            flags.pop("analysis", True),
        )
        if flags:
            raise BenchmarkError(f"{flag(next(iter(flags)))} does not go with --combine-runs, which runs no job.")
        return analyzed(Results(combine(folders, target, analysis, display.say)), display)
    if "combined_run_dir" in flags:
        raise BenchmarkError("--combined-run-dir needs --combine-runs.")
    dry_run, incomplete, file = (
        flags.pop("dry_run", False),
        flags.pop("continue_incomplete", False),
        flags.pop("config", None),
    )
    if folder := flags.pop("recover_run", None):
        if file:
            display.say("--config has no effect: a recovery has the run's own settings, and the flags that you give.")
        outcome = recover_benchmark(folder, flags, display, continue_incomplete=incomplete, dry_run=dry_run)
        if isinstance(outcome, Results):
            return outcome
        display.list_jobs(outcome)
        return None
    if incomplete:
        display.say("--continue-incomplete has no effect without --recover-run: every run ends with such a pass.")
    config = configure(flags, file, display.say)
    draft = Draft.of(config, display.warn)
    if not config.agent and draft.contenders[0].agent == "baseline":
        display.say("No --model given: the baseline agent runs the closest example model for each paper, unchanged.")
    if dry_run:
        display.list_jobs(draft.jobs())
        return None
    return run_benchmark(draft, display)


def _as_locations(flags: dict[str, Any]) -> None:
    """They come as text, since a `Path` would spoil a URI."""
    flags |= {name: locate(flags[name]) for name in flags.keys() & {"results_dir", "recover_run", "combined_run_dir"}}
    if "papers" in flags:
        flags["papers"] = list(map(locate, flags["papers"]))
    for paper in () if "combine_runs" in flags else flags.get("papers", ()):
        if not isinstance(paper, Path):
            raise BenchmarkError(f"{paper}: a paper is a file on this machine. To go on with a run, use --recover-run.")
        if not paper.exists():
            raise BenchmarkError(f"{paper} does not exist.")


def _as_settings(flags: dict[str, Any]) -> None:
    """Turns each switch into the setting that it stands for."""
    from morpheus_ray.bench.config import Mode

    if "no_benchmark_focus" in flags and flags.keys() & {"focus", "benchmark_focus_dir"}:
        raise BenchmarkError("--no-benchmark-focus contradicts --focus and --benchmark-focus-dir.")
    switches = {
        "no_benchmark_focus": ("focus", ""),
        "all_benchmark_modes": ("benchmark_modes", get_args(Mode)),
        "no_codex_quota_fallback": ("codex_quota_fallback_enabled", False),
        "no_analysis": ("analysis", False),
    }
    flags.update([setting for switch, setting in switches.items() if flags.pop(switch, False)])
