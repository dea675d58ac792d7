"""The steps in the operator's page work as they are written."""

import re
import stat

from support.cli import ROOT, tokenless, tokenless_process
from support.samples import PYTEST_FAILURE, key_in
from support.servers import eventually
from support.stack import SERVICES, relaying, unique, variables


def follow(stack, step):
    [commands] = re.findall(rf"(?s)```sh {step}\n(.*?)```", (ROOT / "docs/suite.md").read_text())
    return stack.run("sh", "-ec", commands)


def save(env, session):
    done = tokenless_process("filter", "--session-id", session, stdin=PYTEST_FAILURE, env=env)
    assert done.err == ""
    return key_in(done.out)


def test_a_backup_and_the_journals_restore_everything(stack, host):
    session = unique()
    save(host, session)
    stack.await_savings(session, 1)
    follow(stack, "backup")
    save(host, session)
    save(relaying(host), session)
    tokenless("relay", "--once", env=host)
    stack.await_savings(session, 3)
    before = stack.report("summary", session=session)

    follow(stack, "restore")
    stack.await_health("recorder")
    assert stack.report("summary", session=session)["total"]["records"] == 1
    follow(stack, "resend")
    tokenless("relay", "--once", "--since", "2026-01-01", env=host)

    eventually(lambda: stack.report("summary", session=session) == before)
    follow(stack, "rebuild")
    assert stack.report("summary", session=session) == before
    stack.await_no_lag()
    assert len(stack.sls_lines(session)) == 3


def test_logtail_can_read_the_sls_file(stack):
    for path in (stack.sls_file, stack.sls_file.parent, stack.folder / "var"):
        assert path.stat().st_mode & stat.S_IROTH


def test_the_image_has_no_development_tools(stack):
    installed = set(re.findall(r"(?m)^([\w-]+)==", stack.inside("report", "pip", "list", "--format", "freeze")))
    assert "psycopg" in installed
    assert not installed & {"pytest", "mypy", "ruff", "hatchling", "grpcio-tools", "testcontainers"}


def test_the_tracing_profile_adds_a_collector_and_a_viewer(stack):
    usual = set(stack.compose("config", "--services").split())
    assert set(stack.compose("--profile", "*", "config", "--services").split()) - usual == {"collector", "jaeger"}


def test_the_stack_drains_keeps_its_data_and_comes_back_with_tls(stack, host):
    session, settings = unique(), (stack.folder / ".env").read_text()
    key = save(host, session)

    stack.compose("stop", *SERVICES, "proxy")
    assert [stack.inspect(name)["State"]["ExitCode"] for name in (*SERVICES, "proxy")] == [0] * 5
    stack.run("make", "down")
    try:
        printed = variables(follow(stack, "tls"))
        ca = str(stack.folder / "var/secrets/ca/ca.pem")
        trusting = {"TOKENLESS_NATS_CA": ca, "SSL_CERT_FILE": ca}
        secure = stack.add_host("alpha") | trusting

        assert secure["TOKENLESS_NATS_URL"] == host["TOKENLESS_NATS_URL"].replace("nats://", "tls://")
        assert secure["TOKENLESS_COMPRESSOR_URL"].startswith("https://")
        assert tokenless_process("retrieve", key, env=secure).out == PYTEST_FAILURE
        assert tokenless_process("retrieve", key, env=host).status == 1
        save(secure, session)
        save(relaying(secure), session)
        assert tokenless_process("relay", "--once", env=stack.add_host("newcomer") | trusting).status == 0
        stack.await_savings(session, 3)
        assert session in tokenless_process("stats", "list", "--json", env=printed | trusting).out
    finally:
        (stack.folder / ".env").write_text(settings)
        stack.stale = True
