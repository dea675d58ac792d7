"""The relay, the recorder and the exporter as real processes, and what they leave behind."""

import asyncio
import json
import os
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.request import urlopen

import psycopg

from support.cli import EXECUTABLE
from support.events import stats_db, unexpected
from support.servers import eventually, free_port
from tokenless.stats.sqlite import SqliteStore
from tokenless.suite import bus


class Process:
    """A `tokenless` command that can be killed and started again. `env` is all of its environment."""

    def __init__(self, argv, env, log):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._argv, self._env, self._log = argv, {**env, "TOKENLESS_HTTP_PORT": str(port)}, log

    def start(self):
        with self._log.open("ab") as log:
            self._process = subprocess.Popen([EXECUTABLE, *self._argv], env=self._env, stdout=log, stderr=log)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def stop(self):
        self._process.terminate()
        return self._process.wait(30)

    def said(self):
        return self._log.read_text()

    def metric(self, name):
        assert self._process.poll() is None, self.said()
        with urlopen(f"{self.url}/metrics") as answer:
            lines = answer.read().decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.split()[0].partition("{")[0] == name)


@contextmanager
def running(*argv, env=None):
    with tempfile.TemporaryDirectory() as folder:
        process = Process(argv, env or os.environ, Path(folder, "log"))
        process.start()
        try:
            if argv[0] == "service":
                eventually(lambda: process.metric("python_info"), ignoring=OSError)
            yield process
        finally:
            process.kill()


def on_bus(nats_url, work):
    async def connected():
        async with await bus.connect(nats_url, None, print, 10) as client:
            return await work(client)

    return asyncio.run(connected())


def set_up(nats_url, **options):
    on_bus(nats_url, lambda client: bus.set_up(client, **options))


def journal(events, path=None):
    with closing(SqliteStore(path or stats_db(), unexpected, 5)) as store:
        store.append(events)


def stored(postgres_url):
    """The ids in Postgres, sorted."""
    with psycopg.connect(postgres_url) as connection:
        return [event_id for (event_id,) in connection.execute("SELECT id FROM events ORDER BY id")]


def exported(folder):
    """The ids on the lines of every file in `folder`, sorted."""
    lines = [line for path in folder.iterdir() for line in path.read_bytes().splitlines()]
    return sorted(json.loads(line)["tokenless.event_id"] for line in lines)


def ids(events):
    return sorted(event.id for event in events)
