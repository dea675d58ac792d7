"""Whether a shell command does nothing but print files, so that its output is their exact text."""

import re
import shlex
from itertools import groupby

_PRINTERS = frozenset({"cat", "head", "tail", "nl", "bat", "batcat", "less", "more", "tac", "zcat", "get-content"})
_SILENT = frozenset({"cd", "pushd", "popd", "echo", "printf", "true", "pwd", "ls", "wc", "test", "[", "done", "for"})
"""Commands that set the scene or label the files. Their few lines do not make the files' text any less exact."""
_WRAPPERS = frozenset({"sudo", "command", "env", "time", "do", "then"})
_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_OPERATOR_CHARS = "|&;()\n"
_MAX_COMMAND_CHARS = 10_000


def prints_files(command: str) -> bool:
    """Whether `command` only prints files, or line ranges of them. `make | tail` does not; `cd a && cat b` does."""
    if len(command) > _MAX_COMMAND_CHARS or "<<" in command:
        return False
    try:
        pipelines = _pipelines(command)
    except ValueError:  # an open quote: the shell ran nothing
        return False
    printing = [stages for stages in pipelines if stages[0][0] not in _SILENT]
    return bool(printing) and all(_prints(words) for stages in printing for words in stages)


def _pipelines(command: str) -> list[list[list[str]]]:
    """The words of each stage of each pipeline."""
    plain = re.sub(r"\\\n|(?<!\S)2>(?:&1| ?/dev/null)|(?m:^[ \t]*#.*)", " ", command)
    lexer = shlex.shlex(plain, posix=True, punctuation_chars=_OPERATOR_CHARS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    pipelines: list[list[list[str]]] = [[]]
    for is_operator, run in groupby(lexer, lambda word: bool(word) and not word.strip(_OPERATOR_CHARS)):
        words = list(run)
        if is_operator:
            pipelines += [] if "".join(words).strip() == "|" else [[]]
        elif stage := _unwrapped(words):
            pipelines[-1].append(stage)
    return [stages for stages in pipelines if stages]


def _unwrapped(words: list[str]) -> list[str]:
    for at, word in enumerate(words):
        if word not in _WRAPPERS and not re.match(r"\w+=", word):
            return [word.rpartition("/")[2].lower(), *words[at + 1 :]]
    return []


def _prints(words: list[str]) -> bool:
    program, *arguments = words
    operands = [word for word in arguments if not word.startswith("-")]
    if program in _SHELLS:
        return len(operands) == 1 and arguments[0].endswith("c") and prints_files(operands[0])
    if program == "sed":
        script = operands[0] if operands else ""
        return re.fullmatch(r"(?:(?:[\d$,+~! ]|/[^/]*/)++[pqd];? ?)++", script) is not None
    if program == "awk":
        return bool(operands) and re.fullmatch(r"[NRF\d<>=&| ]+(?:\{ ?print[^}]*\})?", operands[0]) is not None
    if program == "git":
        reads = {"show", "cat-file"} & {*operands}
        return bool(reads) and re.fullmatch(r"[^:\s]*:.+", operands[-1]) is not None
    return program in _PRINTERS
