"""The resident process relays its host's events."""

from support import pipeline
from support.cli import tokenless
from support.resident import call, serving
from support.samples import PYTEST_FAILURE
from support.servers import free_port


def test_the_last_call_is_relayed_before_the_server_exits(nats_url, monkeypatch):
    pipeline.set_up(nats_url)
    monkeypatch.setenv("TOKENLESS_NATS_URL", nats_url)
    with serving() as server:
        assert call("filter", stdin=PYTEST_FAILURE)[1]
        server.terminate()
        assert server.wait(30) == 0
    assert tokenless("relay", "--once").out == "Relayed 0 events.\n"
    assert tokenless("relay", "--once", "--since", "2000-01-01").out.startswith("Published 1 events again.")


def test_without_the_broker_calls_are_served_and_their_events_wait(nats_url, monkeypatch):
    monkeypatch.setenv("TOKENLESS_NATS_URL", f"nats://127.0.0.1:{free_port()}")
    with serving() as server:
        assert call("filter", stdin=PYTEST_FAILURE)[1]
        server.terminate()
        assert server.wait(30) == 0
    pipeline.set_up(nats_url)
    assert tokenless("relay", "--once", env={"TOKENLESS_NATS_URL": nats_url}).out == "Relayed 1 events.\n"
