"""`tokenless service gateway`: one of the suite's replicas, for agents on other machines."""

import argparse
import shlex
from contextlib import closing

from tokenless.errors import InvalidInputError
from tokenless.events import replicas
from tokenless.settings import Switch
from tokenless.suite import bus
from tokenless_gateway import flags, transport
from tokenless_gateway.calls import Calls
from tokenless_gateway.lanes import ARCHIVING
from tokenless_service.relaying import relaying
from tokenless_service.shell import Service


async def serve(service: Service) -> None:
    """Relay model requests on a port of their own, beside the probes, and publish their events."""
    args = _flags(service.env.get("TOKENLESS_GATEWAY_FLAGS", ""))
    upstreams, plan = flags.upstreams(args), flags.plan(args)
    if plan.options.shell_retrieval or plan.options.experiments & ARCHIVING:
        raise InvalidInputError("an agent can retrieve nothing from the service; run `tokenless gateway` beside it")
    bus.host_of(service.suite.require("nats_url"))
    if (volume := service.settings.data_dir) is None:
        raise InvalidInputError("the gateway needs a usable TOKENLESS_DATA_DIR for its journal")
    with replicas.claim(volume) as folder:
        # Lossless, since a caller's `retrieve` looks in its own host's stash and never in ours.
        settings = service.settings._replace(
            stats_db=folder / "stats.db", stash_db=folder / "stash.db", stats=Switch(False), lossless=True
        )
        async with relaying(service, folder):
            with closing(Calls(settings, plan, service.suite.require("postgres_url"))) as calls:
                listener = transport.listen(service.suite.http_bind or "127.0.0.1", args.port)
                async with transport.serving(listener, upstreams, calls):
                    await service.run()


def _flags(text: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser("TOKENLESS_GATEWAY_FLAGS", add_help=False, allow_abbrev=False)
    flags.add_port(parser)
    flags.add(parser)
    try:
        return parser.parse_args(shlex.split(text))
    except ValueError as error:
        raise InvalidInputError(f"TOKENLESS_GATEWAY_FLAGS: {error}") from None
