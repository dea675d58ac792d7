import pytest

from tokenless import Attribution, TokenlessRuntime


@pytest.fixture
def root(tmp_path):
    (folder := tmp_path / "project").mkdir()
    return folder


@pytest.fixture
def toolbox(root, monkeypatch):
    """The SDK's toolbox with every experiment on, and its data directory inside the root."""
    monkeypatch.setenv("DEMO_API_KEY", "plain-words-only")
    options = {"read_root": root, "deny_reads": ["./private/**", "**/*.SQL"], "retain_observations": True}
    with TokenlessRuntime(root / "data") as runtime, runtime.toolbox(**options) as toolbox:
        yield toolbox


@pytest.fixture
def call(toolbox):
    return lambda tool, /, **arguments: toolbox.call(tool, arguments, Attribution("test"))
