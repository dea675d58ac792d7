"""The one job that needs an administrator: it makes the stream, its consumers, and a Postgres role for each service."""

import asyncio
from collections.abc import Mapping
from contextlib import closing

from psycopg.sql import SQL, Identifier, Literal

from tokenless.errors import InvalidInputError
from tokenless.suite import bus
from tokenless.suite.postgres import Connection, Postgres
from tokenless_service.shell import Service, log

_SCHEMAS = {
    "compressor": "tokenless_stash",
    "recorder": "tokenless_stats",
    "report": "tokenless_stats",
    "gateway": "tokenless_pins",
}
_CONNECT_SECONDS = 30

# A service that writes makes and migrates its own tables, in a schema that no other writer can enter.
_GRANTS = """
CREATE SCHEMA IF NOT EXISTS tokenless_stash AUTHORIZATION tokenless_compressor;
CREATE SCHEMA IF NOT EXISTS tokenless_pins AUTHORIZATION tokenless_gateway;
CREATE SCHEMA IF NOT EXISTS tokenless_stats AUTHORIZATION tokenless_recorder;
GRANT USAGE ON SCHEMA tokenless_stats TO tokenless_report;
GRANT SELECT ON ALL TABLES IN SCHEMA tokenless_stats TO tokenless_report;
ALTER DEFAULT PRIVILEGES FOR ROLE tokenless_recorder IN SCHEMA tokenless_stats
    GRANT SELECT ON TABLES TO tokenless_report
"""


async def serve(service: Service) -> None:
    """Make what is missing and set the roles' passwords. Running it again loses nothing."""
    postgres_url, nats_url = service.suite.require("postgres_url"), service.suite.require("nats_url")
    passwords = {name: _password(service.env, name) for name in _SCHEMAS}
    limits = {name: _number(service.env, f"STREAM_{name.upper()}") for name in ("max_bytes", "replicas")}
    await asyncio.to_thread(_make_roles, postgres_url, passwords)
    async with await bus.connect(nats_url, service.suite.nats_ca, log.warning, _CONNECT_SECONDS) as client:
        await bus.set_up(client, **{name: value for name, value in limits.items() if value})
    log.info("ready")


def _make_roles(url: str, passwords: Mapping[str, str]) -> None:
    with closing(Postgres(url, "setup", [])) as database, database.exclusive() as connection:
        for name, schema in _SCHEMAS.items():
            _make_role(connection, f"tokenless_{name}", passwords[name], schema)
        connection.execute(_GRANTS)


def _make_role(connection: Connection, role: str, password: str, schema: str) -> None:
    if not connection.execute("SELECT FROM pg_roles WHERE rolname = %s", (role,)).rowcount:
        # An administrator who is no superuser must be a member of a role to give it a schema.
        connection.execute(f"CREATE ROLE {role} LOGIN; GRANT {role} TO CURRENT_USER")
    # Hashed here, since the server may log the statement.
    verifier = connection.pgconn.encrypt_password(password.encode(), role.encode(), b"scram-sha-256").decode()
    statements = SQL(
        "ALTER ROLE {role} PASSWORD {verifier}; GRANT CONNECT ON DATABASE {database} TO {role};"
        " ALTER ROLE {role} SET search_path = {schema}"
    )
    names = {"role": role, "database": connection.info.dbname, "schema": schema}
    connection.execute(statements.format(verifier=Literal(verifier), **{k: Identifier(v) for k, v in names.items()}))


def _password(env: Mapping[str, str], service: str) -> str:
    name = f"POSTGRES_{service.upper()}_PASSWORD"
    if not env.get(name):
        raise InvalidInputError(f"{name} is not set")
    return env[name]


def _number(env: Mapping[str, str], name: str) -> int | None:
    text = env.get(name, "").strip()
    if text and not (text.isdecimal() and int(text)):
        raise InvalidInputError(f"{name} is {text!r}, not a positive whole number")
    return int(text) if text else None
