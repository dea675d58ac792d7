"""Times events from a journal to Postgres beside bare JetStream publishes, then `stats summary` on both stores.

Usage: python tests/bench/events.py [--records N] [--tokenless BINARY]. Other options, such as `make bench`
passes, are ignored.
"""

import argparse
import asyncio
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psycopg

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.stats import BATCH, event, timed
from support import servers, services
from support.cli import EXECUTABLE
from support.pipeline import journal, running, set_up, stored
from support.spans import receiving
from tokenless.stats.sqlite import SqliteStore
from tokenless.suite import bus

BARE_MESSAGES = 100_000
TRACED_EVENTS = 20_000


def fill(stats_db, records):
    with closing(SqliteStore(stats_db, print, 5)) as store:
        for start in range(0, records, BATCH):
            store.append([event(n) for n in range(start, min(start + BATCH, records))])


async def bare_rate(nats_url):
    """One event in each message, 1,000 messages in flight, every acknowledgement awaited, and no consumer."""
    body = event(0).SerializeToString()
    async with await bus.connect(nats_url, None, print) as client:
        jetstream = client.jetstream()
        await jetstream.add_stream(name="BARE", subjects=["bare"])
        started = time.perf_counter()
        for _ in range(BARE_MESSAGES // 1000):
            await asyncio.gather(*[await jetstream.publish_async("bare", body) for _ in range(1000)])
        seconds = time.perf_counter() - started
        await jetstream.delete_stream("BARE")
    return BARE_MESSAGES / seconds


def pipeline_rate(env, records):
    """From the start of the relay's process until Postgres has committed the last event."""
    with running("service", "recorder", env=env):
        started = time.perf_counter()
        subprocess.run([EXECUTABLE, "relay", "--once"], env=env, check=True, stdout=subprocess.DEVNULL)
        with psycopg.connect(env["TOKENLESS_POSTGRES_URL"], autocommit=True) as connection:
            last = "SELECT max(seq) FROM events"
            servers.eventually(lambda: connection.execute(last).fetchone() == (records,), timeout=records / 100 + 30)
        seconds = time.perf_counter() - started
    assert len(stored(env["TOKENLESS_POSTGRES_URL"])) == records
    return records / seconds


def traced_rate(suite, home):
    """The worst case: spans are exported, and each event is in a trace of its own and so in a message of its own."""
    events = [event(n) for n in range(TRACED_EVENTS)]
    for each in events:
        each.traceparent = f"00-{os.urandom(16).hex()}-{os.urandom(8).hex()}-01"
    journal(events, home / ".tokenless" / "stats.db")
    with services.database(suite["TOKENLESS_POSTGRES_URL"], "traced") as url, receiving() as (endpoint, _):
        own = {"HOME": str(home), "TOKENLESS_POSTGRES_URL": url, "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint}
        return pipeline_rate(suite | own, TRACED_EVENTS)


def summary(label, command, env):
    command = [command, "stats", "summary", "--json", *(["--limit", str(2**31)] if command != EXECUTABLE else [])]
    report = json.loads(subprocess.run(command, env=env, capture_output=True, check=True).stdout)
    runs = [timed(subprocess.run, command, env=env, capture_output=True, check=True) for _ in range(5)]
    wall, cpu = map(statistics.median, zip(*runs, strict=True))
    print(f"stats summary, {report['total']['records']:,} records, {label}: {wall:.3f} s ({cpu:.3f} s CPU)")
    return report


def copy_for_peer(stats_db, folder):
    """Tokenless's own table, in a file of its own."""
    folder.mkdir(mode=0o700)
    with closing(sqlite3.connect(folder / "stats.db")) as peer, peer:
        peer.execute("ATTACH ? AS ours", (str(stats_db),))
        peer.execute(peer.execute("SELECT sql FROM ours.sqlite_master WHERE name = 'stats'").fetchone()[0])
        peer.execute("INSERT INTO main.stats SELECT * FROM ours.stats")


def main(records, peer, home):
    stats_db, local = home / ".tokenless" / "stats.db", {"HOME": str(home)}
    fill(stats_db, records)
    with servers.nats_server() as nats_url, servers.postgres_server() as postgres_url:
        set_up(nats_url)
        suite = local | {"TOKENLESS_NATS_URL": nats_url, "TOKENLESS_POSTGRES_URL": postgres_url}
        bare, ours = asyncio.run(bare_rate(nats_url)), pipeline_rate(suite, records)
        print(f"bare JetStream publishes: {bare:,.0f} messages/s")
        print(f"journal to Postgres, {records:,} events: {ours:,.0f} events/s ({ours / bare:.2f} of bare)")
        print(f"the same, with every event traced: {traced_rate(suite, home / 'traced'):,.0f} events/s")
        on_sqlite = summary("SQLite", EXECUTABLE, local)
        token = {"TOKENLESS_REPORT_TOKEN": "for-the-benchmark"}
        with running("service", "report", env=suite | token) as report:
            remote = local | token | {"TOKENLESS_REPORT_URL": report.url}
            assert summary("Postgres through the report service", EXECUTABLE, remote) == on_sqlite
    if peer:
        copy_for_peer(stats_db, home / "peer")
        # Tokenless ignores HOME, and without this variable would open the real home's database.
        theirs = summary("Tokenless", peer, {"TOKENLESS_DATA_DIR": str(home / "peer")})
        assert theirs["total"]["records"] == records


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--tokenless", metavar="BINARY", help="Tokenless's executable, to time beside ours")
    args, _ = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        main(args.records, args.tokenless, Path(folder))
