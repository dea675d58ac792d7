"""Model calls shown to a meter, and the tasks that come of them."""

import json
from contextlib import closing

from support.events import stats_db, unexpected
from tokenless.context import dialects
from tokenless.context.request import Dialect
from tokenless.efficiency import tasks
from tokenless.stats.sqlite import SqliteStore

MODEL = "claude-sonnet-4-6"
ASK = {"role": "user", "content": "private question"}


def request(*messages, model=MODEL, dialect=Dialect.MESSAGES, **fields):
    body = {"model": model, dialects.history_field(dialect): list(messages or [ASK])} | fields
    return dialects.parse(dialect, json.dumps(body).encode())


def use(call_id, name="Bash", **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def ran(call, failed=False):
    """The two messages of a tool call and its result."""
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": "private result", "is_error": failed}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]


def message(*calls, **usage):
    """Anthropic's reply. By default it costs 0.0033 USD with `MODEL`."""
    usage = {"input_tokens": 1000, "output_tokens": 20} | usage
    content = list(calls) or [{"type": "text", "text": "private answer"}]
    return {"type": "message", "content": content, "stop_reason": "tool_use" if calls else "end_turn", "usage": usage}


def exchange(meter, asked, reply=None, *, status=200, headers=None, cut=False, **options):
    under_way = meter.begin(asked, headers or {}, **options)
    if status:
        under_way.respond(status, {})
        under_way.feed(reply if isinstance(reply, bytes) else json.dumps(reply or message()).encode())
    under_way.end(cut=cut)


def recorded(**chosen):
    with closing(SqliteStore(stats_db(), unexpected, 5)) as store, store.reading() as sql:
        return list(tasks.find(sql, **chosen))
