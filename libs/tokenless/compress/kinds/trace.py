"""A crash and its stack."""

from tokenless.compress import runs
from tokenless.compress.frames import FRAME
from tokenless.compress.runs import shapes
from tokenless.compress.view import ContentType, Output

CONTENT_TYPE = ContentType.STACK_TRACE
DATA_FILE = True


def recognises(output: Output) -> bool:
    """Whether a fair share of the lines are stack frames."""
    lines = shapes.sample(output)
    return shapes.count(lines, FRAME) >= max(3, len(lines) / 8)


draft = runs.draft
