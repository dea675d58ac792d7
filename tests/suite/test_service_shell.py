import json
import logging
import shutil
import socket
import subprocess
import sys

import psycopg
import pytest

from support.cli import tokenless, tokenless_process
from support.pipeline import Process, set_up
from support.servers import eventually
from tokenless.suite import http
from tokenless_service.logs import JsonLines


def test_a_missing_setting_is_named_in_a_structured_line():
    done = tokenless_process("service", "compressor")
    assert (done.status, json.loads(done.err)["message"]) == (2, "TOKENLESS_NATS_URL is not set")


def test_a_taken_port_is_named(postgres_url):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        env = {"TOKENLESS_POSTGRES_URL": postgres_url, "TOKENLESS_REPORT_TOKEN": "token"}
        done = tokenless_process("service", "report", env=env | {"TOKENLESS_HTTP_PORT": str(taken.getsockname()[1])})
    assert (done.status, "cannot listen on 127.0.0.1" in json.loads(done.err)["message"]) == (1, True)


@pytest.mark.parametrize("name", ["recorder", "compressor"])
def test_a_service_that_starts_before_postgres_takes_connections_waits_and_says_so(
    name, nats_url, postgres_server, postgres_url, home
):
    set_up(nats_url)
    env = {"HOME": str(home), "TOKENLESS_NATS_URL": nats_url, "TOKENLESS_POSTGRES_URL": postgres_url}
    service, allow = Process(["service", name], env, home / "log"), "ALTER DATABASE {} ALLOW_CONNECTIONS {}"
    with psycopg.connect(postgres_server, autocommit=True) as admin:
        admin.execute(allow.format(database := postgres_url.rpartition("/")[2], False))
        service.start()
        try:
            eventually(lambda: "waiting: Postgres" in service.said())
            admin.execute(allow.format(database, True))
            eventually(lambda: '"started"' in service.said())
        finally:
            assert service.stop() == 0


def test_without_the_extra_the_command_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    monkeypatch.delitem(sys.modules, "tokenless_service.shell", raising=False)
    assert "tokenless-suite[suite]" in tokenless("service", "report").err


def test_a_log_line_has_an_exceptions_type_and_not_its_message():
    error = ValueError("hunter2-fake")
    line = JsonLines("report").format(logging.makeLogRecord({"msg": "failed", "exc_info": (ValueError, error, None)}))
    assert (json.loads(line)["error"], "hunter2" in line) == ("ValueError", False)


@pytest.mark.skipif(not shutil.which("openssl"), reason="makes its certificate with openssl")
def test_https_is_a_matter_of_settings(postgres_url, home, monkeypatch):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=t -addext"
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1"], cwd=home, check=True, capture_output=True)
    env = {"HOME": str(home), "TOKENLESS_POSTGRES_URL": postgres_url, "TOKENLESS_REPORT_TOKEN": "token"}
    env |= {"TOKENLESS_HTTP_CERT": str(home / "cert"), "TOKENLESS_HTTP_KEY": str(home / "key")}
    report = Process(["service", "report"], env, home / "log")
    report.start()
    try:
        eventually(lambda: "started" in report.said())
        url = report.url.replace("http", "https")
        assert "certificate verify failed" in tokenless("stats", "list", env=env | {"TOKENLESS_REPORT_URL": url}).err
        monkeypatch.setenv("SSL_CERT_FILE", str(home / "cert"))
        assert http.call(url, "/healthz", "", 10) == b"{}"
    finally:
        assert report.stop() == 0
