"""Events for tests, and the recorded Tokenless database."""

import sqlite3
from contextlib import closing
from pathlib import Path

from support.cli import VECTORS
from tokenless import settings
from tokenless.events.envelope import describe, new_event
from tokenless.stats.ledger import Ledger


def compressed(before, after=None, session=None, tool=None, *, agent="cli", at=None, traceparent="", **fields):
    """A call that turned `before` into `after`, or saved nothing. A number stands for a text of that many tokens."""
    before, after = (b"word" * text if isinstance(text, int) else text for text in (before, after))
    event = new_event(agent, session, tool, traceparents=[traceparent])
    event.time_unix_nano = event.time_unix_nano if at is None else at
    disposition = "no_savings" if after is None else "dry_run" if fields.get("dry_run") else "applied"
    fields = {"operation": "compress-response", "disposition": disposition, "recoverability": "lossless"} | fields
    fact = type(event.output_compressed)(before=describe(before), after=describe(after or before), **fields)
    event.output_compressed.CopyFrom(fact)
    return event


def retrieved(tokens, session=None, *, key="0" * 24, outcome="hit", at=None):
    event = new_event("cli", session, None)
    event.time_unix_nano = event.time_unix_nano if at is None else at
    fact = type(event.original_retrieved)(key=key, outcome=outcome, source="cli", payload_tokens=tokens)
    event.original_retrieved.CopyFrom(fact)
    return event


def unexpected(warning):
    raise AssertionError(warning)


def record(*events, warn=unexpected):
    with closing(Ledger(settings.load(warn), warn)) as ledger:
        for event in events:
            ledger.record(event)


def stats_db():
    return Path.home() / ".tokenless" / "stats.db"


def connect():
    """The database as another program would open it."""
    stats_db().parent.mkdir(exist_ok=True)
    return closing(sqlite3.connect(stats_db(), isolation_level=None))


def query(statement, parameters=()):
    with connect() as db:
        return db.execute(statement, parameters).fetchall()


def load_tokenless_database():
    with connect() as db:
        db.executescript((VECTORS / "stats.sql").read_text())
