"""How much of a command's output the shell tool of each host shows, at that host's default settings."""

from collections.abc import Mapping

from tokenless.hosts import claude_code, opencode

_CHARS_BY_VARIABLE = {"CODEX_THREAD_ID": 40_000, "GEMINI_CLI": 40_000}


def shown_of(text: str, env: Mapping[str, str], *, failed: bool) -> str | None:
    """As much of `text` as the host that set `env` would show, or None if that is all of it or no host is known.

    It stands for the host's own text in size only. Under nested hosts the least counts, so no saving is overstated.
    """
    shown = [text[:chars] for name, chars in _CHARS_BY_VARIABLE.items() if env.get(name)]
    if env.get("OPENCODE"):
        shown.append(opencode.shown_of_bash(text))
    if env.get("CLAUDECODE"):
        shown.append(claude_code.shown_of_bash(text, failed=failed))
    return min((part for part in shown if len(part) < len(text)), key=len, default=None)
