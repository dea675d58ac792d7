"""What each Protocol v2 operation does, whichever transport carried it."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from tokenless.compress import engine, jsontext, markers, tokens
from tokenless.compress.engine import Choice
from tokenless.compress.markers import RecoveryMethod
from tokenless.compress.printed import prints_files
from tokenless.compress.view import ContentType, Output
from tokenless.errors import TokenlessError
from tokenless.protocol import wire
from tokenless.protocol.diagnosis import diagnose
from tokenless.protocol.types import (
    Attribution,
    BeforeModelRequest,
    BeforeModelResponse,
    ContentOrigin,
    Disposition,
    OutputOptimization,
    PostToolCapabilities,
    PostToolRequest,
    PostToolResponse,
    PreToolAction,
    PreToolRequest,
    PreToolResponse,
    ResultKind,
    RetrieveRequest,
    RetrieveResponse,
    ToolResultStatus,
)
from tokenless.runtime import Call, Outcome, Runtime, require_key

RETRIEVE_TOOL = "tokenless_retrieve"
OWN_PROXY_PREFIX = "mcp__tokenless__"
"""How a host's names for the tools of our MCP proxy begin. The proxy has shortened and booked their results."""
POST_TOOL_OPERATION = "compress-response"
RUN_OPERATION = "rewrite-command"

_OWN_COMMAND = r"\btokenless(?:-suite|_cli)?['\"]?\s+(?:retrieve|filter|run)\b"


def answer(runtime: Runtime, data: bytes) -> bytes:
    """Answer one JSON envelope with another."""
    request = wire.decode_request(data)
    return wire.encode_response(request, perform(runtime, request))


def perform(runtime: Runtime, request: wire.Request) -> tuple[Any, ...]:
    """The response to a request that came over a wire."""
    match request:
        case BeforeModelRequest():
            return before_model(runtime, request, jsontext.loads)
        case PreToolRequest():
            return pre_tool(runtime, request)
        case PostToolRequest():
            return post_tool(runtime, request)
        case RetrieveRequest():
            return retrieve(runtime, request)


def before_model(
    runtime: Runtime, request: BeforeModelRequest, parse: Callable[[str], Any] = json.loads
) -> BeforeModelResponse:
    """Shrink the tool schemas, and list the keys that the model will have been offered."""
    from tokenless.direct import choose_schemas

    tools, recovery = request.tools, request.capabilities.recovery
    if request.capabilities.replace_tools and recovery.kind == "tool":
        tools_alone = request._replace(visible_context=None)
        call = Call("compress-schema", jsontext.dumps(tools), request.attribution, recovery, request=tools_alone)
        if view := runtime.compress(call, choose_schemas).emitted:
            tools = parse(view)
    texts = _strings([request.visible_context, tools])
    return BeforeModelResponse(
        tuple(tools), frozenset(key for text in texts for key in markers.find_keys(text, recovery.name))
    )


def pre_tool(runtime: Runtime, request: PreToolRequest) -> PreToolResponse:
    """Leave the call as the agent wrote it, for the host's permission rules to judge, unless RTK is turned on."""
    arguments, can = request.arguments, request.capabilities
    command = arguments.get(request.command_field) if isinstance(arguments, dict) else None
    rewritten = type(command) is str and any(can) and runtime.rewrite(command, request.attribution)
    if not rewritten:
        return PreToolResponse(arguments)
    action = PreToolAction.REPLACE_ARGUMENTS if can.replace_arguments else PreToolAction.BLOCK_AND_SUGGEST
    return PreToolResponse(arguments | {request.command_field: rewritten}, action, OutputOptimization.RTK)


def post_tool(runtime: Runtime, request: PostToolRequest) -> PostToolResponse:
    """Give the view of a tool's result, or the result itself."""
    outcome = view_result(runtime, request, request.content)
    view = outcome.emitted
    before = tokens.estimate(request.content)
    failed = request.status == ToolResultStatus.ERROR
    return PostToolResponse(
        output=request.content if view is None else view,
        disposition=outcome.disposition,
        content_type=outcome.content_type,
        applied_operations=outcome.view.draft.operations if view and outcome.view else (),
        recoverability=outcome.recoverability,
        before_tokens=before,
        after_tokens=tokens.estimate(outcome.view.draft.text) if outcome.view else before,
        stash_keys=outcome.stash_keys,
        additional_context=diagnose(request.tool_name, request.content) if failed else None,
    )


def text_request(
    who: Attribution, recovery: RecoveryMethod, command: str | None, exit_code: int, max_view_chars: int | None
) -> PostToolRequest:
    """A request, still without content, for the best view of a command's output."""
    return PostToolRequest(
        result_kind=ResultKind.TOOL,
        tool_name="",
        content="",
        status=ToolResultStatus.ERROR if exit_code else ToolResultStatus.SUCCESS,
        content_origin=ContentOrigin.COMMAND_OUTPUT,
        output_optimization=OutputOptimization.NONE,
        capabilities=PostToolCapabilities(True, recovery, replace_with_text=True, max_view_chars=max_view_chars),
        attribution=who,
        command=command,
    )


def view_result(
    runtime: Runtime,
    request: PostToolRequest,
    content: str | bytes,
    shown: str | None = None,
    operation: str = POST_TOOL_OPERATION,
    accept: Callable[[str], bool] | None = None,
    refine: Callable[[Choice, str], Choice] | None = None,
    claim: Callable[[str | None], bool] | None = None,
) -> Outcome:
    """`post_tool` on `content`, which a command line has as bytes.

    A view has to beat `shown` and pass `accept`, where those are given. `refine` may find a better one, and
    `claim` is `Call.claim`.
    """
    if _was_booked_before(request, content):
        return Outcome(Disposition.PASSTHROUGH)
    beyond_the_protocol = shown or accept or refine or claim or operation != POST_TOOL_OPERATION
    call = Call(
        operation,
        content,
        request.attribution,
        request.capabilities.recovery,
        tool_name=request.tool_name,
        content_origin=request.content_origin,
        failed=request.status == ToolResultStatus.ERROR,
        request=None if beyond_the_protocol else request,
        shown=shown,
        claim=claim,
    )

    def choose(text: str, instruction: str) -> Choice:
        choice = _choose(runtime, request, text, instruction)
        if refine:
            choice = refine(choice, instruction)
        if operation == RUN_OPERATION and call.failed and shown and instruction and not (choice.view or choice.exact):
            room = request.capabilities.max_view_chars or len(shown)
            choice = choice._replace(view=engine.clipped_view(Output(text, max_view_chars=room), instruction))
        if accept and choice.view and not accept(choice.view.draft.text):
            return choice._replace(view=None)
        return choice._replace(view=engine.weigh(shown, choice.view.draft)) if shown and choice.view else choice

    return runtime.compress(call, choose)


def retrieve(runtime: Runtime, request: RetrieveRequest) -> RetrieveResponse:
    """Give back an original, if the model was shown its marker."""
    from tokenless.compress.select import Selection

    key = require_key(request.hash_or_marker)
    if key not in map(markers.parse_key, request.visible_markers):
        raise TokenlessError(f"stash hash is not authorized by a visible marker: {key}")
    selection = Selection(lines=request.lines, grep=request.grep, path=request.path, chars=request.chars)
    return RetrieveResponse(key, runtime.retrieve_text(key, request.attribution, selection))


def _choose(runtime: Runtime, request: PostToolRequest, text: str, instruction: str) -> Choice:
    if request.status in (ToolResultStatus.INTERRUPTED, ToolResultStatus.DENIED):
        return Choice(exact=True)
    can, command = request.capabilities, request.command or ""
    output = Output(
        text,
        failed=request.status == ToolResultStatus.ERROR,
        printed_file=request.content_origin == ContentOrigin.FILE_READ or bool(command and prints_files(command)),
        command=command,
        tool_name=request.tool_name,
        max_view_chars=can.max_view_chars or runtime.settings.max_view_chars,
    )
    if request.content_origin == ContentOrigin.FILE_CONTENT or not can.replace_output or len(text) < engine.MIN_CHARS:
        return Choice(engine.classify(output), exact=True)
    if not can.replace_with_text and (choice := _choose_json(output, instruction)):
        return choice
    return engine.best_view(output, instruction, runtime.settings.disabled_kinds)


def _was_booked_before(request: PostToolRequest, content: str | bytes) -> bool:
    """Whether this is a retrieved original or an already shortened text, which we neither change nor count."""
    ending = content[-200:]
    return (
        request.result_kind == ResultKind.RETRIEVE
        or request.tool_name.endswith((RETRIEVE_TOOL, "read_observation", "mcp_discover"))
        or bool(re.search(_OWN_COMMAND, request.command or ""))
        or request.output_optimization == OutputOptimization.RTK
        or engine.is_view(ending if isinstance(ending, str) else ending.decode(errors="ignore"))
    )


def _choose_json(output: Output, instruction: str) -> Choice | None:
    """The view for a host that will parse it as JSON, or None if the output is not JSON."""
    from tokenless.compress.json_shrink import Limits, shrink

    try:
        value = jsontext.loads(output.text.removeprefix("\ufeff"))
    except ValueError:
        return None
    if output.printed_file:
        return Choice(ContentType.JSON, exact=True)
    # A string here may be a whole file or a command's output, so it is cut only when no view could hold it.
    limits = Limits(strings=output.max_view_chars if instruction else None)
    draft = shrink(value, instruction, limits, output.max_view_chars)
    return Choice(ContentType.JSON, engine.weigh(output.text, draft))


def _strings(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending.extend(value.values())
        elif isinstance(value, list | tuple):
            pending.extend(value)
