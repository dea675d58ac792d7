"""Carries each saving through the later requests of its conversation, and prices it where it would have lain."""

from collections.abc import Hashable, Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from tokenless.efficiency import cost
from tokenless.efficiency.cost import Cost
from tokenless.efficiency.prices import Billed, Prices
from tokenless.efficiency.replies import Reply
from tokenless.replay.transcripts import Compaction, Request
from tokenless.replay.views import Saving
from tokenless.v1.efficiency_pb2 import Usage


class Charge(NamedTuple):
    """One request as it was, and as it would have been. `input_tokens` is None if it has no usage."""

    key: Hashable
    model: str
    cost: Cost
    input_tokens: int | None = None
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    saved_tokens: int = 0
    lower_cost: Cost = Cost()


def charges(steps: Iterable[Request | Saving | Compaction], prices: Prices) -> Iterator[Charge]:
    """The requests of one conversation."""
    first = previous = carried = new_tokens = new_saved = 0
    for step in steps:
        if isinstance(step, Compaction):
            first = previous = carried = new_tokens = new_saved = 0
            continue
        if isinstance(step, Saving):
            new_tokens, new_saved = new_tokens + step.tokens, new_saved + step.saved
            continue
        reply = Reply()
        reply.read(step.reply)
        usage = reply.usage
        price = prices.quote(Billed(step.model, "", usage.prompt_tokens, reply.variant), _time(step.time))
        if not (prompt := usage.prompt_tokens):
            yield Charge(step.key, step.model, cost.of_usage(usage, price))
            continue
        # A prompt that grew by less than its new results has lost something: to a rewind, to the host's clearing of
        # old results, or to another tokenizer. No transcript says what, so it all comes off the saving.
        lost = max(previous + new_tokens - prompt, 0)
        old = max(carried - lost, 0)
        carried = max(carried + new_saved - lost, 0)
        # Results lie between the first prompt and the last one, and the cache serves a prefix.
        hit = min(max((usage.cached_tokens - first) / max(previous - first, 1), 0), 1)
        yield Charge(
            step.key,
            step.model,
            cost.of_usage(usage, price),
            prompt,
            usage.cached_tokens,
            sum(usage.cache_write_tokens.values()),
            carried,
            cost.of_usage(_without(usage, carried, round(old * hit)), price),
        )
        first, previous, new_tokens, new_saved = first or prompt, prompt, 0, 0


def _without(usage: Usage, saved: int, read: int) -> Usage:
    """`usage` less `saved` tokens: `read` of them from the cache, the others evenly from writes and plain input."""
    uncached = max(usage.prompt_tokens - usage.cached_tokens, 0)
    read = min(max(read, saved - uncached), usage.cached_tokens)
    less = Usage()
    less.CopyFrom(usage)
    less.prompt_tokens -= saved
    if read:
        less.cached_tokens -= read
    for lifetime, count in usage.cache_write_tokens.items():
        less.cache_write_tokens[lifetime] = count * max(uncached - saved + read, 0) // max(uncached, 1)
    return less


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        return datetime.now(UTC)
