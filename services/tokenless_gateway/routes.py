"""Where a request goes. A caller chooses among the configured upstreams, and can name no other."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from tokenless.errors import InvalidInputError

TASK_ID = r"[A-Za-z0-9][\w.:-]{0,127}"
TASK_PREFIX = "/tokenless/task/"
NAMED_PREFIX = "/tokenless/to/"

_TARGET = re.compile(
    rf"(?:{TASK_PREFIX}(?P<task>{TASK_ID}))?(?:{NAMED_PREFIX}(?P<name>\w+))?(?!/tokenless/)(?P<rest>(?:[/?].*)?)",
    re.ASCII,
)


class Upstream(NamedTuple):
    """A provider's base URL, and the proxy that the environment names for it."""

    base: str
    proxy: str | None

    @classmethod
    def at(cls, text: str) -> "Upstream":
        """Check a URL. No message quotes it, as it may hold a key."""
        try:
            url = URL(text.strip())
        except ValueError:
            url = URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise InvalidInputError("an upstream must be an http:// or https:// URL, such as https://api.anthropic.com")
        if url.user or url.password or url.query_string or url.fragment:
            raise InvalidInputError("an upstream's URL may hold no credentials or query: only the caller's are used")
        # Only a tunnel: through a plain HTTP proxy, the caller's key would be in the clear.
        proxied = url.scheme == "https" and not proxy_bypass(url.host)
        return cls(str(url).rstrip("/"), getproxies().get("https") if proxied else None)


class Route(NamedTuple):
    """One request's destination, and the task that its path names."""

    url: URL
    proxy: str | None
    task_id: str | None


def upstreams(specs: Iterable[str]) -> dict[str, Upstream]:
    """The upstreams by name, from `URL` and `NAME=URL`. The one without a name is under ''."""
    found = {}
    for spec in specs:
        name, url = named.groups() if (named := re.fullmatch(r"(\w+)=(.*)", spec.strip(), re.ASCII)) else ("", spec)
        if name in found:
            raise InvalidInputError(f"two upstreams have {f'the name {name}' if name else 'no name'}; use NAME=URL")
        found[name] = Upstream.at(url)
    return found


def find(known: Mapping[str, Upstream], target: str, headers: Mapping[str, str]) -> Route | None:
    """The route of a request for `target`, which is a path and query as they were sent."""
    if not (parts := _TARGET.fullmatch(target)):
        return None
    name, rest = parts["name"] or "", parts["rest"]
    # Codex has one setting for its base URL, but two backends, and picks by how the user signed in.
    if name == "codex" and "chatgpt-account-id" in headers and "chatgpt" in known:
        name = "chatgpt"
    if not (upstream := known.get(name)):
        return None
    # OpenAI's base URLs end in /v1 and Anthropic's do not, so users give it on both sides.
    base = upstream.base.removesuffix("/v1") if rest.startswith("/v1/") else upstream.base
    return Route(URL(base + rest, encoded=True), upstream.proxy, parts["task"])
