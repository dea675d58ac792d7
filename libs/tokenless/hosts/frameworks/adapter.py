"""What the adapters share: a toolbox, and who its calls are booked to."""

from typing import Any

from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from tokenless.protocol.types import Attribution
from tokenless.sdk.runtime import TokenlessRuntime
from tokenless.tools.toolbox import Toolbox


class Adapter:
    """Without a `toolbox` it has `tokenless_retrieve` alone, and follows the settings."""

    def __init__(self, toolbox: Toolbox | None, agent_id: str, session_id: str | None) -> None:
        self.toolbox = toolbox or TokenlessRuntime().toolbox()
        self._agent_id = agent_id
        self._session_id = session_id

    def who(self, tool_call_id: str | None, conversation: object = None) -> Attribution:
        """A call in the active OpenTelemetry span. `conversation` is the framework's own id for the session."""
        carrier: dict[str, str] = {}
        TraceContextTextMapPropagator().inject(carrier)
        session = self._session_id or (str(conversation) if conversation else None)
        return Attribution(self._agent_id, session, tool_call_id, carrier.get("traceparent"))

    def view(self, tool_name: str, content: Any, who: Attribution, *, failed: bool = False) -> Any:
        """A text, a content block or a list of them, with views in place of the texts. All else stays as it is."""
        match content:
            case str():
                return self.toolbox.view(tool_name, content, who, failed=failed)
            case {"type": "text", "text": str(text)}:
                return {**content, "text": self.view(tool_name, text, who, failed=failed)}
            case list():
                return [self.view(tool_name, block, who, failed=failed) for block in content]
        return content
