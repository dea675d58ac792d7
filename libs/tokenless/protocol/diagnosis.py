"""Tells a model when a tool failed because of its environment, which no change to its own code will mend."""

import re

_CAUSES = (
    (
        "ENV_DEPENDENCY_MISSING",
        r"command not found|(?:\S+ is )?not installed|unable to locate(?: package \S+)?",
        "Install the missing program, or ask the user how to go on.",
    ),
    ("ENV_PERMISSION", "permission denied|operation not permitted", "Check who may access the file or folder."),
    ("ENV_FILE_MISSING", "no such file or directory|enoent", "Check the path, or create what is missing."),
    (
        "ENV_NETWORK",
        "connection refused|network is unreachable|could not resolve host",
        "Check that the host is up, and its DNS, proxy and firewall.",
    ),
    ("ENV_PACKAGE_MISSING", r"modulenotfounderror|no module named \S+|importerror", "Install the missing package."),
)
_LAST_LINES = 3


def diagnose(tool_name: str, error_text: str) -> str | None:
    """A one-line hint, if the output ends as a system's own error message does.

    The phrase has to be a whole clause of one of the last lines. Elsewhere it is as likely to be a test's expectation
    or a log entry, and a wrong hint sends the model the wrong way.
    """
    lines = error_text[-2000:].strip().splitlines()[-_LAST_LINES:]
    ending = "\n".join(line for line in lines if not re.search("(?i)expect|assert|^FAIL", line))
    for code, phrases, hint in _CAUSES:
        if re.search(rf"(?im)(?:^|[:\]] )(?:{phrases})(?:\.?$|[:,]| \()", ending):
            return f"[tokenless:env] {tool_name} failed: {code} ({hint})."
    return None
