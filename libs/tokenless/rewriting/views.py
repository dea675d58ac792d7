"""Gives a result that is seen for the first time its view, and its pin."""

from collections.abc import Sequence

from tokenless.compress.engine import Choice
from tokenless.compress.markers import RecoveryMethod
from tokenless.context import history as pointers
from tokenless.context import margins, results, surrogates
from tokenless.context.decisions import EXTRACTIVE, MARGINS, OVERLAP, Options
from tokenless.context.pins import WHOLE, Entry, Pin
from tokenless.context.request import Call
from tokenless.protocol.operations import OWN_PROXY_PREFIX, text_request, view_result
from tokenless.protocol.types import Attribution, ContentOrigin
from tokenless.rewriting.history import History
from tokenless.runtime import MAX_INPUT_BYTES, Runtime

_MAX_CHARS = MAX_INPUT_BYTES // 4


class Viewer:
    """Serves the new results of one request."""

    def __init__(
        self, runtime: Runtime, history: History, options: Options, who: Attribution, recovery: RecoveryMethod
    ) -> None:
        self._runtime = runtime
        self._history = history
        self._who = who
        self._recovery = recovery
        self._overlap = OVERLAP in options.experiments
        self._margins = MARGINS in options.experiments
        self._points = EXTRACTIVE not in options.experiments and pointers.is_dependable(history.request)

    def serve(self, new: Sequence[Entry]) -> None:
        """Pin and apply each entry. The next may point to it."""
        # Asked before any is booked, or one text of a result would be taken for the hook's work on the next.
        calls = {entry.call.id for entry in new if entry.call and entry.key not in self._history.pins}
        # Where a provider reuses an id, what is booked under it may be our own view of an earlier result.
        calls -= {entry.call.id for entry in self._history.entries[: -len(new)] if entry.call}
        hooked = {call for call in calls if self._runtime.has_shortened(self._who._replace(tool_use_id=call))}
        for entry in new:
            # Without its call, a result could be a file or a retrieved original for all we know.
            if (call := entry.call) and entry.key not in self._history.pins and call.id not in hooked:
                self._view(entry, call)
            if entry.key not in self._history.pins:
                self._history.pin({entry.key: WHOLE})
            self._history.apply(entry)

    def _view(self, entry: Entry, call: Call) -> None:
        framed, command = results.Framed.of(entry.original), results.command_of(call)
        if (
            not 0 < len(framed.body) <= _MAX_CHARS
            or surrogates.MASK in framed.body
            or call.name.startswith(OWN_PROXY_PREFIX)
        ):
            return
        origin = ContentOrigin.API_RESPONSE if command is None else ContentOrigin.COMMAND_OUTPUT
        who, failed = self._who._replace(tool_use_id=call.id), entry.failed or framed.failed
        request = text_request(who, self._recovery, command, int(failed), None)._replace(
            tool_name=call.name, content_origin=ContentOrigin.FILE_CONTENT if results.is_verbatim(call) else origin
        )
        bases: dict[str, tuple[str, ...]] = {}

        def refine(choice: Choice, instruction: str) -> Choice:
            if self._margins and not choice.view and (trimmed := margins.trimmed(framed.body, call)):
                choice = Choice(choice.content_type, trimmed)
            earlier = [*self._history.intact.values()] if self._points else []
            if not (found := pointers.point(framed.body, call, choice, earlier, instruction, overlap=self._overlap)):
                return choice
            bases[found.view.draft.text] = found.bases
            return Choice(choice.content_type, found.view)

        def claim(view: str | None) -> bool:
            pin = WHOLE if view is None else Pin(framed.around(view), bases.get(view, ()))
            return self._history.pin({entry.key: pin})

        view_result(self._runtime, request, framed.body, refine=refine, claim=claim)
