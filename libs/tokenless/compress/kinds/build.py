"""What a compiler, linter, type checker or installer printed."""

from tokenless.compress.runs import shapes
from tokenless.compress.view import ContentType, Draft, Output

CONTENT_TYPE = ContentType.BUILD_LOG
DATA_FILE = True


def recognises(output: Output) -> bool:
    """Whether a fair share of the lines are diagnostics or progress."""
    lines = shapes.sample(output)
    diagnostics = sum(shapes.count(lines, shape) for shape in (shapes.DIAGNOSTIC, shapes.ARROW, shapes.UNDER_FILE))
    progress = shapes.count(lines, shapes.PROGRESS, shapes.METER)
    # A diagnostic stands for several lines: its excerpt and its notes.
    return diagnostics + progress >= 3 and 5 * diagnostics + progress >= len(lines) / 4


def draft(output: Output) -> Draft:
    """The view that test runs, builds and crashes share."""
    from tokenless.compress.runs import pipeline

    return pipeline.draft(output)
