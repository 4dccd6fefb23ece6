"""Who is compared in a benchmark, and who judges."""

from __future__ import annotations

from dataclasses import dataclass, replace

from morpheus_ray.agent.outside.settings import CodexSettings, CommandSettings
from morpheus_ray.bench.config import AgentKind, Config
from morpheus_ray.bench.errors import BenchmarkError
from morpheus_ray.providers import ModelSettings, Price, ProviderError, split_price
from morpheus_ray.yaml_files import choices

DEFAULT_CODEX_MODEL = "gpt-5.4"
TOOL_GRACE_MS = 120_000


@dataclass(frozen=True)
class Contender:
    agent: AgentKind
    settings: ModelSettings | CodexSettings | CommandSettings | None = None

    @property
    def label(self) -> str:
        return self.settings.label if self.settings else self.agent

    @property
    def model(self) -> str | None:
        """Known only where the host sees the requests, and with it tokens and cost."""
        return self.label if self.agent in ("llm", "codex") else None


def contenders(config: Config) -> list[Contender]:
    """`provider:name` is a model on our own loop, and a bare name one on Codex."""
    models = _models(config)
    try:
        found = [_with_model(name, config) for name in models]
        if config.agent_command is not None:
            paths = tuple(map(str, config.agent_paths))
            settings = CommandSettings.parse(
                config.agent_command, paths, config.agent_env, config.agent_endpoints, config.agent_name
            )
            found.append(Contender("command", settings))
    except ProviderError as error:
        raise BenchmarkError(str(error)) from error
    kinds = {contender.agent for contender in found}
    needs = {
        "llm": "--model as provider:name, such as openai:gpt-6.1-sol",
        "codex": f"--model as a bare name, such as {DEFAULT_CODEX_MODEL}",
        "command": "--agent-command",
    }
    for agent in config.agent:
        if agent in needs and agent not in kinds:
            raise BenchmarkError(f"--agent {agent} needs {needs[agent]}.")
    if config.agent and found and not kinds & {*config.agent}:
        raise BenchmarkError(
            f"--agent {config.agent[0]} uses no language model. To compare it with {found[0].label}, "
            f"add --agent {found[0].agent}."
        )
    if config.base_url is not None and not models:
        raise BenchmarkError("--base-url needs --model, such as --model openai:gpt-6.1-sol.")
    if config.describe is not None and "oracle" in config.agent:
        raise BenchmarkError("--agent oracle needs a paper with a known solution, and not --describe.")
    found += [Contender(agent) for agent in config.agent if agent not in needs]
    return list({contender.label: contender for contender in found}.values()) or [Contender("baseline")]


def judge_of(config: Config) -> ModelSettings | None:
    if config.biological_scoring_model is None:
        return None
    try:
        judge = ModelSettings.parse(config.biological_scoring_model, config.judge_base_url)
    except ProviderError as error:
        raise BenchmarkError(f"--judge-model: {error}") from error
    timeout_ms = config.biological_scoring_turn_timeout_ms or config.request_timeout_ms
    judge = replace(judge, request_timeout_s=timeout_ms / 1000)
    price = _price_of(config.biological_scoring_model, config)
    return replace(judge, reasoning_effort=config.biological_scoring_reasoning_effort, price=price)


def written_prices(config: Config) -> dict[str, str]:
    """The user's own, by the model's name as the user gave it."""
    models = list(dict.fromkeys(name.strip() for name in (*_models(config), config.biological_scoring_model) if name))
    found = {}
    for given in config.prices if models else ():
        name, price = split_price(given)
        if name not in models and (name or len(models) > 1):
            raise BenchmarkError(f"--price {given}: write MODEL=PRICE, and {choices(name, models)}")
        found[name or models[0]] = price
    return found


def _price_of(model: str, config: Config) -> Price | None:
    written = written_prices(config).get(model.strip())
    try:
        return None if written is None else Price.parse(written)
    except ProviderError as error:
        raise BenchmarkError(f"--price {model}={written}: {error}") from error


def _models(config: Config) -> tuple[str, ...]:
    return config.model or (DEFAULT_CODEX_MODEL,) * ("codex" in config.agent)


def _with_model(name: str, config: Config) -> Contender:
    provider, colon, rest = name.strip().partition(":")
    price, patience_s = _price_of(name, config), config.request_timeout_ms / 1000
    if colon and provider.lower() != "codex":
        settings = replace(ModelSettings.parse(name, config.base_url), request_timeout_s=patience_s)
        return Contender("llm", replace(settings, reasoning_effort=config.reasoning_effort, price=price))
    timeout_ms = config.mcp_tool_timeout_ms or config.morpheus_run_timeout_ms + TOOL_GRACE_MS
    codex = CodexSettings(
        model=rest if colon else provider,
        reasoning_effort=config.reasoning_effort,
        base_url=config.base_url,
        windows_sandbox=config.codex_windows_sandbox_mode,
        tool_timeout_s=timeout_ms / 1000,
        stall_timeout_s=patience_s,
        price=price,
    )
    return Contender("codex", codex)
