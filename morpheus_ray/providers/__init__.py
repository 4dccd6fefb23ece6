"""Language models behind one small client. pydantic-ai and the vendors' libraries load on first use."""

from morpheus_ray.providers.access import check_access, connect
from morpheus_ray.providers.errors import ContextOverflowError, ProviderError
from morpheus_ray.providers.settings import CREDENTIAL_VARIABLES, ModelSettings, ToolSpec

__all__ = [
    "CREDENTIAL_VARIABLES",
    "ContextOverflowError",
    "ModelSettings",
    "ProviderError",
    "ToolSpec",
    "check_access",
    "connect",
]
