"""How much of a command's output the shell tool of each host shows, at that host's default settings."""

from collections.abc import Mapping

_CLAUDE_INLINE_CHARS = 30_000
_CLAUDE_PREVIEW_CHARS = 2_250
_CLAUDE_FAILURE_CHARS = 10_000
_CHARS_BY_VARIABLE = {"CODEX_THREAD_ID": 40_000, "GEMINI_CLI": 40_000, "OPENCODE": 51_200}
_OPENCODE_LINES = 2_000


def shown_of(text: str, env: Mapping[str, str], *, failed: bool) -> str | None:
    """As much of `text` as the host that set `env` would show, or None if that is all of it or no host is known.

    It stands for the host's own text in size only. Under nested hosts the least counts, so no saving is overstated.
    """
    limits = [chars for name, chars in _CHARS_BY_VARIABLE.items() if env.get(name)]
    if env.get("OPENCODE"):
        limits.append(len("\n".join(text[: _CHARS_BY_VARIABLE["OPENCODE"]].split("\n")[:_OPENCODE_LINES])))
    if env.get("CLAUDECODE") and (failed or len(text) > _CLAUDE_INLINE_CHARS):
        limits.append(_CLAUDE_FAILURE_CHARS if failed else _CLAUDE_PREVIEW_CHARS)
    return text[: min(limits)] if limits and min(limits) < len(text) else None
