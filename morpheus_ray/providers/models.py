"""Each provider's pydantic-ai model. The libraries' own retries are off: `ModelClient` has the one retry loop."""

from __future__ import annotations

import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings as RequestSettings

from morpheus_ray.providers.errors import ProviderError
from morpheus_ray.providers.settings import ModelSettings

CLAUDE_MAX_TOKENS = 32_000
"""Claude needs a limit, and Bedrock counts it against the quota. This has room for reasoning and a long model."""
BEDROCK_CONNECTIONS = 256
OLLAMA_URL = "http://localhost:11434"


@dataclass(frozen=True)
class Endpoint:
    model: Model
    key_source: str
    """Where a user sets the key, for error messages."""

    @property
    def address(self) -> str:
        url = urlsplit(self.model.base_url or "")
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"


def open_endpoint(settings: ModelSettings) -> Endpoint:
    match settings.provider:
        case "anthropic":
            return _anthropic(settings)
        case "bedrock":
            return _bedrock(settings)
        case "ollama":
            return _ollama(settings)
        case "openai" | "openai-chat" | "openai-responses":
            return _openai(settings)


def request_settings(settings: ModelSettings) -> RequestSettings:
    request = RequestSettings(request_timeout=settings.request_timeout_s)
    is_claude = settings.provider == "anthropic" or (settings.provider == "bedrock" and "anthropic." in settings.name)
    if max_tokens := settings.max_tokens or (CLAUDE_MAX_TOKENS if is_claude else None):
        request["max_tokens"] = max_tokens
    if settings.temperature is not None:
        request["temperature"] = settings.temperature
    if settings.reasoning_effort:
        request["thinking"] = settings.reasoning_effort
    if settings.provider in ("anthropic", "bedrock"):  # The others cache unasked.
        request["cache"] = True
    return request


def _openai(settings: ModelSettings) -> Endpoint:
    from openai import Timeout
    from pydantic_ai.providers.openai import OpenAIProvider

    from morpheus_ray.providers.compatible import CompatibleClient, CompatibleModel
    from morpheus_ray.providers.for_openai import ResponsesModel

    base_url = settings.base_url or os.environ.get("OPENAI_BASE_URL") or None
    variable = settings.key_variable or "OPENAI_API_KEY"
    client = CompatibleClient(
        api_key=_key(variable, settings, required=base_url is None),
        base_url=base_url,
        max_retries=0,
        timeout=Timeout(settings.request_timeout_s, connect=settings.connect_timeout_s),
    )
    # Compatible servers mostly have only Chat. There OpenAI drops reasoning, and its newer models refuse tools.
    profile = OpenAIProvider.model_profile(settings.name) or {}
    wanted = client.base_url.host == "api.openai.com" or profile.get("openai_chat_function_tools_require_reasoning_off")
    responses = settings.provider == "openai-responses" or (settings.provider == "openai" and wanted)
    model = ResponsesModel if responses else CompatibleModel
    return Endpoint(model(settings.name, provider=OpenAIProvider(openai_client=client)), variable)


def _ollama(settings: ModelSettings) -> Endpoint:
    from openai import Timeout
    from pydantic_ai.providers.ollama import OllamaProvider

    from morpheus_ray.providers.compatible import CompatibleClient, CompatibleOllamaModel

    base_url = (settings.base_url or os.environ.get("OLLAMA_BASE_URL") or OLLAMA_URL).rstrip("/")
    variable = settings.key_variable or "OLLAMA_API_KEY"
    client = CompatibleClient(
        api_key=_key(variable, settings, required=False),
        base_url=base_url if urlsplit(base_url).path else f"{base_url}/v1",
        max_retries=0,
        timeout=Timeout(settings.request_timeout_s, connect=settings.connect_timeout_s),
    )
    return Endpoint(CompatibleOllamaModel(settings.name, provider=OllamaProvider(openai_client=client)), variable)


def _anthropic(settings: ModelSettings) -> Endpoint:
    from anthropic import Timeout
    from pydantic_ai.providers.anthropic import AnthropicProvider

    from morpheus_ray.providers.for_anthropic import AnthropicClient, MessagesModel

    base_url = settings.base_url or os.environ.get("ANTHROPIC_BASE_URL") or None
    token = os.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip() or None
    client = AnthropicClient(
        api_key=None if token else _key("ANTHROPIC_API_KEY", settings, required=base_url is None),
        auth_token=token,
        base_url=base_url and base_url.rstrip("/").removesuffix("/v1"),  # The library adds /v1 itself.
        max_retries=0,
        timeout=Timeout(settings.request_timeout_s, connect=settings.connect_timeout_s),
    )
    model = MessagesModel(settings.name, provider=AnthropicProvider(anthropic_client=client))
    return Endpoint(model, "ANTHROPIC_AUTH_TOKEN" if token else "ANTHROPIC_API_KEY")


def _bedrock(settings: ModelSettings) -> Endpoint:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    from morpheus_ray.providers.economies import RemembersTools

    class ConverseModel(RemembersTools, BedrockConverseModel):
        pass

    config = Config(
        connect_timeout=settings.connect_timeout_s,
        read_timeout=settings.request_timeout_s,
        retries={"total_max_attempts": 1},
        max_pool_connections=BEDROCK_CONNECTIONS,
    )
    try:
        session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
        if session.region_name is None:
            raise ProviderError(f"{settings.label} needs a region: set AWS_REGION.")
        client = session.client("bedrock-runtime", endpoint_url=settings.base_url, config=config)
    except BotoCoreError as error:
        raise ProviderError(f"{settings.label}: {error}") from None
    model = ConverseModel(settings.name, provider=BedrockProvider(bedrock_client=client))
    return Endpoint(model, "the AWS credentials (AWS_PROFILE, AWS_ACCESS_KEY_ID or AWS_BEARER_TOKEN_BEDROCK)")


def _key(variable: str, settings: ModelSettings, *, required: bool) -> str:
    key = os.environ.get(variable, "").strip()
    if required and not key:
        raise ProviderError(f"{settings.label} needs a key: set {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise ProviderError(f"{variable} holds a character that no key has. Copy the key again.")
    return key or "none"  # Local servers need no key, but the libraries insist on one.
