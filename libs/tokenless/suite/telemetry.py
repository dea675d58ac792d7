"""Spans, under the standard `OTEL_*` variables. They carry ids and counts, and never text."""

import os
import random
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import Link, Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from tokenless import __version__

__all__ = ["SpanKind", "exported", "headers", "reserve_span_id", "span", "tracing"]

_W3C = TraceContextTextMapPropagator()
_tracer = trace.get_tracer("tokenless", __version__)
_reserved_id = ContextVar("reserved_id", default=0)


@contextmanager
def tracing(service: str) -> Iterator[None]:
    """Export this process's spans over OTLP if an endpoint is set, and send the last of them when the block ends."""
    endpoint = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")
    if not endpoint or os.environ.get("OTEL_TRACES_EXPORTER", "").lower() == "none":
        yield
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from opentelemetry.sdk.trace.id_generator import RandomIdGenerator

    class Ids(RandomIdGenerator):
        def generate_span_id(self) -> int:
            reserved = _reserved_id.get()
            _reserved_id.set(0)
            return reserved or super().generate_span_id()

    ours = Resource.create({"service.name": f"tokenless-{service}", "service.version": __version__})
    provider = TracerProvider(resource=ours.merge(OTELResourceDetector().detect()), id_generator=Ids())
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    try:
        yield
    finally:
        provider.shutdown()


def exported() -> bool:
    """Whether this process sends its spans anywhere."""
    return not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


def reserve_span_id() -> int:
    """The id that this task's next span will have, for work that has to name it beforehand; 0 with tracing off."""
    _reserved_id.set(random.randrange(1, 2**64) if exported() else 0)
    return _reserved_id.get()


@contextmanager
def span(
    name: str,
    kind: SpanKind = SpanKind.INTERNAL,
    *,
    parent: Mapping[str, str] | None = None,
    links: Iterable[Mapping[str, str]] = (),
    attributes: Mapping[str, str | int] | None = None,
    start: int | None = None,
) -> Iterator[Span]:
    """The current span for a block. `parent` and each of `links` are headers with a `traceparent`, valid or not."""
    linked = (trace.get_current_span(_context(link)).get_span_context() for link in links)
    with _tracer.start_as_current_span(
        name,
        None if parent is None else _context(parent),
        kind,
        attributes,
        [Link(context) for context in linked if context.is_valid],
        start,
        record_exception=False,  # its message may quote tool output
        set_status_on_exception=False,
    ) as current:
        try:
            yield current
        except Exception as error:
            current.set_status(StatusCode.ERROR)
            current.set_attribute("error.type", type(error).__name__)
            raise


def headers() -> dict[str, str]:
    """The current span's `traceparent` and `tracestate`. With tracing off, they are its parent's, if it has one."""
    carrier: dict[str, str] = {}
    _W3C.inject(carrier)
    return carrier


def _context(carrier: Mapping[str, str]) -> Context:
    return _W3C.extract(carrier, Context())
