"""`tokenless service`."""

import argparse
from importlib import import_module

from tokenless.errors import InvalidInputError, TokenlessError
from tokenless_cli.console import Console

_MODULES = {name: f"tokenless_{name}.main" for name in ("compressor", "recorder", "exporter", "report", "gateway")}
_MODULES["setup"] = "tokenless_service.setup"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=_MODULES, help="a service, or the job that prepares NATS and Postgres for them")
    parser.add_argument("action", nargs="?", choices=["rebuild"], help="recorder only: replay the stored events")


def run(args: argparse.Namespace, console: Console) -> int:
    if args.action and args.name != "recorder":
        raise InvalidInputError(f"only the recorder can {args.action}")
    try:
        from tokenless_service.shell import start

        module = import_module(_MODULES[args.name])
    except ModuleNotFoundError as error:
        raise TokenlessError(f"{error}; the services need `pip install 'tokenless-suite[suite]'`") from None
    return start(args.name, getattr(module, args.action or "serve"), console.env)
