"""Makes one call for a thin entry point, with that caller's arguments, variables and stdin.

To decline a call is to hang up. The caller then makes it itself, under the same event ids.
"""

import argparse
import io
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NoReturn, cast

from tokenless.events.envelope import Origin
from tokenless.protocol.types import Attribution
from tokenless.runtime import Call, Chooser, Outcome, Runtime
from tokenless.settings import Settings, Warn
from tokenless.stash.sqlite import SqliteStash
from tokenless.stats.ledger import Ledger
from tokenless.v1.events_pb2 import Event
from tokenless_cli import entry, main
from tokenless_cli.console import Console


class _Declined(BaseException):
    """Not an `Exception`, or the boundaries that let an original through would take it for a failure."""


def answer(peer: socket.socket, warn: Warn) -> None:
    """The boundary around one connection. A fault here is met again in the caller's process, which reports it."""
    with peer, suppress(Exception, _Declined):
        entry.send(peer, entry.GREETING)
        argv, env, cwd, call_id, pid = cast("tuple[Any, ...]", entry.receive(peer))
        args = parser(argv[0]).parse_args(argv)
        # Only the caller can open `/dev/fd/63`, or knows what its sandbox allows. Home and zone fall back on ours.
        if getattr(args, "file", None) not in (None, "-") or not env.get("HOME") or env.get("TZ") != os.getenv("TZ"):
            return
        books, stdout, stderr = _Books(warn), io.BytesIO(), io.BytesIO()
        console = Console(_Stdin(peer), stdout, stderr, env, Path(cwd), Origin(call_id, pid), books.lend)
        status = main.perform(args, console)
        entry.send(peer, (status, stdout.getvalue(), stderr.getvalue(), bool(books.unlogged)))
        if books.unlogged and entry.receive(peer):
            told = stderr.tell()
            for settings, event in books.unlogged:
                Ledger(settings, console.warn).log(event)
            entry.send(peer, stderr.getvalue()[told:])


@cache
def parser(command: str) -> argparse.ArgumentParser:
    """The parser of a command that may be served."""
    if command not in entry.SERVED:
        raise _Declined
    return main.build_parser([command], _SilentParser)


class _SilentParser(argparse.ArgumentParser):
    """Help and usage errors are for the caller's own terminal."""

    def _decline(self, *_: object, **__: object) -> NoReturn:
        raise _Declined

    print_help = print_usage = exit = _decline


class _Stdin(io.BytesIO):
    """Fetched only if the command reads it: otherwise it may be a terminal, or meant for the next command."""

    def __init__(self, peer: socket.socket) -> None:
        super().__init__()
        self._peer = peer

    def read(self, size: int | None = -1) -> bytes:
        entry.send(self._peer, -1 if size is None else size)
        return cast("bytes", entry.receive(self._peer))


class _Books:
    """Journals a call's events at once, but holds back their SLS lines, which a second attempt would write again."""

    def __init__(self, warn: Warn) -> None:
        self._warn = warn
        self.unlogged: list[tuple[Settings, Event]] = []

    @contextmanager
    def lend(self, settings: Settings, warn: Warn, interface: str, origin: Origin | None) -> Iterator[Runtime]:
        stash, ledger = _stores(settings._replace(traceparents=(), tracestate=""), self._warn)

        def record(event: Event) -> None:
            ledger.keep(event)
            if event.logged_locally:
                self.unlogged.append((settings, event))

        yield _SmallCalls(settings, warn, interface, stash, record, origin)


@lru_cache(8)
def _stores(settings: Settings, warn: Warn) -> tuple["_SmallTexts | None", Ledger]:
    """Kept open between calls, since opening and closing them takes longer than most compression."""
    stash = _SmallTexts(settings.stash_db, settings.stash_seconds, settings.stash_bytes) if settings.stash_db else None
    return stash, Ledger(settings, warn)


class _SmallCalls(Runtime):
    def compress(self, call: Call, choose: Chooser) -> Outcome:
        _require_small(call.content)  # a small hook payload may name a huge file
        return super().compress(call, choose)

    def rewrite(self, command: str, who: Attribution) -> str | None:
        if self.settings.rtk:
            raise _Declined  # RTK reads its rules from the caller's home and project
        return None


class _SmallTexts(SqliteStash):
    def get(self, key: str, *, renew: bool = True) -> bytes:
        _require_small(payload := super().get(key, renew=renew))
        return payload


def _require_small(text: str | bytes) -> None:
    if len(text) > entry.MAX_SERVED_BYTES:
        raise _Declined
