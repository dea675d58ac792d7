"""Each framework's real agent loop, against a scripted provider."""

import asyncio
import json

import pytest
from opentelemetry import trace

from support.cli import tokenless
from support.mcp_client import DEMO
from support.provider import Call, Provider, steps
from support.samples import PYTEST_FAILURE, RUFF_REPORT, key_in, summary

pytestmark = pytest.mark.xdist_group("frameworks")
SPAN = trace.SpanContext(0x4BF92F3577B34DA6A3CE929D0E0E4736, 0x00F067AA0BA902B7, is_remote=False)


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")


def run_tests() -> str:
    """Run the tests."""
    return PYTEST_FAILURE


def lint() -> list:
    """Run the linter."""
    return json.loads(RUFF_REPORT)


def langchain_agent(url, **options):
    from langchain.agents import create_agent
    from langchain_core.tools import tool
    from langchain_openai import ChatOpenAI

    from tokenless.hosts.frameworks.langchain import TokenlessMiddleware

    model = ChatOpenAI(model="mock", base_url=url, api_key="made-up")
    return create_agent(model, [tool(**options)(run_tests), lint], middleware=[TokenlessMiddleware()])


def langchain(url):
    langchain_agent(url).invoke({"messages": "go"}, {"configurable": {"thread_id": "s1"}})


def langchain_awaited(url):
    asyncio.run(langchain_agent(url).ainvoke({"messages": "go"}, {"configurable": {"thread_id": "s1"}}))


def openai_agents(url, needs_approval=False, **options):
    from agents import OpenAIResponsesModel, RunConfig, Runner, function_tool
    from openai import AsyncOpenAI

    from tokenless.hosts.frameworks.openai_agents import TokenlessAgent

    model = OpenAIResponsesModel("mock", AsyncOpenAI(base_url=url, api_key="made-up"))
    tools = [function_tool(run_tests, needs_approval=needs_approval), function_tool(lint)]
    agent = TokenlessAgent(name="coder", model=model, tools=tools, **options)
    return asyncio.run(Runner.run(agent, "go", run_config=RunConfig(tracing_disabled=True, group_id="s1")))


def pydantic_ai(url):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    from tokenless.hosts.frameworks.pydantic_ai import Tokenless

    model = OpenAIChatModel("mock", provider=OpenAIProvider(base_url=url, api_key="made-up"))
    asyncio.run(Agent(model, tools=[run_tests, lint], capabilities=[Tokenless()]).run("go", conversation_id="s1"))


@pytest.mark.parametrize("run", [langchain, langchain_awaited, openai_agents, pydantic_ai])
def test_the_model_gets_views_retrieves_from_them_and_is_booked_in_the_active_span(run):
    script = steps(
        Call("run_tests", {}),
        lambda request: Call("tokenless_retrieve", {"hash_or_marker": key_in(request.results[0])}),
        Call("tokenless_retrieve", {"hash_or_marker": "../notes.txt"}),
        Call("lint", {}),
    )
    with Provider(script) as provider, trace.use_span(trace.NonRecordingSpan(SPAN)):
        run(f"{provider.url}/v1")

    view, original, refusal, report = provider.requests[-1].results
    assert provider.requests[1].results == [view]
    assert len(view) < len(PYTEST_FAILURE) / 2
    assert original == PYTEST_FAILURE
    assert "invalid stash hash" in refusal
    assert len(report) < len(RUFF_REPORT) / 3
    assert (summary()["total"]["records"], summary()["attribution"]["retrieve_hits"]) == (2, 1)
    assert 100 < summary()["net"]["retrieved_tokens"] - len(PYTEST_FAILURE) / 4 < 200  # the tool's definition, once
    for record in json.loads(tokenless("stats", "list", "--json").out):
        assert run.__name__.replace("_", "-").startswith(record["agent_id"])
        assert (record["session_id"], record["trace_id"]) == ("s1", f"{SPAN.trace_id:032x}")


def test_the_agents_sdks_mcp_tools_are_shortened_too():
    from agents import OpenAIResponsesModel, RunConfig, Runner
    from agents.mcp import MCPServerStdio
    from openai import AsyncOpenAI

    from tokenless.hosts.frameworks.openai_agents import TokenlessAgent

    async def run(url):
        async with MCPServerStdio(DEMO, client_session_timeout_seconds=60) as server:
            model = OpenAIResponsesModel("mock", AsyncOpenAI(base_url=url, api_key="made-up"))
            agent = TokenlessAgent(name="coder", model=model, mcp_servers=[server])
            await Runner.run(agent, "go", run_config=RunConfig(tracing_disabled=True))

    with Provider(steps(Call("get_log", {}))) as provider:
        asyncio.run(run(f"{provider.url}/v1"))
    assert key_in(provider.requests[-1].results[0])


def test_a_result_that_goes_to_the_program_stays_exact():
    with Provider(steps(Call("run_tests", {}))) as provider:
        url = f"{provider.url}/v1"
        direct = langchain_agent(url, return_direct=True).invoke({"messages": "go"})
        assert direct["messages"][-1].content == PYTEST_FAILURE
        assert openai_agents(url, tool_use_behavior="stop_on_first_tool").final_output == PYTEST_FAILURE
    assert summary()["total"]["records"] == 0


@pytest.mark.parametrize("last_retrieves", [True, False])
def test_nothing_is_cut_before_handoffs_that_can_end_at_an_agent_that_cannot_retrieve(last_retrieves):
    from agents import Agent, handoff

    from tokenless.hosts.frameworks.openai_agents import TokenlessAgent

    last = (TokenlessAgent if last_retrieves else Agent)(name="last")
    reviewer = TokenlessAgent(name="reviewer", handoffs=[handoff(last)])
    last.handoffs.append(reviewer)
    with Provider(steps(Call("run_tests", {}))) as provider:
        openai_agents(f"{provider.url}/v1", handoffs=[reviewer])
    assert (provider.requests[-1].results != [PYTEST_FAILURE]) == last_retrieves


def test_a_tool_still_waits_for_its_approval():
    with Provider(steps(Call("run_tests", {}))) as provider:
        result = openai_agents(f"{provider.url}/v1", needs_approval=True)
    assert [waiting.name for waiting in result.interruptions] == ["run_tests"]
