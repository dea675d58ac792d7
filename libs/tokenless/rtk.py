"""Has RTK, a separate program, rewrite a shell command so that RTK runs it and filters its output."""

import re
import shutil
import subprocess
from contextlib import closing

from tokenless.errors import StoreError, TokenlessError
from tokenless.protocol.types import Attribution
from tokenless.settings import Settings, Warn
from tokenless.stats.sqlite import SqliteStore

_INSTALLED = "/usr/libexec/anolisa/tokenless:/usr/local/libexec/anolisa/tokenless"
_OLDEST = (0, 35, 0)
_WAIT_SECONDS = 5
_REWRITTEN, _UNCHANGED = (0, 3), (1, 2)
_MAX_COMMAND_CHARS = 10_000

_QUOTED = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*+\""""
_RTK = re.compile(rf"{_QUOTED}|(?<![^\s;&|(])(?P<rtk>rtk)(?=\s)", re.DOTALL)
_BUILDS = re.compile(
    r"(?<![^\s;&|(/])(?:cargo(?: +\+\S+)? +(?:build|check|clippy|install|test)|pytest|jest|make"
    r"|p?npm +(?:run +)?(?:test|build)|go +(?:build|test|vet))(?![^\s;&|):])"
)
"""RTK's summaries of these can lose a failure, so their whole output is left to `post_tool`."""


def rewrite(command: str, who: Attribution, settings: Settings, warn: Warn) -> str | None:
    """The command to run instead, or None to run it as it is. `TokenlessError` says why RTK gave no answer."""
    if len(command) > _MAX_COMMAND_CHARS or command.startswith("-") or _calls_rtk(command) or _BUILDS.search(command):
        return None
    program = _find()
    status, rewritten = _run(program, "rewrite", command)
    if status not in _REWRITTEN + _UNCHANGED:
        raise TokenlessError(f"RTK failed with exit status {status}")
    # `rtk read` stands in for cat, head and tail. It prints other lines than were asked for, stores the whole file,
    # and books the lines that nobody asked for as a saving.
    if status in _UNCHANGED or not _calls_rtk(rewritten) or re.search(r"\brtk read\b", rewritten):
        return None
    _create_statistics(settings, warn)
    values = {
        "AGENT_ID": who.agent_id,
        "SESSION_ID": who.session_id,
        "TOOL_USE_ID": who.tool_use_id,
        "DATA_DIR": settings.data_dir,
    }
    variables = " ".join(f"TOKENLESS_{name}={_quote(str(value or ''))}" for name, value in values.items())
    return _RTK.sub(lambda word: f"env {variables} {_quote(program)}" if word["rtk"] else word[0], rewritten)


def _calls_rtk(command: str) -> bool:
    return any(word["rtk"] for word in _RTK.finditer(command))


def _find() -> str:
    program = shutil.which("rtk") or shutil.which("rtk", path=_INSTALLED)
    if not (program and program.startswith("/")):  # a relative one would be the project's file, not the user's
        raise TokenlessError("RTK executable is unavailable")
    version = re.fullmatch(r"rtk (\d+)\.(\d+)\.(\d+).*", _run(program, "--version")[1], re.DOTALL)
    if not version or tuple(map(int, version.groups())) < _OLDEST:
        raise TokenlessError(f"{program} is not RTK {'.'.join(map(str, _OLDEST))} or later")
    return program


def _run(*argv: str) -> tuple[int, str]:
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_WAIT_SECONDS)
        return done.returncode, done.stdout.decode().strip()
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise TokenlessError(f"RTK failed with {type(error).__name__}") from None  # the message quotes the command


def _create_statistics(settings: Settings, warn: Warn) -> None:
    """RTK writes its own rows, and a file that it had to create would be readable by anyone."""
    if settings.data_dir is None:
        raise StoreError("there is no usable data directory")
    with closing(SqliteStore(settings.data_dir / "stats.db", warn, _WAIT_SECONDS)) as store, store.reading():
        pass


def _quote(word: str) -> str:
    """As `shlex.quote`, but in Tokenless's spelling, which users' permission rules may match."""
    return word if re.fullmatch(r"[\w@%+=:,./-]*", word, re.ASCII) else "'" + word.replace("'", r"'\''") + "'"
