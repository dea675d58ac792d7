"""What a test runner printed, whether or not it finished."""

from tokenless.compress import runs
from tokenless.compress.runs import shapes
from tokenless.compress.view import ContentType, Output

CONTENT_TYPE = ContentType.BUILD_LOG
DATA_FILE = True


def recognises(output: Output) -> bool:
    """Whether the text ends with a runner's totals or, as when the run was killed, is largely results."""
    lines = shapes.sample(output)
    if shapes.count(lines[-12:], shapes.TOTALS):
        return True
    results = shapes.count(lines, shapes.PASSING_SUITE, shapes.PASSING_TEST, shapes.PASSING_DOTS, shapes.TEST_START)
    return results >= max(3, len(lines) / 4)


draft = runs.draft
