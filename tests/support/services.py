"""The compressor and the report service as real processes, and plain calls to them."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import psycopg

from support.pipeline import on_bus, running
from support.servers import eventually


@contextmanager
def database(postgres_server, name):
    """A database that a whole module shares."""
    with psycopg.connect(postgres_server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield f"{postgres_server.rpartition('/')[0]}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def healthy(name, env):
    with running("service", name, env=env) as process:
        eventually(lambda: over_http(process, "/healthz")[0] == 200)
        assert all(json.loads(line)["service"] == name for line in process.said().splitlines())
        yield process


def over_http(process, path, token=None, body=None, headers=None):
    sent = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
    with closing(HTTPConnection(process.url.removeprefix("http://"), timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, body, sent)
        response = connection.getresponse()
        return response.status, response.read()


def over_nats(nats_url, subject, body):
    return on_bus(nats_url, lambda client: client.request(subject, body, 30)).data
