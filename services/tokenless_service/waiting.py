"""Lets a service start before its database does."""

import asyncio
from collections.abc import Callable

from tokenless.suite.postgres import UnreachableError
from tokenless_service.shell import log


async def once_postgres_answers(work: Callable[[], object]) -> None:
    """Run `work` in a thread, again and again while it gets no connection. The pool's own wait paces the tries."""
    said = ""
    while True:
        try:
            await asyncio.to_thread(work)
        except UnreachableError as error:
            if said != str(error):
                log.warning("waiting: %s", error)
            said = str(error)
        else:
            return
