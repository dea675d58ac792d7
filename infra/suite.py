"""Runs the compose stack and keeps its credentials. It needs only the standard library, so nothing is installed."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path
from typing import IO

import access

ENV = Path(".env")
SECRETS = Path("var/secrets")
HOSTS = SECRETS / "hosts"
FIRST_HOST = "local"
POSTGRES_ROLES = ("ADMIN", "COMPRESSOR", "GATEWAY", "RECORDER", "REPORT")
SERVICE_GROUP = 10001


def credentials() -> None:
    """Make what is missing, never changing a secret that exists, and write the files that the servers read."""
    # Containers run as another user, who must read what is mounted. The folder above keeps everyone else out.
    os.umask(0o022)
    SECRETS.mkdir(0o700, parents=True, exist_ok=True)
    for folder in ("ca", "nats", "tls", "tokens"):
        (SECRETS / folder).mkdir(exist_ok=True)
    for certificate in SECRETS.glob("*/*.pem"):
        certificate.chmod(0o644)
    if not HOSTS.exists():
        HOSTS.mkdir()
        _new_host(FIRST_HOST)
    _complete_env()
    hosts = {path.stem: json.loads(path.read_text()) for path in sorted(HOSTS.glob("*.json"))}
    passwords = {user: _setting(f"NATS_{user.upper()}_PASSWORD") for user in access.USERS}
    passwords |= {name: host["password"] for name, host in hosts.items()}
    _replace(SECRETS / "nats/users.conf", access.nats_users(passwords))
    # Not as flags: a server that has TLS from its command line cannot reload its users.
    tls = 'tls { cert_file: "/tls/cert.pem", key_file: "/tls/key.pem" }' if _setting("TLS") else "# No TLS."
    _replace(SECRETS / "nats/tls.conf", f"{tls}\n")
    digests = (f"{name} {sha256(host['token'].encode()).hexdigest()}\n" for name, host in hosts.items())
    _replace(SECRETS / "tokens/hosts", "".join(digests))


def up() -> None:
    """Build and start the stack, wait until it is healthy, and say how to reach it."""
    if not shutil.which("docker"):
        sys.exit("Docker is not installed; docs/suite.md says how to run the services without it")
    credentials()
    if _setting("TLS") not in ("", "1"):
        sys.exit("TLS must be 1, or empty for none")
    needed = ("tls/cert.pem", "tls/key.pem", "ca/ca.pem") if _setting("TLS") else ()
    if missing := [name for name in needed if not (SECRETS / name).exists()]:
        sys.exit(f"TLS needs {SECRETS / missing[0]}")
    log = _create_sls_file()
    _compose("build")
    _reload_nats()  # first, or a service with a new password would never become healthy
    _compose("up", "--detach", "--wait", "--wait-timeout", "300", "--remove-orphans")
    print(f"# The suite is up. SLS lines go to {log}")
    print("# To read reports:")
    print(f"export TOKENLESS_REPORT_URL={_http_url('REPORT_PORT', '8081')}")
    print(f"export TOKENLESS_REPORT_TOKEN={_setting('REPORT_TOKEN')}")
    if _host_file(FIRST_HOST).exists():
        _print_host(FIRST_HOST)


def add_host(name: str) -> None:
    """Admit an agent host, and print its variables. A host that is already known keeps its credentials."""
    path = _host_file(name)
    credentials()
    if not path.exists():
        _new_host(name)
        credentials()
    _reload_nats()
    _print_host(name)


def remove_host(name: str) -> None:
    """Revoke an agent host's credentials."""
    if not _host_file(name).exists():
        sys.exit(f"there is no host named {name}")
    _host_file(name).unlink()
    credentials()
    _reload_nats()


def _host_file(name: str) -> Path:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", name):
        sys.exit("NAME must be 1 to 63 lower-case letters, digits, '-' and '_', and start with a letter or digit")
    if name in access.USERS:
        sys.exit(f"the name {name} belongs to the suite itself")
    return HOSTS / f"{name}.json"


def _new_host(name: str) -> None:
    _replace(_host_file(name), json.dumps({"password": _secret(), "token": _secret()}))


def _print_host(name: str) -> None:
    host = json.loads(_host_file(name).read_text())
    scheme = "tls" if _setting("TLS") or _setting("NATS_CA") else "nats"
    address = _setting("NATS_ADDRESS") or _address("NATS_PORT", "4222")
    print(f"# On the agent host {name}, which also runs `tokenless relay`:")
    print(f"export TOKENLESS_NATS_URL={scheme}://{name}:{host['password']}@{address}")
    print("# And, to compress in the suite and not on the host:")
    print(f"export TOKENLESS_COMPRESSOR_URL={_http_url('COMPRESSOR_PORT', '8080')}")
    print(f"export TOKENLESS_TOKEN={host['token']}")


def _address(port: str, default: str) -> str:
    return f"{_setting('PUBLIC_HOST') or _setting('BIND') or '127.0.0.1'}:{_setting(port) or default}"


def _http_url(port: str, default: str) -> str:
    return f"{'https' if _setting('TLS') else 'http'}://{_address(port, default)}"


def _create_sls_file() -> Path:
    """The exporter writes it through its group, and anyone may read it."""
    log = Path(_setting("SLS_FOLDER") or "var/sls", "tokenless.jsonl").expanduser().absolute()
    if not log.exists():
        log.parent.mkdir(parents=True, exist_ok=True)
        log.touch()
        os.chown(log, -1, int(_setting("SLS_GROUP")))
        log.chmod(0o664)
    return log


def _complete_env() -> None:
    wanted = {
        "COMPOSE_PROFILES": "nats,postgres",
        "SLS_GROUP": str(os.getegid() or SERVICE_GROUP),
        "REPORT_TOKEN": _secret(),
        **{f"NATS_{user.upper()}_PASSWORD": _secret() for user in access.USERS},
        **{f"POSTGRES_{role}_PASSWORD": _secret() for role in POSTGRES_ROLES},
    }
    ENV.touch()
    ENV.chmod(0o600)
    known = _read_env()
    if missing := [f"\n{name}={value}" for name, value in wanted.items() if name not in known]:
        with ENV.open("a") as file:
            print(*missing, sep="", file=file)
    if empty := [name for name in wanted if name != "COMPOSE_PROFILES" and not _setting(name)]:
        sys.exit(f"{empty[0]} is empty; delete its line from .env to have it made")


def _read_env() -> dict[str, str]:
    """The `NAME=value` lines of .env, less the quotes and comments that compose also drops."""
    pattern = r"""(?m)^[ \t]*(?:export +)?(\w+) *= *(["']?)(.*?)\2(?: +#.*| *)$"""
    return {name: value for name, _, value in re.findall(pattern, ENV.read_text("utf-8-sig"))}


def _setting(name: str) -> str:
    """As in compose, the environment comes before .env."""
    return os.environ.get(name, _read_env().get(name, ""))


def _secret() -> str:
    return secrets.token_hex(24)


def _replace(path: Path, text: str) -> None:
    """A running server never sees half of the file."""
    draft = path.with_suffix(".new")
    draft.write_text(text)
    draft.replace(path)


def _reload_nats() -> None:
    if _setting("NATS_ADDRESS") or not shutil.which("docker"):
        print(f"Give {SECRETS}/nats/users.conf to your NATS servers, and reload them.", file=sys.stderr)
    elif "nats" in _compose("ps", "--services", "--status", "running", stdout=subprocess.PIPE).split():
        # `compose kill` would mark the container as stopped by hand, and it would no longer be restarted.
        _compose("exec", "-T", "nats", "sh", "-c", "kill -HUP 1")


def _compose(*arguments: str, stdout: IO[str] | int = sys.stderr) -> str:
    """Its messages go to stderr, so that our stdout is a file of variables."""
    done = subprocess.run(["docker", "compose", *arguments], stdin=subprocess.DEVNULL, stdout=stdout, text=True)
    if done.returncode:
        sys.exit(f"`docker compose {arguments[0]}` failed; `docker compose logs` may say more")
    return str(done.stdout)


if __name__ == "__main__":
    os.chdir(Path(__file__).resolve().parents[1])
    try:
        match sys.argv[1:]:
            case ["credentials"]:
                credentials()
            case ["up"]:
                up()
            case ["add-host", name]:
                add_host(name)
            case ["remove-host", name]:
                remove_host(name)
            case _:
                sys.exit("usage: suite.py credentials | up | add-host NAME | remove-host NAME")
    except OSError as error:
        sys.exit(str(error))
