from tokenless.v1 import efficiency_pb2 as _efficiency_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Event(_message.Message):
    __slots__ = ("id", "time_unix_nano", "traceparent", "tracestate", "agent_id", "session_id", "tool_use_id", "task_id", "source_pid", "adopted", "logged_locally", "task_part", "service_span_id", "output_compressed", "original_retrieved", "task_started", "model_requested", "tool_called", "context_decided", "task_finished", "trial_judged")
    ID_FIELD_NUMBER: _ClassVar[int]
    TIME_UNIX_NANO_FIELD_NUMBER: _ClassVar[int]
    TRACEPARENT_FIELD_NUMBER: _ClassVar[int]
    TRACESTATE_FIELD_NUMBER: _ClassVar[int]
    AGENT_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    TOOL_USE_ID_FIELD_NUMBER: _ClassVar[int]
    TASK_ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_PID_FIELD_NUMBER: _ClassVar[int]
    ADOPTED_FIELD_NUMBER: _ClassVar[int]
    LOGGED_LOCALLY_FIELD_NUMBER: _ClassVar[int]
    TASK_PART_FIELD_NUMBER: _ClassVar[int]
    SERVICE_SPAN_ID_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_COMPRESSED_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_RETRIEVED_FIELD_NUMBER: _ClassVar[int]
    TASK_STARTED_FIELD_NUMBER: _ClassVar[int]
    MODEL_REQUESTED_FIELD_NUMBER: _ClassVar[int]
    TOOL_CALLED_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_DECIDED_FIELD_NUMBER: _ClassVar[int]
    TASK_FINISHED_FIELD_NUMBER: _ClassVar[int]
    TRIAL_JUDGED_FIELD_NUMBER: _ClassVar[int]
    id: str
    time_unix_nano: int
    traceparent: str
    tracestate: str
    agent_id: str
    session_id: str
    tool_use_id: str
    task_id: str
    source_pid: int
    adopted: bool
    logged_locally: bool
    task_part: int
    service_span_id: int
    output_compressed: OutputCompressed
    original_retrieved: OriginalRetrieved
    task_started: _efficiency_pb2.TaskStarted
    model_requested: _efficiency_pb2.ModelRequested
    tool_called: _efficiency_pb2.ToolCalled
    context_decided: _efficiency_pb2.ContextDecided
    task_finished: _efficiency_pb2.TaskFinished
    trial_judged: _efficiency_pb2.TrialJudged
    def __init__(self, id: _Optional[str] = ..., time_unix_nano: _Optional[int] = ..., traceparent: _Optional[str] = ..., tracestate: _Optional[str] = ..., agent_id: _Optional[str] = ..., session_id: _Optional[str] = ..., tool_use_id: _Optional[str] = ..., task_id: _Optional[str] = ..., source_pid: _Optional[int] = ..., adopted: _Optional[bool] = ..., logged_locally: _Optional[bool] = ..., task_part: _Optional[int] = ..., service_span_id: _Optional[int] = ..., output_compressed: _Optional[_Union[OutputCompressed, _Mapping]] = ..., original_retrieved: _Optional[_Union[OriginalRetrieved, _Mapping]] = ..., task_started: _Optional[_Union[_efficiency_pb2.TaskStarted, _Mapping]] = ..., model_requested: _Optional[_Union[_efficiency_pb2.ModelRequested, _Mapping]] = ..., tool_called: _Optional[_Union[_efficiency_pb2.ToolCalled, _Mapping]] = ..., context_decided: _Optional[_Union[_efficiency_pb2.ContextDecided, _Mapping]] = ..., task_finished: _Optional[_Union[_efficiency_pb2.TaskFinished, _Mapping]] = ..., trial_judged: _Optional[_Union[_efficiency_pb2.TrialJudged, _Mapping]] = ...) -> None: ...

class EventBatch(_message.Message):
    __slots__ = ("events",)
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, events: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Text(_message.Message):
    __slots__ = ("bytes", "estimated_tokens", "exact_tokens", "key", "link")
    BYTES_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_TOKENS_FIELD_NUMBER: _ClassVar[int]
    EXACT_TOKENS_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    LINK_FIELD_NUMBER: _ClassVar[int]
    bytes: int
    estimated_tokens: int
    exact_tokens: int
    key: str
    link: str
    def __init__(self, bytes: _Optional[int] = ..., estimated_tokens: _Optional[int] = ..., exact_tokens: _Optional[int] = ..., key: _Optional[str] = ..., link: _Optional[str] = ...) -> None: ...

class OutputCompressed(_message.Message):
    __slots__ = ("operation", "disposition", "dry_run", "before", "after", "tool_name", "content_type", "content_origin", "applied_operations", "recoverability", "tokenizer_id", "unrecoverable_truncations", "stash_writes", "stash_errors", "stash_size")
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    DISPOSITION_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    TOOL_NAME_FIELD_NUMBER: _ClassVar[int]
    CONTENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    CONTENT_ORIGIN_FIELD_NUMBER: _ClassVar[int]
    APPLIED_OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    RECOVERABILITY_FIELD_NUMBER: _ClassVar[int]
    TOKENIZER_ID_FIELD_NUMBER: _ClassVar[int]
    UNRECOVERABLE_TRUNCATIONS_FIELD_NUMBER: _ClassVar[int]
    STASH_WRITES_FIELD_NUMBER: _ClassVar[int]
    STASH_ERRORS_FIELD_NUMBER: _ClassVar[int]
    STASH_SIZE_FIELD_NUMBER: _ClassVar[int]
    operation: str
    disposition: str
    dry_run: bool
    before: Text
    after: Text
    tool_name: str
    content_type: str
    content_origin: str
    applied_operations: _containers.RepeatedScalarFieldContainer[str]
    recoverability: str
    tokenizer_id: str
    unrecoverable_truncations: int
    stash_writes: int
    stash_errors: int
    stash_size: int
    def __init__(self, operation: _Optional[str] = ..., disposition: _Optional[str] = ..., dry_run: _Optional[bool] = ..., before: _Optional[_Union[Text, _Mapping]] = ..., after: _Optional[_Union[Text, _Mapping]] = ..., tool_name: _Optional[str] = ..., content_type: _Optional[str] = ..., content_origin: _Optional[str] = ..., applied_operations: _Optional[_Iterable[str]] = ..., recoverability: _Optional[str] = ..., tokenizer_id: _Optional[str] = ..., unrecoverable_truncations: _Optional[int] = ..., stash_writes: _Optional[int] = ..., stash_errors: _Optional[int] = ..., stash_size: _Optional[int] = ...) -> None: ...

class OriginalRetrieved(_message.Message):
    __slots__ = ("key", "outcome", "source", "payload_tokens", "tokenizer_id")
    KEY_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_TOKENS_FIELD_NUMBER: _ClassVar[int]
    TOKENIZER_ID_FIELD_NUMBER: _ClassVar[int]
    key: str
    outcome: str
    source: str
    payload_tokens: int
    tokenizer_id: str
    def __init__(self, key: _Optional[str] = ..., outcome: _Optional[str] = ..., source: _Optional[str] = ..., payload_tokens: _Optional[int] = ..., tokenizer_id: _Optional[str] = ...) -> None: ...
