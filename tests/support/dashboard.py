"""A ledger with something for every page of the dashboard, and hostile text wherever text can go."""

from contextlib import closing
from urllib.parse import urlencode

from support.cli import tokenless
from support.events import compressed, record, retrieved, unexpected
from support.measuring import ASK, MODEL, exchange, message, ran, request, use
from tokenless import settings
from tokenless.efficiency import trials
from tokenless.efficiency.meter import Meter
from tokenless.stats.projection import DAY_NS

HOSTILE = "=1+1\"'><img src=x onerror=window.hacked=1></pre><script>window.hacked=1</script>{{7*7}}&a=/#"
SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
TRACE = "0af7651916cd43dd8448eb211c80319c"
TRACE_URL = "https://traces.example/trace/{trace_id}"
DAY = 20_000  # 2024-10-04

_ID = urlencode({"id": HOSTILE})
PAGES = ["", "sessions", f"session?{_ID}", "tasks", f"task?{_ID}", "record?id=1", "studies", f"study?{_ID}", "health"]


def calls():
    """A net saving of 1,500 tokens on the first day and 300 on the second, and a prediction of 400."""
    first, second = DAY * DAY_NS, (DAY + 1) * DAY_NS
    named = {"agent": HOSTILE, "tool_name": HOSTILE, "content_type": HOSTILE}
    traced = {"traceparent": f"00-{TRACE}-b7ad6b7169203331-01", "recoverability": "retrievable"}
    return [
        compressed(2000, 600, HOSTILE, "use", at=first, **named, **traced),
        compressed(600, 400, HOSTILE, "use", at=first + 1, **named),
        retrieved(100, HOSTILE, at=first + 2),
        compressed(9000, None, HOSTILE, at=first + 3, **named),
        compressed(500, 200, "plain", at=second, agent="codex", tool_name="Bash", content_type="json"),
        compressed(700, 300, "plain", at=second + 1, agent="codex", dry_run=True),
    ]


def fill():
    """Record 1 is a real call, whose text is held."""
    log = f"{HOSTILE}\ntoken={SECRET}\n" + "retrying the connection to the database\n" * 200
    assert len(tokenless("filter", stdin=log).out) < len(log)
    record(*calls())
    conditions = dict.fromkeys(trials.SETTINGS, "same") | {"model": MODEL}
    with closing(Meter(settings.load(unexpected), unexpected)) as meter:
        history = [ASK]
        for call in (use("1", command="ls"), use("2", command="ls"), None):
            reply = message(*filter(None, [call]), cache_read_input_tokens=3000)
            exchange(meter, request(*history), reply, task_id=HOSTILE, session_id=HOSTILE)
            history += ran(call) if call else []
        for pair in range(30):
            for variant, tokens in (("baseline", 2000 + 40 * pair), (HOSTILE, 1200 + 97 * (pair * 7 % 19))):
                name = f"{pair}-{variant}"
                exchange(meter, request(), message(input_tokens=tokens, cache_read_input_tokens=0), task_id=name)
                trial = trials.Trial(
                    name, f"{HOSTILE}{pair}", str(pair), variant, [name], "success", conditions, "test"
                )
                record(trials.event(trial, HOSTILE), warn=print)
