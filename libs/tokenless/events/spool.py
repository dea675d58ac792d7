"""Where events wait while another process holds the journal's lock."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from tokenless.errors import StoreError
from tokenless.events.envelope import decode
from tokenless.settings import Warn
from tokenless.v1.events_pb2 import Event

_SUFFIX = ".event"
_UNCOUNTED = ".uncounted.event"


class Spool:
    """An owner-only folder with one file per event, so that adding one needs no lock."""

    def __init__(self, folder: Path, warn: Warn) -> None:
        self._folder = folder
        self._warn = warn

    def add(self, event: Event, *, counted: bool = True) -> None:
        """Keep `event`. A process that dies meanwhile leaves all of it or a draft that nobody reads."""
        draft = self._folder / f"{event.id}.draft"
        with self._as_store_error():
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(event.SerializeToString())
            draft.replace(draft.with_suffix(_SUFFIX if counted else _UNCOUNTED))

    def waiting(self, limit: int) -> list[Path]:
        """Up to `limit` of the files that hold an event."""
        with self._as_store_error(), suppress(FileNotFoundError), os.scandir(self._folder) as files:
            return sorted(islice((Path(file) for file in files if file.name.endswith(_SUFFIX)), limit))
        return []

    def read(self, files: Iterable[Path]) -> Iterator[tuple[Event, bool]]:
        """Each event in `files` that no other process took, and whether it counts. A damaged file is set aside."""
        for file in files:
            with self._as_store_error(), suppress(FileNotFoundError):
                try:
                    yield decode(file.read_bytes()), not file.name.endswith(_UNCOUNTED)
                except ValueError:
                    self._warn(f"{file.replace(file.with_suffix('.damaged'))}: one call is missing from the statistics")

    def remove(self, files: Iterable[Path]) -> None:
        """Forget events that the journal now has."""
        for file in files:
            with suppress(OSError):  # one left behind is only a duplicate, which the journal ignores
                file.unlink()

    def remove_debris(self) -> None:
        """Remove every file that holds no event."""
        with self._as_store_error():
            for file in self._folder.glob("*"):
                if file.suffix != _SUFFIX:
                    file.unlink(missing_ok=True)

    @contextmanager
    def _as_store_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"{self._folder}: {error.strerror}") from error
