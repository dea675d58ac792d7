"""Who may do what on NATS."""

import json
from collections.abc import Mapping

USERS = ("setup", "compressor", "recorder", "exporter", "report", "gateway", "reader")
"""Everyone but the agent hosts. `reader` is for programs that ask for reports over NATS."""

_STREAM = "TOKENLESS_EVENTS"


def nats_users(passwords: Mapping[str, str]) -> str:
    """The server's `authorization` block. A name that is not among `USERS` is an agent host."""
    hosts = [name for name in passwords if name not in USERS]
    publish = {
        "setup": [
            *(f"$JS.API.STREAM.{verb}.{_STREAM}" for verb in ("INFO", "CREATE", "UPDATE", "PURGE")),
            *(f"$JS.API.CONSUMER.{verb}.{_STREAM}.*" for verb in ("INFO", "CREATE", "DURABLE.CREATE", "DELETE")),
        ],
        # Inboxes are listed because `allow_responses` would let a caller aim a reply at any subject.
        "compressor": ["tokenless.v1.events.compressor", *map(_inbox, hosts)],
        "recorder": _consume("recorder"),
        "exporter": _consume("exporter"),
        "report": [_inbox("reader")],
        "gateway": ["tokenless.v1.events.gateway"],
        "reader": ["tokenless.v1.report.*"],
        **{host: [f"tokenless.v1.events.{host}", f"tokenless.v1.compress.{host}"] for host in hosts},
    }
    serves = {"compressor": ["tokenless.v1.compress.*"], "report": ["tokenless.v1.report.*"]}
    users = [
        {
            "user": name,
            "password": password,
            "permissions": {"publish": publish[name], "subscribe": [_inbox(name), *serves.get(name, [])]},
        }
        for name, password in passwords.items()
    ]
    return f"authorization: {json.dumps({'users': users}, indent=2)}\n"


def _inbox(user: str) -> str:
    return f"_INBOX_{user}.>"


def _consume(consumer: str) -> list[str]:
    return [
        f"$JS.API.CONSUMER.INFO.{_STREAM}.{consumer}",
        f"$JS.API.CONSUMER.MSG.NEXT.{_STREAM}.{consumer}",
        f"$JS.ACK.{_STREAM}.{consumer}.>",
    ]
