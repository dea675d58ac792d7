"""Times the ledger: appending in batches, one call's record, and the whole `tokenless stats summary` process.

Usage: python tests/bench/stats.py [RECORDS]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tokenless import settings
from tokenless.events.envelope import describe, new_event
from tokenless.stats.ledger import Ledger
from tokenless.stats.sqlite import SqliteStore
from tokenless.v1.events_pb2 import OutputCompressed

BATCH = 1000


def event(n):
    """Sessions of 200 records, each pair a chain of a cut and a second stage."""
    made = new_event("bench", f"session-{n // 200}", f"tool-{n // 2}")
    before, after = (describe(b"%d " % (n // 2) * (400 >> stage), 100) for stage in (n % 2, n % 2 + 1))
    recoverability = "lossless" if n % 2 else "retrievable"
    fact = OutputCompressed(
        operation="compress-response", disposition="applied", before=before, after=after, recoverability=recoverability
    )
    made.output_compressed.CopyFrom(fact)
    return made


def timed(work, *args, **options):
    """Wall and CPU seconds, children included."""
    wall, cpu, children = time.perf_counter(), time.process_time(), sum(os.times()[2:4])
    work(*args, **options)
    return time.perf_counter() - wall, time.process_time() - cpu + sum(os.times()[2:4]) - children


def report(label, samples):
    wall, cpu = (statistics.median(column) * 1000 for column in zip(*samples, strict=True))
    print(f"{label}: median {wall:.2f} ms ({cpu:.2f} ms CPU)")


def main(records, home):
    env = {"HOME": home, "TOKENLESS_SLS_ENABLED": "0"}
    current = settings.load(print, env)
    with closing(SqliteStore(current.stats_db, print, 5)) as store:
        starts = range(0, records, BATCH)
        batches = [timed(store.append, [event(n) for n in range(start, start + BATCH)]) for start in starts]
    wall, cpu = map(sum, zip(*batches, strict=True))
    print(f"append, {records:,} records: {records / wall:,.0f} events/s ({records / cpu:,.0f} per CPU second)")
    print(f"stats.db: {current.stats_db.stat().st_size / records:.0f} bytes per record")
    with closing(Ledger(current, print)) as ledger:
        report("record one call", [timed(ledger.record, event(records + n)) for n in range(1000)])
    command = [Path(sys.executable).with_name("tokenless"), "stats"]
    for words in (["summary"], ["summary", "--limit", "10000"], ["summary", "--agent", "bench"]):
        runs = [timed(subprocess.run, command + words, env=env, capture_output=True, check=True) for _ in range(5)]
        report(f"tokenless stats {' '.join(words)}", runs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, folder)
