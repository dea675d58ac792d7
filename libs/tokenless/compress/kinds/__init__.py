"""The kinds of output that have a view. A new kind is one module here and one entry in `ORDER`."""

from collections.abc import Iterator
from importlib import import_module
from typing import Protocol, cast

from tokenless.compress.view import ContentType, Draft, Output

ORDER = (
    "json_document",
    "json_lines",
    "html",
    "xml",
    "diff",
    "search",
    "test_run",
    "build",
    "log",
    "trace",
    "folders",
    "qualified",
    "listing",
    "source",
    "yaml",
    "delimited",
    "fixed_width",
    "jobs",
    "plain",
)
"""The most exacting recognisers come first. A module is imported only when the ones before it have declined."""


class Kind(Protocol):
    """What a module of this package provides."""

    __name__: str
    CONTENT_TYPE: ContentType
    DATA_FILE: bool
    """Whether a file of this kind is data, which may be shortened even when a command printed it."""

    def recognises(self, output: Output) -> bool:
        """A quick look at a bounded sample, whatever the size of the text."""

    def draft(self, output: Output) -> Draft | None:
        """The view; the text itself if it must stay exact; or None to leave it to the next kind."""


def recognising(output: Output) -> Iterator[Kind]:
    """The kinds that recognise `output`, best first."""
    for name in ORDER:
        kind = cast(Kind, import_module(f"{__name__}.{name}"))
        if kind.recognises(output):
            yield kind


def first_draft(output: Output) -> tuple[Kind, Draft | None]:
    """The first kind that takes `output`, and its draft; no draft if that kind's text has to stay as it is."""
    for kind in recognising(output):
        if name_of(kind) in output.disabled_kinds or (output.printed_file and not kind.DATA_FILE):
            return kind, None
        if draft := kind.draft(output):
            return kind, draft
    raise AssertionError("the last kind takes any text")


def name_of(kind: Kind) -> str:
    """The kind's entry in `ORDER`."""
    return kind.__name__.rpartition(".")[2]
