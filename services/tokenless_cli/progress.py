"""A progress bar on stderr, for commands that take long."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple, cast

from tokenless_cli.console import Console


class Bar(NamedTuple):
    """`advance` moves it on, and `say` writes a line above it."""

    advance: Callable[[int], None]
    say: Callable[[str], None]


@contextmanager
def progress(console: Console, total: int) -> Iterator[Bar]:
    """A bar for the block. Only a terminal is shown one; any stderr gets what is said."""
    if not console.stderr.isatty():
        yield Bar(lambda _: None, console.tell)
        return
    import rich.console  # slow to import
    import rich.progress

    stream = cast(IO[str], codecs.getwriter("utf-8")(console.stderr, "backslashreplace"))
    screen = rich.console.Console(file=stream, highlight=False)
    columns = (*rich.progress.Progress.get_default_columns(), rich.progress.TimeElapsedColumn())
    with rich.progress.Progress(*columns, console=screen, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield Bar(lambda steps: bar.advance(task, steps), screen.out)
