"""The gateway as one of the stack's services."""

import json

from support.gateway import Conversation, send
from support.servers import eventually
from support.stack import unique

RECORDS = json.dumps([{"id": n, "region": "eu-west", "state": "running"} for n in range(100)], indent=2)


def test_a_result_is_folded_pinned_in_postgres_and_its_task_recorded(stack):
    task, body = unique(), Conversation().add(RECORDS)

    def forwarded():
        reply = send(stack.http_url("gateway"), body=body, headers={"x-tokenless-task": task})
        assert reply.status == 200, reply.body
        return json.loads(reply.body)["content"][0]["text"]

    view = forwarded()
    assert len(view) < len(RECORDS) / 2
    assert "tokenless_retrieve" not in view

    body["messages"] += [{"role": "assistant", "content": "All run."}, {"role": "user", "content": "Thanks."}]
    stack.run("docker", "stop", stack.container("gateway"))
    stack.start("gateway")
    assert forwarded() == view
    booked = f"SELECT count(*) FROM task_events WHERE task_id = '{task}' AND fact = 'model_requested'"
    eventually(lambda: stack.sql(booked) == [("2",)])
