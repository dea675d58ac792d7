from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TaskStarted(_message.Message):
    __slots__ = ("route",)
    ROUTE_FIELD_NUMBER: _ClassVar[int]
    route: Route
    def __init__(self, route: _Optional[_Union[Route, _Mapping]] = ...) -> None: ...

class ModelRequested(_message.Message):
    __slots__ = ("request_seq", "route", "sizes", "tool_schema", "elapsed_ms", "result", "finish_reason", "usage", "retries", "refused")
    REQUEST_SEQ_FIELD_NUMBER: _ClassVar[int]
    ROUTE_FIELD_NUMBER: _ClassVar[int]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    TOOL_SCHEMA_FIELD_NUMBER: _ClassVar[int]
    ELAPSED_MS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    FINISH_REASON_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    RETRIES_FIELD_NUMBER: _ClassVar[int]
    REFUSED_FIELD_NUMBER: _ClassVar[int]
    request_seq: int
    route: Route
    sizes: Sizes
    tool_schema: ToolSchema
    elapsed_ms: int
    result: str
    finish_reason: str
    usage: Usage
    retries: Retries
    refused: bool
    def __init__(self, request_seq: _Optional[int] = ..., route: _Optional[_Union[Route, _Mapping]] = ..., sizes: _Optional[_Union[Sizes, _Mapping]] = ..., tool_schema: _Optional[_Union[ToolSchema, _Mapping]] = ..., elapsed_ms: _Optional[int] = ..., result: _Optional[str] = ..., finish_reason: _Optional[str] = ..., usage: _Optional[_Union[Usage, _Mapping]] = ..., retries: _Optional[_Union[Retries, _Mapping]] = ..., refused: _Optional[bool] = ...) -> None: ...

class ToolCalled(_message.Message):
    __slots__ = ("tool_seq", "tool_name", "elapsed_ms", "outcome", "repetition", "elapsed_is_upper_bound")
    TOOL_SEQ_FIELD_NUMBER: _ClassVar[int]
    TOOL_NAME_FIELD_NUMBER: _ClassVar[int]
    ELAPSED_MS_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    REPETITION_FIELD_NUMBER: _ClassVar[int]
    ELAPSED_IS_UPPER_BOUND_FIELD_NUMBER: _ClassVar[int]
    tool_seq: int
    tool_name: str
    elapsed_ms: int
    outcome: str
    repetition: Repetition
    elapsed_is_upper_bound: bool
    def __init__(self, tool_seq: _Optional[int] = ..., tool_name: _Optional[str] = ..., elapsed_ms: _Optional[int] = ..., outcome: _Optional[str] = ..., repetition: _Optional[_Union[Repetition, _Mapping]] = ..., elapsed_is_upper_bound: _Optional[bool] = ...) -> None: ...

class ContextDecided(_message.Message):
    __slots__ = ("request_seq", "decision", "reason", "original_estimated_tokens", "sent_estimated_tokens", "removed_estimated_tokens", "effective_context_limit", "original_context_percent", "sent_context_percent", "archive_count", "messages_archived", "system_messages_preserved", "user_messages_preserved", "history_rewrite_detected", "economics", "experiment")
    REQUEST_SEQ_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_ESTIMATED_TOKENS_FIELD_NUMBER: _ClassVar[int]
    SENT_ESTIMATED_TOKENS_FIELD_NUMBER: _ClassVar[int]
    REMOVED_ESTIMATED_TOKENS_FIELD_NUMBER: _ClassVar[int]
    EFFECTIVE_CONTEXT_LIMIT_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_CONTEXT_PERCENT_FIELD_NUMBER: _ClassVar[int]
    SENT_CONTEXT_PERCENT_FIELD_NUMBER: _ClassVar[int]
    ARCHIVE_COUNT_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_ARCHIVED_FIELD_NUMBER: _ClassVar[int]
    SYSTEM_MESSAGES_PRESERVED_FIELD_NUMBER: _ClassVar[int]
    USER_MESSAGES_PRESERVED_FIELD_NUMBER: _ClassVar[int]
    HISTORY_REWRITE_DETECTED_FIELD_NUMBER: _ClassVar[int]
    ECONOMICS_FIELD_NUMBER: _ClassVar[int]
    EXPERIMENT_FIELD_NUMBER: _ClassVar[int]
    request_seq: int
    decision: str
    reason: str
    original_estimated_tokens: int
    sent_estimated_tokens: int
    removed_estimated_tokens: int
    effective_context_limit: int
    original_context_percent: int
    sent_context_percent: int
    archive_count: int
    messages_archived: int
    system_messages_preserved: int
    user_messages_preserved: int
    history_rewrite_detected: bool
    economics: Economics
    experiment: str
    def __init__(self, request_seq: _Optional[int] = ..., decision: _Optional[str] = ..., reason: _Optional[str] = ..., original_estimated_tokens: _Optional[int] = ..., sent_estimated_tokens: _Optional[int] = ..., removed_estimated_tokens: _Optional[int] = ..., effective_context_limit: _Optional[int] = ..., original_context_percent: _Optional[int] = ..., sent_context_percent: _Optional[int] = ..., archive_count: _Optional[int] = ..., messages_archived: _Optional[int] = ..., system_messages_preserved: _Optional[int] = ..., user_messages_preserved: _Optional[int] = ..., history_rewrite_detected: _Optional[bool] = ..., economics: _Optional[_Union[Economics, _Mapping]] = ..., experiment: _Optional[str] = ...) -> None: ...

class TaskFinished(_message.Message):
    __slots__ = ("route", "receipt_kind", "receipt_outcome", "failure_class", "turns", "tool_calls", "duration_ms", "usage", "retries", "compaction", "recorder", "bill")
    ROUTE_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_KIND_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_OUTCOME_FIELD_NUMBER: _ClassVar[int]
    FAILURE_CLASS_FIELD_NUMBER: _ClassVar[int]
    TURNS_FIELD_NUMBER: _ClassVar[int]
    TOOL_CALLS_FIELD_NUMBER: _ClassVar[int]
    DURATION_MS_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    RETRIES_FIELD_NUMBER: _ClassVar[int]
    COMPACTION_FIELD_NUMBER: _ClassVar[int]
    RECORDER_FIELD_NUMBER: _ClassVar[int]
    BILL_FIELD_NUMBER: _ClassVar[int]
    route: Route
    receipt_kind: str
    receipt_outcome: str
    failure_class: str
    turns: int
    tool_calls: int
    duration_ms: int
    usage: Usage
    retries: Retries
    compaction: Compaction
    recorder: Recorder
    bill: Bill
    def __init__(self, route: _Optional[_Union[Route, _Mapping]] = ..., receipt_kind: _Optional[str] = ..., receipt_outcome: _Optional[str] = ..., failure_class: _Optional[str] = ..., turns: _Optional[int] = ..., tool_calls: _Optional[int] = ..., duration_ms: _Optional[int] = ..., usage: _Optional[_Union[Usage, _Mapping]] = ..., retries: _Optional[_Union[Retries, _Mapping]] = ..., compaction: _Optional[_Union[Compaction, _Mapping]] = ..., recorder: _Optional[_Union[Recorder, _Mapping]] = ..., bill: _Optional[_Union[Bill, _Mapping]] = ...) -> None: ...

class TrialJudged(_message.Message):
    __slots__ = ("trial_id", "pair_id", "case_id", "variant", "task_ids", "judgment", "evidence_key", "settings")
    class SettingsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TRIAL_ID_FIELD_NUMBER: _ClassVar[int]
    PAIR_ID_FIELD_NUMBER: _ClassVar[int]
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    VARIANT_FIELD_NUMBER: _ClassVar[int]
    TASK_IDS_FIELD_NUMBER: _ClassVar[int]
    JUDGMENT_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_KEY_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    trial_id: str
    pair_id: str
    case_id: str
    variant: str
    task_ids: _containers.RepeatedScalarFieldContainer[str]
    judgment: str
    evidence_key: str
    settings: _containers.ScalarMap[str, str]
    def __init__(self, trial_id: _Optional[str] = ..., pair_id: _Optional[str] = ..., case_id: _Optional[str] = ..., variant: _Optional[str] = ..., task_ids: _Optional[_Iterable[str]] = ..., judgment: _Optional[str] = ..., evidence_key: _Optional[str] = ..., settings: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Route(_message.Message):
    __slots__ = ("route_id", "model_id", "price")
    ROUTE_ID_FIELD_NUMBER: _ClassVar[int]
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    PRICE_FIELD_NUMBER: _ClassVar[int]
    route_id: str
    model_id: str
    price: Price
    def __init__(self, route_id: _Optional[str] = ..., model_id: _Optional[str] = ..., price: _Optional[_Union[Price, _Mapping]] = ...) -> None: ...

class Price(_message.Message):
    __slots__ = ("status", "quote_at_utc", "unit", "currency", "input_cache_hit", "input_cache_miss", "output", "confidence", "peak", "limitation", "cache_write_rates", "unknown_bucket", "invalid_peak")
    class CacheWriteRatesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    STATUS_FIELD_NUMBER: _ClassVar[int]
    QUOTE_AT_UTC_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    INPUT_CACHE_HIT_FIELD_NUMBER: _ClassVar[int]
    INPUT_CACHE_MISS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    PEAK_FIELD_NUMBER: _ClassVar[int]
    LIMITATION_FIELD_NUMBER: _ClassVar[int]
    CACHE_WRITE_RATES_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_BUCKET_FIELD_NUMBER: _ClassVar[int]
    INVALID_PEAK_FIELD_NUMBER: _ClassVar[int]
    status: str
    quote_at_utc: str
    unit: str
    currency: str
    input_cache_hit: str
    input_cache_miss: str
    output: str
    confidence: str
    peak: bool
    limitation: str
    cache_write_rates: _containers.ScalarMap[str, str]
    unknown_bucket: bool
    invalid_peak: str
    def __init__(self, status: _Optional[str] = ..., quote_at_utc: _Optional[str] = ..., unit: _Optional[str] = ..., currency: _Optional[str] = ..., input_cache_hit: _Optional[str] = ..., input_cache_miss: _Optional[str] = ..., output: _Optional[str] = ..., confidence: _Optional[str] = ..., peak: _Optional[bool] = ..., limitation: _Optional[str] = ..., cache_write_rates: _Optional[_Mapping[str, str]] = ..., unknown_bucket: _Optional[bool] = ..., invalid_peak: _Optional[str] = ...) -> None: ...

class Usage(_message.Message):
    __slots__ = ("usage_object_reported", "evidence", "prompt_tokens", "completion_tokens", "cached_tokens", "cache_write_tokens", "unknown_bucket")
    class CacheWriteTokensEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    USAGE_OBJECT_REPORTED_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    PROMPT_TOKENS_FIELD_NUMBER: _ClassVar[int]
    COMPLETION_TOKENS_FIELD_NUMBER: _ClassVar[int]
    CACHED_TOKENS_FIELD_NUMBER: _ClassVar[int]
    CACHE_WRITE_TOKENS_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_BUCKET_FIELD_NUMBER: _ClassVar[int]
    usage_object_reported: bool
    evidence: str
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int
    cache_write_tokens: _containers.ScalarMap[str, int]
    unknown_bucket: bool
    def __init__(self, usage_object_reported: _Optional[bool] = ..., evidence: _Optional[str] = ..., prompt_tokens: _Optional[int] = ..., completion_tokens: _Optional[int] = ..., cached_tokens: _Optional[int] = ..., cache_write_tokens: _Optional[_Mapping[str, int]] = ..., unknown_bucket: _Optional[bool] = ...) -> None: ...

class Bill(_message.Message):
    __slots__ = ("amounts", "gaps")
    class AmountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    AMOUNTS_FIELD_NUMBER: _ClassVar[int]
    GAPS_FIELD_NUMBER: _ClassVar[int]
    amounts: _containers.ScalarMap[str, str]
    gaps: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, amounts: _Optional[_Mapping[str, str]] = ..., gaps: _Optional[_Iterable[str]] = ...) -> None: ...

class Retries(_message.Message):
    __slots__ = ("retries", "rate_limited", "attempts")
    RETRIES_FIELD_NUMBER: _ClassVar[int]
    RATE_LIMITED_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    retries: int
    rate_limited: int
    attempts: int
    def __init__(self, retries: _Optional[int] = ..., rate_limited: _Optional[int] = ..., attempts: _Optional[int] = ...) -> None: ...

class Sizes(_message.Message):
    __slots__ = ("system_bytes", "user_bytes", "assistant_bytes", "tool_bytes", "tool_schema_bytes", "reasoning_bytes", "image_base64_bytes", "total_bucket_bytes")
    SYSTEM_BYTES_FIELD_NUMBER: _ClassVar[int]
    USER_BYTES_FIELD_NUMBER: _ClassVar[int]
    ASSISTANT_BYTES_FIELD_NUMBER: _ClassVar[int]
    TOOL_BYTES_FIELD_NUMBER: _ClassVar[int]
    TOOL_SCHEMA_BYTES_FIELD_NUMBER: _ClassVar[int]
    REASONING_BYTES_FIELD_NUMBER: _ClassVar[int]
    IMAGE_BASE64_BYTES_FIELD_NUMBER: _ClassVar[int]
    TOTAL_BUCKET_BYTES_FIELD_NUMBER: _ClassVar[int]
    system_bytes: int
    user_bytes: int
    assistant_bytes: int
    tool_bytes: int
    tool_schema_bytes: int
    reasoning_bytes: int
    image_base64_bytes: int
    total_bucket_bytes: int
    def __init__(self, system_bytes: _Optional[int] = ..., user_bytes: _Optional[int] = ..., assistant_bytes: _Optional[int] = ..., tool_bytes: _Optional[int] = ..., tool_schema_bytes: _Optional[int] = ..., reasoning_bytes: _Optional[int] = ..., image_base64_bytes: _Optional[int] = ..., total_bucket_bytes: _Optional[int] = ...) -> None: ...

class ToolSchema(_message.Message):
    __slots__ = ("tool_count", "canonical_json_bytes", "identity", "same_as_previous_request")
    TOOL_COUNT_FIELD_NUMBER: _ClassVar[int]
    CANONICAL_JSON_BYTES_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    SAME_AS_PREVIOUS_REQUEST_FIELD_NUMBER: _ClassVar[int]
    tool_count: int
    canonical_json_bytes: int
    identity: str
    same_as_previous_request: bool
    def __init__(self, tool_count: _Optional[int] = ..., canonical_json_bytes: _Optional[int] = ..., identity: _Optional[str] = ..., same_as_previous_request: _Optional[bool] = ...) -> None: ...

class Repetition(_message.Message):
    __slots__ = ("comparison_status", "same_as_previous_call", "consecutive_same_call_count", "returned_error", "consecutive_returned_error_count")
    COMPARISON_STATUS_FIELD_NUMBER: _ClassVar[int]
    SAME_AS_PREVIOUS_CALL_FIELD_NUMBER: _ClassVar[int]
    CONSECUTIVE_SAME_CALL_COUNT_FIELD_NUMBER: _ClassVar[int]
    RETURNED_ERROR_FIELD_NUMBER: _ClassVar[int]
    CONSECUTIVE_RETURNED_ERROR_COUNT_FIELD_NUMBER: _ClassVar[int]
    comparison_status: str
    same_as_previous_call: bool
    consecutive_same_call_count: int
    returned_error: bool
    consecutive_returned_error_count: int
    def __init__(self, comparison_status: _Optional[str] = ..., same_as_previous_call: _Optional[bool] = ..., consecutive_same_call_count: _Optional[int] = ..., returned_error: _Optional[bool] = ..., consecutive_returned_error_count: _Optional[int] = ...) -> None: ...

class Economics(_message.Message):
    __slots__ = ("quote_available", "currency", "cache_hit_per_million", "cache_miss_per_million", "output_per_million", "preceding_cached_tokens", "assumed_future_requests", "retrieval_output_token_allowance", "estimated_savings", "estimated_penalty")
    QUOTE_AVAILABLE_FIELD_NUMBER: _ClassVar[int]
    CURRENCY_FIELD_NUMBER: _ClassVar[int]
    CACHE_HIT_PER_MILLION_FIELD_NUMBER: _ClassVar[int]
    CACHE_MISS_PER_MILLION_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_PER_MILLION_FIELD_NUMBER: _ClassVar[int]
    PRECEDING_CACHED_TOKENS_FIELD_NUMBER: _ClassVar[int]
    ASSUMED_FUTURE_REQUESTS_FIELD_NUMBER: _ClassVar[int]
    RETRIEVAL_OUTPUT_TOKEN_ALLOWANCE_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_SAVINGS_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_PENALTY_FIELD_NUMBER: _ClassVar[int]
    quote_available: bool
    currency: str
    cache_hit_per_million: float
    cache_miss_per_million: float
    output_per_million: float
    preceding_cached_tokens: int
    assumed_future_requests: int
    retrieval_output_token_allowance: int
    estimated_savings: float
    estimated_penalty: float
    def __init__(self, quote_available: _Optional[bool] = ..., currency: _Optional[str] = ..., cache_hit_per_million: _Optional[float] = ..., cache_miss_per_million: _Optional[float] = ..., output_per_million: _Optional[float] = ..., preceding_cached_tokens: _Optional[int] = ..., assumed_future_requests: _Optional[int] = ..., retrieval_output_token_allowance: _Optional[int] = ..., estimated_savings: _Optional[float] = ..., estimated_penalty: _Optional[float] = ...) -> None: ...

class Compaction(_message.Message):
    __slots__ = ("events", "messages_elided", "estimated_tokens_elided", "preceding_cached_tokens", "occurred_at_unix_seconds")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_ELIDED_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_TOKENS_ELIDED_FIELD_NUMBER: _ClassVar[int]
    PRECEDING_CACHED_TOKENS_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_AT_UNIX_SECONDS_FIELD_NUMBER: _ClassVar[int]
    events: int
    messages_elided: int
    estimated_tokens_elided: int
    preceding_cached_tokens: int
    occurred_at_unix_seconds: int
    def __init__(self, events: _Optional[int] = ..., messages_elided: _Optional[int] = ..., estimated_tokens_elided: _Optional[int] = ..., preceding_cached_tokens: _Optional[int] = ..., occurred_at_unix_seconds: _Optional[int] = ...) -> None: ...

class Recorder(_message.Message):
    __slots__ = ("records_dropped_before_summary",)
    RECORDS_DROPPED_BEFORE_SUMMARY_FIELD_NUMBER: _ClassVar[int]
    records_dropped_before_summary: int
    def __init__(self, records_dropped_before_summary: _Optional[int] = ...) -> None: ...
