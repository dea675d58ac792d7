"""What the upstream servers offer, under the names that the host sees, and which server each thing leads to."""

import asyncio
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from mcp import MCPError, types

from tokenless.settings import Warn
from tokenless_mcp.upstream import Upstream


class Entry(NamedTuple):
    """A tool, prompt, resource or template, as its server lists it."""

    upstream: Upstream
    item: Any


class Catalog:
    """Lists that are fetched afresh whenever the host asks for them, and kept to route its other requests."""

    def __init__(self, upstreams: Sequence[Upstream], reserved: Collection[str], warn: Warn) -> None:
        self.upstreams = upstreams
        self._reserved = reserved
        self._warn = warn
        self._lists: dict[str, dict[str, Entry]] = {}

    async def refresh(self, kind: str) -> dict[str, Entry]:
        """The `tools` or `prompts` by name, or the `resources` or `resource_templates` by URI, in a fixed order."""
        listed = await asyncio.gather(*(upstream.list_all(kind) for upstream in self.upstreams))
        entries: dict[str, Entry] = {}
        for upstream, items in zip(self.upstreams, listed, strict=True):
            if kind == "tools":  # a server that reordered them would void the prompt cache
                items = sorted(filter(upstream.config.offers, items), key=lambda tool: tool.name)
            for item in items:
                key = self._key(kind, upstream, item)
                if key in entries:
                    self._warn(f"{key!r} of the server {upstream.name!r} is left out: another has that name")
                entries.setdefault(key, Entry(upstream, item))
        self._lists[kind] = entries
        return entries

    async def find(self, kind: str, key: str) -> Entry | None:
        """One entry. A host need not have listed it through us: it may have kept the list from an earlier run."""
        return self._lists.get(kind, {}).get(key) or (await self.refresh(kind)).get(key)

    async def prompt(self, name: str) -> Entry:
        """The prompt that the host knows by `name`."""
        if entry := await self.find("prompts", name):
            return entry
        raise MCPError(types.INVALID_PARAMS, f"Unknown prompt: {name}")

    async def holders(self, uri: str) -> Sequence[Upstream]:
        """The servers that may have a resource, likeliest first. A tool can link to one that is in no list."""
        if entry := await self.find("resources", uri):
            return [entry.upstream]
        templates = (await self.refresh("resource_templates")).items()
        fitting = [entry.upstream for template, entry in templates if uri.startswith(template.partition("{")[0])]
        return list(dict.fromkeys(fitting)) or self.upstreams

    def _key(self, kind: str, upstream: Upstream, item: Any) -> str:
        if kind.startswith("resource"):
            return str(item.uri if kind == "resources" else item.uri_template)
        # The name follows from the file alone. If it depended on what other servers offer just now, the host's
        # approval of one server's tool could pass to another's.
        if len(self.upstreams) == 1 and not (kind == "tools" and item.name in self._reserved):
            return str(item.name)
        return f"{re.sub('[^A-Za-z0-9_-]', '_', upstream.name)}__{item.name}"
