"""`tokenless doctor`."""

import argparse
from collections.abc import Callable

from tokenless import settings
from tokenless.errors import TokenlessError
from tokenless.hosts.setup import install, targets
from tokenless.hosts.setup.doctor import Doctor
from tokenless_cli import entry
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", nargs="?", type=host, metavar="HOST", help="(default: each one that is set up)")


def run(args: argparse.Namespace, console: Console) -> int:
    doctor = for_caller(console)
    hosts = [args.host] if args.host else [each for each in targets.HOSTS if _mentions_us(each, doctor)]
    sections = {"tokenless": [*doctor.shared_links(), ("resident", lambda: _resident(doctor))]}
    sections |= {each: [*doctor.setup_links(each), *doctor.trial_links(each)] for each in hosts}
    healthy = True
    for title, links in sections.items():
        console.write(f"{title}\n")
        for name, test in links:
            passed, finding = attempt(test)
            console.write(f"  {'ok' if passed else 'FAIL':<5}{name:<9}{finding}\n")
            healthy &= passed
    if not hosts:
        raise TokenlessError(f"no agent is set up; run tokenless install with one of {', '.join(targets.HOSTS)}")
    return 0 if healthy else 1


def host(name: str) -> str:
    """The host that a user means by `name`."""
    spelled = name.lower().replace(" ", "-").replace("_", "-").removesuffix("-cli")
    if spelled == "claude":
        return "claude-code"
    if spelled not in targets.HOSTS:
        raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(targets.HOSTS)}")
    return spelled


def for_caller(console: Console) -> Doctor:
    """The doctor of the caller's set-up."""
    chosen = settings.load(console.warn, console.env)
    return Doctor(chosen, console.warn, console.env, console.cwd, targets.own_executable())


def attempt(test: Callable[[], str]) -> tuple[bool, str]:
    """The boundary around one link's test: whether it passed, and what it found."""
    try:
        return True, test()
    except Exception as error:  # noqa: BLE001
        return False, str(error) if isinstance(error, TokenlessError) else repr(error)


def _mentions_us(name: str, doctor: Doctor) -> bool:
    file = targets.target(name, doctor.executable, doctor.env).file
    readable, text = attempt(lambda: install.read(file) or "")
    return not readable or "tokenless" in text


def _resident(doctor: Doctor) -> str:
    if doctor.settings.data_dir and (peer := entry.connect(doctor.settings.data_dir)):
        peer.close()
        return "it answers"
    return "not running; it starts with the agent, and calls work without it"
