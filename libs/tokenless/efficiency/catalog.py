"""The user's own prices: a TOML file with a table for each model."""

import re
import tomllib
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from tokenless.efficiency.cost import decimal
from tokenless.errors import InvalidInputError

_RATE = re.compile(r"input|output|cache_read|cache_write(_\d+[mh])?")

Rates = dict[str, Decimal]
"""Per million tokens, by the names that `_RATE` allows."""


class Entry(NamedTuple):
    """One model's prices. The rates of `tiers[N]` apply to the whole of a request with more than N prompt tokens."""

    currency: str
    rates: Rates
    tiers: dict[int, Rates]

    def rates_for(self, prompt_tokens: int) -> Rates:
        """The rates of a request of that size."""
        reached = (self.tiers[above] for above in sorted(self.tiers) if prompt_tokens > above)
        return {name: rate for rates in (self.rates, *reached) for name, rate in rates.items()}


def load(path: Path) -> dict[str, Entry]:
    """The entries by model name, in lower case."""
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"), parse_float=Decimal)
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"cannot read the prices in {path}: {error}") from None
    entries = {}
    for model, table in tables.items():
        try:
            entries[model.lower()] = _entry(_lowered(table))
        except ValueError as error:
            raise InvalidInputError(f"{path}: [{model}]: {error}") from None
    return entries


def _entry(table: dict[str, Any]) -> Entry:
    currency, listed = table.pop("currency", None), table.pop("tiers", [])
    if not isinstance(listed, list):
        raise ValueError("`tiers` must be a list of tables")
    tiers = {}
    for tier in map(_lowered, listed):
        if type(above := tier.pop("above", None)) is not int:
            raise ValueError("each tier needs `above`, a whole number of prompt tokens")
        tiers[above] = _rates(tier)
    rates = _rates(table)
    if not (isinstance(currency, str) and currency.strip() and {"input", "output"} <= rates.keys()):
        raise ValueError("`currency`, `input` and `output` are required")
    return Entry(currency.strip().upper(), rates, tiers)


def _rates(table: Mapping[str, Any]) -> Rates:
    rates = {}
    for name, value in table.items():
        if isinstance(value, dict):
            raise ValueError("put a model name that has a dot in quotes")
        if not _RATE.fullmatch(name):
            raise ValueError(f"`{name}` is not input, output, cache_read, cache_write or cache_write_<lifetime>")
        if (rate := decimal(str(value))) is None:
            raise ValueError(f"`{name}` must be a number that is not negative")
        rates[name] = rate
    return rates


def _lowered(table: object) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError("it must be a table")
    return {name.lower(): value for name, value in table.items()}
