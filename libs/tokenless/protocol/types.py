"""Protocol v2's requests and responses. Their fields and defaults are also the wire format's schema."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from tokenless.compress.markers import RecoveryMethod
from tokenless.compress.tokens import HEURISTIC_ID
from tokenless.compress.view import AppliedOperation, ContentType


class PreToolAction(StrEnum):
    """What the host is to do with a tool call's arguments."""

    PASSTHROUGH = "passthrough"
    REPLACE_ARGUMENTS = "replace_arguments"
    BLOCK_AND_SUGGEST = "block_and_suggest"


class OutputOptimization(StrEnum):
    """What has already shortened a tool's output."""

    NONE = "none"
    RTK = "rtk"


class ResultKind(StrEnum):
    """Whether a result is a tool's own, or an original that was retrieved."""

    TOOL = "tool"
    RETRIEVE = "retrieve"


class ToolResultStatus(StrEnum):
    """How a tool call ended."""

    SUCCESS = "success"
    ERROR = "error"
    INTERRUPTED = "interrupted"
    DENIED = "denied"


class ContentOrigin(StrEnum):
    """Where a result's text came from. `FILE_READ` is a shell command that only prints files."""

    COMMAND_OUTPUT = "command_output"
    FILE_CONTENT = "file_content"
    FILE_READ = "file_read"
    API_RESPONSE = "api_response"


class Disposition(StrEnum):
    """What became of a text. Only with `APPLIED` does the output differ from the input."""

    APPLIED = "applied"
    DRY_RUN = "dry_run"
    PASSTHROUGH = "passthrough"
    NO_SAVINGS = "no_savings"
    RECOVERABILITY_UNAVAILABLE = "recoverability_unavailable"
    TIMEOUT = "timeout"
    TOOL_ERROR = "tool_error"


class Recoverability(StrEnum):
    """Whether an output holds all of its input's data, and if not, whether the rest can be had."""

    LOSSLESS = "lossless"
    RETRIEVABLE = "retrievable"
    UNRECOVERABLE = "unrecoverable"


class Attribution(NamedTuple):
    """Who a call is booked to."""

    agent_id: str
    session_id: str | None = None
    tool_use_id: str | None = None
    traceparent: str | None = None
    """This call's W3C trace context, which outranks the process's `TRACEPARENT`."""
    task_id: str | None = None
    """The measured task that it is part of. Protocol v2 has no such field."""


class BeforeModelCapabilities(NamedTuple):
    """What the host can do before a model request."""

    replace_tools: bool = False
    recovery: RecoveryMethod = RecoveryMethod()


class BeforeModelRequest(NamedTuple):
    """The tools and context that a model is about to see."""

    tools: Sequence[Any]
    visible_context: Any
    capabilities: BeforeModelCapabilities
    attribution: Attribution


class BeforeModelResponse(NamedTuple):
    """The tools to send, and the keys that the model may retrieve."""

    tools: tuple[Any, ...]
    visible_markers: frozenset[str]


class PreToolCapabilities(NamedTuple):
    """What the host can do before a tool runs."""

    replace_arguments: bool = False
    block_and_suggest: bool = False


class PreToolRequest(NamedTuple):
    """A tool call that is about to run."""

    tool_name: str
    arguments: Any
    command_field: str
    capabilities: PreToolCapabilities
    attribution: Attribution


class PreToolResponse(NamedTuple):
    """The arguments to run the tool with."""

    arguments: Any
    action: PreToolAction = PreToolAction.PASSTHROUGH
    output_optimization: OutputOptimization = OutputOptimization.NONE


class PostToolCapabilities(NamedTuple):
    """What the host can do with a tool's result."""

    replace_output: bool = False
    recovery: RecoveryMethod = RecoveryMethod()
    replace_with_text: bool = False
    """Whether JSON may come back as text that is not JSON."""
    max_view_chars: int | None = None
    """The most that the host shows of one result."""


class PostToolRequest(NamedTuple):
    """A tool's result, before the model sees it."""

    result_kind: ResultKind
    tool_name: str
    content: str
    status: ToolResultStatus
    content_origin: ContentOrigin
    output_optimization: OutputOptimization
    capabilities: PostToolCapabilities
    attribution: Attribution
    command: str | None = None
    """The shell command that printed `content`, as a hint."""


class PostToolResponse(NamedTuple):
    """The text to show the model, and how it came about."""

    output: str
    disposition: Disposition
    content_type: ContentType | None
    applied_operations: tuple[AppliedOperation, ...]
    recoverability: Recoverability
    before_tokens: int
    after_tokens: int
    stash_keys: tuple[str, ...]
    tokenizer_id: str = HEURISTIC_ID
    additional_context: str | None = None


class RetrieveRequest(NamedTuple):
    """A model's request for an original whose marker it was shown, or for the part that the last fields select."""

    hash_or_marker: str
    visible_markers: Collection[str]
    attribution: Attribution
    lines: str | None = None
    grep: str | None = None
    path: str | None = None
    chars: str | None = None


class RetrieveResponse(NamedTuple):
    """The key, in lower case, and its text."""

    hash: str
    payload: str
