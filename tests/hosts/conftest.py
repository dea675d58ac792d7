import json
import os
import signal
import time
from contextlib import suppress

import pytest


@pytest.fixture(autouse=True)
def _end_the_resident_process(home):
    """A host starts one, which may not be up yet when a short run ends, and would idle for half an hour."""
    yield
    log, about = (home / ".tokenless" / name for name in ("serve.log", "serve.json"))
    deadline = time.monotonic() + 20
    while log.exists() and "Serving" not in log.read_text() and time.monotonic() < deadline:
        time.sleep(0.05)
    if about.exists():
        with suppress(ProcessLookupError):  # a test may have ended its own
            os.kill(json.loads(about.read_text())["pid"], signal.SIGTERM)
