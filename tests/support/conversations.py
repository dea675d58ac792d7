"""Agent histories in each model API's dialect, and a rewriter to send them through."""

import json
from contextlib import closing, contextmanager

from tokenless import settings
from tokenless.context import dialects
from tokenless.context.decisions import Options
from tokenless.context.request import Dialect
from tokenless.protocol.types import Attribution
from tokenless.rewriting.rewriter import Rewriter
from tokenless.runtime import Runtime

TOOLS = ("Bash", "Read", "mcp__tokenless__tokenless_retrieve", "read_observation")
SYSTEM = "You are Example, the most careful of all coding agents. Never push."


def suite_log(passing=300, failing="test_refund"):
    lines = [f"tests/test_shop.py::test_case_{n} PASSED [{n * 100 // passing:3}%]" for n in range(passing)]
    lines += [f"tests/test_shop.py::{failing} FAILED [100%]", "=" * 20 + " FAILURES " + "=" * 20]
    lines += [f"{'_' * 10} {failing} {'_' * 10}", "E   OSError: ledger.db is locked", ""]
    return "\n".join(["=== test session starts ===", *lines, f"=== 1 failed, {passing} passed in 4.10s ===", ""])


def source(name="total", lines=60):
    return "".join(f"def {name}_{n}(cart):\n    return sum(item.price * {n} for item in cart)\n" for n in range(lines))


class Chat:
    """A history that grows by one tool call at a time."""

    def __init__(self, dialect=Dialect.MESSAGES, tools=TOOLS, session="one", **fields):
        self.dialect, self.session, self.calls = dialect, session, 0
        self.messages = [{"role": "user", "content": "Fix the shop."}]
        offered = [{"name": name, "description": name, "parameters": {"type": "object"}} for name in tools]
        if dialect == Dialect.MESSAGES:
            self.document = {"system": SYSTEM, "messages": self.messages}
        elif dialect == Dialect.CHAT:
            self.messages.insert(0, {"role": "system", "content": SYSTEM})
            self.document, offered = {"messages": self.messages}, [{"function": tool} for tool in offered]
        else:
            self.document = {"instructions": SYSTEM, "input": self.messages}
        self.document |= {"model": "m", "tools": offered, **fields}

    def ran(self, output, command="pytest -v", tool="Bash", **flags):
        self.calls += 1
        call, given = f"call_{self.calls}", {"command" if tool == "Bash" else "file_path": command}
        called = {"name": tool, "arguments": json.dumps(given)}
        self.messages += {
            Dialect.MESSAGES: [
                {"role": "assistant", "content": [{"type": "tool_use", "id": call, "name": tool, "input": given}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call, "content": output, **flags}]},
            ],
            Dialect.CHAT: [
                {"role": "assistant", "content": None, "tool_calls": [{"id": call, "function": called}]},
                {"role": "tool", "tool_call_id": call, "content": output},
            ],
            Dialect.RESPONSES: [
                {"type": "function_call", "call_id": call, **called},
                {"type": "function_call_output", "call_id": call, "output": output},
            ],
        }[self.dialect]
        return self

    def request(self):
        return dialects.parse(self.dialect, json.dumps(self.document).encode())

    def send(self, rewriter, **options):
        headers = {"x-claude-code-session-id": self.session} if self.session else {}
        return rewriter.rewrite(self.request(), headers, Attribution("gateway", self.session), **options)

    def results(self, rewriter, **options):
        """The text of each result, as the provider gets it."""
        sent = dialects.parse(self.dialect, self.send(rewriter, **options).body)
        return [text.value for result in sent.results() for text in result.texts]


@contextmanager
def rewriting(data_dir, *experiments, env=None, postgres_url=None, **options):
    """A rewriter as one start of the gateway has it, with its `runtime` and `warnings`."""
    warnings = []
    loaded = settings.load(warnings.append, {"HOME": str(data_dir), **(env or {})}, data_dir=data_dir)
    options = Options(experiments=frozenset(experiments), **options)
    with (
        closing(Runtime(loaded, warnings.append, "gateway")) as runtime,
        closing(Rewriter(runtime, options, warnings.append, postgres_url)) as rewriter,
    ):
        rewriter.runtime, rewriter.warnings = runtime, warnings
        yield rewriter
