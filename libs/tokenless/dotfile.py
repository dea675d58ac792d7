"""Writes a settings file that is the user's."""

import errno
import os
from pathlib import Path


def write(file: Path, text: str) -> None:
    """Replace `file` whole or not at all. Its mode stays, as does a link to it; a new one is for its owner alone."""
    file = file.resolve()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    mode = file.stat().st_mode if file.exists() else 0o600
    if not mode & 0o200:  # a rename would not ask
        raise PermissionError(errno.EACCES, "it is read-only")
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        draft.touch(mode=0o600)
        draft.write_bytes(text.encode())
        draft.chmod(mode)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
