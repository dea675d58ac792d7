"""`tokenless service setup` against servers that someone else runs."""

import os
import runpy
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

from support.cli import tokenless_process
from support.events import compressed
from support.pipeline import ids, journal, on_bus, running, stored
from support.servers import eventually, free_port, program
from tokenless.suite import bus

PASSWORDS = {f"POSTGRES_{name}_PASSWORD": "it's-secret" for name in ("COMPRESSOR", "RECORDER", "REPORT", "GATEWAY")}


def as_role(url, role, password="it%27s-secret"):
    return f"postgresql://{role}:{password}@{url.partition('@')[2]}"


def test_an_owner_who_is_no_superuser_sets_up_twice_and_loses_nothing(nats_url, postgres_url):
    with psycopg.connect(postgres_url) as superuser:
        superuser.execute("CREATE ROLE owner LOGIN CREATEROLE PASSWORD 'owner'")
        superuser.execute(f"ALTER DATABASE {urlsplit(postgres_url).path[1:]} OWNER TO owner")
    env = {"TOKENLESS_NATS_URL": nats_url, "TOKENLESS_POSTGRES_URL": as_role(postgres_url, "owner", "owner")}
    events = [compressed(10, 5)]

    first = tokenless_process("service", "setup", env=env | PASSWORDS | {"STREAM_MAX_BYTES": "5000000"})
    assert first.status == 0, first.err
    journal(events)
    tokenless_process("relay", "--once", env=env)
    assert tokenless_process("service", "setup", env=env | PASSWORDS).status == 0

    recorder = os.environ | env | {"TOKENLESS_POSTGRES_URL": as_role(postgres_url, "tokenless_recorder")}
    with running("service", "recorder", env=recorder):
        eventually(lambda: stored(as_role(postgres_url, "tokenless_report")) == ids(events))
    assert on_bus(nats_url, lambda client: client.jetstream().stream_info(bus.STREAM)).config.max_bytes == 5_000_000


@pytest.mark.parametrize("mistake", [{"POSTGRES_REPORT_PASSWORD": ""}, {"STREAM_MAX_BYTES": "1GB"}])
def test_a_bad_setting_is_named(nats_url, postgres_url, mistake):
    env = {"TOKENLESS_NATS_URL": nats_url, "TOKENLESS_POSTGRES_URL": postgres_url}
    done = tokenless_process("service", "setup", env=env | PASSWORDS | mistake)
    assert done.status == 2
    assert next(iter(mistake)) in done.err


def test_the_user_setup_can_free_a_stream_that_an_absent_exporter_fills(tmp_path):
    access = runpy.run_path(str(Path(__file__).parents[2] / "infra" / "access.py"))
    (tmp_path / "conf").write_text(access["nats_users"](dict.fromkeys(("setup", "recorder", "alpha"), "secret")))
    address = f"secret@127.0.0.1:{(port := free_port())}"
    options = ["-js", "-sd", tmp_path, "-c", tmp_path / "conf", "-a", "127.0.0.1", "-p", str(port), "-l", os.devnull]

    async def record_one(client):
        subscription = await client.jetstream().pull_subscribe_bind("recorder", bus.STREAM)
        await (await subscription.fetch())[0].ack_sync()

    def as_setup(verb, *names):
        return on_bus(f"nats://setup:{address}", lambda client: getattr(client.jetstream(), verb)(bus.STREAM, *names))

    with subprocess.Popen([program("nats-server"), *options]) as server:
        try:
            on_bus(f"nats://setup:{address}", bus.set_up)
            on_bus(f"nats://alpha:{address}", lambda client: client.jetstream().publish(f"{bus.EVENTS}.alpha", b"x"))
            on_bus(f"nats://recorder:{address}", record_one)
            assert as_setup("stream_info").state.messages == 1
            as_setup("delete_consumer", "exporter")
            eventually(lambda: as_setup("stream_info").state.messages == 0)
            assert as_setup("purge_stream")
        finally:
            server.kill()
