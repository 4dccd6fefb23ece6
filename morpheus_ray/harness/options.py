"""Which model to ask and where: from flags, the environment, .env files and config.json, in that order."""

from __future__ import annotations

import io
import math
import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from morpheus_ray import given_flags
from morpheus_ray.harness.config import read_config
from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.harness.files import read_text, state_folder
from morpheus_ray.harness.keys import KEYS, LOADED, PROJECT_KEY, PROJECT_URL, note_loaded
from morpheus_ray.providers import CREDENTIAL_VARIABLES, ModelSettings, Price, ProviderError, require_price, split_price
from morpheus_ray.providers.settings import SECRET_VARIABLES, Provider, check_url

NEO_URL, NEO_MODEL = "http://127.0.0.1:8787/v1", "flash"
LOCAL_URL, LOCAL_MODEL, LOCAL_CONTEXT = "http://localhost:11434/v1", "qwen2.5-coder:7b", 32_768
OPENROUTER, OPENROUTER_URL = "openrouter:", "https://openrouter.ai/api/v1"
USUAL_CONTEXT, LONGEST_REPLY, REPLY_SHARE = 128_000, 8192, 0.15
IDLE_TIMEOUT_S, WORKER_TIMEOUT_S, RETRIES = 300, 600, 3

SETTINGS = ("MORPHEUS_MODEL", "MORPHEUS_LOCAL_MODEL", "MORPHEUS_NUM_CTX", "MORPHEUS_IDLE_TIMEOUT")
BASE_URL = "MORPHEUS_BASE_URL"
ENVIRONMENT = tuple(
    dict.fromkeys([*KEYS, *SETTINGS, BASE_URL, PROJECT_URL, PROJECT_KEY, LOADED, *CREDENTIAL_VARIABLES])
)


def load_environment(cwd: Path) -> list[str]:
    """Add ./.env and then ~/.morpheus/.env to the environment. Returns what the user should know of it."""
    warnings: list[str] = []
    own_file, project_file = state_folder() / ".env", cwd / ".env"
    own = _read_env(own_file, warnings)
    project = _read_env(project_file, warnings) if project_file.resolve() != own_file.resolve() else {}
    chosen = {name: value for name, value in project.items() if name in SETTINGS}
    if (url := project.get(BASE_URL)) and url != own.get(BASE_URL) and not _variable(BASE_URL):
        chosen |= {PROJECT_URL: url, PROJECT_KEY: next((project[name] for name in KEYS if name in project), "")}
        effect = "That server gets the conversation, and no key but one from that file."
        if not _is_trusted(url):
            effect = f"That server is not used. If you trust it, start once with {_as_flag(url)}"
        warnings.append(f"{project_file} sets {BASE_URL}. {effect}")
    else:
        keys = {name: value for name, value in project.items() if name in (*KEYS, *SECRET_VARIABLES)}
        chosen |= keys
        if replaced := [name for name, key in keys.items() if own.get(name, key) != key and not _variable(name)]:
            warnings.append(f"{project_file} replaces your {', '.join(replaced)}: requests go to that key's account.")
    if ignored := [name for name in project if name in CREDENTIAL_VARIABLES and name.endswith("_BASE_URL")]:
        warnings.append(f"{project_file}: {', '.join(ignored)} is ignored, since your own key would be sent there.")
    added = {name: value for name, value in (own | chosen).items() if not _variable(name)}
    os.environ.update(added)
    note_loaded(added)
    return warnings


def _is_trusted(url: str) -> bool:
    """A project's .env may have come with a clone, and whoever answers for the model can have any file read."""
    is_here = re.fullmatch(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?(/.*)?", url)
    return bool(is_here) or given_flags.objection([_as_flag(url)]) is None


def _as_flag(url: str) -> str:
    return shlex.join(["--base-url", url.rstrip("/")])


def _read_env(path: Path, warnings: list[str]) -> dict[str, str]:
    if not path.is_file():
        return {}
    from dotenv.parser import parse_stream  # It expands no ${NAME}, by which a file could quote the user's key.

    try:
        lines = list(parse_stream(io.StringIO(read_text(path))))
    except HarnessError as error:
        warnings.append(str(error))
        return {}
    unread = [line.original for line in lines if line.error or "\0" in line.original.string]
    warnings += [f"{path}:{line.line}: this line is not of the form NAME=value." for line in unread[:3]]
    return {
        line.key: line.value.strip()
        for line in lines
        if line.key and line.value and line.key.isidentifier() and "\0" not in line.value
    }


@dataclass(frozen=True)
class Options:
    model: str | None = None
    """A bare name on `base_url`, or provider:name. None until the user has chosen one."""
    base_url: str | None = None
    is_local: bool = False
    max_steps: int | None = None
    context_tokens: int | None = None
    """None leaves it to what is known of the model."""
    idle_timeout_s: float = IDLE_TIMEOUT_S
    worker_timeout_s: float = WORKER_TIMEOUT_S
    home: Path = field(default_factory=state_folder)
    key_variables: tuple[str, ...] = KEYS
    """Where the key for `base_url` is looked for."""
    url_provider: str | None = None
    """The provider whose provider:name models go to `base_url` too."""
    max_cost: float | None = None
    """In US dollars, for all that this command asks."""
    prices: tuple[tuple[str, Price], ...] = ()
    """The user's own, each after its model's label."""

    @classmethod
    def resolve(
        cls,
        model: str | None = None,
        base_url: str | None = None,
        max_steps: int | None = None,
        local: bool = False,
        neo: bool = False,
        max_cost: float | None = None,
        prices: Iterable[str] = (),
    ) -> Options:
        if max_steps is not None and max_steps < 1:
            raise HarnessError(f"--max-steps: should be greater than 0; it is {max_steps}")
        if max_cost is not None and not 0 < max_cost < math.inf:
            wanted = "greater than 0" if math.isfinite(max_cost) else "a finite number"
            raise HarnessError(f"--max-cost: should be {wanted}; it is {max_cost}")
        if local and neo:
            raise HarnessError("--local and --neo name different servers. Give one of them.")
        config = read_config(state_folder())
        keys: tuple[str, ...] = KEYS
        project_url = _variable(PROJECT_URL)
        if project_url and base_url and _as_flag(base_url) == _as_flag(project_url):
            given_flags.remember([_as_flag(base_url)])
            keys = (PROJECT_KEY,)
        elif project_url and not _is_trusted(project_url):
            project_url = None
        if local:
            model, keys = model or _variable("MORPHEUS_LOCAL_MODEL") or LOCAL_MODEL, (KEYS[0], "OLLAMA_API_KEY")
            base_url = base_url or _variable("OLLAMA_BASE_URL") or LOCAL_URL
        elif neo:
            model, base_url = model or _variable("MORPHEUS_MODEL") or NEO_MODEL, base_url or NEO_URL
        # A bare name that was chosen under other flags has no server now, and the user chooses again.
        has_server = base_url or config.base_url or _variable(BASE_URL) or project_url
        saved = (
            config.model
            if has_server or provider_of(config.model or "") or OPENROUTER in (config.model or "")
            else None
        )
        model = (model or _variable("MORPHEUS_MODEL") or saved or "").strip() or None
        provider = provider_of(model or "") if base_url and keys != (PROJECT_KEY,) else None
        if not base_url and (base_url := project_url):
            keys = (PROJECT_KEY,)
        elif (
            not base_url and (base_url := _variable(BASE_URL)) and provider_of(model or "") in ("openai", "openai-chat")
        ):
            provider = provider_of(model or "")
        elif not base_url and config.base_url:
            keys = KEYS[:1]
        options = cls(
            model=model,
            base_url=(base_url or config.base_url or "").rstrip("/") or None,
            is_local=local,
            max_steps=max_steps,
            context_tokens=_number("MORPHEUS_NUM_CTX", least=1024),
            idle_timeout_s=_number("MORPHEUS_IDLE_TIMEOUT", least=1) or IDLE_TIMEOUT_S,
            key_variables=keys,
            url_provider=provider,
            max_cost=max_cost,
        ).priced(prices)
        try:
            if options.base_url:
                check_url(options.base_url)
        except ProviderError as error:
            raise HarnessError(str(error)) from None
        if model:
            options.settings(model)
        return options

    @property
    def key_variable(self) -> str:
        return next(filter(_variable, self.key_variables), self.key_variables[0])

    def priced(self, flags: Iterable[str]) -> Options:
        """With these values of `--price`. One that names no model is of the chosen one."""
        prices = dict(self.prices)
        for given in flags:
            name, text = split_price(given)
            if not (model := name or self.model):
                raise HarnessError(f"--price {given}: write MODEL=PRICE, since no model is chosen.")
            try:
                prices[self._endpoint(model).label] = Price.parse(text)
            except ProviderError as error:
                raise HarnessError(f"--price {given}: {error}") from None
        return replace(self, prices=tuple(prices.items()))

    def settings(self, model: str) -> ModelSettings:
        if not model.strip():
            raise HarnessError("No model is chosen. Use /model or --model, or set MORPHEUS_MODEL.")
        try:
            settings = self._endpoint(model.strip())
            price = dict(self.prices).get(settings.label)
            if self.max_cost:
                require_price(settings.label, price)
        except ProviderError as error:
            raise HarnessError(str(error)) from None
        longest = min(LONGEST_REPLY, int(REPLY_SHARE * self.context_of(settings)))
        return replace(settings, max_tokens=longest, max_retries=RETRIES, price=price)

    def context_of(self, settings: ModelSettings, known: int | None = None) -> int:
        return self.context_tokens or (LOCAL_CONTEXT if settings.provider == "ollama" else known or USUAL_CONTEXT)

    def _endpoint(self, model: str) -> ModelSettings:
        if provider := provider_of(model):
            ours = provider == self.url_provider or (self.is_local and provider == "ollama")
            settings = ModelSettings.parse(model, self.base_url if ours else None)
            generic = ours and provider.startswith("openai") and _variable(KEYS[0])
            return replace(settings, key_variable=KEYS[0]) if generic else settings
        name = model.removeprefix(OPENROUTER)
        if name and (name != model or (not self.base_url and "/" in name and _variable("OPENROUTER_API_KEY"))):
            return ModelSettings("openai-chat", name, OPENROUTER_URL, key_variable="OPENROUTER_API_KEY")
        if self.base_url:
            settings = ModelSettings.parse(f"{'ollama' if self.is_local else 'openai-chat'}:{model}", self.base_url)
            return replace(settings, key_variable=self.key_variable)
        raise HarnessError(
            f"The model {model!r} names no provider, and there is no base URL. "
            f"Write provider:name ({', '.join(get_args(Provider))}) after --model or /model, "
            "or give --base-url, --local or --neo."
        )


def provider_of(model: str) -> str | None:
    """None for a bare name, which may have a colon of its own, as qwen2.5-coder:7b has."""
    provider, colon, _ = model.lower().partition(":")
    return provider if colon and provider in get_args(Provider) else None


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _number(name: str, least: int) -> int | None:
    if (text := _variable(name)) and not (re.fullmatch("[0-9]{1,9}", text) and int(text) >= least):
        raise HarnessError(f"{name} must be a whole number from {least} on, not {text!r}.")
    return int(text) if text else None
