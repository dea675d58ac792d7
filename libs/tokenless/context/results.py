"""What a request says about a tool result: who printed it, what the host wrapped it in, and how to get it back."""

import re
import shlex
from contextlib import suppress
from typing import NamedTuple

from tokenless.compress.markers import RecoveryMethod
from tokenless.compress.printed import prints_files
from tokenless.context.request import Call, Request, decode, encode

_REMINDER = "<system-reminder>"
_HEAD = re.compile(
    r"""(?:\s*+<system-reminder>(?s:.*?)</system-reminder>\n*+)*+
    (?: (?:(?:Chunk\ ID|Wall\ time|Exit\ code|Process|Script|Original\ token|Total\ output)\b.*\n)++Output:\n
      | Exit\ code\ -?\d+\n
      | (?:<returncode>-?\d+</returncode>\n)? (?:<output>\n | <warning>[^<]*+</warning>\s*+<output_head>\n)?
    )?""",
    re.VERBOSE,
)
_FAILURE = re.compile(r"(?:Exit code:? |exited with code |<returncode>)-?[1-9]|Script failed")
_SHELLS = frozenset({"bash", "shell", "terminal", "exec", "command", "cmd"})
_READERS = frozenset({"read", "view", "open", "cat", "edit", "editor", "write", "patch", "replace"})
_INSTRUCTORS = frozenset({"skill", "task", "agent", "question", "plan"})
_SCRIPTED_COMMAND = re.compile(r'\bcmd"?\s*:\s*("(?:[^"\\\n]|\\["\\nt])*+")')
_FILE_NAME = re.compile(r"(?<![\w-])[\w-]++\.[A-Za-z]\w*|\b[A-Z]\w*file\b")
_SUBJECT_CHARS = 300
_LABEL_CHARS = 100


class Framed(NamedTuple):
    """A result's text: the tool's output, between the host's status lines and its reminders."""

    head: str
    body: str
    tail: str

    @classmethod
    def of(cls, text: str) -> "Framed":
        """Take `text` apart. All that follows a reminder counts as the host's."""
        start = head.end() if (head := _HEAD.match(text)) else 0
        end = text.find(_REMINDER, start)
        body = text[start:] if end < 0 else text[start:end].rstrip("\n")
        if text.endswith("<output>\n", 0, start):
            body = body.removesuffix("</output>")
        return cls(text[:start], body, text[start + len(body) :])

    @property
    def failed(self) -> bool:
        """Whether the host's status lines tell of a failure."""
        return bool(_FAILURE.search(self.head))

    def around(self, view: str) -> str:
        """The whole text, with `view` for its body."""
        if self.tail:
            view = view.rstrip("\n") + ("" if self.tail.startswith("\n") else "\n")
        return self.head + view + self.tail


def command_of(call: Call) -> str | None:
    """The shell command that `call` ran, if it ran one."""
    arguments = call.arguments
    if isinstance(arguments, str):  # a script that calls the shell tool
        return "\n".join(map(decode, _SCRIPTED_COMMAND.findall(arguments.replace("\t", " ")))) or arguments
    if not isinstance(arguments, dict) or _words(call.name) & _READERS:
        return None
    if isinstance(several := arguments.get("commands"), list):
        return "\n".join(map(str, several))
    command = arguments.get("command", arguments.get("cmd"))
    if isinstance(command, list):
        return shlex.join(map(str, command))
    return command if isinstance(command, str) else None


def is_verbatim(call: Call) -> bool:
    """Whether the tool gives a file's text, or instructions, which the agent must have word for word."""
    words = _words(call.name.rpartition("__")[2])
    if words & _READERS or {"file", "get"} <= words:
        return True
    return "__" not in call.name and bool(words & _INSTRUCTORS) and not words & {"get", "list", "search", "output"}


def shows_file(call: Call) -> bool:
    """Whether the result of `call` may be a file's text."""
    return is_verbatim(call) or prints_files(command_of(call) or "")


def subject(call: Call) -> str:
    """What `call` asked for. A command is the same one whatever its description or timeout."""
    return command_of(call) or encode(call.arguments).decode()


def file_names(call: Call) -> set[str]:
    """The files that `call` names at its start, without their folders."""
    return set(_FILE_NAME.findall(subject(call), 0, _SUBJECT_CHARS))


def words_of(call: Call) -> set[str]:
    """The words at the start of what `call` asked for."""
    return set(re.findall(r"\w+", subject(call)[:_SUBJECT_CHARS]))


def label(call: Call) -> str:
    """`call` in a few words, by which a model can find it again."""
    text = " ".join(subject(call).split())
    if len(text) > _LABEL_CHARS:
        text = f"{text[: _LABEL_CHARS // 3]}…{text[-2 * _LABEL_CHARS // 3 :]}"
    return f"`{text}`" if command_of(call) else f"{call.name} {text}"


def offered(request: Request, ending: str) -> str | None:
    """The name of a tool on offer that ends in `ending`."""
    return next((tool.name for tool in request.tools if tool.name.endswith(ending)), None)


def recovery_of(request: Request, retrieve_tool: str, *, in_shell: bool) -> RecoveryMethod:
    """How this agent can retrieve. `in_shell` says that a shell has our command; a subagent may have no shell."""
    if name := offered(request, retrieve_tool):
        with suppress(ValueError):
            return RecoveryMethod.tool(name)
    shells = (words for tool in request.tools if "__" not in tool.name and (words := _words(tool.name)) & _SHELLS)
    if in_shell and any(not words & {"kill", "output", "status", "slash"} for words in shells):
        return RecoveryMethod.shell()
    return RecoveryMethod()


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
