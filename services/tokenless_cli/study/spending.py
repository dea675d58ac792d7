"""Holds a study to its spending limits, where a cost that is not known never counts as nothing."""

import asyncio
from collections.abc import Callable, Mapping
from decimal import Decimal

from tokenless.context.request import Dialect
from tokenless.efficiency.cost import of_request
from tokenless.efficiency.tasks import Task
from tokenless.settings import Settings
from tokenless_cli.study.definition import Limits
from tokenless_cli.study.results import Ending
from tokenless_gateway.calls import Call, Calls, Plan
from tokenless_gateway.routes import Route

_USAGE_GAPS = {"usage_missing_or_partial", "cache_split_missing_or_invalid"}
_TOO_MANY_BROKEN = 3


def charge(task: Task, limits: Limits) -> Decimal:
    """What an attempt counts as against the cap: if its cost is not exact, at least all that it was allowed."""
    cost = task.cost
    known = cost.amounts.get(limits.currency, Decimal(0))
    return max(known, limits.attempt_spend) if cost.gaps or cost.amounts.keys() - {limits.currency} else known


def unpriced(task: Task, limits: Limits) -> str | None:
    """Why no limit can be applied to an attempt, if so. A few calls that failed or were cut short are no reason."""
    broken = 0
    for request in task.requests:
        cost = of_request(request)
        retried = request.retries.retries and request.usage.evidence == "partial"
        excused = request.result != "response" or request.finish_reason == "interrupted" or retried
        if cost.gaps - (_USAGE_GAPS if excused else set()) or cost.amounts.keys() - {limits.currency}:
            return (
                f"a call to {request.route.model_id} cost {cost}, and the cap needs an exact amount of"
                f" {limits.currency}; the model must have rates, as in `prices`, and the agent must ask for usage"
            )
        broken += bool(cost.gaps)
    return f"{broken} calls broke off at an unknown cost" if broken >= _TOO_MANY_BROKEN else None


class Gate(Calls):
    """A gateway's calls, of which none goes out once the attempt has used its allowance or cannot be priced."""

    def __init__(self, settings: Settings, plan: Plan, limits: Limits, read: Callable[[], Task]) -> None:
        super().__init__(settings, plan)
        self._limits, self._read = limits, read
        self.shut: Ending | None = None

    async def begin(self, dialect: Dialect, route: Route, headers: Mapping[str, str], body: bytes) -> Call:
        """A request that is held back waits for its agent to be stopped. An error would only be retried."""
        if reason := self.shut or await asyncio.to_thread(self._reason_to_shut):
            self.shut = reason
            await asyncio.Future()
        return await super().begin(dialect, route, headers, body)

    def _reason_to_shut(self) -> Ending | None:
        assert self.meter
        self.meter.flush()
        task = self._read()
        if self.meter.dropped or unpriced(task, self._limits):
            return "unpriced"
        spent = task.cost.amounts.get(self._limits.currency, 0)
        return "out_of_money" if spent >= self._limits.attempt_spend else None
