"""Runs `compression.py`, with these arguments, against a compressor, a NATS and a Postgres started for the purpose."""

import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

from support import servers, services
from support.pipeline import set_up
from tokenless.suite.http import digest


def main(home):
    token = secrets.token_hex()
    (home / "hosts").write_text(f"bench {digest(token)}\n")
    with servers.nats_server() as nats, servers.postgres_server() as postgres:
        set_up(nats)
        env = {"HOME": str(home), "TOKENLESS_NATS_URL": nats, "TOKENLESS_POSTGRES_URL": postgres}
        with services.healthy("compressor", env | {"TOKENLESS_HOSTS_FILE": str(home / "hosts")}) as compressor:
            client = os.environ | {"TOKENLESS_COMPRESSOR_URL": compressor.url, "TOKENLESS_TOKEN": token}
            script = Path(__file__).with_name("compression.py")
            return subprocess.run([sys.executable, script, *sys.argv[1:]], env=client).returncode


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
