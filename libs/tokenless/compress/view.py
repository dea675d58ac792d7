"""The values that pass between the engine and the kinds.

They are named tuples because `dataclasses` is slow to import, and every hook call imports this module.
"""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

DEFAULT_MAX_VIEW_CHARS = 30_000
VIEW_LINE = "folded line"
"""The unit of a gap in text that was already folded, where one line may stand for many of the original's."""


class ContentType(StrEnum):
    """What a tool's output was recognised as."""

    JSON = "json"
    SEARCH_RESULTS = "search_results"
    BUILD_LOG = "build_log"
    STACK_TRACE = "stack_trace"
    DIFF = "diff"
    HTML = "html"
    TABULAR = "tabular"
    SOURCE_CODE = "source_code"
    PLAIN_TEXT = "plain_text"
    UNKNOWN = "unknown"


class AppliedOperation(StrEnum):
    """A transformation that went into a view.

    Both enums hold exactly Tokenless's values, since its adapters reject any other: a kind reports the nearest.
    """

    SCHEMA_COMPRESSION = "schema_compression"
    JSON_CLEANUP = "json_cleanup"
    JSON_TRUNCATION = "json_truncation"
    JSON_RECORD_REDUCTION = "json_record_reduction"
    TOON = "toon"
    TERMINAL_CLEANUP = "terminal_cleanup"
    BUILD_LOG_REDUCTION = "build_log_reduction"
    TABULAR_COMPACTION = "tabular_compaction"
    TABULAR_ROW_REDUCTION = "tabular_row_reduction"
    SEARCH_PATH_SHARING = "search_path_sharing"
    DIFF_REDUCTION = "diff_reduction"
    HTML_EXTRACTION = "html_extraction"


class Output(NamedTuple):
    """A tool's output as a kind receives it: no BOM, no colour codes, and LF for uniform CRLF."""

    text: str
    may_omit: bool = True
    """Whether the reader can retrieve the original. If not, only folds that lose nothing are allowed."""
    failed: bool = False
    printed_file: bool = False
    """Whether a command printed this from a file, which stays exact unless it is data."""
    command: str = ""
    tool_name: str = ""
    max_view_chars: int = DEFAULT_MAX_VIEW_CHARS
    disabled_kinds: Collection[str] = ()
    """The kinds whose text is to stay as it is."""
    embedded: bool = False
    """Whether this is a string within the original, so that its line numbers are of no use for retrieving."""


class Draft(NamedTuple):
    """A proposed view, before it is weighed against the original."""

    text: str
    operations: tuple[AppliedOperation, ...]
    lossless: bool
    """Claimed only where a property test decodes the text back to the same data."""
    unrecoverable_cuts: int = 0
    """Omissions that an explicit limit forced although nothing can be retrieved."""
    omits_little: bool = False
    """So little was left out that a fold, which needs no line on how to retrieve, may be cheaper."""


def omitted(count: int, unit: str) -> str:
    """The note that stands where something was left out. `unit` is singular and takes an "s"."""
    return f"[{count} {unit}{'' if count == 1 else 's'} omitted]"
