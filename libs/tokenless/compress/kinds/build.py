"""What a compiler, linter, type checker or installer printed."""

from tokenless.compress import runs
from tokenless.compress.runs import shapes
from tokenless.compress.view import ContentType, Output

CONTENT_TYPE = ContentType.BUILD_LOG
DATA_FILE = True


def recognises(output: Output) -> bool:
    """Whether the text ends as a build does, or a fair share of its lines are diagnostics or progress."""
    lines = shapes.sample(output)
    if shapes.count(lines[-25:], shapes.BUILD_END) or shapes.count(lines[-2:], shapes.TALLY):
        return True
    diagnostics = sum(shapes.count(lines, shape) for shape in (shapes.DIAGNOSTIC, shapes.ARROW, shapes.UNDER_FILE))
    progress = shapes.count(lines, shapes.PROGRESS, shapes.METER)
    # A diagnostic stands for several lines: its excerpt and its notes.
    return diagnostics + progress >= 3 and 5 * diagnostics + progress >= len(lines) / 6


draft = runs.draft
