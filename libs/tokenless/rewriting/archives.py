"""The archives of `extractive-v1`. They are observations, so they last only as long as this process."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path

import msgspec

from tokenless.context.decisions import Decision, Evidence
from tokenless.context.extractive import Archiver
from tokenless.context.pins import WHOLE
from tokenless.context.request import Json, Request, encode
from tokenless.errors import StoreError
from tokenless.masking import credentials, scrub_json
from tokenless.rewriting.history import History
from tokenless.tools.observations import Observations

_MAX_CONVERSATIONS = 256
_HAS_ARCHIVED = "extractive"


class _Run:
    def __init__(self, data_dir: Path | None, known: frozenset[str]) -> None:
        self.lock = threading.Lock()
        self.archiver = Archiver(self._store)
        self._known = known
        self._observations = data_dir and Observations(data_dir, known, shared=True)

    def close(self) -> None:
        if self._observations:
            self._observations.close()

    def _store(self, document: Json) -> str:
        if not self._observations:
            raise StoreError("there is no usable data directory")
        return self._observations.add(msgspec.json.format(encode(scrub_json(document, self._known))).decode())


class Archives:
    """The archivers of the conversations that were used last. Threads may share it."""

    def __init__(self, data_dir: Path | None) -> None:
        self._data_dir = data_dir
        self._runs: OrderedDict[str, _Run] = OrderedDict()
        self._lock = threading.Lock()

    def decide(
        self, history: History, headers: Mapping[str, str], evidence: Evidence, reader: str, obstacle: str
    ) -> tuple[Request, Decision]:
        """`Archiver.decide`, for this conversation. The caller's credentials are scrubbed from what is stored."""
        name = history.conversation.id
        with self._lock:
            if name not in self._runs:
                self._runs[name] = _Run(self._data_dir, credentials(headers.items()))
                obstacle = "state_unavailable" if _HAS_ARCHIVED in history.pins else obstacle
            self._runs.move_to_end(name)
            run = self._runs[name]
            if len(self._runs) > _MAX_CONVERSATIONS:
                self._runs.popitem(last=False)[1].close()
        with run.lock:
            sent, decision = run.archiver.decide(history.request, evidence, reader, obstacle)
        if decision.archive_count and _HAS_ARCHIVED not in history.pins:
            history.pin({_HAS_ARCHIVED: WHOLE})
        return sent, decision

    def applied(self, history: History) -> Request:
        """The request as the conversation's active archive leaves it. Nothing is decided."""
        run = self._runs.get(history.conversation.id)
        return run.archiver.applied(history.request) if run else history.request

    def close(self) -> None:
        """Delete every archive."""
        with self._lock:
            while self._runs:
                self._runs.popitem()[1].close()
