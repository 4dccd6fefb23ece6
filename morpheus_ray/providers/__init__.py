"""Language models behind one small client, with their prices and limits. The vendors' libraries load on first use."""

from morpheus_ray.providers.access import check_access, connect
from morpheus_ray.providers.errors import ContextOverflowError, Paused, ProviderError
from morpheus_ray.providers.limiter import Figures, Limiter
from morpheus_ray.providers.local_limiter import LocalLimiter
from morpheus_ray.providers.prices import Price, cost_of, require_price, split_price, total_cost
from morpheus_ray.providers.quota import QUOTA_WAITED, WORKER_WAITED, QuotaRules, QuotaWaits
from morpheus_ray.providers.quota_errors import read_quota_error
from morpheus_ray.providers.settings import CREDENTIAL_VARIABLES, Listener, ModelSettings, ToolSpec

__all__ = [
    "CREDENTIAL_VARIABLES",
    "QUOTA_WAITED",
    "WORKER_WAITED",
    "ContextOverflowError",
    "Figures",
    "Limiter",
    "Listener",
    "LocalLimiter",
    "ModelSettings",
    "Paused",
    "Price",
    "ProviderError",
    "QuotaRules",
    "QuotaWaits",
    "ToolSpec",
    "check_access",
    "connect",
    "cost_of",
    "read_quota_error",
    "require_price",
    "split_price",
    "total_cost",
]
