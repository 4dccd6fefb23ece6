"""From flags, a config file, a preset and a stored run to one `Config`, and what to tell the user about it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from morpheus_ray.agent.outside.scripts import with_full_paths
from morpheus_ray.bench.config import Config, Mode
from morpheus_ray.bench.contenders import contenders
from morpheus_ray.bench.errors import BenchmarkError
from morpheus_ray.bench.modes import CAPABILITIES
from morpheus_ray.yaml_files import YamlDocument, YamlError, causes, read_text

CONFIG_FILE = "benchmark.config.json"

PUBLISHED = {
    "benchmark_modes": get_args(Mode),
    "benchmark_repetitions": 3,
    "protocol": "time_limit",
    "total_time_limit_ms": 14_400_000,
    "finalization_reserve_ms": 600_000,
    "reasoning_effort": "max",
    "max_concurrent_jobs": 12,
}

FLAGS = {
    "papers": "PDF",
    "supplements": "--supplement",
    "benchmark_modes": "--benchmark-mode",
    "benchmark_repetitions": "--repetitions",
    "max_turns_per_paper": "--max-turns",
    "agent_paths": "--agent-path",
    "agent_endpoints": "--agent-endpoint",
    "blocked_hosts": "--block-host",
    "prices": "--price",
    "codex_windows_sandbox_mode": "--codex-windows-sandbox",
    "codex_quota_fallback_enabled": "--no-codex-quota-fallback",
    "biological_scoring_model": "--judge-model",
}
"""Those that are not spelt as their key is."""

CHOOSES_PAPERS = ("papers", "papers_dir", "describe")
CHOOSES_AGENTS = ("agent", "model", "agent_command")
DIRECTS_KEYS = (
    *("base_url", "judge_base_url", "search_url", "address"),
    *("agent_command", "agent_paths", "agent_env", "agent_endpoints"),
)
MAY_CHANGE_IN_RECOVERY = frozenset(
    [
        *("max_turns_per_paper", "codex_turn_timeout_ms", "morpheus_run_timeout_ms", "mcp_tool_timeout_ms"),
        *("max_concurrent_jobs", "max_concurrent_requests", "max_cost", "prices", "analysis", "sandbox_memory_mb"),
        *("base_url", "judge_base_url", "search_url", "agent_paths", "agent_env", "agent_endpoints"),
        *("page_render_dpi", "representative_output_frames", "codex_windows_sandbox_mode"),
        *("codex_quota_fallback_enabled", "codex_quota_fallback_wait_minutes", "codex_quota_max_retries"),
        *("codex_quota_retry_buffer_seconds", "bridge_tool_timeout_ms", "request_timeout_ms", "address"),
    ]
)
"""The others decide what the jobs are, so a change would mix two benchmarks in one table."""

WITHOUT_EFFECT = {
    "mcp_command": "the host serves the modelling tools itself",
    "bridge_tool_timeout_ms": "the host calls its tools directly, with no bridge",
    "codex_quota_job_cost_percent": "a spent quota pauses the jobs, and they resume where they were",
    "biological_scoring_max_concurrent_jobs": "--max-concurrent-requests caps judges and agents together",
    "biological_scoring_criteria_path": "a paper's checks are in checks/STEM.yaml, and the study's are built in",
}
OF_CYCLES = ("max_turns_per_paper", "codex_turn_timeout_ms")
OF_THE_TIME_LIMIT = ("total_time_limit_ms", "finalization_reserve_ms")
OF_CODEX = ("codex_windows_sandbox_mode", "mcp_tool_timeout_ms")
OF_A_COMMAND = ("agent_name", "agent_paths", "agent_env", "agent_endpoints")
OF_A_LANGUAGE_MODEL = (
    *("codex_quota_fallback_enabled", "codex_quota_fallback_wait_minutes", "codex_quota_max_retries"),
    *("codex_quota_retry_buffer_seconds", "prices", "max_concurrent_requests"),
)
OF_THE_WEB = ("search_url", "blocked_hosts")
OF_AN_AGENT = (
    *(*OF_CYCLES, *OF_THE_TIME_LIMIT, *OF_THE_WEB, "page_render_dpi", "representative_output_frames"),
    *("sandbox_memory_mb", "skill_paths", "codex_allowed_env_vars"),
)
OF_A_JUDGE = (
    *("judge_base_url", "biological_scoring_reasoning_effort"),
    "biological_scoring_turn_timeout_ms",
)
ORIGINAL_FILES = {"morpheus_xml_schema_path": "MorpheusML.xsd", "benchmark_focus_dir": "benchmark_focus"}
ORIGINAL_SKILL = Path(".agents/skills/morpheus/SKILL.md")

Tell = Callable[[str], None]


def flag(name: str) -> str:
    return FLAGS.get(name, f"--{name.replace('_', '-')}")


def configure(flags: Mapping[str, Any], file: Path | None, tell: Tell) -> Config:
    """A flag wins over the preset that a flag names, that over the file, and that over the file's own preset."""
    found = file is None and Path(CONFIG_FILE).is_file()
    if found:
        tell(f"Using the settings in {CONFIG_FILE}.")
    written = _read(file or Path(CONFIG_FILE), found, tell) if file or found else {}
    for group in (CHOOSES_PAPERS, CHOOSES_AGENTS):
        if flags.keys() & {*group, *(["preset"] if group is CHOOSES_PAPERS else [])}:
            kept = ("model",) if flags.keys() & group == {"agent"} and {"llm", "codex"} & {*flags["agent"]} else ()
            written = {name: value for name, value in written.items() if name not in group or name in kept}
    if "describe" in flags:
        written.pop("benchmark_focus_dir", None)
    if "benchmark_focus_dir" in flags:
        written.pop("focus", None)
    config = _validate(_with_preset(written) | _with_preset(_implied(_scripts_in(Path.cwd(), flags))))
    config = config.model_copy(update=config.paths_from(Path.cwd()) | {"results_dir": config.results_dir})
    names = {name: to_camel(name) for name in written} | {name: flag(name) for name in flags}
    for name, reason in _without_effect(config, names):
        tell(f"{names[name]} has no effect: {reason}.")
    return config


def changed(stored: Config, flags: Mapping[str, Any]) -> Config:
    config = _validate(dict(stored) | _scripts_in(Path.cwd(), flags))
    return config.model_copy(update=config.paths_from(Path.cwd()))


def reconfigure(stored: Config, flags: Mapping[str, Any], tell: Tell) -> Config:
    """For a recovery."""
    config = changed(stored, flags)
    if "prices" in flags:  # The other models keep theirs.
        config = config.model_copy(update={"prices": (*stored.prices, *config.prices)})
    for name in flags.keys() - MAY_CHANGE_IN_RECOVERY:
        if getattr(config, name) != getattr(stored, name):
            other = "`morpheus-ray score RUN`" if name == "biological_scoring_model" else "a new run and --combine-runs"
            raise BenchmarkError(f"{flag(name)} cannot change in a recovery: its jobs would not be alike. Use {other}.")
    for name, reason in _without_effect(config, flags):
        tell(f"{flag(name)} has no effect: {reason}.")
    return config


def _read(file: Path, was_found: bool, tell: Tell) -> dict[str, Any]:
    try:
        document = YamlDocument(read_text(file), str(file))
        config = document.read(Config)
    except YamlError as error:
        raise BenchmarkError(str(error)) from None
    written = {name: getattr(config, name) for name in config.model_fields_set} | config.paths_from(
        file.absolute().parent
    )
    elsewhere = ["results_dir"] * (not isinstance(config.results_dir, Path))
    if was_found and (risky := [name for name in (*DIRECTS_KEYS, "supplements", *elsewhere) if written.get(name)]):
        # A file that came with someone else's folder must not decide where the user's keys and files go.
        cause = f"{to_camel(risky[0])} counts only in a file that you name. If you trust it, add --config {file}"
        raise BenchmarkError(document.problem([to_camel(risky[0])], cause))
    if written.get("benchmark_focus_dir", "") is None:
        written.setdefault("focus", "")
    for name, original in ORIGINAL_FILES.items():
        if (path := written.get(name)) and path.name == original and not path.exists():
            tell(f"{to_camel(name)} has no effect: there is no {path}.")
            del written[name]
    if config.skill_paths == (ORIGINAL_SKILL,):
        tell("skillPaths has no effect: it names the usual skill, and agents get the one made for these tools.")
        del written["skill_paths"]
    if ":" not in (written.get("biological_scoring_model") or ":"):
        tell("biologicalScoringModel has no effect: a judge is named as provider:name, and does not run on Codex.")
        written = {
            name: value for name, value in written.items() if name not in ("biological_scoring_model", *OF_A_JUDGE)
        }
    return _implied(_scripts_in(file.absolute().parent, written))


def _scripts_in(folder: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """The command is stored with full paths, so that a recovery in another folder starts the same files."""
    command = given.get("agent_command")
    return dict(given) | ({"agent_command": with_full_paths(command, folder)} if command else {})


def _implied(given: Mapping[str, Any]) -> dict[str, Any]:
    """Whoever gives a time limit and no cycles means that protocol, as the newer config files of Morpheus.AI do."""
    timed = "total_time_limit_ms" in given and "max_turns_per_paper" not in given
    return ({"protocol": "time_limit"} if timed else {}) | dict(given)


def _with_preset(given: Mapping[str, Any]) -> dict[str, Any]:
    return (PUBLISHED if given.get("preset") else {}) | dict(given)


def _validate(settings: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate({to_camel(name): value for name, value in settings.items()})
    except ValidationError as error:
        steps, cause = next(causes(Config, error))
        name = next(name for name in Config.model_fields if to_camel(name) == steps[0])
        raise BenchmarkError(f"{flag(name)}: {cause.removeprefix(str(steps[0])).lstrip(': ')}") from None


def _without_effect(config: Config, given: Iterable[str]) -> Iterator[tuple[str, str]]:
    agents = {contender.agent for contender in contenders(config)}
    timed, judged = config.protocol == "time_limit", config.biological_scoring_model is not None
    modes = [CAPABILITIES[mode] for mode in config.benchmark_modes]
    idle = [
        (OF_THE_WEB, not any(mode.web for mode in modes), "no mode has the web"),
        (("skill_paths",), not any(mode.skill for mode in modes), "no mode has the skill"),
        (("representative_output_frames",), not any(mode.morpheus for mode in modes), "no mode has the simulator"),
        (OF_AN_AGENT, agents <= {"baseline", "oracle"}, "baseline and oracle only submit a model"),
        (("reasoning_effort", "request_timeout_ms"), not agents & {"llm", "codex"}, "there is no --model"),
        (("benchmark_focus_dir",), config.focus is not None, "the focus texts are replaced or turned off"),
        (OF_CYCLES, timed, "the time-limit protocol has no cycles"),
        (OF_THE_TIME_LIMIT, not timed, "it belongs to --protocol time-limit"),
        (OF_CODEX, "codex" not in agents, "no agent is Codex"),
        (OF_A_COMMAND, "command" not in agents, "there is no --agent-command"),
        (OF_A_LANGUAGE_MODEL, not (agents & {"llm", "codex"} or judged), "no language model is named"),
        (OF_A_JUDGE, not judged, "there is no --judge-model"),
        (("max_cost",), not (agents & {"llm", "codex"} or judged), "nothing has a known cost"),
    ]
    reasons = WITHOUT_EFFECT | {name: reason for names, applies, reason in idle if applies for name in names}
    yield from (
        (name, reasons[name]) for name in sorted(given) if name in reasons and getattr(config, name) is not None
    )
