"""Which of the driver's variables an actor is handed. None is inherited, and none goes in a runtime environment."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from morpheus_ray.providers import CREDENTIAL_VARIABLES, ModelSettings


def keys_for(models: Iterable[ModelSettings]) -> dict[str, str]:
    """Those of these models' providers. AWS has too many ways to log in for a list of names."""
    vendors = {model.provider.partition("-")[0].upper() for model in models}
    return {
        name: value
        for name, value in os.environ.items()
        if (name in CREDENTIAL_VARIABLES and name.partition("_")[0] in vendors)
        or (name.startswith("AWS_") and "BEDROCK" in vendors)
    }


def adopt(variables: Mapping[str, str]) -> None:
    """In an actor. The node's own endpoints and keys go, or the driver's requests would be sent elsewhere."""
    for name in os.environ.keys() - variables.keys():
        if name in CREDENTIAL_VARIABLES or name.startswith("AWS_ENDPOINT_URL"):
            del os.environ[name]
    os.environ.update(variables)
