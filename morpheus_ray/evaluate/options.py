"""What the command line, or a Python caller, says beside the configuration."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

from morpheus_ray.home_paths import expanded
from morpheus_ray.results.location_field import LocationField

NEED_TRUST = ("config", "base_url", "judge_base_url", "results_dir", "baseline")
"""They say where keys go, which code runs, or which files are written."""
_File = Annotated[Path, AfterValidator(expanded)]


class Options(BaseModel):
    """Each is named after its flag, and goes before the configuration."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    config: _File | None = None
    model: str | None = None
    base_url: str | None = None
    judge_model: str | None = None
    judge_base_url: str | None = None
    dimensions: str | None = None
    results_dir: LocationField | None = None
    baseline: _File | None = None
    update_baseline: bool = False
    new_scenarios: bool = False
    max_cost: float | None = None
    max_concurrent_requests: int | None = None
    prices: tuple[str, ...] = ()

    def absolute(self) -> Options:
        """With paths that hold in any folder, since a run may be resumed from another."""
        return self.model_copy(update={name: value.absolute() for name, value in self if isinstance(value, Path)})

    def needing_trust(self) -> list[str]:
        """As they would be typed."""
        named = ((name, value) for name, value in self.absolute() if name in NEED_TRUST and value)
        return [shlex.join([f"--{name.replace('_', '-')}", str(value)]) for name, value in named]

    def over(self, earlier: Options) -> Options:
        """An earlier endpoint holds only for the earlier model, as does a price that names none."""
        kept = dict(earlier)
        for model, endpoint in (("model", "base_url"), ("judge_model", "judge_base_url")):
            if getattr(self, model) not in (None, kept[model]):
                del kept[endpoint]
                kept["prices"] = tuple(price for price in earlier.prices if "=" in price)
        given = {name: value for name, value in self if value != Options.model_fields[name].default}
        return Options(**kept | given | {"prices": kept["prices"] + self.prices})
