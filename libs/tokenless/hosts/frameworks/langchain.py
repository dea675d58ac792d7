"""Middleware for LangChain's `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import StructuredTool, ToolException
from langgraph.types import Command

from tokenless.errors import TokenlessError
from tokenless.hosts.frameworks.adapter import Adapter
from tokenless.tools.definition import Tool
from tokenless.tools.toolbox import Toolbox

_Result = ToolMessage | Command[Any]


class TokenlessMiddleware(AgentMiddleware):
    """Gives the model views of tool results, and the tools of `toolbox`. The session defaults to the `thread_id`."""

    def __init__(
        self, toolbox: Toolbox | None = None, *, agent_id: str = "langchain", session_id: str | None = None
    ) -> None:
        self._adapter = Adapter(toolbox, agent_id, session_id)
        self.tools = [self._tool(tool) for tool in self._adapter.toolbox.tools.values()]

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]) -> _Result:
        """Run the tool, and shorten its result."""
        return self._shorten(request, handler(request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        """`wrap_tool_call`, for an agent that is awaited."""
        return await asyncio.to_thread(self._shorten, request, await handler(request))

    def _shorten(self, request: ToolCallRequest, result: _Result) -> _Result:
        # A command updates the graph's state, and a direct result goes to the program: no model reads them first.
        if not isinstance(result, ToolMessage) or (request.tool and request.tool.return_direct):
            return result
        who = self._adapter.who(result.tool_call_id, _thread(request.runtime.config))
        content = self._adapter.view(request.tool_call["name"], result.content, who, failed=result.status == "error")
        return result.model_copy(update={"content": content})

    def _tool(self, tool: Tool) -> StructuredTool:
        def run(config: RunnableConfig, **arguments: Any) -> str:
            try:
                return tool.call(arguments, self._adapter.who(None, _thread(config)))
            except TokenlessError as error:
                raise ToolException(str(error)) from None

        return StructuredTool(
            name=tool.name, description=tool.description, args_schema=tool.parameters, func=run, handle_tool_error=True
        )


def _thread(config: RunnableConfig) -> object:
    return config.get("configurable", {}).get("thread_id")
