"""What the gateway is asked to try, what it knows of prices, and the record of what it decided."""

from typing import NamedTuple

EXTRACTIVE, CACHE_AWARE, OVERLAP, COMPACT_IDENTITY = "extractive-v1", "cache-aware-v1", "overlap-v1", "compact-v1"
MARGINS = "margins-v1"
CONTEXT_EXPERIMENTS = (EXTRACTIVE, CACHE_AWARE, OVERLAP, MARGINS)
RETRIEVAL_OUTPUT_TOKENS = 512


class Options(NamedTuple):
    """The gateway's flags. `shell_retrieval` says that `tokenless` is on the PATH of the agent's shell."""

    shell_retrieval: bool = False
    experiments: frozenset[str] = frozenset()
    """Any of `CONTEXT_EXPERIMENTS`, and `COMPACT_IDENTITY`."""
    identity: str = ""
    """The clause that `COMPACT_IDENTITY` puts in place of the system prompt's first."""
    context_window: int | None = None
    """The model's window in tokens, which outranks the catalog's."""


class Evidence(NamedTuple):
    """What measuring knows before a request. Prices are per million tokens, and None is unknown."""

    currency: str | None = None
    cache_hit: float | None = None
    cache_miss: float | None = None
    cache_write: float | None = None
    output: float | None = None
    context_window: int | None = None
    preceding_cached_tokens: int | None = None
    """The cache reads of the previous response, if they were measured and it had no retry."""


class Economics(NamedTuple):
    """The estimate behind a decision, under the names of the efficiency log."""

    quote_available: bool = False
    currency: str | None = None
    cache_hit_per_million: float | None = None
    cache_miss_per_million: float | None = None
    output_per_million: float | None = None
    preceding_cached_tokens: int | None = None
    assumed_future_requests: int = 0
    retrieval_output_token_allowance: int = RETRIEVAL_OUTPUT_TOKENS
    estimated_savings: float | None = None
    estimated_penalty: float | None = None


class Decision(NamedTuple):
    """A `context` record of the efficiency log, under its names, and the experiment that it comes from."""

    experiment: str
    decision: str
    reason: str
    original_estimated_tokens: int = 0
    sent_estimated_tokens: int = 0
    effective_context_limit: int = 0
    original_context_percent: int = 0
    sent_context_percent: int = 0
    removed_estimated_tokens: int = 0
    messages_archived: int = 0
    archive_count: int = 0
    system_messages_preserved: int = 0
    user_messages_preserved: int = 0
    history_rewrite_detected: bool = False
    economics: Economics = Economics()
