"""The user's own prices, from `limits.prices` and `--price`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from morpheus_ray.evaluate.errors import EvaluationError
from morpheus_ray.providers import ModelSettings, Price, ProviderError, split_price
from morpheus_ray.yaml_files import choices

UNNAMED = ""


class Prices:
    def __init__(self, written: Mapping[str, str], flags: Iterable[str]) -> None:
        # The later of two counts, whether it names the provider or not.
        self._given = [(name, Price.parse(text)) for name, text in written.items()]
        for flag in flags:
            name, text = split_price(flag)
            try:
                self._given.append((name, Price.parse(text)))
            except ProviderError as error:
                raise EvaluationError(f"--price {flag}: {error}") from None

    def put_on(self, model: ModelSettings) -> ModelSettings:
        fitting = (price for name, price in reversed(self._given) if name in (model.label, model.name, UNNAMED))
        return replace(model, price=next(fitting, None))

    def check_names(self, typed: Iterable[str], models: Collection[ModelSettings]) -> None:
        """Only flags typed now must name one of the models: a file or an earlier run may have had others."""
        labels = sorted({model.label for model in models})
        if len(labels) > 1 and any(name == UNNAMED for name, _ in self._given):
            raise EvaluationError(f"--price: write MODEL=PRICE, and choose from {', '.join(labels)}")
        for flag in typed:
            if (name := split_price(flag)[0]) not in (UNNAMED, *labels, *(model.name for model in models)):
                raise EvaluationError(f"--price {flag}: write MODEL=PRICE, and {choices(name, labels)}")
