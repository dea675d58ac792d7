"""The results of `TokenlessStats`. Each field is the key of the same name in the command's `--json` output."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal


class StatsOperation(StrEnum):
    """What made a record. An adopted row with any other operation keeps it as a plain string."""

    COMPRESS_SCHEMA = "compress-schema"
    COMPRESS_RESPONSE = "compress-response"
    REWRITE_COMMAND = "rewrite-command"
    COMPRESS_TOON = "compress-toon"


class StatsMode(StrEnum):
    """Whether a saving was real or predicted."""

    ACTIVE = "active"
    DRY_RUN = "dry-run"


class StatsDiffSort(StrEnum):
    """The order of a session's chains."""

    SAVED = "saved"
    TIME = "time"


@dataclass(frozen=True)
class StatsStatus:
    """Where the database is, and how many records it has or why it will not open."""

    data_dir: str
    database_path: str
    available: bool
    error: str | None
    records: int | None


@dataclass(frozen=True)
class _Sizes:
    before_chars: int
    after_chars: int
    chars_saved: int
    chars_saved_percent: float
    before_tokens: int
    after_tokens: int
    tokens_saved: int
    tokens_saved_percent: float


@dataclass(frozen=True)
class StatsSavings(_Sizes):
    """Sums over records. Growth counts as no saving, and "chars" are UTF-8 bytes."""

    records: int


@dataclass(frozen=True)
class StatsAttribution:
    """The per-record saving, less retrievals."""

    gross_savings_tokens: int
    compressions_with_unrecoverable_truncations: int
    unrecoverable_truncation_events: int
    retrieved_tokens: int
    net_savings_tokens: int
    retrieve_hits: int
    retrieve_misses: int
    retrieve_errors: int


@dataclass(frozen=True)
class StatsNet:
    """The signed saving over all traffic, with each chain counted once and retrievals and reruns subtracted."""

    outputs: int
    input_tokens: int
    emitted_tokens: int
    retrieved_tokens: int
    reruns: int
    rerun_tokens: int
    saved_tokens: int
    saved_percent: float


@dataclass(frozen=True)
class StatsExact:
    """o200k_base counts, over the records that have them."""

    records: int
    before_tokens: int
    after_tokens: int


@dataclass(frozen=True)
class StatsSummary:
    """All savings. `net` is the figure to quote."""

    schema_version: str
    dry_run_records_excluded: int
    attribution: StatsAttribution
    total: StatsSavings
    by_operation: Mapping[StatsOperation, StatsSavings]
    net: StatsNet
    exact: StatsExact


@dataclass(frozen=True)
class StatsRecord(_Sizes):
    """One saving. Only `show` fills in the texts; the two `_output` fields are always None."""

    id: int
    event_id: str
    timestamp: datetime
    operation: StatsOperation
    agent_id: str
    source_pid: int | None
    session_id: str | None
    tool_use_id: str | None
    trace_id: str | None
    mode: StatsMode
    before_exact_tokens: int | None
    after_exact_tokens: int | None
    before_text: str | None
    after_text: str | None
    before_output: str | None
    after_output: str | None
    stash_writes: int | None
    stash_errors: int | None
    stash_size: int | None


@dataclass(frozen=True)
class StatsNetComparison:
    """Two sessions over all their traffic. It is like for like only if `same_workload`."""

    baseline_tokens: int
    tokenless_tokens: int
    saved_tokens: int
    saved_percent: float
    same_workload: bool
    baseline_outputs: int
    tokenless_session: StatsNet


@dataclass(frozen=True)
class StatsComparison:
    """A dry-run session beside an active one. Only `net` can be negative."""

    schema_version: str
    baseline_tokens: int
    tokenless_tokens: int
    saved_tokens: int
    saved_percent: float
    baseline_by_operation: Mapping[StatsOperation, int]
    tokenless_by_operation: Mapping[StatsOperation, int]
    baseline_active_records: int
    tokenless_dry_run_records: int
    net: StatsNetComparison


@dataclass(frozen=True)
class StatsDiffScope:
    """What a diff covers."""

    kind: Literal["record", "session", "tool-use"]
    record_id: int | None
    session_id: str | None
    tool_use_id: str | None


@dataclass(frozen=True)
class StatsStashMetrics:
    """What a stage did to the stash, and how many texts it then held."""

    writes: int | None
    errors: int | None
    size: int | None


@dataclass(frozen=True)
class _Change:
    mode: StatsMode
    agent_id: str
    before_bytes: int
    after_bytes: int
    before_tokens: int
    after_tokens: int
    emitted_tokens: int
    saved_tokens: int
    saved_percent: float


@dataclass(frozen=True)
class StatsDiffStage(_Change):
    """One record in a chain. Its saving is signed."""

    record_id: int
    timestamp: datetime
    operation: StatsOperation
    stash: StatsStashMetrics | None


@dataclass(frozen=True)
class StatsDiffLine:
    """One line of a hunk, numbered from 1 on each side that has it."""

    kind: Literal["context", "delete", "insert"]
    old_line: int | None
    new_line: int | None
    text: str


@dataclass(frozen=True)
class StatsDiffHunk:
    """Nearby changes, with the lines around them."""

    old_start: int
    old_len: int
    new_start: int
    new_len: int
    lines: tuple[StatsDiffLine, ...]


@dataclass(frozen=True)
class StatsContentDiff:
    """How the text changed, or why that cannot be shown."""

    available: bool
    normalization: Literal["none", "json"]
    truncated: bool
    omitted_reason: Literal["missing-content", "content-too-large"] | None
    hunks: tuple[StatsDiffHunk, ...]


@dataclass(frozen=True)
class StatsDiffChain(_Change):
    """The stages that one output went through, measured from the first input to the last view."""

    status: Literal["standalone", "linked"]
    session_id: str | None
    tool_use_id: str | None
    started_at: datetime
    stages: tuple[StatsDiffStage, ...]
    diff: StatsContentDiff | None


@dataclass(frozen=True)
class StatsDiff:
    """The chains of a record, a session or a tool use."""

    schema_version: str
    scope: StatsDiffScope
    saving_records_only: bool
    split_chains: bool
    chains: tuple[StatsDiffChain, ...]
