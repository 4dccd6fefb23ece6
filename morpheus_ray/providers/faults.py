"""The libraries' many exceptions, sorted into those worth another try and one line for the user."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Mapping
from urllib.parse import urlsplit

from botocore.exceptions import NoCredentialsError
from pydantic_ai import exceptions as faults

from morpheus_ray.providers.errors import ContextOverflowError, ProviderError
from morpheus_ray.providers.models import Endpoint
from morpheus_ray.providers.settings import SECRET_VARIABLES

TRANSIENT = (
    faults.ModelRateLimitError,
    faults.ModelUnavailableError,
    faults.ModelServerError,
    faults.ModelConnectionError,
    faults.ModelRequestTimeout,
    faults.UnexpectedModelBehavior,
)
REQUEST_TOO_LARGE = 413
MESSAGE_KEYS = ("message", "Message", "error", "Error")
DETAIL_CHARS = 300
SHORTEST_SECRET = 6


def explain(error: Exception, label: str, endpoint: Endpoint) -> ProviderError:
    url = urlsplit(endpoint.model.base_url or "")
    address = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"
    status = getattr(error, "status_code", None)

    def line(cause: str) -> str:
        return f"{label}: {cause} ({f'HTTP {status}: ' if status else ''}{_detail(error)})"

    if isinstance(error, faults.ModelContextWindowExceededError) or status == REQUEST_TOO_LARGE:
        return ContextOverflowError(line("the conversation is too long for the model"), fatal=False)
    if isinstance(error, faults.ModelAuthenticationError | NoCredentialsError):
        return ProviderError(line(f"no access to {address}; check {endpoint.key_source}"))
    if isinstance(error, faults.ModelNotFoundError) or status == 404:
        return ProviderError(line(f"{address} has no such model; check its name and the base URL"))
    if isinstance(error, faults.ModelQuotaExceededError):
        return ProviderError(line("the account's quota is spent"))
    if isinstance(error, faults.ModelConnectionError) and error.phase == "connect":
        return ProviderError(line(f"cannot reach {address}"))
    if isinstance(error, faults.UserError):
        return ProviderError(line("the model cannot do what was asked"))
    if isinstance(error, TRANSIENT):
        return ProviderError(line(f"no usable reply from {address}, also after retrying"), fatal=False)
    return ProviderError(line(f"the request to {address} failed"), fatal=False)


def _detail(error: Exception) -> str:
    """The server's own words. Some servers quote the key, in whole or in part."""
    detail = getattr(error, "body", None) or error
    while isinstance(detail, Mapping) and (keys := [key for key in MESSAGE_KEYS if key in detail]):
        detail = detail[keys[0]]
    text = str(detail)
    for variable in SECRET_VARIABLES:
        if len(secret := os.environ.get(variable, "").strip()) >= SHORTEST_SECRET:
            text = text.replace(secret, "[key]")
    text = re.sub(r"\bsk-[\w*.-]+", "[key]", text[: 10 * DETAIL_CHARS])
    return textwrap.shorten("".join(c if c.isprintable() else " " for c in text), DETAIL_CHARS)
