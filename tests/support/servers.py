"""Real NATS and Postgres servers: containers where DOCKER_HOST names an engine that answers, otherwise processes."""

import functools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

NATS_IMAGE = os.environ.get("NATS_IMAGE", "nats:2.12-alpine")
POSTGRES_IMAGE = os.environ.get("POSTGRES_IMAGE", "postgres:17")
PASSWORD = "for-tests"


@functools.cache
def engine_answers():
    if not (os.environ.get("DOCKER_HOST") and shutil.which("docker")):
        return False
    return subprocess.run(["docker", "info"], capture_output=True).returncode == 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, timeout=30, ignoring=()):
    """What `check` returns, as soon as that is true. Exceptions of the types in `ignoring` mean "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if outcome := check():
                return outcome
        except ignoring as error:
            outcome = error
        assert time.monotonic() < deadline, f"still {outcome!r} after {timeout} s"
        time.sleep(0.05)


def program(name):
    """The path of a server's program, which Debian keeps off an ordinary user's PATH."""
    folders = [*Path("/usr/lib/postgresql").glob("*/bin"), *os.get_exec_path(), "/usr/sbin", Path(sys.prefix, "bin")]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if not found:
        pytest.skip(f"{name} is not installed")
    return found


@contextmanager
def _running(command, stop=signal.SIGTERM, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.send_signal(stop)


@contextmanager
def nats_process(*options, port=None):
    """The URL of a JetStream server on this machine."""
    port = port or free_port()
    with tempfile.TemporaryDirectory() as store:
        command = [program("nats-server"), "-js", "-sd", store, "-a", "127.0.0.1", "-p", str(port), *options]
        with _running(command):
            eventually(lambda: socket.create_connection(("127.0.0.1", port)), ignoring=OSError).close()
            yield f"nats://127.0.0.1:{port}"


@contextmanager
def postgres_process():
    """The superuser's URL of a Postgres server on this machine."""
    user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, user or os.geteuid())
        Path(folder, "password").write_text(PASSWORD)
        create = [program("initdb"), "data", "--no-sync", "--no-locale", "-E", "UTF8", "-U", "postgres"]
        create += ["--pwfile=password", "--auth=scram-sha-256"]
        subprocess.run(create, cwd=folder, user=user, check=True, capture_output=True)
        serve = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with _running(serve, signal.SIGINT, cwd=folder, user=user):
            url = f"postgresql://postgres:{PASSWORD}@127.0.0.1:{port}/postgres"
            eventually(lambda: psycopg.connect(url), ignoring=psycopg.OperationalError).close()
            yield url


@contextmanager
def nats_server():
    """The URL of a JetStream server that asks for no credentials."""
    if not engine_answers():
        with nats_process() as url:
            yield url
        return
    from testcontainers.community.nats import NatsContainer

    with NatsContainer(NATS_IMAGE, jetstream=True) as container:
        yield container.nats_uri()


@contextmanager
def postgres_server():
    """The superuser's URL of a Postgres server."""
    if not engine_answers():
        with postgres_process() as url:
            yield url
        return
    from testcontainers.community.postgres import PostgresContainer

    with PostgresContainer(POSTGRES_IMAGE, 5432, "postgres", PASSWORD, "postgres", driver=None) as container:
        yield container.get_connection_url()
