"""The one view of test runs, builds and crashes, since each of them prints the others' lines too.

Every pass takes lines and gives lines, acts only on shapes that it knows, and leaves the rest as they are.
"""

from tokenless.compress.view import Draft, Output


def draft(output: Output) -> Draft | None:
    """The view of a test run, a build or a crash. Its passes are imported only once one has been recognised."""
    from tokenless.compress.runs import pipeline

    return pipeline.draft(output)
