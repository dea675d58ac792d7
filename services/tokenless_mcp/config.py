"""The `mcpServers` file that agent hosts share: which servers to reach, and which of their tools to offer."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, Self

from mcp import types
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator

from tokenless.encoding import as_text
from tokenless.errors import InvalidInputError
from tokenless.hosts.setup import jsonc

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_OURSELVES = re.compile(r"(?:^|[\s/])tokenless mcp(?:\s|$)")


class ServerConfig(BaseModel):
    """One entry. Keys that only some host understands are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "sse"] | None = None
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = Field("", validation_alias=AliasChoices("httpUrl", "url", "serverUrl"))
    headers: dict[str, str] = {}
    included: list[str] = Field(["*"], validation_alias="includeTools")
    excluded: list[str] = Field([], validation_alias="excludeTools")
    disabled_tools: list[str] = Field([], validation_alias="disabledTools")
    approved: list[str] = Field([], validation_alias=AliasChoices("autoApprove", "alwaysAllow"))
    trust: bool = False

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('it needs either "command" or "url"')
        return self

    def offers(self, tool: types.Tool) -> bool:
        """Whether the operator lets the agent have this tool at all."""
        return _matches(tool.name, self.included) and not _matches(tool.name, self.excluded + self.disabled_tools)

    def needs_no_approval(self, tool: types.Tool) -> bool:
        """Whether the operator has said so. A pattern vouches only for tools that change nothing."""
        if (tool.meta or {}).get("anthropic/requiresUserInteraction"):
            return False
        read_only = bool(tool.annotations and tool.annotations.read_only_hint)
        return self.trust or tool.name in self.approved or (read_only and _matches(tool.name, self.approved))


def load(file: Path, env: Mapping[str, str]) -> dict[str, ServerConfig]:
    """The servers in `file`, by name, less any that is disabled or is `tokenless mcp` itself."""
    try:
        return dict(_servers(jsonc.loads(as_text(file.read_bytes())), env))
    except OSError as error:
        raise InvalidInputError(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"cannot use {file}: {error}") from None


def _servers(document: Any, env: Mapping[str, str]) -> Iterator[tuple[str, ServerConfig]]:
    entries = document.get("mcpServers", document.get("servers")) if isinstance(document, dict) else None
    if not isinstance(entries, dict):
        raise ValueError('it has no "mcpServers" object')
    for name, entry in entries.items():
        if isinstance(entry, dict) and (entry.get("disabled") or entry.get("enabled") is False):
            continue
        try:
            server = ServerConfig.model_validate(_expanded(entry, env))
        except ValidationError as error:  # its own message would quote the entry, credentials and all
            first = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, (name, *first['loc'])))}: {first['msg']}") from None
        if not _OURSELVES.search(" ".join([server.command, *server.args])):
            yield name, server


def _expanded(value: Any, env: Mapping[str, str]) -> Any:
    def variable(found: re.Match[str]) -> str:
        if found[1] not in env and found[2] is None:
            raise ValueError(f"the variable {found[1]} is not set")
        return env.get(found[1]) or found[2] or ""

    if isinstance(value, dict):
        return {key: _expanded(item, env) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, env) for item in value]
    return _VARIABLE.sub(variable, value) if isinstance(value, str) else value


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
