"""The data directories of replicas that share a volume. Each is locked for as long as its process lives."""

import asyncio
import fcntl
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from nats.aio.client import Client

from tokenless.errors import StoreError, TokenlessError
from tokenless.events.relay import Relay, pause
from tokenless.settings import Warn
from tokenless.suite.outage import Outage

_SWEEP_SECONDS = 2.0


@contextmanager
def claim(volume: Path) -> Iterator[Path]:
    """A data directory that no live replica has. A dead one's is taken first, along with its backlog."""
    for number in count(1):
        folder = volume / f"replica-{number}"
        with _locked(folder) as ours:
            if ours:
                yield folder
                return


async def adopt(client: Client, host: str, volume: Path, warn: Warn, stopping: asyncio.Event) -> None:
    """Relay what dead replicas left on `volume`, until `stopping` is set."""
    outages: dict[Path, Outage] = defaultdict(lambda: Outage(warn))
    while not stopping.is_set():
        for journal in sorted(volume.glob("replica-*/stats.db")):
            try:
                with _locked(journal.parent) as abandoned:
                    if abandoned:
                        with closing(Relay(client, host, journal, warn)) as relay:
                            await relay.once(stopping)
                outages[journal].end()
            except TokenlessError as error:
                outages[journal].report(f"{error}; the events of {journal.parent.name} wait in its journal")
        await pause(stopping, _SWEEP_SECONDS)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = (folder / "lock").open("ab")
    except OSError as error:
        raise StoreError(f"{folder}: {error.strerror}") from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            taken = True
        except BlockingIOError:
            taken = False
        yield taken
