"""Reads and writes a host's file. One that cannot be understood is reported, and never written."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import unified_diff
from pathlib import Path

from tokenless import dotfile
from tokenless.errors import TokenlessError
from tokenless.hosts.results import home
from tokenless.hosts.setup.targets import Target

_BOM = "\ufeff"


def install(target: Target, receipt: Path) -> str:
    """Add our entries and return the change as a diff. `receipt` notes what only looks like ours."""
    with reporting(target.file):
        before = read(target.file)
        after, spared = target.installed(before), target.spared(before)
        if spared:
            _write(receipt, json.dumps(spared))
        elif spared is not None:
            receipt.unlink(missing_ok=True)
        return _change(target.file, before, after)


def uninstall(target: Target, receipt: Path) -> str:
    """Remove our entries and return the change as a diff."""
    with reporting(target.file):
        if (before := read(target.file)) is None:
            return ""
        diff = _change(target.file, before, target.uninstalled(before, json.loads(read(receipt) or "[]")))
        receipt.unlink(missing_ok=True)
        return diff


def receipt_of(host: str, env: Mapping[str, str]) -> Path:
    """Where the receipt for `host` is kept. Most installations need none."""
    return home(env) / ".tokenless" / f"install-{host}.json"


def read(file: Path) -> str | None:
    """The text of `file` without a BOM or CRLF, which `_write` puts back; None if there is no file."""
    if not file.exists():
        return None
    text = file.read_bytes().decode().removeprefix(_BOM)
    return text.replace("\r\n", "\n") if _is_crlf(text) else text


@contextmanager
def reporting(file: Path) -> Iterator[None]:
    """Turn whatever is wrong with `file` into an error that names it."""
    try:
        yield
    except UnicodeDecodeError:
        raise TokenlessError(f"{file} is left as it is: it is not UTF-8; save it as that and try again") from None
    except (OSError, ValueError, RecursionError) as error:
        raise TokenlessError(f"{file} is left as it is: {error}") from None


def _change(file: Path, before: str | None, after: str | None) -> str:
    if after == before:
        return ""
    if after is None:
        file.unlink()
    else:
        _write(file, after)
    # No context: the lines around ours may hold the user's keys.
    old, new = ((text or "").splitlines() for text in (before, after))
    return "".join(f"{line}\n" for line in unified_diff(old, new, str(file), str(file), n=0, lineterm=""))


def _write(file: Path, text: str) -> None:
    old = file.read_bytes().decode() if file.exists() else ""
    dotfile.write(file, _BOM * old.startswith(_BOM) + (text.replace("\n", "\r\n") if _is_crlf(old) else text))


def _is_crlf(text: str) -> bool:
    return 0 < text.count("\r\n") == text.count("\n")
