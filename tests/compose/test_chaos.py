"""Agents go on calling while every part of the suite fails in turn. `make chaos` runs the long form."""

import json
import os
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

from support.cli import tokenless, tokenless_process
from support.pipeline import running
from support.samples import PYTEST_FAILURE, key_in
from support.servers import eventually
from support.stack import SERVICES, relaying, unique
from tokenless import TokenlessRuntime

EVENTS = int(os.environ.get("CHAOS_EVENTS", 4000))
SHORTEST_RUN_SECONDS = 20
SHRINKS = json.dumps({"rows": [{"id": n, "note": None, "debug": "x"} for n in range(8)]}, indent=2)


class Agents:
    """Callers of the SDK and the command, on the host and in the suite. Each call has a tool-use id of its own."""

    def __init__(self, host, monkeypatch):
        self.session, self.calls, self.savings, self.originals = unique(), [], [], {}
        self._host, self._numbers, self._done = host, count(), threading.Event()
        with monkeypatch.context() as patch:
            patch.setenv("TOKENLESS_NATS_URL", host["TOKENLESS_NATS_URL"])
            self._local = TokenlessRuntime(sls_enabled=True)
            for name, value in host.items():
                patch.setenv(name, value)
            self._remote = TokenlessRuntime(sls_enabled=True)

    @contextmanager
    def working(self):
        pauses = {self._sdk_on_host: SHORTEST_RUN_SECONDS / EVENTS, self._sdk_in_suite: 0.05, self._command: 0.3}
        with self._local, self._remote, ThreadPoolExecutor(len(pauses)) as pool:
            self._callers = [pool.submit(self._keep_calling, *each) for each in pauses.items()]
            try:
                yield
            finally:
                self._done.set()
            for caller in self._callers:
                caller.result()

    def await_calls(self, total):
        eventually(lambda: any(each.done() for each in self._callers) or len(self.calls) >= total, 600)

    def _keep_calling(self, call, pause):
        while not self._done.wait(pause):
            number = next(self._numbers)
            if call(number):
                self.savings.append(str(number))
            self.calls.append(str(number))

    def _sdk_on_host(self, number):
        text = SHRINKS if number % 4 else "{}"
        output = self._local.compress_response(text, session_id=self.session, tool_use_id=str(number)).output
        assert (output != text) == (text == SHRINKS)
        return output != text

    def _sdk_in_suite(self, number):
        text = f"run {number}\n{PYTEST_FAILURE}"
        return self._note(text, self._remote.filter(text, session_id=self.session, tool_use_id=str(number)).output)

    def _command(self, number):
        text, env = f"run {number}\n{PYTEST_FAILURE}", self._host if number % 2 else relaying(self._host)
        done = tokenless_process("filter", "--session-id", self.session, "--tool-use-id", number, stdin=text, env=env)
        assert done.status == 0, done.err
        return self._note(text, done.out)

    def _note(self, text, view):
        self.originals[key_in(view)] = text
        return True


@contextmanager
def network_cut(stack):
    network, nats = f"{stack.name}_default", stack.container("nats")
    stack.run("docker", "network", "disconnect", network, nats)
    try:
        yield
    finally:
        stack.run("docker", "network", "connect", "--alias", "nats", network, nats)


@contextmanager
def killed(process):
    process.kill()
    yield
    process.start()


def reports(stack, session):
    return [stack.report(name, session=session) for name in ("list", "diff", "summary")], stack.report("summary")


def test_no_event_is_lost_or_doubled_and_no_call_fails(stack, host, monkeypatch):
    agents, started = Agents(host, monkeypatch), time.monotonic()
    with running("relay", env=os.environ | relaying(host)) as relay:
        faults = [stack.without(name, "kill") for name in (*SERVICES, "proxy", "nats", "postgres")]
        faults += [killed(relay), network_cut(stack)]
        share = EVENTS // (len(faults) + 1)
        with agents.working():
            for turn, fault in enumerate(faults):
                agents.await_calls((turn + 0.5) * share)
                with fault:
                    agents.await_calls(len(agents.calls) + share // 2)
            agents.await_calls(EVENTS)
        mine = f"FROM calls WHERE session_id = '{agents.session}'"
        eventually(lambda: int(stack.sql(f"SELECT count(DISTINCT tool_use_id) {mine}")[0][0]) >= len(agents.calls), 120)
        stack.await_savings(agents.session, len(agents.savings), 120)
        eventually(lambda: "backlog:   0 events" in tokenless("stats", "status", env=relaying(host)).out)
    stack.await_no_lag()
    print(f"\n{len(agents.calls)} calls, {len(agents.savings)} savings, {time.monotonic() - started:.0f} s")

    assert Counter(number for (number,) in stack.sql(f"SELECT tool_use_id {mine}")) == Counter(agents.calls)
    lines = stack.sls_lines(agents.session)
    assert Counter(line["tokenless.tool_use_id"] for line in lines) == Counter(agents.savings)
    assert stack.sql("SELECT count(*) FROM parked") == [("0",)]

    before = reports(stack, agents.session)
    assert before[0][2]["total"]["records"] == len(agents.savings)
    stack.sql("DELETE FROM calls; DELETE FROM totals")
    stack.compose("exec", "-T", "recorder", "tokenless", "service", "recorder", "rebuild")
    assert reports(stack, agents.session) == before

    assert [key for key, text in agents.originals.items() if tokenless("retrieve", key, env=host).out != text] == []
