"""The compose stack as an operator runs it: by `make`, in a copy of the checkout."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

import requests
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from support.cli import ROOT
from support.servers import eventually, free_port
from tokenless.suite import bus
from tokenless.v1.calls_pb2 import CompressRequest, CompressResponse

SERVICES = ("compressor", "recorder", "exporter", "report")

_FILES = (".dockerignore", "LICENSE", "Makefile", "README.md", "docker-compose.yml", "pyproject.toml")
_PORTS = ("NATS_PORT", "COMPRESSOR_PORT", "REPORT_PORT", "RECORDER_PORT", "EXPORTER_PORT", "GATEWAY_PORT")
_RECEIVER = {
    "image": "${COMPOSE_PROJECT_NAME}-service",
    "pull_policy": "never",
    "init": True,
    "entrypoint": ["python", "/otlp/otlp_receiver.py", "/otlp/received"],
    "healthcheck": {"test": ["CMD", "bash", "-c", "</dev/tcp/127.0.0.1/4318"]},
    "volumes": ["./otlp:/otlp:z"],
}
_ECHO = "import provider; provider.Provider(lambda request: request.results[-1], ('', 8000)).serve_forever()"
_PROVIDER = _RECEIVER | {
    "entrypoint": ["python", "-c", _ECHO],
    "working_dir": "/otlp",
    "healthcheck": {"test": ["CMD", "bash", "-c", "</dev/tcp/127.0.0.1/8000"]},
}


def checkout(folder):
    """What a clone holds of the product, with none of this checkout's credentials."""
    for name in (*_FILES, "requirements.lock"):
        shutil.copy(ROOT / name, folder)
    for name in ("infra", "libs", "services"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))


def variables(text):
    return dict(re.findall(r"(?m)^(?:export )?(\w+)=(.*)$", text))


class Stack:
    """It has its own name and ports, and beside it a receiver of spans and a provider that echoes a tool result."""

    def __init__(self, folder):
        self.folder = folder
        self.name = f"tokenless-test-{uuid.uuid4().hex[:8]}"
        self.stale = True
        """Whether it must be brought up before the next test."""
        self.sls_file = folder / "var/sls/tokenless.jsonl"
        # Each test has a scratch home, but Docker keeps its plug-ins in the real one.
        kept = ("PATH", "HOME", "DOCKER_", "NATS_IMAGE", "POSTGRES_IMAGE", "PYTHON_IMAGE")
        self._env = {name: value for name, value in os.environ.items() if name.startswith(kept)}
        self._env |= {name: str(free_port()) for name in _PORTS} | {"COMPOSE_PROJECT_NAME": self.name}
        self._env["GATEWAY_FLAGS"] = "--measure-efficiency --upstream http://provider:8000"
        checkout(folder)
        (folder / ".env").write_text("OTEL_EXPORTER_OTLP_ENDPOINT=http://otlp:4318\nOTEL_BSP_SCHEDULE_DELAY=200\n")
        beside = {"otlp": _RECEIVER, "provider": _PROVIDER}
        (folder / "docker-compose.override.yml").write_text(json.dumps({"services": beside}))
        (folder / "otlp").mkdir()
        for name in ("otlp_receiver.py", "provider.py"):
            shutil.copy(Path(__file__).with_name(name), folder / "otlp")
        (folder / "otlp/received").touch()
        (folder / "otlp/received").chmod(0o666)

    def attempt(self, *command):
        options = {"cwd": self.folder, "env": self._env, "stdin": subprocess.DEVNULL, "errors": "replace"}
        return subprocess.run(command, capture_output=True, **options)

    def run(self, *command):
        done = self.attempt(*command)
        assert done.returncode == 0, done.stderr[-4000:]
        return done.stdout

    def compose(self, *arguments):
        return self.run("docker", "compose", *arguments)

    def up(self):
        self.printed, self.stale = variables(self.run("make", "up")), False

    def add_host(self, name):
        """The variables of an agent host."""
        return variables(self.run("make", "add-host", f"NAME={name}"))

    def secret(self, name):
        return variables((self.folder / ".env").read_text())[name]

    def nats_url(self, user):
        return f"nats://{user}:{self.secret(f'NATS_{user.upper()}_PASSWORD')}@127.0.0.1:{self._env['NATS_PORT']}"

    def http_url(self, service):
        return f"http://127.0.0.1:{self._env[f'{service.upper()}_PORT']}"

    def container(self, service, replica=1):
        return f"{self.name}-{service}-{replica}"

    def inspect(self, service, replica=1):
        return json.loads(self.run("docker", "inspect", self.container(service, replica)))[0]

    def start(self, service, replica=1):
        self.run("docker", "start", self.container(service, replica))
        self.await_health(service, replica)

    def await_health(self, service, replica=1):
        eventually(lambda: self.inspect(service, replica)["State"]["Health"]["Status"] == "healthy", 60)

    @contextmanager
    def without(self, service, how="stop", replica=1):
        self.run("docker", how, self.container(service, replica))
        try:
            yield
        finally:
            self.start(service, replica)

    def inside(self, service, *command):
        return self.run("docker", "exec", self.container(service), *command)

    def metrics(self, service, replica=1):
        scrape = "exec 3<>/dev/tcp/127.0.0.1/8080; printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
        return self.run("docker", "exec", self.container(service, replica), "bash", "-c", scrape)

    def sql(self, query):
        """The rows of a query, as text."""
        script = f"SET search_path = tokenless_stats, tokenless_stash; {query}"
        lines = self.inside("postgres", "psql", "-U", "postgres", "-qAtc", script, "tokenless").splitlines()
        return [tuple(line.split("|")) for line in lines]

    def report(self, query, **filters):
        headers = {"Authorization": f"Bearer {self.secret('REPORT_TOKEN')}"}
        answer = requests.get(f"{self.http_url('report')}/v1/{query}", filters, headers=headers, timeout=60)
        answer.raise_for_status()
        return answer.json()

    def post(self, token, body):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return requests.post(f"{self.http_url('compressor')}/v2/compress", body.encode(), headers=headers, timeout=30)

    def sls_lines(self, session):
        whole = self.sls_file.read_text().split("\n")[:-1]
        return [line for line in map(json.loads, whole) if line.get("tokenless.session_id") == session]

    def await_savings(self, session, count, timeout=30):
        """Wait until Postgres and the SLS file both have so many of a session's."""
        query = f"SELECT count(*) FROM calls WHERE session_id = '{session}' AND after_tokens < before_tokens"
        eventually(lambda: int(self.sql(query)[0][0]) >= count and len(self.sls_lines(session)) >= count, timeout)

    def await_no_lag(self):
        """Wait until the stream is empty, so that no duplicate is still on its way."""
        for name in ("recorder", "exporter"):
            eventually(lambda name=name: f'tokenless_consumer_lag{{consumer="{name}"}} 0.0' in self.metrics(name))

    def spans(self):
        """Each span that has arrived, with the name of its service."""
        for line in (self.folder / "otlp/received").read_text().split("\n")[:-1]:
            for group in ExportTraceServiceRequest.FromString(bytes.fromhex(line)).resource_spans:
                service = next(each for each in group.resource.attributes if each.key == "service.name")
                yield from ((service.value.string_value, span) for scope in group.scope_spans for span in scope.spans)


def unique():
    return uuid.uuid4().hex


def relaying(host):
    """The variables of a host that compresses for itself."""
    return {"TOKENLESS_NATS_URL": host["TOKENLESS_NATS_URL"]}


def call_on_nats(url, session, **operation):
    request = CompressRequest(protocol_version=2, attribution={"agent_id": "test", "session_id": session}, **operation)

    async def call():
        async with await bus.connect(url, None, print, 10) as client:
            return await client.request(f"{bus.COMPRESS}.{bus.host_of(url)}", request.SerializeToString(), 20)

    return CompressResponse.FromString(asyncio.run(call()).data)


def post_tool(content):
    capabilities = {"replace_output": True, "replace_with_text": True, "recovery": {"kind": "shell"}}
    kinds = {"result_kind": "tool", "content_origin": "command_output", "output_optimization": "none"}
    return {"tool_name": "Bash", "content": content.encode(), "status": "success", "capabilities": capabilities} | kinds


def retrieve(key):
    return {"hash_or_marker": key, "visible_markers": [key]}
