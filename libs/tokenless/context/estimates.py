"""The efficiency log's estimate of a request's size, four bytes to a token."""

from collections.abc import Iterable

from tokenless.compress.tokens import estimate_bytes
from tokenless.context.decisions import Decision, Economics, Evidence
from tokenless.context.request import Message, Request, encode, utf8_size

_MAX_LIMIT = 256_000


def message_tokens(message: Message) -> int:
    """The size of one message as it now stands."""
    texts = [*message.texts, *(text for result in message.results for text in result.texts)]
    size = sum([utf8_size(text.value) for text in texts]) + message.reasoning_bytes
    if message.calls:
        size += len(encode([{"id": call.id, "name": call.name, "arguments": call.given} for call in message.calls]))
    return estimate_bytes(size) + 4 + 32 * len(message.images)


def request_tokens(request: Request) -> int:
    """The size of the whole request as it now stands."""
    system = estimate_bytes(sum(utf8_size(text.value) for text in request.system)) + 4 if request.system else 0
    return system + tokens_of(request.messages) + estimate_bytes(len(request.tool_schema))


def tokens_of(messages: Iterable[Message]) -> int:
    """The size of some messages."""
    return sum(map(message_tokens, messages))


def limit_of(evidence: Evidence) -> int:
    """The size that counts as a full context, or 0 if the model's window is unknown."""
    return min(evidence.context_window or 0, _MAX_LIMIT)


def pressure(tokens: int, limit: int) -> int:
    """`tokens` in percent of `limit`, rounded half up."""
    return (200 * tokens + limit) // (2 * limit) if limit else 0


def economics(evidence: Evidence, future_requests: int = 0) -> Economics:
    """What is known of prices, before anything is computed from them."""
    rates = evidence.cache_hit, evidence.cache_miss, evidence.output
    return Economics(None not in rates, evidence.currency, *rates, evidence.preceding_cached_tokens, future_requests)


def sized(decision: Decision, request: Request, original: int, sent: int, evidence: Evidence) -> Decision:
    """`decision` with the sizes that every record has. `request` holds the full history."""
    limit, roles = limit_of(evidence), [message.role for message in request.messages if message.texts]
    return decision._replace(
        original_estimated_tokens=original,
        sent_estimated_tokens=sent,
        effective_context_limit=limit,
        original_context_percent=pressure(original, limit),
        sent_context_percent=pressure(sent, limit),
        system_messages_preserved=roles.count("system") + bool(request.system),
        user_messages_preserved=roles.count("user"),
    )
