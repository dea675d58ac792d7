"""Tool definitions made shorter. Each schema accepts exactly the instances that it did before."""

import re
from collections.abc import Iterator
from typing import Any

from tokenless.compress import jsontext
from tokenless.compress.schemas import descriptions
from tokenless.compress.view import AppliedOperation, Draft

_TOOL_LISTS = ("tools", "functions", "functionDeclarations", "function_declarations")
_TOOL_WRAPPERS = ("function", "custom", "toolSpec", "result")
_TOOL_SCHEMAS = {
    *("parameters", "parametersJsonSchema", "parameters_json_schema", "input_schema", "inputSchema"),
    *("response", "responseJsonSchema", "response_json_schema", "output_schema", "outputSchema"),
}
_DEFINITIONS = ("$defs", "definitions")
_SCHEMA_MAPS = {"properties", "patternProperties", "dependentSchemas", "dependencies", *_DEFINITIONS}
_SUBSCHEMAS = {
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "additionalItems", "contains"),
    *("additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties", "contentSchema"),
}
# Keywords that mean something else, or nothing, under another draft.
_DIALECT_BOUND = (
    r'"(?:\$ref|\$id|\$recursiveRef|\$dynamicRef|dependencies|dependent[A-Z]\w+|additionalItems|prefixItems|if'
    r'|unevaluated\w+|m(?:in|ax)Contains)":|"items":\['
)
_MCP_DEFAULT_HINTS = {"readOnlyHint": False, "idempotentHint": False, "openWorldHint": True}
"""`destructiveHint` has a default too, but hosts that ask before a destructive call look for it spelled out."""
_MCP_READ_ONLY_HINTS = {"destructiveHint": False, "idempotentHint": True}
_INSTRUCTION_WEIGHT = 2
"""A hash costs far more tokens per character than prose does."""
_LEAD_IN_CHARS = 30


def compress_schemas(value: Any, instruction: str) -> Draft:
    """A tool, an array of tools or a request that holds some, as compact JSON.

    Without `instruction`, or where it would cost more than it saves, only what tells a model nothing is removed.
    Otherwise examples and commentary go too, and one description carries the instruction.
    """
    operations = (AppliedOperation.SCHEMA_COMPRESSION,)
    shortening = _Pass(may_omit=bool(instruction))
    tools = shortening.tools(value)
    if shortening.cut_chars > _INSTRUCTION_WEIGHT * len(instruction) + _LEAD_IN_CHARS:
        _add_instruction(shortening.cut_tools, instruction)
        return Draft(jsontext.dumps(tools), operations, lossless=False)
    tidied = jsontext.dumps(_Pass(may_omit=False).tools(value) if shortening.cut_chars else tools)
    return Draft(tidied, operations, lossless=tidied == jsontext.dumps(value))


def _add_instruction(cut_tools: list[dict[str, Any]], instruction: str) -> None:
    for tool in cut_tools:
        if tool.get("description", "").endswith("…"):
            tool["description"] += f" Truncated. {instruction}"
            return
    tool = cut_tools[0]
    tool["description"] = f"{tool.get('description', '')} [Tool definitions shortened. {instruction}]".lstrip()


class _Pass:
    """One walk over the tools, which notes those that lost something."""

    def __init__(self, may_omit: bool) -> None:
        self.may_omit = may_omit
        self.cut_chars = 0
        self.cut_tools: list[dict[str, Any]] = []

    def tools(self, value: Any, needs_description: bool = False) -> Any:
        if isinstance(value, list):
            return [self.tools(item, needs_description) for item in value]
        if not isinstance(value, dict):
            return value
        if holders := [key for key in (*_TOOL_LISTS, *_TOOL_WRAPPERS) if isinstance(value.get(key), list | dict)]:
            # Gemini requires a description, even an empty one.
            return value | {key: self.tools(value[key], key.endswith("eclarations")) for key in holders}
        if _is_tool(value):
            return self._tool(value, needs_description)
        return value

    def _tool(self, source: dict[str, Any], needs_description: bool) -> dict[str, Any]:
        tool, cut_before = dict(source), self.cut_chars
        for key in _TOOL_SCHEMAS.intersection(tool):
            tool[key] = self._root(tool[key], tool["name"])
        if "inputSchema" in tool:
            self._trim_mcp_display(tool)
        if "description" in tool:
            tool["description"] = self._describe(tool["description"] or "", _undescribed(tool))
            if not tool["description"] and not needs_description:
                del tool["description"]
        if self.cut_chars > cut_before:
            self.cut_tools.append(tool)
        return tool

    def _trim_mcp_display(self, tool: dict[str, Any]) -> None:
        """Titles and icons are for a person's screen."""
        if isinstance(hints := tool.get("annotations"), dict):
            implied = _MCP_DEFAULT_HINTS | (_MCP_READ_ONLY_HINTS if hints.get("readOnlyHint") is True else {})
            hints = {key: hint for key, hint in hints.items() if implied.get(key, ...) is not hint}
            if tool.get("description"):
                self._omit(hints, "title")
            tool["annotations"] = hints
            if not hints:
                del tool["annotations"]
        self._omit(tool, "icons", *(["title"] if tool.get("description") else []))

    def _root(self, schema: Any, tool_name: str) -> Any:
        if not isinstance(schema, dict):
            return schema
        schema = self._schema(_without_unused_definitions(schema), tool_name, "")
        dialect = str(schema.get("$schema"))
        if "json-schema.org/draft/2020-12/" in dialect or (
            "json-schema.org/draft-07/" in dialect and not re.search(_DIALECT_BOUND, jsontext.dumps(schema))
        ):
            del schema["$schema"]
        return schema

    def _schema(self, source: Any, tool_name: str, name: str) -> Any:
        if isinstance(source, list):
            return [self._schema(item, tool_name, name) for item in source]
        if not isinstance(source, dict):
            return source
        schema = dict(source)
        for key, value in source.items():
            if key in _SUBSCHEMAS:
                schema[key] = self._schema(value, tool_name, name)
            elif key in _SCHEMA_MAPS and isinstance(value, dict):
                schema[key] = {field: self._schema(item, tool_name, field) for field, item in value.items()}
        self._trim_annotations(schema, tool_name, name)
        return schema

    def _trim_annotations(self, schema: dict[str, Any], tool_name: str, name: str) -> None:
        schema.pop("$comment", None)
        title, description = schema.get("title"), schema.get("description")
        if isinstance(title, str) and (not name or descriptions.restates(title, f"{name} {description or ''}")):
            del schema["title"]
        if isinstance(description, str):
            schema["description"] = self._describe(description, descriptions.choices(schema))
            if descriptions.restates(description, f"{name} {tool_name}"):
                del schema["description"]
            else:
                self._omit(schema, "title")
        self._omit(schema, "examples", "example")

    def _describe(self, description: str, terms: set[str]) -> str:
        tidied = descriptions.tidy(description)
        shortened = descriptions.shorten(tidied, terms) if self.may_omit else tidied
        self.cut_chars += len(tidied) - len(shortened)
        return shortened

    def _omit(self, holder: dict[str, Any], *keys: str) -> None:
        for key in keys:
            if self.may_omit and key in holder:
                self.cut_chars += len(jsontext.dumps({key: holder.pop(key)})) - 1


def _is_tool(value: dict[str, Any]) -> bool:
    return (
        type(value.get("name")) is str
        and type(value.get("description") or "") is str
        and not {"description", *_TOOL_SCHEMAS}.isdisjoint(value)
    )


def _undescribed(tool: dict[str, Any]) -> set[str]:
    """The parameters, and their choices, that only the tool's own description can explain."""
    terms: set[str] = set()
    for key in _TOOL_SCHEMAS.intersection(tool):
        properties = tool[key].get("properties") if isinstance(tool[key], dict) else None
        for name, schema in properties.items() if isinstance(properties, dict) else ():
            if isinstance(schema, dict):
                terms |= descriptions.choices(schema) | (set() if "description" in schema else {name})
    return terms


def _without_unused_definitions(schema: dict[str, Any]) -> dict[str, Any]:
    """Generators often copy all of an API's definitions into every tool."""
    tables = {key: schema[key] for key in _DEFINITIONS if isinstance(schema.get(key), dict)}
    if not tables:
        return schema
    used: set[tuple[str, str]] = set()
    pending = list(_references({key: value for key, value in schema.items() if key not in tables}))
    while pending:
        reference = pending.pop()
        if reference == "#":
            continue
        match = re.match(r"#/([^/]+)/([^/]+)", reference)
        if not match or match[2] not in tables.get(match[1], ()):
            return schema  # an anchor, a URL or an escaped name might lead to any of them
        if (match[1], match[2]) not in used:
            used.add((match[1], match[2]))
            pending += _references(tables[match[1]][match[2]])
    kept = {key: {name: item for name, item in table.items() if (key, name) in used} for key, table in tables.items()}
    return {key: value for key, value in (schema | kept).items() if value or key not in kept}


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, str) and (key in ("$ref", "$dynamicRef", "$recursiveRef") or item.startswith("#/")):
                yield item
            else:
                yield from _references(item)
    elif isinstance(value, list):
        for item in value:
            yield from _references(item)
