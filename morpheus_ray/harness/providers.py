"""Choosing a provider and a model, and reaching a router that the user runs."""

from __future__ import annotations

import asyncio
import os
import re
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import JsonValue

from morpheus_ray.events import Tokens
from morpheus_ray.harness.config import update_config
from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.harness.files import read_text, write_private
from morpheus_ray.harness.keys import KEYS, note_loaded
from morpheus_ray.harness.options import OPENROUTER_URL, Options
from morpheus_ray.providers import ProviderError, connect, cost_of
from morpheus_ray.providers.access import forget_clients

GET_TIMEOUT_S, POST_TIMEOUT_S = 10, 120
ROUTER_PATH = re.compile(r"/health|/v1/models|/v1/auth(/[\w%~-][\w.%~-]*)+/?", re.ASCII)
SAMPLE_TOKENS = 1000


@dataclass(frozen=True)
class ProviderChoice:
    id: str
    label: str
    key_variable: str | None
    base_url: str | None
    hint: str

    @property
    def is_ready(self) -> bool:
        if self.id == "bedrock":
            return any(map(os.environ.get, ("AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK")))
        return self.key_variable is None or bool(os.environ.get(self.key_variable))

    @property
    def prefix(self) -> str:
        """What stands before the names of its models."""
        return "" if self.id == "custom" else f"{self.id}:"


PROVIDERS = (
    ProviderChoice("openai", "OpenAI", "OPENAI_API_KEY", None, "Needs an API key."),
    ProviderChoice("anthropic", "Anthropic", "ANTHROPIC_API_KEY", None, "Needs an API key."),
    ProviderChoice("openrouter", "OpenRouter", "OPENROUTER_API_KEY", OPENROUTER_URL, "Many vendors, one API key."),
    ProviderChoice("bedrock", "Bedrock", "AWS_BEARER_TOKEN_BEDROCK", None, "Needs AWS_REGION, and a key or profile."),
    ProviderChoice("ollama", "Ollama", None, None, "Runs on this machine; needs no key."),
    ProviderChoice("custom", "Other server", KEYS[0], None, "Any OpenAI-compatible base URL; the key is optional."),
)


@dataclass(frozen=True)
class ModelInfo:
    id: str
    provider: str
    context_tokens: int | None = None
    price: str | None = None


async def list_models(
    choice: ProviderChoice, options: Options, key: str | None = None, base_url: str | None = None
) -> list[ModelInfo]:
    """What the provider itself lists. A key that is given and works holds for this process; `choose` saves it."""
    if key and choice.key_variable:
        earlier = os.environ.get(choice.key_variable, "")
        _set_key(choice.key_variable, _checked(key.strip()))
        try:
            return await list_models(choice, options, None, base_url)
        except HarnessError:
            _set_key(choice.key_variable, earlier)
            raise
    if base_url and not choice.prefix:
        options = _at(options, base_url)
    if choice.id == "bedrock":
        raise HarnessError("Bedrock's runtime lists no models. Type bedrock: and the id of a model.")
    if not (choice.prefix or options.base_url):
        raise HarnessError("There is no base URL. Give --base-url, or set MORPHEUS_BASE_URL.")
    settings = replace(options, max_cost=None).settings(f"{choice.prefix}-")  # A listing is free.
    try:
        names = await (await connect(settings)).model_names()
    except ProviderError as error:
        raise HarnessError(str(error).replace(settings.label, choice.label)) from None
    return await asyncio.to_thread(lambda: [_describe(choice, name, names[name]) for name in sorted(names)])


def _at(options: Options, base_url: str) -> Options:
    """A server that is typed in gets the key that is typed in with it, and never a vendor's."""
    return replace(
        options, base_url=base_url.strip().rstrip("/"), is_local=False, key_variables=KEYS[:1], url_provider=None
    )


def _describe(choice: ProviderChoice, name: str, context: int | None) -> ModelInfo:
    cost = choice.prefix and cost_of(choice.prefix + name, Tokens(input=SAMPLE_TOKENS, output=SAMPLE_TOKENS))
    scale = 1e6 / SAMPLE_TOKENS
    price = f"${cost.uncached_input * scale:g} in, ${cost.output * scale:g} out per million tokens" if cost else None
    return ModelInfo(choice.prefix + name, choice.id, context, price)


def choose(
    options: Options, choice: ProviderChoice, model_id: str, key: str | None = None, base_url: str | None = None
) -> Options:
    """Make the model the default of later launches too."""
    name = model_id.strip().removeprefix(choice.prefix)
    if not name:
        raise HarnessError("The model's name is missing.")
    options, saved = replace(options, model=choice.prefix + name), {"model": choice.prefix + name}
    if base_url and not choice.prefix:
        options, saved["base_url"] = _at(options, base_url), base_url.strip()
    options.settings(saved["model"])
    if key and key.strip():
        save_key(options, choice, key.strip())
    update_config(options.home, **saved)
    return options


def save_key(options: Options, choice: ProviderChoice, key: str) -> None:
    if choice.key_variable is None:
        raise HarnessError(f"{choice.label} needs no key.")
    path = options.home / ".env"
    earlier = re.compile(rf"\s*(export\s+)?{choice.key_variable}\s*=")
    lines = [line for line in (read_text(path) or "").splitlines() if not earlier.match(line)]
    write_private(path, "\n".join([*lines, f"{choice.key_variable}='{_checked(key)}'", ""]))
    _set_key(choice.key_variable, key)


def _checked(key: str) -> str:
    if not re.fullmatch(r"[!-&(-\[\]-~]+", key):
        raise HarnessError("The key holds a character that no key has. Copy it again.")
    return key


def _set_key(variable: str, key: str) -> None:
    os.environ[variable] = key
    if not key:
        del os.environ[variable]
    note_loaded([variable])
    forget_clients()


async def relay(options: Options, path: str, method: str = "GET", body: JsonValue = None) -> tuple[int, Any]:
    """One request to the router at the base URL. Raises `ValueError` for what is not a router's route."""
    import httpx

    route, method = urlsplit(path), method.upper()
    steps = re.split(r"[/\\]", unquote(route.path))
    if not (path.startswith(route.path) and ROUTER_PATH.fullmatch(route.path)) or ".." in steps:
        raise ValueError("The path must be /health, /v1/models or below /v1/auth/.")
    if method not in ("GET", "POST"):
        raise ValueError("The method must be GET or POST.")
    if not options.base_url:
        raise HarnessError("No router is configured. Start with --neo or --base-url.")
    root, key = options.base_url.removesuffix("/v1"), os.environ.get(options.key_variable, "").strip()
    headers = {"authorization": f"Bearer {key}"} if key and key.isascii() and key.isprintable() else {}
    try:
        async with asyncio.timeout(GET_TIMEOUT_S if method == "GET" else POST_TIMEOUT_S):
            async with httpx.AsyncClient(timeout=None, headers=headers) as client:
                response = await client.request(method, root + path, json=body if method == "POST" else None)
    except httpx.InvalidURL as error:
        raise ValueError(str(error)) from None
    except (httpx.HTTPError, TimeoutError):
        raise HarnessError(f"The router at {root} does not answer.") from None
    try:
        return response.status_code, response.json()
    except ValueError:
        return response.status_code, response.text
