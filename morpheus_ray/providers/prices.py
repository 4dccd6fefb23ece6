"""What tokens cost. The prices come with the installed genai-prices; nothing is fetched."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING

from morpheus_ray.events import Cost, ModelReplied, Record, Tokens
from morpheus_ray.providers.errors import ProviderError

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, TieredPrices

CACHE_WRITE_FACTOR = 1.25
PRICE_FORMS = "INPUT/OUTPUT, INPUT/CACHED/OUTPUT or INPUT/CACHED/CACHE_WRITE/OUTPUT, in USD per million tokens"
VENDORS = {
    "openai": "openai",
    "openai-chat": "openai",
    "openai-responses": "openai",
    "codex": "openai",
    "anthropic": "anthropic",
    "bedrock": "aws",
}


@dataclass(frozen=True)
class Price:
    """US dollars per million tokens."""

    input: float
    cached_input: float
    cache_write_input: float
    output: float

    @classmethod
    def parse(cls, text: str) -> Price:
        try:
            numbers = [float(part.strip().removeprefix("$")) for part in text.split("/")]
        except ValueError:
            numbers = []
        if not 2 <= len(numbers) <= 4 or not all(0 <= number < math.inf for number in numbers):
            raise ProviderError(f"The price {text!r} is not of the form {PRICE_FORMS}, such as 2/0.1/10.")
        fresh, *cache, output = numbers
        return cls(fresh, cache[0] if cache else fresh, cache[1] if cache[1:] else fresh * CACHE_WRITE_FACTOR, output)


def split_price(flag: str) -> tuple[str, str]:
    """The model that a value of `--price` names, if any, and the price's text."""
    name, _, text = flag.rpartition("=")
    return name.strip(), text.strip()


def cost_of(model_label: str, tokens: Tokens, price: Price | None = None) -> Cost | None:
    """The cost of one request to `provider:name`, or to a bare Codex model. None if the price is not known."""
    if (price := price or _known_price(model_label, tokens.input)) is None:
        return None
    uncached = max(tokens.input - tokens.cached_input - tokens.cache_write_input, 0)
    return Cost(
        uncached_input=uncached * price.input / 1e6,
        cached_input=tokens.cached_input * price.cached_input / 1e6,
        cache_write_input=tokens.cache_write_input * price.cache_write_input / 1e6,
        output=tokens.output * price.output / 1e6,
    )


def require_price(model_label: str, price: Price | None = None) -> None:
    """A limit on cost would never be reached by a model without a price."""
    if cost_of(model_label, Tokens(), price) is None:
        raise ProviderError(
            f"--max-cost needs the price of {model_label}, which is not known. Give it with --price, as {PRICE_FORMS}."
        )


def total_cost(records: Iterable[Record]) -> Cost | None:
    return sum_of_costs(record.event.cost for record in records if isinstance(record.event, ModelReplied))


def sum_of_costs(costs: Iterable[Cost | None]) -> Cost | None:
    """None if there is no cost, or one is unknown: a part of a sum would pass for all of it."""
    every = list(costs)
    known = [cost for cost in every if cost is not None]
    return sum(known, Cost()) if every and len(known) == len(every) else None


def _known_price(model_label: str, input_tokens: int) -> Price | None:
    provider, colon, name = model_label.strip().lower().partition(":")
    vendor, name = (VENDORS.get(provider), name) if colon else ("openai", provider)
    if vendor is None or (model := _listed(vendor, name)) is None:
        return None
    listed = model.get_prices(datetime.now(UTC))
    if listed.input_mtok is None or listed.output_mtok is None:
        return None
    fresh = _at_length(listed.input_mtok, input_tokens)
    read, write = listed.cache_read_mtok, listed.cache_write_mtok
    return Price(
        input=fresh,
        cached_input=fresh if read is None else _at_length(read, input_tokens),
        cache_write_input=fresh * CACHE_WRITE_FACTOR if write is None else _at_length(write, input_tokens),
        output=_at_length(listed.output_mtok, input_tokens),
    )


@functools.lru_cache(maxsize=256)
def _listed(vendor: str, name: str) -> ModelInfo | None:
    from genai_prices import Usage, calc_price

    try:
        return calc_price(Usage(input_tokens=0), name, provider_id=vendor).model
    except LookupError:
        return None


def _at_length(rate: Decimal | TieredPrices, input_tokens: int) -> float:
    from genai_prices.types import calc_unit_price

    return float(calc_unit_price(rate, 1, input_tokens, 1))
