"""Quotes, from the user's catalog or else from the data that genai-prices ships. Nothing is fetched."""

import re
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from genai_prices.data import providers
from genai_prices.types import ModelInfo, TieredPrices

from tokenless.efficiency import catalog
from tokenless.efficiency.catalog import Entry
from tokenless.efficiency.cost import DEFAULT_TTL, UNIT
from tokenless.efficiency.times import utc_text
from tokenless.v1.efficiency_pb2 import Price

_SHORTEST_TTLS = ("5m", "30m")  # Anthropic's and OpenAI's: what a plain cache write buys
_RATES = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
_LIMITATION = "Catalog rates for model tokens at the start of the task; not an invoice."


class Billed(NamedTuple):
    """What the rates of a request depend on."""

    model: str
    upstream: str = ""
    prompt_tokens: int = 0
    variant: tuple[tuple[str, str], ...] = ()
    """A service tier or speed other than the standard one, as the provider reported it."""


class Prices:
    """The catalogs as they were when this was made. A bad `own` file is an `InvalidInputError`."""

    def __init__(self, own: Path | None = None) -> None:
        self._own = catalog.load(own) if own else {}

    def quote(self, billed: Billed, at: datetime) -> Price:
        """The rates of one request at the time `at`."""
        entry, confidence = self._own.get(billed.model.lower()), "confirmed"
        if entry is None:
            model, confidence = _listed(billed.model, billed.upstream)
            entry = _entry(model, at, dict(billed.variant)) if model else None
        elif billed.variant:
            entry = None  # the user's rates are the standard ones
        if entry is None:
            return Price(status="unavailable")
        rates = {name: f"{rate:f}" for name, rate in entry.rates_for(billed.prompt_tokens).items()}
        writes = {name.removeprefix("cache_write_"): rate for name, rate in rates.items() if "cache_write_" in name}
        if "cache_write" in rates:
            writes = dict.fromkeys((DEFAULT_TTL, *_SHORTEST_TTLS), rates["cache_write"]) | writes
        return Price(
            status="captured",
            quote_at_utc=utc_text(at),
            unit=UNIT,
            currency=entry.currency,
            input_cache_hit=rates.get("cache_read"),
            input_cache_miss=rates["input"],
            output=rates["output"],
            cache_write_rates=writes,
            confidence=confidence,
            peak=False,
            limitation=_LIMITATION,
        )


def context_window(model: str, upstream: str) -> int | None:
    """The tokens that a model takes in, if it is listed."""
    listed, _ = _listed(model, upstream)
    return listed.context_window if listed else None


@lru_cache(256)  # the library's own caches grow with every name that a client sends
def _listed(model: str, upstream: str) -> tuple[ModelInfo | None, str]:
    """The upstream's listing of a model. If we do not know the upstream, its maker's, which is less sure to apply."""
    seller = next((each for each in providers if re.match(each.api_pattern, upstream)), None)
    makers = (each for each in providers if each.model_match and each.model_match.is_match(model.lower()))
    provider = seller or next(makers, None)
    found = provider.find_model(model, all_providers=providers) if provider else None
    return found, "reported" if seller else "verify_live"


def _entry(model: ModelInfo, at: datetime, variant: dict[str, str]) -> Entry | None:
    if variant and not any(each.when == variant for each in model.price_variants or ()):
        return None
    listed = model.get_prices(at, variant)
    if (
        listed.input_mtok is None
        or listed.output_mtok is None
        or listed.requests_kcount
        or listed.output_reasoning_mtok
    ):
        return None
    entry = Entry("USD", {}, {})
    for name in _RATES:
        rate = getattr(listed, f"{name}_mtok")
        if rate is None and name in ("cache_read", "cache_write"):
            rate = listed.input_mtok  # to genai-prices, tokens with no rate of their own are plain input
        if isinstance(rate, TieredPrices):
            entry.rates[name] = rate.base
            for tier in rate.tiers:
                entry.tiers.setdefault(tier.start, {})[name] = tier.price
        elif rate is not None:
            entry.rates[name] = rate
    return entry
