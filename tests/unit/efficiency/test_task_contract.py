"""What every `Store` must do for tasks. Another backend imports these tests and replaces `new_store`."""

from support.events import compressed
from support.measuring import exchange, recorded, request
from tokenless.efficiency import tasks
from tokenless.events.envelope import new_event
from tokenless.stats import task_index
from unit.efficiency.conftest import meter  # noqa: F401
from unit.stats.test_store_contract import TRACE, new_store  # noqa: F401


def test_tasks_are_found_by_id_session_and_trace_in_any_order_of_arrival(new_store, meter):  # noqa: F811
    exchange(meter, request(), task_id="a", session_id="s")
    exchange(meter, request(), task_id="b", headers={"traceparent": f"00-{TRACE}-b7ad6b7169203331-01"})
    exchange(meter, request(), task_id="b")
    meter.close()
    judged = new_event("cli", None, None)
    judged.trial_judged.task_ids.extend(["a", "lost", "a"])
    events = [event for task in recorded() for event in task.events]
    store = new_store()
    store.append([judged, compressed(9, 3, "s"), *reversed(events), *events])
    for _ in range(2):
        with store.reading() as sql:
            assert [(task.id, str(task.cost)) for task in tasks.find(sql)] == [("a", "0.0033 USD"), ("b", "0.0066 USD")]
            assert [task.id for task in tasks.find(sql, session_id="s")] == ["a"]
            assert [task.id for task in tasks.find(sql, trace_id=TRACE)] == ["b"]
            assert tasks.read(sql, "a").events == [*events[:3], judged]
            assert task_index.find(sql, fact="trial_judged") == ["a", "lost"]
            assert str(tasks.read(sql, "lost").cost) == "unknown (missing attempt records)"
        store.rebuild()
