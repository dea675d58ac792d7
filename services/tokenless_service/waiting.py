"""Lets a service start before its database does."""

import asyncio
from collections.abc import Callable

from tokenless.suite.outage import Outage
from tokenless.suite.postgres import UnreachableError
from tokenless_service.shell import log


async def once_postgres_answers(work: Callable[[], object]) -> None:
    """Run `work` in a thread, again and again while it gets no connection. The pool's own wait paces the tries."""
    outage = Outage(log.warning)
    while True:
        try:
            await asyncio.to_thread(work)
        except UnreachableError as error:
            outage.report(f"waiting: {error}")
        else:
            return
