"""An agent for the OpenAI Agents SDK."""

import asyncio
import copy
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import agents
from agents import Agent, FunctionTool, Handoff, RunContextWrapper, ToolOutputText
from agents.tool_context import ToolContext

from tokenless.errors import TokenlessError
from tokenless.hosts.frameworks.adapter import Adapter
from tokenless.protocol.types import Attribution
from tokenless.tools.definition import Tool
from tokenless.tools.toolbox import Toolbox

_Context = TypeVar("_Context")
_BLOCK_TYPES = ("text", "image", "file")


@dataclass
class TokenlessAgent(Agent[_Context]):
    """An `Agent` whose model gets views of its function and MCP tools' results, and the tools of `toolbox`.

    The session defaults to the run's `group_id`.
    """

    toolbox: Toolbox | None = field(default=None, kw_only=True)
    agent_id: str = field(default="openai-agents", kw_only=True)
    session_id: str | None = field(default=None, kw_only=True)

    async def get_all_tools(self, run_context: RunContextWrapper[_Context]) -> list[agents.Tool]:
        """The agent's tools, and ours."""
        tools = await super().get_all_tools(run_context)
        if self._successors_retrieve():
            tools = [self._shortening(t) if isinstance(t, FunctionTool) and self._model_reads(t) else t for t in tools]
        return [*tools, *map(self._function_tool, self._adapter.toolbox.tools.values())]

    @cached_property
    def _adapter(self) -> Adapter:
        return Adapter(self.toolbox, self.agent_id, self.session_id)

    def _successors_retrieve(self) -> bool:
        """Whether every agent that handoffs can lead to has our tools, since it inherits the history's markers."""
        reached: list[object] = [self]
        for agent in reached:
            if not isinstance(agent, TokenlessAgent):
                return False
            reached += (target for target in map(_target, agent.handoffs) if id(target) not in map(id, reached))
        return True

    def _model_reads(self, tool: FunctionTool) -> bool:
        """Whether the model alone reads the result: no guardrail, schema or program that needs all of it."""
        behaviour = self.tool_use_behavior
        if isinstance(behaviour, dict):
            may_be_final = not {tool.name, tool.qualified_name}.isdisjoint(behaviour["stop_at_tool_names"])
        else:
            may_be_final = behaviour != "run_llm_again"
        checked = tool.tool_output_guardrails or tool.output_json_schema or tool.custom_data_extractor
        return not (may_be_final or checked or "programmatic" in (tool.allowed_callers or ()))

    def _shortening(self, tool: FunctionTool) -> FunctionTool:
        async def invoke(context: ToolContext[Any], arguments: str) -> Any:
            result = await tool.on_invoke_tool(context, arguments)
            return await asyncio.to_thread(self._view, tool.name, result, self._who(context))

        shortening = copy.copy(tool)
        shortening.on_invoke_tool = invoke
        return shortening

    def _view(self, name: str, result: Any, who: Attribution) -> Any:
        if isinstance(result, ToolOutputText):
            return ToolOutputText(text=self._adapter.view(name, result.text, who))
        blocks = result if isinstance(result, list) else [result]
        if isinstance(result, str) or all(isinstance(b, dict) and b.get("type") in _BLOCK_TYPES for b in blocks):
            return self._adapter.view(name, result, who)
        try:
            # The SDK would send `str(result)`, which is longer than this, so no saving is overstated.
            text = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
        except (TypeError, ValueError, RecursionError):
            return result
        view = self._adapter.view(name, text, who)
        return result if view == text else view

    def _function_tool(self, tool: Tool) -> FunctionTool:
        async def invoke(context: ToolContext[Any], arguments: str) -> str:
            try:
                return await asyncio.to_thread(tool.call, json.loads(arguments or "{}"), self._who(context))
            except (TokenlessError, json.JSONDecodeError) as error:
                return f"Error: {error}"

        return FunctionTool(tool.name, tool.description, tool.parameters, invoke, strict_json_schema=False)

    def _who(self, context: ToolContext[Any]) -> Attribution:
        return self._adapter.who(context.tool_call_id, context.run_config and context.run_config.group_id)


def _target(handoff: Agent[Any] | Handoff[Any, Any]) -> object:
    """The agent that takes over, or None if only the handoff's own code knows. The SDK has no public name for it."""
    if isinstance(handoff, Agent):
        return handoff
    reference = getattr(handoff, "_agent_ref", None)
    return reference and reference()
