"""A capability for Pydantic AI."""

import asyncio
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import pydantic_ai
from pydantic_ai import FunctionToolset, RunContext, ToolDefinition
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturn, ToolReturnPart

from tokenless.errors import TokenlessError
from tokenless.hosts.frameworks.adapter import Adapter
from tokenless.tools.definition import Tool
from tokenless.tools.toolbox import Toolbox


@dataclass
class Tokenless(AbstractCapability[Any]):
    """Gives the model views of tool results, and the tools of `toolbox`. The session defaults to the conversation."""

    toolbox: Toolbox | None = None
    _: KW_ONLY
    agent_id: str = "pydantic-ai"
    session_id: str | None = None

    def __post_init__(self) -> None:
        self._adapter = Adapter(self.toolbox, self.agent_id, self.session_id)

    def get_toolset(self) -> FunctionToolset[Any]:
        """Our tools."""
        return FunctionToolset([self._tool(tool) for tool in self._adapter.toolbox.tools.values()], id="tokenless")

    async def after_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any, result: Any
    ) -> Any:
        """The view of the text that the model would get, or else the result itself."""
        value = result.return_value if isinstance(result, ToolReturn) else result
        part = ToolReturnPart(call.tool_name, value)
        if part.files or not _made_by_model(ctx, call):
            return result
        text = part.model_response_str()
        who = self._adapter.who(call.tool_call_id, ctx.conversation_id)
        view = await asyncio.to_thread(self._adapter.view, call.tool_name, text, who)
        if view == text:
            return result
        return replace(result, return_value=view) if isinstance(result, ToolReturn) else view

    def _tool(self, tool: Tool) -> pydantic_ai.Tool[Any]:
        def run(ctx: RunContext[Any], /, **arguments: Any) -> str:
            try:
                return tool.call(arguments, self._adapter.who(ctx.tool_call_id, ctx.conversation_id))
            except TokenlessError as error:
                raise ToolFailed(str(error)) from None

        return pydantic_ai.Tool.from_schema(run, tool.name, tool.description, tool.parameters, takes_ctx=True)


def _made_by_model(ctx: RunContext[Any], call: ToolCallPart) -> bool:
    """A call that another tool made, as in code mode, hands its result to a program."""
    responses = (message for message in reversed(ctx.messages) if isinstance(message, ModelResponse))
    return any(made.tool_call_id == call.tool_call_id for response in responses for made in response.tool_calls)
