"""One call's way through the whole stack."""

import json
from pathlib import Path

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from support import generated
from support.cli import tokenless, tokenless_process
from support.samples import PYTEST_FAILURE, key_in
from support.servers import eventually
from support.stack import SERVICES, call_on_nats, post_tool, relaying, retrieve, unique

CALLER_SPAN = "00f067aa0ba902b7"


def lineage(stack, trace_id, service):
    """The services whose spans lead from the caller's span down to that of `service`, or None if one is missing."""
    spans = {span.span_id: (name, span) for name, span in stack.spans() if span.trace_id.hex() == trace_id}
    step = next((span_id for span_id, (name, _) in spans.items() if name == f"tokenless-{service}"), b"")
    path = []
    while step in spans:
        name, span = spans[step]
        path.insert(0, (name.removeprefix("tokenless-"), span.name.split()[0]))
        step = span.parent_span_id
    return path if step.hex() == CALLER_SPAN else None


@pytest.mark.parametrize("size", [40_000, 3_600_000], ids=["one output", "more than NATS carries"])
def test_a_traced_call_reaches_the_database_the_report_the_sls_file_and_the_trace(stack, host, size, tmp_path):
    original, session, trace_id = generated.output("log", size), unique(), unique()
    env = host | {"TRACEPARENT": f"00-{trace_id}-{CALLER_SPAN}-01"}

    shown = tokenless_process("filter", "--session-id", session, stdin=original, env=env)

    assert (shown.status, shown.err) == (0, "")
    assert len(shown.out) < len(original) / 2
    assert shown.out == tokenless("filter", stdin=original, env={"TOKENLESS_DATA_DIR": str(tmp_path / "other")}).out
    stack.await_savings(session, 1)
    [line] = stack.sls_lines(session)
    assert (line["tokenless.trace_id"], line["tokenless.span_id"]) == (trace_id, CALLER_SPAN)
    assert line["tokenless.compression.before_chars"] == len(original)
    stored = stack.sql(f"SELECT id FROM events JOIN calls USING (seq) WHERE trace_id = '{trace_id}'")
    assert stored == [(line["tokenless.event_id"],)]
    total = stack.report("summary", trace_id=trace_id)["total"]
    assert (total["records"], total["before_chars"], total["after_chars"]) == (1, len(original), len(shown.raw))
    asked = tokenless_process("stats", "list", "--json", env=stack.printed)
    assert json.loads(asked.out)[0]["session_id"] == session
    for consumer in ("recorder", "exporter"):
        path = eventually(lambda consumer=consumer: lineage(stack, trace_id, consumer))
        assert path[-3:] == [("compressor", "compress"), ("compressor", "publish"), (consumer, "process")]
    traced = [(name, span.kind) for name, span in stack.spans() if span.trace_id.hex() == trace_id]
    assert ("tokenless-compressor", Span.SPAN_KIND_SERVER) in traced


def test_a_host_compresses_for_itself_and_relays_with_the_variables_that_make_up_prints(stack):
    env, session = relaying(stack.printed), unique()
    key_in(tokenless_process("filter", "--session-id", session, stdin=PYTEST_FAILURE, env=env).out)

    assert tokenless_process("relay", "--once", env=env).out == "Relayed 1 events.\n"

    stack.await_savings(session, 1)
    [line] = stack.sls_lines(session)
    assert not {"tokenless.trace_id", "tokenless.span_id"} & line.keys()


def test_a_marker_of_the_remote_compressor_is_redeemed_on_the_host(stack, host):
    original = generated.output("log", 40_000, seed=1)
    key = call_on_nats(host["TOKENLESS_NATS_URL"], unique(), post_tool=post_tool(original)).post_tool.stash_keys[0]

    assert tokenless_process("retrieve", key).status == 1
    assert tokenless_process("retrieve", key, env=host).out == original


def test_any_replica_redeems_any_marker_and_relays_for_a_dead_one(stack, host):
    url, session = host["TOKENLESS_NATS_URL"], unique()
    originals = [generated.output("log", 20_000, seed) for seed in range(10, 30)]
    stack.compose("up", "--detach", "--wait", "--no-deps", "--scale", "compressor=2", "compressor")
    try:
        keys = [call_on_nats(url, session, post_tool=post_tool(each)).post_tool.stash_keys[0] for each in originals]
        stack.await_savings(session, len(keys))
        journals = stack.inside("compressor", "grep", "-rl", session, "/var/lib/tokenless").split()
        assert {Path(each).parent.name for each in journals} == {"replica-1", "replica-2"}

        with stack.without("nats"):
            views = [tokenless("filter", "--session-id", session, stdin=each, env=host) for each in originals]
            stack.run("docker", "kill", stack.container("compressor", 2))

        assert [(key_in(view.out), view.err) for view in views] == [(key, "") for key in keys]
        stack.await_savings(session, 2 * len(keys))
        assert len(stack.sls_lines(session)) == 2 * len(keys)
        assert [tokenless("retrieve", key, env=host).out for key in keys] == originals
        assert call_on_nats(url, session, retrieve=retrieve(keys[0])).retrieve.payload.decode() == originals[0]
    finally:
        stack.run("docker", "rm", "--force", stack.container("compressor", 2))


def test_a_secret_in_the_payloads_is_in_the_stash_and_nowhere_else(stack, host):
    secret, session = f"MARKED{unique()}", unique()
    original = generated.output("log", 40_000).replace("connection refused", f"bad key {secret}")
    env = host | {"TRACEPARENT": f"00-{(trace_id := unique())}-{CALLER_SPAN}-01"}
    local = env | {"TOKENLESS_COMPRESSOR_URL": ""}

    with stack.without("exporter"):  # a message leaves the stream's files once both consumers have it
        for each in (env, local):
            view = tokenless("filter", "--session-id", session, "--command", f"run {secret}", stdin=original, env=each)
            assert secret in tokenless("retrieve", key_in(view.out), "--grep", secret, env=each).out
        assert tokenless("relay", "--once", env=local).status == 0
        call_on_nats(host["TOKENLESS_NATS_URL"], session, post_tool=post_tool(original))
        mistaken = call_on_nats(host["TOKENLESS_NATS_URL"], session, post_tool=post_tool(original) | {"status": secret})
        assert mistaken.failure.kind == "invalid_input"
        assert stack.post(host["TOKENLESS_TOKEN"], f'{{"{secret}": ').status_code == 400
        eventually(lambda: stack.report("summary", session=session)["total"]["records"] == 3)
        stream = stack.inside("nats", "find", "/var/lib/jetstream", "-type", "f", "-exec", "cat", "{}", "+")
    stack.await_savings(session, 3)
    eventually(lambda: lineage(stack, trace_id, "exporter"))

    def dump(schema):
        return stack.inside("postgres", "pg_dump", "-U", "postgres", "--schema", schema, "tokenless")

    places = {
        # Each with something that must be there, to show that the right thing was searched.
        "stream": (stream, session),
        "journals": (stack.inside("compressor", "sh", "-c", "cat /var/lib/tokenless/*/stats.db*"), session),
        "events and projections": (dump("tokenless_stats"), session.encode().hex()),
        "report": (json.dumps(stack.report("diff", session=session)), session),
        "SLS": (stack.sls_file.read_text(), session),
        "spans": ((stack.folder / "otlp/received").read_text(), trace_id),
        "metrics": ("".join(map(stack.metrics, SERVICES)), "tokenless_outbox_depth"),
        "logs": (stack.compose("logs"), '"service": "compressor"'),
    }
    assert secret.encode().hex() in dump("tokenless_stash")
    assert [name for name, (text, landmark) in places.items() if landmark not in text] == []
    assert [name for name, (text, _) in places.items() if secret in text or secret.encode().hex() in text] == []
    passwords = [
        stack.secret(name) for name in ("NATS_RECORDER_PASSWORD", "POSTGRES_RECORDER_PASSWORD", "REPORT_TOKEN")
    ]
    assert [each for each in (*passwords, host["TOKENLESS_TOKEN"]) if each in places["logs"][0]] == []
