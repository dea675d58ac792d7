"""Everyone can do their own job, and nothing more."""

import asyncio
import json

import pytest
import requests

from support import generated
from support.cli import tokenless
from support.samples import PYTEST_FAILURE, envelope, key_in, post_tool_request
from support.servers import eventually
from support.stack import SERVICES, call_on_nats, post_tool, relaying, retrieve, unique
from tokenless.errors import TokenlessError
from tokenless.suite import bus
from tokenless.v1.calls_pb2 import ReportResponse

READS_OF_THE_STREAM = [
    f"$JS.API.STREAM.MSG.GET.{bus.STREAM}",
    f"$JS.API.DIRECT.GET.{bus.STREAM}",
    f"$JS.API.CONSUMER.CREATE.{bus.STREAM}",
]
ERASURES = [f"$JS.API.STREAM.{verb}.{bus.STREAM}" for verb in ("PURGE", "DELETE", "MSG.DELETE")]
FETCH = f"$JS.API.CONSUMER.MSG.NEXT.{bus.STREAM}"


def refused(url, verb, subject):
    """Whether the server complains. It does so before it answers the ping that follows."""

    async def attempt():
        complaints = []
        async with await bus.connect(url, None, complaints.append, 10) as client:
            await getattr(client, verb)(subject)
            for _ in range(2):  # the first ping may overtake what the client has buffered
                await client.flush()
            await asyncio.sleep(0.01)
        return any("permissions violation" in each for each in complaints)

    return asyncio.run(attempt())


@pytest.fixture(scope="module")
def other_host(shared_stack):
    return shared_stack.add_host("beta")


@pytest.fixture
def url_of(stack, host, other_host):
    return lambda user: host["TOKENLESS_NATS_URL"] if user == "alpha" else stack.nats_url(user)


@pytest.mark.parametrize(
    ("user", "subject"),
    [
        *(("alpha", each) for each in (*READS_OF_THE_STREAM, *ERASURES, f"{FETCH}.recorder", f"{FETCH}.exporter")),
        ("alpha", "tokenless.v1.events.beta"),
        ("alpha", "tokenless.v1.compress.beta"),
        ("alpha", "tokenless.v1.report.summary"),
        ("alpha", "_INBOX_beta.x"),
        ("compressor", "tokenless.v1.events.alpha"),
        ("compressor", f"{FETCH}.recorder"),
        *(("recorder", each) for each in (*ERASURES, f"{FETCH}.exporter", "tokenless.v1.events.recorder")),
        *(("exporter", each) for each in (*ERASURES, f"{FETCH}.recorder", "tokenless.v1.compress.alpha")),
        ("report", "tokenless.v1.compress.alpha"),
        ("report", f"{FETCH}.recorder"),
        *(("gateway", each) for each in ("tokenless.v1.events.alpha", "tokenless.v1.compress.gateway")),
        ("reader", "tokenless.v1.compress.reader"),
        ("reader", "tokenless.v1.events.reader"),
    ],
)
def test_nats_refuses_to_publish(url_of, user, subject):
    assert refused(url_of(user), "publish", subject)


@pytest.mark.parametrize("user", ["alpha", "recorder", "exporter", "report", "reader"])
def test_nats_lets_nobody_listen_to_another_host(url_of, user):
    assert not refused(url_of(user), "subscribe", f"_INBOX_{user}.x")
    for subject in (">", "_INBOX_beta.>", "tokenless.v1.compress.*", "tokenless.v1.events.*"):
        assert refused(url_of(user), "subscribe", subject)


@pytest.mark.parametrize("user", ["", "alpha:wrong@"])
def test_nats_refuses_a_stranger(stack, host, user):
    url = f"nats://{user}{host['TOKENLESS_NATS_URL'].partition('@')[2]}"
    with pytest.raises(TokenlessError, match="Authorization Violation"):
        asyncio.run(bus.connect(url, None, print, 0.5))


def test_the_reader_gets_reports_over_nats(stack):
    async def ask():
        async with await bus.connect(stack.nats_url("reader"), None, print, 10) as client:
            return await client.request("tokenless.v1.report.summary", b"", 20)

    assert "total" in json.loads(ReportResponse.FromString(asyncio.run(ask()).data).json)


def test_only_the_host_that_stashed_a_text_retrieves_it(stack, host, other_host):
    original = generated.output("log", 20_000, seed=2)
    key = call_on_nats(host["TOKENLESS_NATS_URL"], unique(), post_tool=post_tool(original)).post_tool.stash_keys[0]
    request = envelope("retrieve", retrieve(key))

    assert stack.post(host["TOKENLESS_TOKEN"], request).json()["result"]["payload"] == original
    assert stack.post(other_host["TOKENLESS_TOKEN"], request).status_code == 404
    assert (
        call_on_nats(other_host["TOKENLESS_NATS_URL"], unique(), retrieve=retrieve(key)).failure.kind == "not_stashed"
    )
    assert stack.post(stack.secret("REPORT_TOKEN"), request).status_code == 401


def test_http_needs_the_token_of_its_own_service(stack, host):
    for token in (None, "wrong"):
        assert stack.post(token, post_tool_request(PYTEST_FAILURE)).status_code == 401
    for headers in ({}, {"Authorization": f"Bearer {host['TOKENLESS_TOKEN']}"}):
        assert requests.get(f"{stack.http_url('report')}/v1/summary", headers=headers).status_code == 401


def test_a_removed_host_is_shut_out(stack):
    gone = stack.add_host("gamma")
    key = key_in(tokenless("filter", stdin=PYTEST_FAILURE, env=gone).out)
    assert stack.post(gone["TOKENLESS_TOKEN"], envelope("retrieve", retrieve(key))).status_code == 200

    stack.run("make", "remove-host", "NAME=gamma")

    assert stack.post(gone["TOKENLESS_TOKEN"], envelope("retrieve", retrieve(key))).status_code == 401
    eventually(lambda: "Authorization Violation" in tokenless("relay", "--once", env=relaying(gone)).err)


@pytest.mark.parametrize(
    ("service", "statement"),
    [
        ("report", "SELECT FROM tokenless_stash.stash_texts"),
        ("report", "DELETE FROM calls"),
        ("report", "CREATE TABLE mine ()"),
        ("recorder", "SELECT FROM tokenless_stash.stash_texts"),
        ("recorder", "CREATE ROLE mine"),
        ("compressor", "SELECT FROM tokenless_stats.events"),
        ("compressor", "CREATE TABLE public.mine ()"),
        ("compressor", "CREATE TABLE tokenless_pins.mine ()"),
        ("gateway", "SELECT FROM tokenless_stash.stash_texts"),
        ("gateway", "SELECT FROM tokenless_stats.events"),
    ],
)
def test_postgres_refuses(stack, service, statement):
    url = f"postgresql://tokenless_{service}:{stack.secret(f'POSTGRES_{service.upper()}_PASSWORD')}@postgres/tokenless"
    done = stack.attempt("docker", "exec", stack.container("postgres"), "psql", url, "-c", statement)
    assert "ERROR:  permission denied" in done.stderr


def test_the_exporter_has_no_way_to_the_database_or_the_journals(stack):
    exporter, postgres = stack.inspect("exporter"), stack.inspect("postgres")
    assert not exporter["NetworkSettings"]["Networks"].keys() & postgres["NetworkSettings"]["Networks"].keys()
    assert "POSTGRES" not in str(exporter["Config"]["Env"])
    assert stack.inside("exporter", "find", "/var/lib/tokenless", "-name", "st*.db") == ""


@pytest.mark.parametrize("service", [*SERVICES, "gateway", "proxy", "nats", "postgres"])
def test_a_container_is_not_root_restarts_and_listens_on_loopback_alone(stack, service):
    config = stack.inspect(service)["HostConfig"]
    assert stack.inside(service, "stat", "-c", "%u", "/proc/1").strip() != "0"
    assert config["RestartPolicy"]["Name"] == "unless-stopped"
    assert {each["HostIp"] for port in (config["PortBindings"] or {}).values() for each in port} <= {"127.0.0.1"}
