"""The flags that `gateway`, `wrap` and the service share."""

import argparse

from tokenless.context import decisions
from tokenless.errors import InvalidInputError
from tokenless_gateway import routes
from tokenless_gateway.calls import Plan

DEFAULT_PORT = 8084


def add_port(parser: argparse.ArgumentParser) -> None:
    """Add `--port`, which `wrap` lacks."""
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, metavar="N", help="0 takes a free one (default: %(default)s)"
    )


def add(parser: argparse.ArgumentParser) -> None:
    """Add the others to `parser`."""
    flag = parser.add_argument
    flag(
        "--upstream",
        action="append",
        default=[],
        metavar="[NAME=]URL",
        help=f"a provider's base URL; one with a name is served under {routes.NAMED_PREFIX}NAME",
    )
    flag("--measure-efficiency", action="store_true", help="record each task's requests, usage and cost")
    flag("--shell-retrieval", action="store_true", help="the agent's shell can run `tokenless retrieve`")
    flag(
        "--context-experiment",
        action="append",
        default=[],
        choices=decisions.CONTEXT_EXPERIMENTS,
        help="try another way to shorten the history; may be repeated",
    )
    flag("--context-window", type=tokens, metavar="TOKENS", help="the model's window, if the catalog has it wrong")
    flag("--identity-prompt", choices=[decisions.COMPACT_IDENTITY], help="swap the system prompt's first clause")
    flag("--identity-clause", default="", metavar="TEXT", help="what --identity-prompt puts in its place")


def tokens(text: str) -> int:
    """A count above zero. argparse names the function when it refuses a value."""
    if int(text) <= 0:
        raise ValueError
    return int(text)


def upstreams(args: argparse.Namespace) -> dict[str, routes.Upstream]:
    """The upstreams, of which there must be one."""
    if not args.upstream:
        raise InvalidInputError("no upstream; give one, such as --upstream https://api.anthropic.com")
    return routes.upstreams(args.upstream)


def plan(args: argparse.Namespace) -> Plan:
    """The rest of the flags."""
    if bool(args.identity_prompt) != bool(args.identity_clause):
        raise InvalidInputError("--identity-prompt and --identity-clause need each other")
    experiments = frozenset(filter(None, (*args.context_experiment, args.identity_prompt)))
    options = decisions.Options(args.shell_retrieval, experiments, args.identity_clause, args.context_window)
    return Plan(options, args.measure_efficiency)
