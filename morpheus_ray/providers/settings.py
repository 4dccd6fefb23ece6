"""Which model to ask, and how. Keys stay in the environment, so settings may be stored and sent anywhere."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, cast, get_args
from urllib.parse import urlsplit

from morpheus_ray.providers.errors import ProviderError
from morpheus_ray.providers.prices import Price

Provider = Literal["openai", "openai-chat", "openai-responses", "anthropic", "bedrock", "ollama"]
ReasoningEffort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]

CONNECT_TIMEOUT_S = 15.0
SECRET_VARIABLES = (
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "OLLAMA_API_KEY",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
)
CREDENTIAL_VARIABLES = (
    *SECRET_VARIABLES,
    "OPENAI_BASE_URL",
    "OPENAI_ORG_ID",
    "OPENAI_PROJECT_ID",
    "OPENAI_CUSTOM_HEADERS",
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_CUSTOM_HEADERS",
    "OLLAMA_BASE_URL",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_PROFILE",
)
"""What a process on another machine needs in its environment to reach the same model."""


@dataclass(frozen=True)
class ModelSettings:
    provider: Provider
    name: str
    base_url: str | None = None
    max_tokens: int | None = None
    """The longest reply. None leaves the choice to `providers.models`."""
    reasoning_effort: ReasoningEffort | None = None
    request_timeout_s: float = 1200.0
    max_retries: int = 6
    first_retry_s: float = 1.0
    price: Price | None = None
    """The user's own, which goes before any that `providers.prices` knows."""
    temperature: float | None = None
    connect_timeout_s: float = CONNECT_TIMEOUT_S
    key_variable: str | None = None
    """Where the key of an OpenAI-compatible server is, if not in the provider's own variable."""

    @classmethod
    def parse(cls, model: str, base_url: str | None = None) -> ModelSettings:
        """Read `--model provider:name` and `--base-url`."""
        provider, _, name = (part.strip() for part in model.partition(":"))
        if provider.lower() not in get_args(Provider) or not name:
            raise ProviderError(
                f"The model {model!r} is not of the form provider:name, such as openai:gpt-6.1-sol. "
                f"The providers are {', '.join(get_args(Provider))}."
            )
        if base_url is not None:
            check_url(base_url)
        return cls(cast(Provider, provider.lower()), name, base_url)

    @property
    def label(self) -> str:
        return f"{self.provider}:{self.name}"


@dataclass(frozen=True)
class Listener:
    """Asks for a reply as a stream."""

    on_text: Callable[[str], None]
    on_reasoning: Callable[[str], None]
    idle_timeout_s: float
    """The request fails when nothing has come for this long."""


@dataclass(frozen=True)
class ToolSpec:
    """A tool as a model is told of it."""

    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON schema."""


def check_url(base_url: str) -> None:
    # The address is never echoed: it may be a key pasted in the wrong place.
    try:
        url = urlsplit(base_url)
        well_formed = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        well_formed = False
    if not well_formed:
        raise ProviderError("The base URL must be an http or https address, such as http://localhost:8000/v1.")
    if url.username or url.password or url.query:
        raise ProviderError(
            "The base URL is stored with the results, so it may hold no password or query. "
            "Put the key in the provider's environment variable."
        )
