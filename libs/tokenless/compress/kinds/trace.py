"""A crash and its stack."""

from tokenless.compress.frames import FRAME
from tokenless.compress.runs import shapes
from tokenless.compress.view import ContentType, Draft, Output

CONTENT_TYPE = ContentType.STACK_TRACE
DATA_FILE = True


def recognises(output: Output) -> bool:
    """Whether a fair share of the lines are stack frames."""
    lines = shapes.sample(output)
    return shapes.count(lines, FRAME) >= max(3, len(lines) / 8)


def draft(output: Output) -> Draft | None:
    """The view that test runs, builds and crashes share."""
    from tokenless.compress.runs import pipeline

    return pipeline.draft(output)
