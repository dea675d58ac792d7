import json
import os
import signal
from contextlib import suppress

import pytest


@pytest.fixture(autouse=True)
def _end_the_resident_process(home):
    """The hosts start one, which would otherwise idle for half an hour."""
    yield
    with suppress(FileNotFoundError, ProcessLookupError):
        os.kill(json.loads((home / ".tokenless" / "serve.json").read_text())["pid"], signal.SIGTERM)
