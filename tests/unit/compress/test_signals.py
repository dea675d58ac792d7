import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress.signals import Severity, is_failure, reporting_lines, severity


@pytest.mark.parametrize(
    "text",
    [
        "OSError: ledger.db is locked",
        "300 passed, 1 error in 4.1s",
        "10 failed",
        "errors=03",
        "npm ERR! code E404",
        "CrashLoopBackOff",
        "ERR_CONNECTION_REFUSED",
        "cat: x: No such file or directory",
        "0 errors, 2 failures",
        "12:00:0 error in worker",
        "Verbindung fehlgeschlagen",
        "Ошибка чтения",
        "连接失败",
    ],
)
def test_failures_are_recognised(text):
    assert is_failure(text)
    assert severity(text) is Severity.FAILURE


@pytest.mark.parametrize("text", ["DeprecationWarning: old", "WARN slow disk", "suspended", "警告: 磁盘"])
def test_warnings_are_not_failures(text):
    assert severity(text) is Severity.WARNING


@pytest.mark.parametrize(
    "text", ["0 errors, 0 warnings", "ok=3 failed=0", '{"error": null}', "no errors", "wrote to stderr", "timeout=30"]
)
def test_routine_text_and_counts_of_zero_report_nothing(text):
    assert not severity(text)


@given(
    st.lists(st.sampled_from(["", "fine", "İİİ error error", "0 errors", "no", "failed", "x" * 40_000]), max_size=12)
)
def test_scanning_a_text_agrees_with_asking_each_line(lines):
    assert list(reporting_lines("\n".join(lines))) == [at for at, line in enumerate(lines) if is_failure(line)]
