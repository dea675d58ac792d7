"""Logs as one JSON object per line on stderr."""

import json
import logging
import traceback
from datetime import UTC, datetime

from opentelemetry import trace

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "color_message"}


def configure(service: str) -> None:
    """Send every logger's records, and warnings, to stderr. What a call passes as `extra` becomes keys."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(service))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("tokenless").setLevel(logging.INFO)
    logging.captureWarnings(True)


class JsonLines(logging.Formatter):
    """Gives an exception's type and place but not its message, which may quote tool output."""

    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        """One line."""
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "message": record.getMessage(),
            **{key: value for key, value in vars(record).items() if key not in _BUILT_IN},
        }
        if (span := trace.get_current_span().get_span_context()).is_valid:
            line |= {"trace_id": f"{span.trace_id:032x}", "span_id": f"{span.span_id:016x}"}
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line |= {"error": type(error).__name__, "stack": [f"{each.filename}:{each.lineno}" for each in frames]}
        return json.dumps(line, default=str)
