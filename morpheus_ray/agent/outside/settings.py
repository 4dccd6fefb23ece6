"""Which outside agent to run, and how. Secrets stay in the environment, so settings may be stored and sent anywhere."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal
from urllib.parse import urlsplit

from morpheus_ray.agent.outside.scripts import scripts_of
from morpheus_ray.home_paths import expanded
from morpheus_ray.providers import ModelSettings, Price, ProviderError
from morpheus_ray.providers.settings import ReasoningEffort
from morpheus_ray.secret_names import SECRET_NAME

VARIABLE = re.compile(r"([A-Za-z_]\w*)(?:=(.*))?", re.ASCII | re.DOTALL)
PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class CodexSettings:
    model: str
    reasoning_effort: ReasoningEffort | None = None
    base_url: str | None = None
    """A Responses endpoint, used with OPENAI_API_KEY in place of the user's login."""
    windows_sandbox: Literal["elevated", "unelevated"] = "unelevated"
    tool_timeout_s: float = 3600.0
    stall_timeout_s: float = 1200.0
    max_retries: int = 6
    first_retry_s: float = 1.0
    price: Price | None = None

    def __post_init__(self) -> None:
        if not self.model.strip():
            raise ProviderError("Codex needs the name of a model, such as gpt-6.1-sol.")
        ModelSettings.parse(f"openai:{self.model}", self.base_url)

    @property
    def label(self) -> str:
        return f"codex:{self.model}"


@dataclass(frozen=True)
class CommandSettings:
    command: str
    """Run by `sh` in the job's workspace."""
    paths: tuple[str, ...] = ()
    """Where the agent is installed. It may read them."""
    variables: tuple[str, ...] = ()
    """NAME, for a value that is taken from the environment and never stored, or NAME=VALUE."""
    endpoints: tuple[str, ...] = ()
    """Addresses that it may reach in every mode."""
    name: str | None = None

    def __post_init__(self) -> None:
        _program(self.command)
        for word in _words(self.command):
            if (assignment := VARIABLE.fullmatch(word)) and not (assignment[2] or "").startswith("$"):
                _refuse_stored_secret(assignment, "--agent-command")
        for number, variable in enumerate(self.variables, 1):
            if not (declared := VARIABLE.fullmatch(variable)):  # Not echoed: it may be a key in the wrong place.
                raise ProviderError(f"--agent-env number {number} is neither NAME nor NAME=VALUE.")
            _refuse_stored_secret(declared, "--agent-env")
        for endpoint in self.endpoints:
            _address(endpoint)

    @classmethod
    def parse(
        cls,
        command: str,
        paths: Sequence[str | Path] = (),
        variables: Sequence[str] = (),
        endpoints: Sequence[str] = (),
        name: str | None = None,
    ) -> CommandSettings:
        """Read the flags. The program's own file, as the user's shell finds it, and scripts need no declaring."""
        program = shutil.which(expanded(_program(command)))
        named = (*paths, *filter(None, [program]), *scripts_of(command))
        declared = (os.path.abspath(expanded(path)) for path in named)  # noqa: PTH100
        return cls(command, tuple(dict.fromkeys(declared)), tuple(variables), tuple(endpoints), name)

    @property
    def label(self) -> str:
        return f"command:{self.name or PurePath(_program(self.command)).name}"

    @property
    def words(self) -> list[str]:
        return _words(self.command)

    @property
    def addresses(self) -> list[tuple[str, int]]:
        return [_address(endpoint) for endpoint in self.endpoints]


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError as error:
        raise ProviderError(f"--agent-command is not a shell command: {str(error).lower()}.") from None


def _program(command: str) -> str:
    for word in _words(command):
        if word.strip("(") and not ("=" in word and VARIABLE.fullmatch(word)):
            return word
    raise ProviderError("--agent-command names no program.")


def _refuse_stored_secret(assignment: re.Match[str], flag: str) -> None:
    name, value = assignment.groups()
    if value and SECRET_NAME.search(name):
        raise ProviderError(
            f"{flag} is stored with the results, so it may not hold the value of {name}. "
            f"Export the variable, and pass --agent-env {name}."
        )


def _address(endpoint: str) -> tuple[str, int]:
    try:
        url = urlsplit(endpoint)
        if url.scheme in PORTS and url.hostname and url.port != 0 and not (url.username or url.password or url.query):
            return url.hostname, url.port or PORTS[url.scheme]
    except ValueError:
        pass
    raise ProviderError(
        "--agent-endpoint must be an http or https address without a password or query, "
        "such as https://api.anthropic.com or http://localhost:11434."
    )
