"""The SDK's synchronous face."""

import logging
import os
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, Self

from tokenless import direct, masking, settings
from tokenless.compress import tokens
from tokenless.compress.json_shrink import Limits
from tokenless.compress.markers import RecoveryMethod
from tokenless.compress.select import Selection
from tokenless.events.envelope import safe_id
from tokenless.protocol import operations
from tokenless.protocol.types import (
    Attribution,
    BeforeModelRequest,
    BeforeModelResponse,
    Disposition,
    PostToolRequest,
    PostToolResponse,
    PreToolRequest,
    PreToolResponse,
    RetrieveRequest,
    RetrieveResponse,
)
from tokenless.runtime import Outcome, Runtime
from tokenless.sdk.measuring import MeasuredTask
from tokenless.settings import Switch
from tokenless.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from tokenless.efficiency.meter import Meter

_log = logging.getLogger("tokenless")
_AGENT = "python"
_SHELL = RecoveryMethod.shell()


class CompressionResult(NamedTuple):
    """What a direct call gives. The token counts are `heuristic-v1` estimates."""

    output: str
    """The text to use: the view if it was applied, and otherwise the input."""
    compressed_output: str
    """The view, even in a dry run."""
    disposition: Disposition
    applied: bool
    before_tokens: int
    after_tokens: int
    stash_keys: tuple[str, ...]
    stash_writes: int
    stash_errors: int
    stash_size: int | None
    unrecoverable_truncations: int


class TokenlessRuntime:
    """Compresses, retrieves and records, from any number of threads.

    A switch left as None follows the environment and the settings file, except that SLS lines are written only where
    one of those asks for them. Problems that let an original through are logged as warnings to `tokenless`.
    """

    def __init__(
        self,
        data_dir: str | os.PathLike[str] | None = None,
        *,
        compression_enabled: bool | None = None,
        stats_enabled: bool | None = None,
        sls_enabled: bool | None = None,
        rtk_enabled: bool | None = None,
        search_path_sharing_enabled: bool | None = None,
        diff_compression_enabled: bool | None = None,
        html_extraction_enabled: bool | None = None,
    ) -> None:
        found = settings.load(_log.warning, data_dir=data_dir)
        kinds = {
            "search": search_path_sharing_enabled,
            "diff": diff_compression_enabled,
            "html": html_extraction_enabled,
        }
        chosen = found._replace(
            compression=_switch(compression_enabled, found.compression),
            stats=_switch(stats_enabled, found.stats),
            sls=_switch(sls_enabled, Switch(False) if found.sls.source == "default" else found.sls),
            rtk=found.rtk if rtk_enabled is None else rtk_enabled,
            disabled_kinds=frozenset(
                kind for kind, on in kinds.items() if (kind in found.disabled_kinds if on is None else not on)
            ),
        )
        self._runtime = Runtime(chosen, _log.warning, "sdk")
        self._meter: Meter | None = None
        self._making_meter = threading.Lock()

    @property
    def data_dir(self) -> str | None:
        """The folder that holds the stores."""
        folder = self._runtime.settings.data_dir
        return None if folder is None else str(folder)

    def filter(
        self,
        input: str,
        *,
        command: str | None = None,
        exit_code: int = 0,
        recovery: RecoveryMethod = _SHELL,
        max_view_chars: int | None = None,
        agent_id: str = _AGENT,
        session_id: str | None = None,
        tool_use_id: str | None = None,
    ) -> CompressionResult:
        """The best view of any text. `recovery` says how its reader can get the rest."""
        who = Attribution(agent_id, session_id, tool_use_id)
        request = operations.text_request(who, recovery, command, exit_code, max_view_chars)
        return _result(input, operations.view_result(self._runtime, request, input))

    def compress_response(
        self,
        input: str,
        *,
        truncate_strings_at: int | None = None,
        truncate_arrays_at: int | None = None,
        array_tail_preserve: int | None = None,
        max_depth: int | None = None,
        agent_id: str = _AGENT,
        session_id: str | None = None,
        tool_use_id: str | None = None,
        stash_enabled: bool = True,
        require_reversible: bool = True,
    ) -> CompressionResult:
        """Shrink JSON to JSON. Without the stash nothing is cut, unless `require_reversible` is false too."""
        outcome = direct.compress_response(
            self._runtime,
            input,
            Attribution(agent_id, session_id, tool_use_id),
            Limits(truncate_strings_at, truncate_arrays_at, array_tail_preserve, max_depth),
            stash=stash_enabled,
            may_lose=not require_reversible,
        )
        return _result(input, outcome)

    def compress_schema(
        self, input: str, *, agent_id: str = _AGENT, session_id: str | None = None, tool_use_id: str | None = None
    ) -> CompressionResult:
        """Shrink one tool schema, an array of them, or a request that holds them."""
        who = Attribution(agent_id, session_id, tool_use_id)
        return _result(input, direct.compress_schema(self._runtime, input, who))

    def compress_toon(
        self, input: str, *, agent_id: str = _AGENT, session_id: str | None = None, tool_use_id: str | None = None
    ) -> CompressionResult:
        """Encode JSON as TOON, if that is cheaper and decodes to the same value."""
        who = Attribution(agent_id, session_id, tool_use_id)
        return _result(input, direct.compress_toon(self._runtime, input, who))

    def retrieve(
        self,
        hash_or_marker: str,
        *,
        lines: str | None = None,
        grep: str | None = None,
        path: str | None = None,
        chars: str | None = None,
        agent_id: str = _AGENT,
        session_id: str | None = None,
    ) -> str:
        """An original, or the selected part of it. This trusts its caller; give a model `retrieve_visible`."""
        selection = Selection(lines=lines, grep=grep, path=path, chars=chars)
        return self._runtime.retrieve_text(hash_or_marker, Attribution(agent_id, session_id), selection)

    def before_model(self, request: BeforeModelRequest) -> BeforeModelResponse:
        """Protocol v2's `before_model`."""
        return operations.before_model(self._runtime, request)

    def pre_tool(self, request: PreToolRequest) -> PreToolResponse:
        """Protocol v2's `pre_tool`."""
        return operations.pre_tool(self._runtime, request)

    def post_tool(self, request: PostToolRequest) -> PostToolResponse:
        """Protocol v2's `post_tool`."""
        return operations.post_tool(self._runtime, request)

    def retrieve_visible(self, request: RetrieveRequest) -> RetrieveResponse:
        """Protocol v2's `retrieve`, which serves only the markers that the model was shown."""
        return operations.retrieve(self._runtime, request)

    def toolbox(
        self,
        *,
        read_root: str | os.PathLike[str] | None = None,
        deny_reads: Iterable[str] = (),
        retain_observations: bool = False,
    ) -> Toolbox:
        """The tools of `tokenless mcp`, for one agent. Close it at the end of the run if it retains observations."""
        return Toolbox(
            self._runtime,
            _log.warning,
            read_root=read_root,
            deny_reads=[deny_reads] if isinstance(deny_reads, str) else deny_reads,
            retain_observations=retain_observations,
            known=masking.credentials(os.environ.items()),
        )

    def measure(
        self,
        model: str,
        *,
        upstream: str = "",
        task_id: str | None = None,
        agent_id: str = _AGENT,
        session_id: str | None = None,
    ) -> MeasuredTask:
        """Measure one attempt at a task, in a `with` block. `upstream` is the provider's URL, for its prices."""
        from tokenless.efficiency.meter import Meter  # the price data is slow to import

        with self._making_meter:
            self._meter = self._meter or Meter(self._runtime.settings, _log.warning)
        who = {"task_id": task_id, "session_id": session_id}
        return MeasuredTask(self._meter, model, upstream=upstream, agent_id=safe_id(agent_id), **who)

    def close(self) -> None:
        """Release the stores."""
        if self._meter:
            self._meter.close()
            self._meter = None
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _switch(given: bool | None, otherwise: Switch) -> Switch:
    return otherwise if given is None else Switch(given, "argument")


def _result(original: str, outcome: Outcome) -> CompressionResult:
    view = outcome.view.draft.text if outcome.view else original
    applied = outcome.emitted is not None
    return CompressionResult(
        output=view if applied else original,
        compressed_output=view,
        disposition=outcome.disposition,
        applied=applied,
        before_tokens=tokens.estimate(original),
        after_tokens=tokens.estimate(view),
        stash_keys=outcome.stash_keys,
        stash_writes=len(outcome.stash_keys),
        stash_errors=outcome.stash_errors,
        stash_size=outcome.stash_size,
        unrecoverable_truncations=outcome.view.draft.unrecoverable_cuts if outcome.view and applied else 0,
    )
