"""Where the suite's parts find each other. These come from the environment alone, since most hold a secret."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from tokenless.errors import InvalidInputError


class SuiteSettings(NamedTuple):
    """Each field is the variable `TOKENLESS_<FIELD>`, and is empty if that is unset."""

    nats_url: str = ""
    """May carry `user:password`. The user name is the host's identity."""
    nats_ca: str = ""
    postgres_url: str = ""
    http_bind: str = ""
    http_port: str = ""
    http_cert: str = ""
    http_key: str = ""
    hosts_file: str = ""
    """The agent hosts that the compressor serves over HTTP: a name and the SHA-256 of its token on each line."""
    compressor_url: str = ""
    token: str = ""
    report_url: str = ""
    report_token: str = ""
    dashboard_hosts: str = ""
    """The names, between commas, that the dashboard answers to besides `localhost` and IP addresses."""
    trace_url: str = ""
    """Where the user's backend shows a trace, with `{trace_id}` in the place of its id."""

    def require(self, field: str) -> str:
        """A setting that the caller cannot do without."""
        value: str = getattr(self, field)
        if not value:
            raise InvalidInputError(f"TOKENLESS_{field.upper()} is not set")
        return value

    def __repr__(self) -> str:
        return "SuiteSettings(...)"


def load(env: Mapping[str, str] = os.environ) -> SuiteSettings:
    """Read the variables."""
    return SuiteSettings._make(env.get(f"TOKENLESS_{field.upper()}", "").strip() for field in SuiteSettings._fields)
