"""Long results kept on disk for the length of a run, and `read_observation`, which reads any part of one.

A session is a folder that its process holds a lock on. The lock goes when the process does, however it ends, which
is how other processes know that a session is over and that its files may be swept away.
"""

import fcntl
import hashlib
import os
import re
import secrets
import stat
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from tokenless.errors import InvalidInputError, StoreError
from tokenless.masking import scrub
from tokenless.protocol.types import Attribution
from tokenless.tools.definition import Tool, integer, parameters

READ_OBSERVATION = "read_observation"
INLINE_CHARS = 32_000
MAX_ITEM_BYTES = 4 * 2**20
MAX_SESSION_BYTES = 16 * 2**20
MAX_ITEMS = 32

_FOLDER = "observations"
_PREVIEW_CHARS = 2_000
_MAX_READ_CHARS = 6_000
_MAX_READ_BYTES = 24 * 2**10


class Observations:
    """One session of the store in `data_dir`. Threads may share it.

    Its handles are its own, unless it is `shared`: then, until it is closed, any process on the same data directory
    can read them. `known` secrets are scrubbed along with those that have a known shape.
    """

    def __init__(self, data_dir: Path, known: Collection[str] = (), *, shared: bool = False) -> None:
        self._folder = data_dir / _FOLDER / f"session-{secrets.token_hex(16)}"
        self._known = known
        self._shared = shared
        self._digests: dict[str, str] = {}
        self._bytes = 0
        self._held: int | None = None
        self._closed = False
        self._lock = threading.Lock()
        erase(data_dir, live_too=False)

    def add(self, text: str) -> str:
        """Store `text`, scrubbed, and return its handle. Raises `StoreError` at a quota; nothing is ever evicted."""
        data = scrub(text, self._known).encode(errors="replace")
        handle, digest = f"obs_{secrets.token_hex(16)}", hashlib.sha256(data).hexdigest()
        with self._lock:
            self._require_room(len(data))
            try:
                self._write(f"{handle}.txt", data)
                if self._shared:
                    self._write(f"{handle}.sha256", digest.encode())
            except OSError as error:
                raise StoreError(f"cannot store it: {error.strerror}") from None
            self._digests[handle] = digest
            self._bytes += len(data)
        return handle

    def read(self, handle: str) -> str:
        """The whole text behind a handle of this session, or of a shared one that is still open."""
        self._require_open()
        try:
            folder, digest = self._find(handle)
            data = _read(folder / f"{handle}.txt")
        except OSError as error:
            raise StoreError(f"{handle} cannot be read ({error.strerror}); do not retry") from None
        if hashlib.sha256(data).hexdigest() != digest:
            raise StoreError(f"{handle} was changed on disk; do not retry")
        return data.decode()

    def preview(self, text: str) -> str:
        """Store a long, scrubbed result, and give what the model gets in its place."""
        try:
            handle = self.add(text)
        except StoreError as error:
            return f"[full observation unavailable: {error}]\n{excerpt(text)}"
        sample = f'{READ_OBSERVATION}({{"handle":"{handle}","char_offset":{_PREVIEW_CHARS},"char_count":4000}})'
        sizes = f"scrubbed_bytes={len(text.encode(errors='replace'))} chars={len(text)}"
        note = f"handle={handle} {sizes}; the tool may already have cut its output. Read more with {sample}"
        return _ends(text, _PREVIEW_CHARS, note)

    def close(self) -> None:
        """End the session and delete its files."""
        with self._lock:
            self._closed = True
            if self._held is not None:
                _delete(self._folder, _own_files(self._folder))
                os.close(self._held)
                self._held = None

    def tool(self) -> Tool:
        """`read_observation`, for this session."""
        return Tool(
            READ_OBSERVATION,
            "Read a range of characters from a stored tool result or archive. Offsets count from 0.",
            parameters(
                {
                    "handle": {"type": "string"},
                    "char_offset": integer(0, MAX_ITEM_BYTES),
                    "char_count": integer(1, _MAX_READ_CHARS),
                }
            ),
            self._read_range,
        )

    def _read_range(self, arguments: dict[str, Any], _: Attribution) -> str:
        handle, start = arguments["handle"], arguments["char_offset"]
        text = self.read(handle)
        if start >= len(text):
            raise InvalidInputError(f"char_offset {start} is past the end: {handle} has {len(text)} characters")
        end = min(start + arguments["char_count"], len(text))
        part = scrub(text[start:end], self._known).encode()[:_MAX_READ_BYTES].decode(errors="ignore")
        return f"chars {start}-{end} of {len(text)} for {handle}{' (end reached)' * (end == len(text))}:\n{part}"

    def _find(self, handle: str) -> tuple[Path, str]:
        if handle in self._digests:
            return self._folder, self._digests[handle]
        if re.fullmatch("obs_[0-9a-f]{32}", handle):
            for file in self._folder.parent.glob(f"session-*/{handle}.sha256"):
                if _is_live(file.parent):
                    return file.parent, _read(file).decode(errors="replace")
        raise InvalidInputError(f"{handle[:80]!r} is not a handle of this run; do not retry, run the tool again")

    def _require_open(self) -> None:
        if self._closed:
            raise StoreError("the observation session is closed")

    def _require_room(self, size: int) -> None:
        self._require_open()
        if size > MAX_ITEM_BYTES:
            raise StoreError(f"it is over the limit of {MAX_ITEM_BYTES >> 20} MiB for one item")
        if len(self._digests) >= MAX_ITEMS or self._bytes + size > MAX_SESSION_BYTES:
            raise StoreError(f"the session's quota of {MAX_ITEMS} items and {MAX_SESSION_BYTES >> 20} MiB is reached")

    def _write(self, name: str, data: bytes) -> None:
        if self._held is None:
            for folder in (self._folder.parents[1], self._folder.parent, self._folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._held = os.open(self._folder, os.O_RDONLY)
            fcntl.flock(self._held, fcntl.LOCK_EX)
        with open(os.open(self._folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)


def excerpt(text: str) -> str:
    """A result as the model gets it when it is not stored: whole, or else its two ends."""
    if len(text) <= INLINE_CHARS:
        return text
    return _ends(text, INLINE_CHARS // 2, f"digest={hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}")


def erase(data_dir: Path, *, live_too: bool = True) -> None:
    """Delete the observations in `data_dir`: all of them, or only those whose process has died."""
    for folder in (data_dir / _FOLDER).glob("session-*"):
        # Listed before the lock is tried: a session that is being opened has no lock yet, but no files either.
        files = _own_files(folder)
        if files and not _is_live(folder):
            _delete(folder, files)
        elif live_too:
            for file in files:
                file.unlink(missing_ok=True)


def _ends(text: str, kept: int, note: str) -> str:
    return f"{text[:kept]}\n[{len(text) - 2 * kept} chars omitted; {note}]\n{text[-kept:]}"


def _is_live(folder: Path) -> bool:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def _own_files(folder: Path) -> list[Path]:
    return [] if folder.is_symlink() else list(folder.glob("obs_*"))


def _delete(folder: Path, files: list[Path]) -> None:
    for file in files:
        with suppress(OSError):
            file.unlink()
    with suppress(OSError):  # someone else's file is in it
        folder.rmdir()


def _read(path: Path) -> bytes:
    if not stat.S_ISREG(path.lstat().st_mode):
        raise StoreError(f"{path.name} is a link or not a regular file; do not retry")
    with path.open("rb") as file:
        return file.read(MAX_ITEM_BYTES + 1)
