"""The SDK's asynchronous face, for agent frameworks."""

import asyncio
import os
from dataclasses import dataclass
from functools import cached_property

from tokenless.compress.markers import RecoveryMethod
from tokenless.protocol.operations import RETRIEVE_TOOL
from tokenless.protocol.types import (
    BeforeModelRequest,
    BeforeModelResponse,
    PostToolRequest,
    PostToolResponse,
    PreToolRequest,
    PreToolResponse,
    RetrieveRequest,
    RetrieveResponse,
)
from tokenless.sdk.runtime import TokenlessRuntime
from tokenless.sdk.stats import TokenlessStats


@dataclass(frozen=True)
class TokenlessConfig:
    """How a `TokenlessSdk` is set up. What is left as None follows the environment."""

    data_dir: str | os.PathLike[str] | None = None
    retrieve_tool_name: str = RETRIEVE_TOOL
    rtk_enabled: bool | None = None
    search_path_sharing_enabled: bool | None = None
    diff_compression_enabled: bool | None = None
    html_extraction_enabled: bool | None = None

    def __post_init__(self) -> None:
        RecoveryMethod.tool(self.retrieve_tool_name)  # refuses a name that no marker could carry


class TokenlessSdk:
    """The four Protocol v2 operations, run in a thread so that the event loop is never held up."""

    def __init__(self, config: TokenlessConfig | None = None) -> None:
        self.config = config or TokenlessConfig()
        self.runtime = TokenlessRuntime(
            self.config.data_dir,
            rtk_enabled=self.config.rtk_enabled,
            search_path_sharing_enabled=self.config.search_path_sharing_enabled,
            diff_compression_enabled=self.config.diff_compression_enabled,
            html_extraction_enabled=self.config.html_extraction_enabled,
        )

    @cached_property
    def stats(self) -> TokenlessStats:
        """The statistics of the same data directory."""
        return TokenlessStats(self.config.data_dir)

    async def before_model(self, request: BeforeModelRequest) -> BeforeModelResponse:
        """Shrink the tool schemas, and list the keys that the model will have been offered."""
        return await asyncio.to_thread(self.runtime.before_model, request)

    async def pre_tool(self, request: PreToolRequest) -> PreToolResponse:
        """The arguments to run a tool with."""
        return await asyncio.to_thread(self.runtime.pre_tool, request)

    async def post_tool(self, request: PostToolRequest) -> PostToolResponse:
        """The view of a tool's result, or the result itself."""
        return await asyncio.to_thread(self.runtime.post_tool, request)

    async def retrieve(self, request: RetrieveRequest) -> RetrieveResponse:
        """An original, if the model was shown its marker."""
        return await asyncio.to_thread(self.runtime.retrieve_visible, request)
