"""What is tried before any money is spent: on the driver before Ray starts, and then on each node of a cluster."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from morpheus_ray.actors.keys import adopt, keys_for
from morpheus_ray.agent.outside import CodexSettings, CommandSettings, check_codex, check_command
from morpheus_ray.agent.workbench import WorkbenchSettings, require_sandbox
from morpheus_ray.bench.config import Config
from morpheus_ray.bench.configuring import Tell
from morpheus_ray.bench.contenders import Contender, judge_of
from morpheus_ray.bench.errors import BenchmarkError
from morpheus_ray.bench.modes import CAPABILITIES
from morpheus_ray.papers import PaperError
from morpheus_ray.papers.paper import read_file
from morpheus_ray.providers import ModelSettings, ProviderError, check_access, require_price
from morpheus_ray.sandbox import SandboxError
from morpheus_ray.secret_names import SECRET_NAME
from morpheus_ray.yaml_files import YamlError, read_text


def check_settings(config: Config, contenders: Collection[Contender], workbench: WorkbenchSettings, warn: Tell) -> None:
    """Contacts nobody."""
    if secret := next(filter(SECRET_NAME.search, config.codex_allowed_env_vars), None):
        raise BenchmarkError(f"codexAllowedEnvVars: {secret} looks like a secret, which every command could read.")
    try:
        if config.max_cost is not None:
            for model in (*(contender.settings for contender in contenders), judge_of(config)):
                if isinstance(model, CommandSettings):
                    raise BenchmarkError("--max-cost cannot hold an --agent-command, whose cost the host does not see.")
                if model is not None:
                    require_price(model.label, model.price)
        kinds = _sandboxes(config, contenders, workbench)
    except (ProviderError, SandboxError) as error:
        raise BenchmarkError(str(error)) from error
    if "none" in kinds:
        warn(
            "There is no sandbox here, so our own agent gets no shell. The sandbox column of the results records this."
        )


@dataclass(frozen=True)
class Access:
    """What the driver was found to have, and each node with sessions needs as well."""

    contenders: tuple[Contender, ...]
    config: Config
    workbench: WorkbenchSettings
    has_sandbox: bool
    host_keys: Mapping[str, str] = field(repr=False)
    judge_keys: Mapping[str, str] = field(repr=False)

    def check_on_this_node(self) -> None:
        """In a process that ends afterwards."""
        adopt({**self.judge_keys, **self.host_keys})
        if self.has_sandbox and "none" in _sandboxes(self.config, self.contenders, self.workbench):
            raise BenchmarkError("it has no sandbox, so its agents would get no shell. Install bubblewrap.")
        check_access_of(self.contenders, self.config, self.workbench, lambda _: None)


def check_access_of(
    contenders: Iterable[Contender], config: Config, workbench: WorkbenchSettings, preparing: Callable[[str], None]
) -> Access:
    rivals, judge = tuple(contenders), judge_of(config)
    agents = [contender.settings for contender in rivals if contender.settings]
    variables = {}
    for settings in dict.fromkeys([*agents, *([judge] if judge else [])]):
        preparing(f"Checking access to {settings.label}")
        try:
            variables[settings] = asyncio.run(_variables_that_reach(settings, workbench))
        except (ProviderError, SandboxError) as error:
            raise BenchmarkError(str(error)) from error
    host_keys = {name: value for settings in agents for name, value in variables[settings].items()}
    has_sandbox = "none" not in _sandboxes(config, rivals, workbench)
    return Access(rivals, config, workbench, has_sandbox, host_keys, variables[judge] if judge else {})


async def _variables_that_reach(
    settings: ModelSettings | CodexSettings | CommandSettings, workbench: WorkbenchSettings
) -> dict[str, str]:
    match settings:
        case CodexSettings():
            return await check_codex(settings)
        case CommandSettings():
            return await check_command(settings, workbench)
    await check_access(settings)
    return keys_for([settings])


def _sandboxes(config: Config, contenders: Iterable[Contender], workbench: WorkbenchSettings) -> set[str]:
    return {
        require_sandbox(CAPABILITIES[mode], workbench, needs_shell=contender.agent == "command")
        for contender in contenders
        if contender.settings is not None
        for mode in config.benchmark_modes
    }


def read_skill(config: Config) -> str | None:
    try:
        return "\n\n".join(map(read_text, config.skill_paths)) or None
    except YamlError as error:
        raise BenchmarkError(str(error)) from error


def read_schema(config: Config) -> bytes | None:
    try:
        return read_file(config.morpheus_xml_schema_path) if config.morpheus_xml_schema_path else None
    except PaperError as error:
        raise BenchmarkError(f"--morpheus-xml-schema-path: {error}") from error
