"""The spans of an event's way over the stream, named as OpenTelemetry's messaging conventions have them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from opentelemetry.trace import SpanKind

from tokenless.events.envelope import trace_ids
from tokenless.suite import bus, telemetry
from tokenless.v1.events_pb2 import Event

Headers = Mapping[str, str]


def source(event: Event) -> Headers:
    """The trace context of the service's span that made `event`, or else the one that its call came with."""
    if not (ids := trace_ids(event.traceparent)):
        return {}
    span_id = f"{event.service_span_id:016x}" if event.service_span_id else ids[1]
    return {"traceparent": event.traceparent.replace(f"-{ids[1]}-", f"-{span_id}-"), "tracestate": event.tracestate}


@contextmanager
def publishing(subject: str, parent: Headers) -> Iterator[dict[str, str]]:
    """The span of one message, and the headers that lead its consumers back to it."""
    attributes = _attributes("publish", "send", subject)
    with telemetry.span(f"publish {bus.EVENTS}", SpanKind.PRODUCER, parent=parent, attributes=attributes):
        yield telemetry.headers()


@contextmanager
def processing(consumer: str, messages: int, parents: Sequence[Headers]) -> Iterator[None]:
    """A span in the trace of each of `parents`. If there are several, a span of the whole batch links them."""
    name = f"process {bus.EVENTS}"
    attributes = _attributes("process", "process", bus.STREAM) | {"messaging.consumer.group.name": consumer}
    with ExitStack() as spans:
        batch = []
        if len(parents) != 1:
            counted = attributes | {"messaging.batch.message_count": messages}
            spans.enter_context(telemetry.span(name, SpanKind.CONSUMER, parent={}, links=parents, attributes=counted))
            batch = [telemetry.headers()]
        for parent in parents:
            each = telemetry.span(name, SpanKind.CONSUMER, parent=parent, links=batch, attributes=attributes)
            spans.enter_context(each)
        yield


def _attributes(operation: str, kind: str, destination: str) -> dict[str, str | int]:
    return {
        "messaging.system": "nats",
        "messaging.operation.name": operation,
        "messaging.operation.type": kind,
        "messaging.destination.name": destination,
    }
