import pytest

from tokenless.protocol.diagnosis import diagnose


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("zsh: command not found: frob", "ENV_DEPENDENCY_MISSING"),
        ("E: Unable to locate package frob", "ENV_DEPENDENCY_MISSING"),
        ("PermissionError: [Errno 13] Permission denied: '/etc/shadow'", "ENV_PERMISSION"),
        ("Error: ENOENT: no such file or directory, open 'a.txt'", "ENV_FILE_MISSING"),
        ("curl: (7) Failed to connect to localhost port 1: Connection refused", "ENV_NETWORK"),
        ("Traceback (most recent call last):\nModuleNotFoundError: No module named 'frob'\n", "ENV_PACKAGE_MISSING"),
    ],
)
def test_a_system_s_own_message_is_diagnosed(text, code):
    assert diagnose("Bash", text).startswith(f"[tokenless:env] Bash failed: {code} (")


@pytest.mark.parametrize(
    "text",
    [
        "test_x: expected Permission denied but got 200",
        "AssertionError: Permission denied",
        "warning: cache: Permission denied\n" + "compiling\n" * 5 + "error: type mismatch",
    ],
)
def test_fault_38_a_bare_substring_is_no_diagnosis(text):
    assert diagnose("Bash", text) is None
