import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", deadline=None, max_examples=5_000, suppress_health_check=list(HealthCheck))
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

HOST_MARKS = ("CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE")
HOST_FOLDERS = ("CLAUDE_", "CODEX_HOME", "XDG_")  # these would lead an installation out of the scratch home


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets a scratch home and none of the caller's settings."""
    for name in list(os.environ):
        if name.startswith(
            ("TOKENLESS_", "DSH_TOKENLESS_", "TRACEPARENT", "TRACESTATE", "OTEL_", *HOST_MARKS, *HOST_FOLDERS)
        ):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("TOKENLESS_SLS_PATH", "/tmp/tokenless-tests-absent/sls.jsonl")
    return folder
