"""Every setting of the embedded product: from the environment, then `~/.tokenless/config.json`, then a default."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tokenless import dotfile
from tokenless.compress.view import DEFAULT_MAX_VIEW_CHARS
from tokenless.errors import InvalidInputError, StoreError
from tokenless.suite import settings as suite_settings

Warn = Callable[[str], None]
"""Where a problem goes that does not stop the work: stderr for the command, `logging` for the SDK."""

DEFAULT_SLS_PATH = Path("/var/log/anolisa/sls/ops/tokenless.jsonl")

_SLS_FOLDERS = ("/var/log", "/tmp")
_SPELLINGS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)
_KIND_SWITCHES = {
    "search": "TOKENLESS_SEARCH_PATH_SHARING_ENABLED",
    "diff": "TOKENLESS_DIFF_COMPRESSION_ENABLED",
    "html": "TOKENLESS_HTML_EXTRACTION_ENABLED",
}


class Switch(NamedTuple):
    """A setting that is on or off, and where that came from."""

    on: bool
    source: str = "default"

    def __bool__(self) -> bool:
        return self.on


class Settings(NamedTuple):
    """The resolved settings. The three store paths are None when the data directory is unusable."""

    config_file: Path
    data_dir: Path | None
    stats_db: Path | None
    stash_db: Path | None
    sls_path: Path
    stats: Switch
    sls: Switch
    compression: Switch
    lossless: bool
    """Leave nothing out, even where the reader could retrieve it."""
    rtk: bool
    """Let RTK rewrite commands in `pre_tool`."""
    disabled_kinds: frozenset[str]
    max_view_chars: int
    stash_seconds: int
    stash_bytes: int
    traceparents: tuple[str, ...]
    """The candidates for the launcher's trace context, best first and not yet validated."""
    tracestate: str
    suite: suite_settings.SuiteSettings
    relayed: bool
    """This host is part of a suite: its journal is an outbox, and only the exporter writes SLS lines."""
    prices: Path | None = None
    """The user's own price catalog."""


def load(
    warn: Warn,
    env: Mapping[str, str] = os.environ,
    *,
    data_dir: str | os.PathLike[str] | None = None,
    stash_db: str | None = None,
) -> Settings:
    """Resolve the settings. A bad variable or file is reported through `warn`, and never stops the caller."""
    source = _Source(env, warn)
    folder = source.data_dir(data_dir)
    # An explicit data directory is a world of its own, which the process's variables must not lead out of.
    stats_db, stash_db = (
        (None, stash_db) if data_dir else (source.path("STATS_DB"), stash_db or source.path("STASH_DB"))
    )
    return Settings(
        config_file=source.config_file,
        data_dir=folder,
        stats_db=folder and source.database(stats_db, folder / "stats.db"),
        stash_db=folder and source.database(stash_db, folder / "stash.db"),
        sls_path=source.sls_path(),
        stats=source.switch("stats_enabled"),
        sls=source.switch("sls_enabled"),
        compression=source.switch("compression_enabled"),
        lossless=source.switch("lossless", default=False).on,
        rtk=source.switch("rtk_enabled", default=False).on,
        disabled_kinds=frozenset(kind for kind in _KIND_SWITCHES if not source.kind_enabled(kind)),
        max_view_chars=source.number("max_view_chars", DEFAULT_MAX_VIEW_CHARS),
        stash_seconds=source.number("stash_ttl_hours", 7 * 24) * 3600,
        stash_bytes=source.number("stash_max_mb", 1024) * 2**20,
        traceparents=tuple(filter(None, (env.get("TOKENLESS_TRACEPARENT"), env.get("TRACEPARENT")))),
        tracestate=env.get("TRACESTATE", ""),
        suite=suite_settings.load(env),
        relayed=bool(env.get("TOKENLESS_NATS_URL", "").strip()),
        prices=source.file("prices"),
    )


def save(config_file: Path, key: str, value: bool) -> None:
    """Set one key of the settings file and keep the others. A file that cannot be read is left as it is."""
    config = {name: kept for name, kept in _read(config_file).items() if name.lower() != key} | {key: value}
    try:
        dotfile.write(config_file, json.dumps(config, indent=2) + "\n")
        config_file.chmod(0o600)
    except OSError as error:
        raise StoreError(f"cannot write {config_file}: {error.strerror}") from error


def _read(config_file: Path) -> dict[str, Any]:
    try:
        config = json.loads(config_file.read_bytes().strip() or b"{}")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise StoreError(f"cannot read {config_file}: {error}") from error
    if not isinstance(config, dict):
        raise StoreError(f"cannot read {config_file}: it is not a JSON object")
    return config


class _Source:
    def __init__(self, env: Mapping[str, str], warn: Warn) -> None:
        self._env = env
        self._warn = warn
        self._home = Path(env.get("HOME") or Path.home())
        self.config_file = self._home / ".tokenless" / "config.json"
        self._config: dict[str, Any] | None = None
        try:
            self._config = {key.lower(): value for key, value in _read(self.config_file).items()}
        except StoreError as error:
            warn(f"{error}; recording and compression are off until it is mended")

    def switch(self, key: str, default: bool = True) -> Switch:
        if found := self._find(key):
            name, text, source = found
            return Switch(self._boolean(name, text), source)
        # The unreadable file may be the one that says "off".
        return Switch(False, "unreadable config file") if self._config is None else Switch(default)

    def kind_enabled(self, kind: str) -> bool:
        name = _KIND_SWITCHES[kind]
        text = self._env.get(name)
        if text == "":
            return kind != "search"  # as in Tokenless, this one variable is off when empty
        return text is None or self._boolean(name, text)

    def number(self, key: str, default: int) -> int:
        if found := self._find(key):
            name, text, _ = found
            if text.strip().isdecimal() and 0 < int(text) < 10**9:
                return int(text)
            self._warn(f"{name} is {text!r}, not a positive whole number; using {default}")
        return default

    def path(self, name: str) -> str | None:
        return self._env.get(f"TOKENLESS_{name}") or self._env.get(f"DSH_TOKENLESS_{name}")

    def file(self, key: str) -> Path | None:
        found = self._find(key)
        return self._expand(found[1]) if found else None

    def data_dir(self, explicit: str | os.PathLike[str] | None) -> Path | None:
        folder = self._expand(explicit or self.path("DATA_DIR") or self.config_file.parent)
        if folder.is_absolute() and ".." not in folder.parts and len(folder.parts) > 1:
            return folder
        problem = f"the data directory {str(folder)!r} must be absolute, without '..', and not '/'"
        if explicit:
            raise InvalidInputError(problem)
        self._warn(f"{problem}; nothing is stored")
        return None

    def database(self, chosen: str | None, default: Path) -> Path:
        return self._confined(chosen, (self._home, default.parent), default)

    def sls_path(self) -> Path:
        return self._confined(self._env.get("TOKENLESS_SLS_PATH"), _SLS_FOLDERS, DEFAULT_SLS_PATH)

    def _confined(self, chosen: str | None, folders: tuple[Path | str, ...], default: Path) -> Path:
        if not chosen:
            return default
        path = self._expand(chosen)
        if path.is_absolute() and ".." not in path.parts:
            real = Path(os.path.realpath(path))
            if any(real.is_relative_to(os.path.realpath(folder)) for folder in folders):
                return real
        allowed = " or ".join(map(str, folders))
        self._warn(f"ignoring {chosen!r}: it must be absolute, without '..', and under {allowed}; using {default}")
        return default

    def _expand(self, path: str | os.PathLike[str]) -> Path:
        parts = Path(path).parts
        return self._home.joinpath(*parts[1:]) if parts[:1] == ("~",) else Path(path)

    def _find(self, key: str) -> tuple[str, str, str] | None:
        """The name, text and source of a setting that the user gave."""
        name = f"TOKENLESS_{key.upper()}"
        if text := self._env.get(name):
            return name, text, "env override"
        if self._config and self._config.get(key) is not None:
            return f"{key} in {self.config_file}", str(self._config[key]), "config file"
        return None

    def _boolean(self, name: str, text: str) -> bool:
        value = _SPELLINGS.get(text.strip().lower())
        if value is None:
            self._warn(f"{name} is {text!r}, which is neither on nor off; taking it as off")
        return bool(value)
