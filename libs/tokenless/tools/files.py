"""`read_file`: a file or a range of its lines, from inside one folder, and never one that holds secrets."""

import os
import re
import stat
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from io import BytesIO
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

from tokenless.errors import InvalidInputError
from tokenless.protocol.types import Attribution
from tokenless.tools.definition import Tool, integer, parameters

DENIED = (
    *(".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".dev.vars", "*.tfvars", "*.tfstate*"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh", ".gnupg", ".aws", ".azure", ".kube"),
    *(".netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", "credentials.json"),
    *(".credentials.json", ".docker/config.json", ".git", ".mcp.json", ".nosis", ".tokenless"),
)
"""Refused whatever else is. A pattern applies at any depth, in any letter case, and to all that is under a folder."""

_MAX_FILE_BYTES = 8 * 2**20
_MAX_TEXT_BYTES = 2 * 2**20
_MAX_LINE_BYTES = 64 * 2**10
_SNIFFED_BYTES = 8 * 2**10
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----(?:\s|\\[rn])+[\w+/:-]{8}")


class Files:
    """The files under `root`, less those that match a pattern of `DENIED` or `deny`, and all under `private` paths."""

    def __init__(self, root: Path, deny: Iterable[str] = (), private: Iterable[Path] = ()) -> None:
        self._root = Path(os.path.realpath(root))
        if not self._root.is_dir():
            raise InvalidInputError(f"the root for reads, {str(root)!r}, is not a folder")
        self._patterns = [form for pattern in (*DENIED, *deny) for form in self._forms(pattern)]
        self._private = [PurePath(os.path.realpath(path).casefold()) for path in private]

    def read(self, path: str, start_line: int | None = None, line_count: int | None = None) -> str:
        """The text of a file, or of a range of its lines under a heading. Too much is refused, never trimmed."""
        if (start_line is None) != (line_count is None):
            raise InvalidInputError("give both start_line and line_count, or neither")
        data = self._load(path)
        if start_line is None or line_count is None:
            lost = len(data) - _MAX_TEXT_BYTES
            return _decode(data[:_MAX_TEXT_BYTES]) + f"\n[{lost} more bytes not read; ask for a range]" * (lost > 0)
        scanned = list(islice(BytesIO(data), start_line - 1 + line_count))
        for number, line in enumerate(scanned, 1):
            if len(line) > _MAX_LINE_BYTES:
                raise InvalidInputError(f"line {number} of {path} is over {_MAX_LINE_BYTES >> 10} KiB")
        lines = scanned[start_line - 1 :]
        if not lines:
            raise InvalidInputError(f"start_line {start_line} is past the end: {path} has {len(scanned)} lines")
        if len(selected := b"".join(lines)) > _MAX_TEXT_BYTES:
            raise InvalidInputError(f"those lines are over {_MAX_TEXT_BYTES >> 20} MiB; ask for fewer")
        ended = " (EOF reached)" * (len(lines) < line_count)
        return f"lines {start_line}-{len(scanned)} of {path}{ended}:\n{_decode(selected)}"

    def tool(self, present: Callable[[str], str]) -> Tool:
        """`read_file`, whose text goes through `present`."""

        def run(arguments: dict[str, Any], _: Attribution) -> str:
            return present(self.read(**arguments))

        return Tool(
            "read_file",
            "Read a text file, by its path from the project's root. For a part, give start_line and line_count.",
            parameters(
                {"path": {"type": "string", "minLength": 1, "maxLength": 4096}},
                {"start_line": integer(1, 100_000), "line_count": integer(1, 1_000)},
            ),
            run,
        )

    def _load(self, path: str) -> bytes:
        try:
            real = self._permitted(path)
            if not stat.S_ISREG(real.lstat().st_mode):
                raise InvalidInputError(f"{path} is not a regular file")
            with open(os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                data = file.read(_MAX_FILE_BYTES + 1)
        except OSError as error:
            raise InvalidInputError(f"cannot read {path}: {error.strerror}") from None
        if len(data) > _MAX_FILE_BYTES:
            raise InvalidInputError(f"{path} is over {_MAX_FILE_BYTES >> 20} MiB")
        if b"\0" in data[:_SNIFFED_BYTES]:
            raise InvalidInputError(f"{path} is not a text file: it has a NUL byte")
        if _PRIVATE_KEY.search(data):
            raise InvalidInputError(f"{path} may not be read: it holds a private key")
        return data

    def _permitted(self, path: str) -> Path:
        if re.search("[\0\ud800-\udfff]", path):
            raise InvalidInputError("the path has a character that no file name can have")
        asked = Path(os.path.normpath(self._root / path))
        real = Path(os.path.realpath(self._root / path))
        if not real.is_relative_to(self._root):
            raise InvalidInputError(f"{path} may not be read: it is outside the root")
        # A link is judged by its own name and by its target's.
        names = (f"/{os.path.relpath(each, self._root).casefold()}/" for each in (asked, real))
        denied = any(fnmatchcase(name, pattern) for name in names for pattern in self._patterns)
        if denied or any(PurePath(str(real).casefold()).is_relative_to(folder) for folder in self._private):
            raise InvalidInputError(f"{path} may not be read: it is on the deny list")
        return real

    def _forms(self, pattern: str) -> set[str]:
        """`pattern` as fnmatch has to see it, in any of the ways that ignore files and permission rules write one."""
        if os.path.isabs(pattern) and (real := Path(os.path.realpath(pattern))).is_relative_to(self._root):
            pattern = str(real.relative_to(self._root))
        written = "/".join(part for part in pattern.casefold().split("/") if part not in ("", "."))
        shallow = written.replace("**/", "").removesuffix("/**")
        return {f"*/{form or '*'}/*" for form in (written, shallow)}


def _decode(data: bytes) -> str:
    text = data.decode(errors="replace")
    return text if text.encode() == data else f"{text}\n[invalid UTF-8 was replaced with \ufffd]"
