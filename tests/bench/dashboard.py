"""Times each page of the dashboard on a large ledger, from the request to the last byte of HTML.

Usage: python tests/bench/dashboard.py [RECORDS [POSTGRES_URL]]. The Postgres database must be empty.
"""

import os
import random
import statistics
import sys
import tempfile
import time
from contextlib import closing

from fastapi.testclient import TestClient

from support import dashboard
from support.events import compressed, retrieved
from tokenless import settings
from tokenless.events import journal
from tokenless.stats.local import LocalStats
from tokenless.stats.postgres import PostgresStore
from tokenless.stats.projection import DAY_NS
from tokenless_report import app

DAYS = 90
BATCH = 10_000
MORE_PAGES = ["?agent=agent-1&tool=tool-2", "sessions?kind=kind-7", "session?id=session-9"]


def events(start, records):
    """Sessions of 200 calls over 90 days, from 4 agents, with 8 tools and 8 kinds. Beside them, some save nothing."""
    chance = random.Random(start)
    for n in range(start, start + BATCH):
        session, at = f"session-{n // 200}", time.time_ns() - DAYS * DAY_NS * (records - n) // records
        names = {"agent": f"agent-{n // 200 % 4}", "tool_name": f"tool-{chance.randrange(8)}"}
        names |= {"content_type": f"kind-{chance.randrange(8)}", "recoverability": "retrievable"}
        text = b"%9d" % n * chance.randrange(100, 400)
        yield compressed(text, text[:400], session, f"use-{n}", at=at, **names)
        if n % 5 == 0:
            yield compressed(text + b".", None, session, f"other-{n}", at=at + 1, **names)
        if n % 50 == 0:
            yield retrieved(200, session, at=at + 2)


def main(records, postgres_url):
    current = settings.load(print)
    dashboard.fill()
    store = LocalStats(current, print)
    if postgres_url:
        with closing(store), store.reading() as sql:
            seed = [entry.event for entry in journal.read(sql, 0, BATCH)]
        store = PostgresStore(postgres_url)
        store.migrate()
        store.append(seed)
    with closing(store):
        for start in range(0, records, BATCH):
            store.append(list(events(start, records)))
        site = app.create(store, "bench", current.suite)
        client = TestClient(site, "http://127.0.0.1/dashboard/", headers={"Authorization": "Bearer bench"})
        for page in dashboard.PAGES + MORE_PAGES:
            times = []
            for _ in range(7):
                began = time.perf_counter()
                client.get(page).raise_for_status()
                times.append(1000 * (time.perf_counter() - began))
            print(f"/{page[:28]:<30} median {statistics.median(times):4.0f} ms, first {times[0]:4.0f} ms", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        for name in [name for name in os.environ if name.startswith("TOKENLESS_")]:
            del os.environ[name]
        os.environ |= {"HOME": home, "TOKENLESS_SLS_ENABLED": "0"}
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, sys.argv[2] if sys.argv[2:] else None)
