"""The view that each result would have got: from the hook in Claude Code, and from the gateway in Codex."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tokenless.compress import engine, tokens
from tokenless.compress.view import ContentType
from tokenless.context.results import Framed, command_of, is_verbatim
from tokenless.hosts import claude_code
from tokenless.hosts.results import ToolCall, read_saved
from tokenless.protocol.operations import OWN_PROXY_PREFIX
from tokenless.protocol.types import Attribution
from tokenless.replay.transcripts import CLAUDE_CODE, Result
from tokenless.runtime import Runtime
from tokenless.settings import Settings, Switch, Warn
from tokenless.stash import never_stored
from tokenless.v1.events_pb2 import Event, OutputCompressed

LEFT_ALONE = "left_alone"
"""The kind of a result for which no view is tried: a file's text, a short result, or one that no hook can reach."""

_SAVED = re.compile(r"<persisted-output>\n.*saved to: .*[/\\](.+\.txt)\n")


class Saving(NamedTuple):
    """One result's o200k_base tokens, and how many of them its view does without."""

    tool: str
    kind: str
    tokens: int
    saved: int


class Viewer:
    """The product's own runtime under the user's settings, with stores that keep nothing."""

    def __init__(self, settings: Settings, warn: Warn) -> None:
        off, here = Switch(False), settings.suite._replace(compressor_url="")
        settings = settings._replace(compression=Switch(True), stats=off, sls=off, relayed=False, suite=here)
        self._fact = OutputCompressed()
        self._runtime = Runtime(settings, warn, "replay", _NoStash(), self._note)

    def saving(self, result: Result, transcript: Path) -> Saving:
        """What would have become of a result in `transcript`."""
        before = saved = 0
        kind = LEFT_ALONE
        for text in result.texts:
            # A host that cuts by UTF-16 units can leave half a character, which has no token count.
            framed = Framed.of(text if text.isascii() else text.encode(errors="replace").decode())
            self._fact = OutputCompressed()
            view = self._view(result, framed, transcript)
            body = self._fact.before.exact_tokens or tokens.count(framed.body)
            before += body + tokens.count(framed.head + framed.tail)
            saved += body - self._fact.after.exact_tokens if view else 0
            if self._fact.disposition and (view or kind == LEFT_ALONE):
                kind = self._fact.content_type or ContentType.UNKNOWN
        return Saving(result.call.name, kind, before, saved)

    def _view(self, result: Result, framed: Framed, transcript: Path) -> str | None:
        name, failed = result.call.name, result.failed or framed.failed
        hooked = result.host == CLAUDE_CODE
        if hooked and (failed or not re.fullmatch(claude_code.TOOLS, name) or name.startswith(OWN_PROXY_PREFIX)):
            return None
        if not hooked and is_verbatim(result.call):
            return None
        command = None if hooked and name != "Bash" else command_of(result.call)
        call = ToolCall(self._runtime, Attribution(result.host), name, True, command, int(failed))
        if hooked and (note := _SAVED.match(framed.body)):
            session = transcript.parent.parent if transcript.parent.name == "subagents" else transcript.with_suffix("")
            folder = session / "tool-results"
            return call.view(read_saved(str(folder / note[1]), folder), framed.body)
        return call.view(framed.body) if len(framed.body) >= engine.MIN_CHARS else None

    def _note(self, event: Event) -> None:
        self._fact = event.output_compressed


class _NoStash:
    def put(self, texts: Mapping[str, bytes]) -> int:
        return 0

    def get(self, key: str, *, renew: bool = True) -> bytes:
        raise never_stored(key)

    def clear(self) -> None:
        pass

    def close(self) -> None:
        pass
