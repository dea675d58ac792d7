"""The spans of an event's way over the stream, named as OpenTelemetry's messaging conventions have them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from opentelemetry import trace
from opentelemetry.trace import SpanKind

from tokenless.suite import bus, telemetry
from tokenless.v1.events_pb2 import Event

Headers = Mapping[str, str]


def exported() -> bool:
    """Whether this process sends its spans anywhere."""
    return not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


def caller(event: Event) -> Headers:
    """The trace context that the event's call came with."""
    return {"traceparent": event.traceparent, "tracestate": event.tracestate} if event.traceparent else {}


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
