"""Merges entries into a settings document and takes them out again. Pure: text in, text out."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple, Protocol

from tokenless.hosts.setup.jsonc import Keys


class Syntax(Protocol):
    """A module that edits one kind of document."""

    EMPTY: str

    def loads(self, text: str, /) -> Any: ...
    def add(self, text: str, parent: Keys, key: str | None, value: object) -> str: ...
    def remove(self, text: str, parent: Keys, key: str | int) -> str: ...


class Entry(NamedTuple):
    """A value under `key` in the mapping at `parent` or, without a key, in the list there."""

    parent: tuple[str, ...]
    key: str | None
    value: Any
    is_ours: Callable[[Any], bool]
    """Also true of what an installation at another path wrote."""

    def found(self, data: Any) -> dict[Any, Any]:
        """Our values in `data`, by key or index."""
        container = _at(data, self.parent) or ()
        if container and not isinstance(container, list if self.key is None else dict):
            raise ValueError(f"{'.'.join(self.parent)} is not {'a list' if self.key is None else 'a mapping'}")
        members = container.items() if isinstance(container, dict) else enumerate(container)
        return {key: value for key, value in members if self.key in (None, key) and self.is_ours(value)}

    def is_in(self, data: Any) -> bool:
        """Whether `data` has this very value, with or without what the user added to it."""
        return any(_updated(old, self.value) == old for old in self.found(data).values())


def merge(syntax: Syntax, text: str, entries: Iterable[Entry]) -> str:
    """`text` with each entry in it once. A server of the user's own under our name stays."""
    for entry in entries:
        data, value = syntax.loads(text), entry.value
        if entry.is_in(data):
            continue
        if outdated := entry.found(data):
            text, value = _without(syntax, text, entry), _updated(next(iter(outdated.values())), value)
            data = syntax.loads(text)
        keys: list[Any] = [*entry.parent, entry.key]
        if entry.key and _at(data, keys) is not None:
            continue
        while len(keys) > 1 and _at(data, keys[:-1]) is None:
            key = keys.pop()
            value = [value] if key is None else {key: value}
        if not isinstance(_at(data, keys[:-1]), list if keys[-1] is None else dict):
            raise ValueError(f"{'.'.join(keys[:-1])} is not {'a list' if keys[-1] is None else 'a mapping'}")
        text = syntax.add(text, keys[:-1], keys[-1], value)
    return text


def users_own(data: Any, entries: Sequence[Entry]) -> list[list[str]]:
    """What `unmerge` would take for ours, though `data` has it already: empty containers, and the same plain rule."""
    parents = sorted({entry.parent[:depth] for entry in entries for depth in range(len(entry.parent) + 1)})
    rules = [[*entry.parent, entry.value] for entry in entries if isinstance(entry.value, str) and entry.found(data)]
    return [list(keys) for keys in parents if _at(data, keys) in ({}, [])] + rules


def unmerge(syntax: Syntax, text: str, entries: Sequence[Entry], spared: list[list[str]]) -> str:
    """`text` without our entries and the containers that they leave empty, but for those in `spared`."""
    for entry in reversed(entries):
        if [*entry.parent, entry.value] in spared or not entry.found(syntax.loads(text)):
            continue
        text = _without(syntax, text, entry)
        keys = list(entry.parent)
        while keys and keys not in spared and _at(syntax.loads(text), keys) in ({}, []):
            text = syntax.remove(text, keys[:-1], keys.pop())
    return text


def _updated(old: Any, new: Any) -> Any:
    """`new`, with the keys and the last list items that the user added to `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _updated(old.get(key), value) for key, value in new.items()}
    return old if isinstance(old, list) and isinstance(new, list) and old[: len(new)] == new else new


def _without(syntax: Syntax, text: str, entry: Entry) -> str:
    for key in reversed(entry.found(syntax.loads(text))):
        text = syntax.remove(text, entry.parent, key)
    return text


def _at(data: Any, keys: Sequence[str]) -> Any:
    def step(container: Any, key: str) -> Any:
        if container is not None and not isinstance(container, dict):
            raise ValueError(f"what should hold {key} is not a mapping")
        if container and key in container and container[key] is None:
            raise ValueError(f"{key} is null")
        return container.get(key) if container else None

    if data is None:
        raise ValueError("it holds only null")
    return reduce(step, keys, data)
