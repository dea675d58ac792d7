"""The calls that name their transformation: a JSON response, tool schemas, or TOON."""

from typing import Any

from tokenless.compress import jsontext
from tokenless.compress.engine import Choice, weigh
from tokenless.compress.json_shrink import DEFAULT_LIMITS, Limits, shrink
from tokenless.compress.markers import RecoveryMethod
from tokenless.compress.view import ContentType
from tokenless.errors import InvalidInputError, TokenlessError
from tokenless.protocol.types import Attribution
from tokenless.runtime import Call, Outcome, Runtime

MIN_TOON_CHARS = 500


def compress_response(
    runtime: Runtime, content: str | bytes, who: Attribution, limits: Limits, *, stash: bool, may_lose: bool
) -> Outcome:
    """Shrink JSON to JSON. With no `stash`, the limits cut for good if `may_lose`, and otherwise not at all.

    The lossless setting outranks them all.
    """
    if runtime.settings.lossless or not (stash or may_lose):
        limits = Limits()
    elif not stash:
        given = {name: limit for name, limit in limits._asdict().items() if limit is not None}
        limits = DEFAULT_LIMITS._replace(**given)

    def choose(text: str, instruction: str) -> Choice:
        draft = shrink(_parse(text), instruction, limits, runtime.settings.max_view_chars)
        return Choice(ContentType.JSON, weigh(text, draft))

    return runtime.compress(_call("compress-response", content, who, stash), choose)


def compress_schema(
    runtime: Runtime, content: str | bytes, who: Attribution, *, stash: bool = True, batch: bool = False
) -> Outcome:
    """Shrink one tool schema, an array of them, or a request that holds them."""

    def choose(text: str, instruction: str) -> Choice:
        if batch and not isinstance(_parse(text), list):
            raise TokenlessError("Expected a JSON array for --batch mode")
        return choose_schemas(text, instruction)

    return runtime.compress(_call("compress-schema", content, who, stash), choose)


def compress_toon(runtime: Runtime, content: str | bytes, who: Attribution, min_chars: int = MIN_TOON_CHARS) -> Outcome:
    """Encode JSON as TOON, if that decodes to the same value."""
    from tokenless.compress import toon

    def choose(text: str, _instruction: str) -> Choice:
        value = _parse(text)
        if len(text) < min_chars:
            return Choice(ContentType.JSON, exact=True)
        return Choice(ContentType.JSON, weigh(text, toon.encode(value)))

    return runtime.compress(Call("compress-toon", content, who), choose)


def choose_schemas(text: str, instruction: str) -> Choice:
    """The view of a document of tool schemas."""
    from tokenless.compress.schemas import compress_schemas

    return Choice(ContentType.JSON, weigh(text, compress_schemas(_parse(text), instruction)))


def _call(operation: str, content: str | bytes, who: Attribution, stash: bool) -> Call:
    return Call(operation, content, who, RecoveryMethod.shell() if stash else RecoveryMethod(), stash=stash)


def _parse(text: str) -> Any:
    try:
        return jsontext.loads(text.removeprefix("\ufeff"))
    except ValueError as error:
        raise InvalidInputError(f"JSON parse error: {error}") from None
