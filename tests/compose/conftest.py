"""These tests share one stack. Each uses sessions of its own, and leaves it as it was or marks it stale."""

from pathlib import Path

import pytest

from support.servers import engine_answers
from support.stack import SERVICES, Stack


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.xdist_group("compose"))


@pytest.fixture(scope="session")
def shared_stack(tmp_path_factory):
    if not engine_answers():
        pytest.skip("no Docker engine answers")
    stack = Stack(tmp_path_factory.mktemp("stack"))
    try:
        stack.up()
        yield stack
    finally:
        if stack.stale:  # it may never have come up
            print(stack.attempt("docker", "compose", "logs", "--tail", "20").stdout)
        stack.compose("down", "--volumes", "--timeout", "0")
        stack.attempt("docker", "rmi", "--no-prune", f"{stack.name}-service", f"{stack.name}-nats")


@pytest.fixture
def stack(shared_stack, request):
    if shared_stack.stale:
        shared_stack.up()
    failures = request.session.testsfailed
    yield shared_stack
    if request.session.testsfailed > failures:
        print(shared_stack.compose("logs", "--tail", "20", *SERVICES))


@pytest.fixture(scope="session")
def host(shared_stack):
    return shared_stack.add_host("alpha")
