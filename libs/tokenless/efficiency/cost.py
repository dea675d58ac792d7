"""Exact costs, and sums of usage, in which what is unknown never turns into zero."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import MAX_PREC, Context, Decimal
from typing import Self

from tokenless.v1.efficiency_pb2 import Bill, ModelRequested, Price, Usage

UNIT = "per_million_tokens"
DEFAULT_TTL = "default"

_EXACT = Context(prec=MAX_PREC, traps=[])
_MAX_EXPONENT = 100  # exact sums of anything wider would need that many digits


@dataclass(frozen=True)
class Cost:
    """What is known to have been spent, by currency. With any of `gaps`, the true cost may be higher."""

    amounts: Mapping[str, Decimal] = field(default_factory=dict)
    gaps: frozenset[str] = frozenset()

    @classmethod
    def unknown(cls, gap: str) -> Self:
        """A cost of which nothing is known."""
        return cls(gaps=frozenset([gap]))

    @classmethod
    def from_bill(cls, bill: Bill) -> Self:
        """The cost that a summary recorded."""
        amounts = {currency: amount for currency, text in bill.amounts.items() if (amount := decimal(text)) is not None}
        return cls(amounts, frozenset([*bill.gaps, *["price_invalid"] * (len(amounts) < len(bill.amounts))]))

    @property
    def exact(self) -> bool:
        """Whether `amounts` is the whole cost."""
        return bool(self.amounts) and not self.gaps

    def to_bill(self) -> Bill:
        """The form that a summary records."""
        return Bill(amounts={name: _plain(amount) for name, amount in self.amounts.items()}, gaps=sorted(self.gaps))

    def __add__(self, other: "Cost") -> "Cost":
        added = {name: _EXACT.add(amount, self.amounts.get(name, 0)) for name, amount in other.amounts.items()}
        return Cost({**self.amounts, **added}, self.gaps | other.gaps)

    def __str__(self) -> str:
        known = " + ".join(f"{_plain(amount)} {currency}" for currency, amount in sorted(self.amounts.items()))
        if self.exact:
            return known
        reasons = ", ".join(sorted(self.gaps)).replace("_", " ") or "no model call was answered"
        return f"at least {known} ({reasons})" if any(self.amounts.values()) else f"unknown ({reasons})"


def decimal(text: str) -> Decimal | None:
    """The rate or amount that `text` spells, if it is one."""
    value = _EXACT.create_decimal(text)
    return value if value.is_finite() and value >= 0 and abs(value.adjusted()) <= _MAX_EXPONENT else None


def of_request(request: ModelRequested) -> Cost:
    """The cost of one model call."""
    return Cost() if request.refused else of_usage(request.usage, request.route.price)


def of_usage(usage: Usage, price: Price) -> Cost:
    """`usage` at one set of rates. Tokens with no known rate add nothing, and leave a gap."""
    gaps = set()
    if not usage.usage_object_reported or usage.evidence != "measured":
        gaps.add("usage_missing_or_partial")
    elif not (usage.HasField("prompt_tokens") and usage.HasField("completion_tokens")):
        gaps.add("invalid_usage")
    if usage.unknown_bucket:
        gaps.add("unknown_usage_bucket")
    if price.status != "captured" or price.unit != UNIT or not price.currency:
        return Cost(gaps=frozenset({*gaps, "price_unavailable"}))
    if not price.HasField("peak"):  # an imported one, which may have meant a multiplier
        return Cost(gaps=frozenset({*gaps, "unsupported_peak_quote"}))
    if price.unknown_bucket:
        gaps.add("unknown_price_bucket")
    lines = [(usage.completion_tokens, price.output)]
    uncached = usage.prompt_tokens - usage.cached_tokens - sum(usage.cache_write_tokens.values())
    if uncached >= 0 and (usage.HasField("cached_tokens") or price.input_cache_hit == price.input_cache_miss):
        lines += [(uncached, price.input_cache_miss), (usage.cached_tokens, price.input_cache_hit)]
        lines += [(count, price.cache_write_rates.get(ttl, "")) for ttl, count in usage.cache_write_tokens.items()]
    elif usage.HasField("prompt_tokens"):
        gaps.add("cache_split_missing_or_invalid")
    total = Decimal(0)
    for count, text in lines:
        if (rate := decimal(text)) is not None:
            total = _EXACT.fma(count, rate, total)
        elif count:
            gaps.add("rate_missing")
    return Cost({price.currency: _EXACT.scaleb(total, -6)} if total or not gaps else {}, frozenset(gaps))


def no_usage() -> Usage:
    """The usage of a call that reported none."""
    return Usage(usage_object_reported=False, evidence="unknown")


def add_usage(first: Usage | None, second: Usage) -> Usage:
    """The total of two parts: measured only if both are, and unknown only if both are."""
    parts = [second] if first is None else [first, second]
    counted = [part for part in parts if part.evidence in ("measured", "partial")]
    if not counted:
        return no_usage()
    total = Usage(
        usage_object_reported=True,
        evidence="measured" if all(part.evidence == "measured" for part in parts) else "partial",
        cache_write_tokens=sum((Counter(dict(part.cache_write_tokens)) for part in counted), Counter()),
        unknown_bucket=any(part.unknown_bucket for part in parts),
    )
    for name, known in (("prompt_tokens", any), ("completion_tokens", any), ("cached_tokens", all)):
        if known(part.HasField(name) for part in counted):
            setattr(total, name, sum(getattr(part, name) for part in counted))
    return total


def _plain(amount: Decimal) -> str:
    return f"{_EXACT.normalize(amount):f}"
