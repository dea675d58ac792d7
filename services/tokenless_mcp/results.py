"""A tool result with views in place of its texts.

Some hosts show the model `structuredContent` and others the text blocks. So a result that has both changes only if
both can change alike, and only into what the tool's output schema allows. Otherwise no saving is made or booked.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for
from referencing import Registry

from tokenless.compress import jsontext

Json = dict[str, Any]
View = Callable[..., str]
"""`Toolbox.view`, lacking only the text and what is particular to it."""


def shorten(result: Json, output_schema: Json | None, view: View, shown: Callable[[str], str | None]) -> Json:
    """`result`, as it came over the wire, with views where they pay. `shown` is `Host.shown`."""
    blocks, structured = result["content"], result.get("structuredContent")
    texts = [block["text"] for block in blocks if _is_text(block)]
    if structured is None and shown(whole := "\n".join(texts)):  # the host's limit is on all the blocks together
        text = view(whole, shown=shown(whole))
        return result if text == whole else result | {"content": _with_text(blocks, text)}
    if structured is None:
        content = [block | {"text": view(block["text"])} if _is_text(block) else block for block in blocks]
        return result | {"content": content}
    members = structured if isinstance(structured, dict) else {}
    holders = [key for key, value in members.items() if [value] == texts]
    if holders:
        original = texts[0]

        def rebuild(text: str) -> Any:
            return members | dict.fromkeys(holders, text)
    elif mirrored := next((each for each in _readings(texts, structured) if json.loads(each) == structured), None):
        original, rebuild = mirrored, json.loads  # type: ignore[assignment]
    else:
        return result
    text = view(
        original, shown=shown(original), keep_json=not holders, accept=lambda it: _conforms(rebuild(it), output_schema)
    )
    if text == original:
        return result
    return result | {"content": _with_text(blocks, text), "structuredContent": rebuild(text)}


def scrubbed(result: Json, scrub: Callable[[Any], Any]) -> Json:
    """`result` with `scrub` applied to all but its media, whose base64 may look like a secret by chance."""
    blocks = [b if "data" in b or "blob" in b.get("resource", ()) else scrub(b) for b in result["content"]]
    return {key: blocks if key == "content" else scrub(value) for key, value in result.items()}


def _is_text(block: Json) -> bool:
    """Whether this is text for the model, and not for the user alone."""
    return block["type"] == "text" and (block.get("annotations") or {}).get("audience") != ["user"]


def _readings(texts: list[str], structured: Any) -> Iterator[str]:
    """The JSON documents that `texts` may spell out: servers write a value whole, or unwrapped, or an item a block.

    They are made from the texts because those still have every number as the server wrote it.
    """
    values: list[Any] = [texts or structured]
    with suppress(ValueError):
        items = [jsontext.loads(text) for text in texts]
        values += [items, *items] if len(items) == 1 else [items]
    wrapper = next(iter(structured)) if isinstance(structured, dict) and len(structured) == 1 else None
    for value in values:
        yield jsontext.dumps(value)
        if wrapper is not None:
            yield jsontext.dumps({wrapper: value})


def _conforms(value: Any, schema: Json | None) -> bool:
    if schema is None:
        return True
    kind = validator_for(schema, Draft202012Validator)
    # With a registry of its own, the validator fetches no URL that a schema names.
    return bool(kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER).is_valid(value))


def _with_text(blocks: list[Json], text: str) -> list[Json]:
    """`blocks` with `text` in the first text block, and no other."""
    first = next(filter(_is_text, blocks), None)
    kept = (block for block in blocks if block is first or not _is_text(block))
    return [block | {"text": text} if block is first else block for block in kept]
