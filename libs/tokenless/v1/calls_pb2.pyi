from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CompressRequest(_message.Message):
    __slots__ = ("protocol_version", "attribution", "event_id", "settings", "before_model", "pre_tool", "post_tool", "retrieve")
    PROTOCOL_VERSION_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTION_FIELD_NUMBER: _ClassVar[int]
    EVENT_ID_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    BEFORE_MODEL_FIELD_NUMBER: _ClassVar[int]
    PRE_TOOL_FIELD_NUMBER: _ClassVar[int]
    POST_TOOL_FIELD_NUMBER: _ClassVar[int]
    RETRIEVE_FIELD_NUMBER: _ClassVar[int]
    protocol_version: int
    attribution: Attribution
    event_id: str
    settings: ViewSettings
    before_model: BeforeModelInput
    pre_tool: PreToolInput
    post_tool: PostToolInput
    retrieve: RetrieveInput
    def __init__(self, protocol_version: _Optional[int] = ..., attribution: _Optional[_Union[Attribution, _Mapping]] = ..., event_id: _Optional[str] = ..., settings: _Optional[_Union[ViewSettings, _Mapping]] = ..., before_model: _Optional[_Union[BeforeModelInput, _Mapping]] = ..., pre_tool: _Optional[_Union[PreToolInput, _Mapping]] = ..., post_tool: _Optional[_Union[PostToolInput, _Mapping]] = ..., retrieve: _Optional[_Union[RetrieveInput, _Mapping]] = ...) -> None: ...

class CompressResponse(_message.Message):
    __slots__ = ("failure", "before_model", "pre_tool", "post_tool", "retrieve")
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    BEFORE_MODEL_FIELD_NUMBER: _ClassVar[int]
    PRE_TOOL_FIELD_NUMBER: _ClassVar[int]
    POST_TOOL_FIELD_NUMBER: _ClassVar[int]
    RETRIEVE_FIELD_NUMBER: _ClassVar[int]
    failure: Failure
    before_model: BeforeModelResult
    pre_tool: PreToolResult
    post_tool: PostToolResult
    retrieve: RetrieveResult
    def __init__(self, failure: _Optional[_Union[Failure, _Mapping]] = ..., before_model: _Optional[_Union[BeforeModelResult, _Mapping]] = ..., pre_tool: _Optional[_Union[PreToolResult, _Mapping]] = ..., post_tool: _Optional[_Union[PostToolResult, _Mapping]] = ..., retrieve: _Optional[_Union[RetrieveResult, _Mapping]] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("kind", "detail")
    KIND_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    kind: str
    detail: str
    def __init__(self, kind: _Optional[str] = ..., detail: _Optional[str] = ...) -> None: ...

class Attribution(_message.Message):
    __slots__ = ("agent_id", "session_id", "tool_use_id", "traceparent")
    AGENT_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    TOOL_USE_ID_FIELD_NUMBER: _ClassVar[int]
    TRACEPARENT_FIELD_NUMBER: _ClassVar[int]
    agent_id: str
    session_id: str
    tool_use_id: str
    traceparent: str
    def __init__(self, agent_id: _Optional[str] = ..., session_id: _Optional[str] = ..., tool_use_id: _Optional[str] = ..., traceparent: _Optional[str] = ...) -> None: ...

class ViewSettings(_message.Message):
    __slots__ = ("lossless", "disabled_kinds", "max_view_chars")
    LOSSLESS_FIELD_NUMBER: _ClassVar[int]
    DISABLED_KINDS_FIELD_NUMBER: _ClassVar[int]
    MAX_VIEW_CHARS_FIELD_NUMBER: _ClassVar[int]
    lossless: bool
    disabled_kinds: _containers.RepeatedScalarFieldContainer[str]
    max_view_chars: int
    def __init__(self, lossless: _Optional[bool] = ..., disabled_kinds: _Optional[_Iterable[str]] = ..., max_view_chars: _Optional[int] = ...) -> None: ...

class Recovery(_message.Message):
    __slots__ = ("kind", "name")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    kind: str
    name: str
    def __init__(self, kind: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class BeforeModelInput(_message.Message):
    __slots__ = ("tools", "visible_context", "capabilities")
    class Capabilities(_message.Message):
        __slots__ = ("replace_tools", "recovery")
        REPLACE_TOOLS_FIELD_NUMBER: _ClassVar[int]
        RECOVERY_FIELD_NUMBER: _ClassVar[int]
        replace_tools: bool
        recovery: Recovery
        def __init__(self, replace_tools: _Optional[bool] = ..., recovery: _Optional[_Union[Recovery, _Mapping]] = ...) -> None: ...
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    VISIBLE_CONTEXT_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    tools: bytes
    visible_context: bytes
    capabilities: BeforeModelInput.Capabilities
    def __init__(self, tools: _Optional[bytes] = ..., visible_context: _Optional[bytes] = ..., capabilities: _Optional[_Union[BeforeModelInput.Capabilities, _Mapping]] = ...) -> None: ...

class BeforeModelResult(_message.Message):
    __slots__ = ("tools", "visible_markers")
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    VISIBLE_MARKERS_FIELD_NUMBER: _ClassVar[int]
    tools: bytes
    visible_markers: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, tools: _Optional[bytes] = ..., visible_markers: _Optional[_Iterable[str]] = ...) -> None: ...

class PreToolInput(_message.Message):
    __slots__ = ("tool_name", "arguments", "command_field", "capabilities")
    class Capabilities(_message.Message):
        __slots__ = ("replace_arguments", "block_and_suggest")
        REPLACE_ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
        BLOCK_AND_SUGGEST_FIELD_NUMBER: _ClassVar[int]
        replace_arguments: bool
        block_and_suggest: bool
        def __init__(self, replace_arguments: _Optional[bool] = ..., block_and_suggest: _Optional[bool] = ...) -> None: ...
    TOOL_NAME_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    tool_name: str
    arguments: bytes
    command_field: str
    capabilities: PreToolInput.Capabilities
    def __init__(self, tool_name: _Optional[str] = ..., arguments: _Optional[bytes] = ..., command_field: _Optional[str] = ..., capabilities: _Optional[_Union[PreToolInput.Capabilities, _Mapping]] = ...) -> None: ...

class PreToolResult(_message.Message):
    __slots__ = ("arguments", "action", "output_optimization")
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_OPTIMIZATION_FIELD_NUMBER: _ClassVar[int]
    arguments: bytes
    action: str
    output_optimization: str
    def __init__(self, arguments: _Optional[bytes] = ..., action: _Optional[str] = ..., output_optimization: _Optional[str] = ...) -> None: ...

class PostToolInput(_message.Message):
    __slots__ = ("result_kind", "tool_name", "content", "status", "content_origin", "output_optimization", "capabilities", "command")
    class Capabilities(_message.Message):
        __slots__ = ("replace_output", "recovery", "replace_with_text", "max_view_chars")
        REPLACE_OUTPUT_FIELD_NUMBER: _ClassVar[int]
        RECOVERY_FIELD_NUMBER: _ClassVar[int]
        REPLACE_WITH_TEXT_FIELD_NUMBER: _ClassVar[int]
        MAX_VIEW_CHARS_FIELD_NUMBER: _ClassVar[int]
        replace_output: bool
        recovery: Recovery
        replace_with_text: bool
        max_view_chars: int
        def __init__(self, replace_output: _Optional[bool] = ..., recovery: _Optional[_Union[Recovery, _Mapping]] = ..., replace_with_text: _Optional[bool] = ..., max_view_chars: _Optional[int] = ...) -> None: ...
    RESULT_KIND_FIELD_NUMBER: _ClassVar[int]
    TOOL_NAME_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    CONTENT_ORIGIN_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_OPTIMIZATION_FIELD_NUMBER: _ClassVar[int]
    CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    result_kind: str
    tool_name: str
    content: bytes
    status: str
    content_origin: str
    output_optimization: str
    capabilities: PostToolInput.Capabilities
    command: str
    def __init__(self, result_kind: _Optional[str] = ..., tool_name: _Optional[str] = ..., content: _Optional[bytes] = ..., status: _Optional[str] = ..., content_origin: _Optional[str] = ..., output_optimization: _Optional[str] = ..., capabilities: _Optional[_Union[PostToolInput.Capabilities, _Mapping]] = ..., command: _Optional[str] = ...) -> None: ...

class PostToolResult(_message.Message):
    __slots__ = ("output", "disposition", "content_type", "applied_operations", "recoverability", "before_tokens", "after_tokens", "stash_keys", "tokenizer_id", "additional_context")
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    DISPOSITION_FIELD_NUMBER: _ClassVar[int]
    CONTENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    APPLIED_OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    RECOVERABILITY_FIELD_NUMBER: _ClassVar[int]
    BEFORE_TOKENS_FIELD_NUMBER: _ClassVar[int]
    AFTER_TOKENS_FIELD_NUMBER: _ClassVar[int]
    STASH_KEYS_FIELD_NUMBER: _ClassVar[int]
    TOKENIZER_ID_FIELD_NUMBER: _ClassVar[int]
    ADDITIONAL_CONTEXT_FIELD_NUMBER: _ClassVar[int]
    output: bytes
    disposition: str
    content_type: str
    applied_operations: _containers.RepeatedScalarFieldContainer[str]
    recoverability: str
    before_tokens: int
    after_tokens: int
    stash_keys: _containers.RepeatedScalarFieldContainer[str]
    tokenizer_id: str
    additional_context: str
    def __init__(self, output: _Optional[bytes] = ..., disposition: _Optional[str] = ..., content_type: _Optional[str] = ..., applied_operations: _Optional[_Iterable[str]] = ..., recoverability: _Optional[str] = ..., before_tokens: _Optional[int] = ..., after_tokens: _Optional[int] = ..., stash_keys: _Optional[_Iterable[str]] = ..., tokenizer_id: _Optional[str] = ..., additional_context: _Optional[str] = ...) -> None: ...

class RetrieveInput(_message.Message):
    __slots__ = ("hash_or_marker", "visible_markers", "lines", "grep", "path", "chars")
    HASH_OR_MARKER_FIELD_NUMBER: _ClassVar[int]
    VISIBLE_MARKERS_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    GREP_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    CHARS_FIELD_NUMBER: _ClassVar[int]
    hash_or_marker: str
    visible_markers: _containers.RepeatedScalarFieldContainer[str]
    lines: str
    grep: str
    path: str
    chars: str
    def __init__(self, hash_or_marker: _Optional[str] = ..., visible_markers: _Optional[_Iterable[str]] = ..., lines: _Optional[str] = ..., grep: _Optional[str] = ..., path: _Optional[str] = ..., chars: _Optional[str] = ...) -> None: ...

class RetrieveResult(_message.Message):
    __slots__ = ("hash", "payload")
    HASH_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    hash: str
    payload: bytes
    def __init__(self, hash: _Optional[str] = ..., payload: _Optional[bytes] = ...) -> None: ...

class ReportRequest(_message.Message):
    __slots__ = ("since_ns", "until_ns", "agent_id", "session_id", "tool_use_id", "trace_id", "limit", "record_id", "sort", "baseline", "active")
    SINCE_NS_FIELD_NUMBER: _ClassVar[int]
    UNTIL_NS_FIELD_NUMBER: _ClassVar[int]
    AGENT_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    TOOL_USE_ID_FIELD_NUMBER: _ClassVar[int]
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    RECORD_ID_FIELD_NUMBER: _ClassVar[int]
    SORT_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_FIELD_NUMBER: _ClassVar[int]
    since_ns: int
    until_ns: int
    agent_id: str
    session_id: str
    tool_use_id: str
    trace_id: str
    limit: int
    record_id: int
    sort: str
    baseline: str
    active: str
    def __init__(self, since_ns: _Optional[int] = ..., until_ns: _Optional[int] = ..., agent_id: _Optional[str] = ..., session_id: _Optional[str] = ..., tool_use_id: _Optional[str] = ..., trace_id: _Optional[str] = ..., limit: _Optional[int] = ..., record_id: _Optional[int] = ..., sort: _Optional[str] = ..., baseline: _Optional[str] = ..., active: _Optional[str] = ...) -> None: ...

class ReportResponse(_message.Message):
    __slots__ = ("failure", "json")
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    failure: Failure
    json: str
    def __init__(self, failure: _Optional[_Union[Failure, _Mapping]] = ..., json: _Optional[str] = ...) -> None: ...
