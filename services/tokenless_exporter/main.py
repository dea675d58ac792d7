"""The SLS exporter: from the stream into the JSONL file that Logtail collects."""

from contextlib import closing
from functools import partial

from prometheus_client import Counter

from tokenless.errors import StoreError
from tokenless.events.consumer import Unusable
from tokenless.stats import sls
from tokenless.v1.events_pb2 import Event
from tokenless_exporter.writer import Writer
from tokenless_service.consuming import consume
from tokenless_service.shell import Service, log

_LINES = Counter("tokenless_exported_lines", "SLS lines written")
_SKIPPED = Counter("tokenless_skipped_events", "Undecodable events, which the recorder parks")


async def serve(service: Service) -> None:
    """Export until a signal comes."""
    folder, path = service.settings.data_dir, service.settings.sls_path
    if folder is None:
        raise StoreError("there is no usable data directory")
    if not path.exists():
        log.warning("waiting: %s does not exist", path)
    with closing(Writer(path, folder / "exporter.db")) as writer:
        await consume(service, partial(_export, writer))


def _export(writer: Writer, events: list[Event], unusable: list[Unusable]) -> None:
    lines = [(event.id, line) for event in events if not event.logged_locally and (line := sls.line(event))]
    _LINES.inc(writer.write(lines))
    _SKIPPED.inc(len(unusable))
