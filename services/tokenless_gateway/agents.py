"""How each agent is pointed at the gateway for one run, and where it would have gone without it."""

import json
import os
import re
import shutil
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tokenless.errors import InvalidInputError
from tokenless.hosts import claude_code
from tokenless.hosts.results import home
from tokenless.hosts.setup import jsonc, targets
from tokenless_gateway.routes import NAMED_PREFIX, Upstream

ANTHROPIC = "https://api.anthropic.com"
OPENAI = "https://api.openai.com/v1"
CHATGPT = "https://chatgpt.com/backend-api/codex"

_BASE_URL_VARIABLES = {"anthropic": ("ANTHROPIC_BASE_URL",), "openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE")}
_RUNNERS = ("npx", "bunx", "pnpx")


class Launch(NamedTuple):
    """A command, changed so that its model requests come to the gateway."""

    argv: list[str]
    env: dict[str, str]
    upstreams: dict[str, str]
    """The base URLs that the agent would have used, by the names under which it will now ask for them."""
    shell_retrieval: bool = False
    """Whether the agent's shell can run `tokenless retrieve`. In a sandbox, such as Codex's, the stash is shut."""

    def routed(self, given: Mapping[str, Upstream]) -> dict[str, Upstream]:
        """The upstreams, with the user's in place of the agent's own. One with no name stands for them all."""
        if "codex" in self.upstreams and "codex" in given:
            return dict(given)
        if root := given.get(""):  # OpenAI's clients add no /v1
            root = root._replace(base=f"{root.base.removesuffix('/v1')}/v1")
        return {name: given.get(name) or root or Upstream.at(url) for name, url in self.upstreams.items()}


def prepare(argv: Sequence[str], env: Mapping[str, str], base: str, scratch: Path, named: Collection[str]) -> Launch:
    """Point the agent that `argv` starts at `base`. None of its own files is changed; ours go in `scratch`.

    `named` has the names of the upstreams that the user gave.
    """
    local = ",".join(filter(None, (env.get("no_proxy") or env.get("NO_PROXY"), "127.0.0.1")))
    ours = {**env, "no_proxy": local, "NO_PROXY": local}
    if not shutil.which("tokenless", path=env.get("PATH")):
        ours["PATH"] = os.pathsep.join((env.get("PATH", os.defpath), os.path.dirname(targets.own_executable())))
    base += NAMED_PREFIX
    for index, word in enumerate(argv if Path(argv[0]).name in _RUNNERS else argv[:1]):
        program, arguments = list(argv[: index + 1]), list(argv[index + 1 :])
        match Path(word).name.partition("@")[0]:
            case "claude" | "claude-code":
                return _claude_code(program, arguments, ours, base, scratch)
            case "codex":
                return _codex(program, arguments, ours, base)
    return _other(list(argv), ours, base, named)


def _other(argv: list[str], env: dict[str, str], base: str, named: Collection[str]) -> Launch:
    """No provider is assumed: our variables would outrank a `.env` file, and send its key to the wrong company."""
    upstreams: dict[str, str] = {}
    pointers: dict[str, str] = {}
    for name, variables in _BASE_URL_VARIABLES.items():
        url = next(filter(None, map(env.get, variables)), "")
        if url or name in named or "" in named:
            upstreams[name] = url
            pointers |= dict.fromkeys(variables, base + name)
    if not upstreams:
        raise InvalidInputError(
            f"cannot tell which provider {argv[0]!r} uses; name it with --upstream (such as {ANTHROPIC} or {OPENAI}),"
            " or in ANTHROPIC_BASE_URL or OPENAI_BASE_URL"
        )
    return Launch(argv, env | pointers, upstreams)


def _claude_code(program: list[str], arguments: list[str], env: dict[str, str], base: str, scratch: Path) -> Launch:
    """Its settings files outrank its environment, and `--settings` outranks them, but only the last one counts."""
    files = {
        "user": claude_code.user_settings(env),
        "project": Path(".claude", "settings.json"),
        "local": Path(".claude", "settings.local.json"),
    }
    sources = _last(arguments, "--setting-sources", default=",".join(files))
    text = _last(arguments, "--settings", default="{}")
    given = (
        _parse(text, jsonc.loads, "--settings") if text.lstrip()[:1] == "{" else _read(Path(text), jsonc.loads, True)
    )
    layers = [*(_read(file, jsonc.loads) for name, file in files.items() if name in sources), given]
    upstream = _setting(layers, "env", "ANTHROPIC_BASE_URL") or env.get("ANTHROPIC_BASE_URL") or ANTHROPIC

    pointer = {"ANTHROPIC_BASE_URL": f"{base}anthropic"}
    allowed = [*(_at(given, "permissions", "allow") or ()), targets.ALLOW_RETRIEVAL]
    given["env"] = (given.get("env") or {}) | pointer
    given["permissions"] = (given.get("permissions") or {}) | {"allow": allowed}
    (file := scratch / "settings.json").write_text(json.dumps(given))
    argv = program + _with(arguments, ("--settings",), ["--settings", str(file)])
    return Launch(argv, env | pointer, {"anthropic": str(upstream)}, not _setting(layers, "sandbox", "enabled"))


def _codex(program: list[str], arguments: list[str], env: dict[str, str], base: str) -> Launch:
    """It takes no base URL from its environment. The provider keeps its name, by which Codex lists past threads."""
    folder = Path(env.get("CODEX_HOME") or home(env) / ".codex")
    files = [Path("/etc/codex/config.toml")]
    files += [] if "--ignore-user-config" in arguments else [folder / "config.toml"]
    files += [folder / f"{name}.config.toml" for _, name in _values(arguments, "-p", "--profile")]
    layers = [_read(file, tomllib.loads) for file in files]
    layers += [_override(text) for _, text in _values(arguments, "-c", "--config")]
    provider = _setting(layers, "model_provider") or "openai"
    path = ("openai_base_url",) if provider == "openai" else ("model_providers", provider, "base_url")
    if "--oss" in arguments or not (provider == "openai" or _setting(layers, *path[:-1])):
        raise InvalidInputError("Codex's provider must be openai or one of its model_providers to be wrapped")
    upstreams = {"codex": str(own)} if (own := _setting(layers, *path)) else {"codex": OPENAI, "chatgpt": CHATGPT}
    flags = ["-c", f'{".".join(path)}="{base}codex"']
    return Launch(program + _with(arguments, ("-c", "--config"), flags), env, upstreams)


def _override(text: str) -> dict[str, Any]:
    """One `-c KEY=VALUE` as a table. As in Codex, a value that is not TOML is a string."""
    key, _, raw = text.partition("=")
    try:
        value = tomllib.loads(f"value = {raw}")["value"]
    except ValueError:
        value = raw.strip()
    for name in reversed(key.strip().split(".")):
        value = {name: value}
    return dict(value)


def _values(arguments: list[str], *flags: str) -> Iterator[tuple[int, str]]:
    """Each value that one of `flags` is given, with the index of the argument after it."""
    joined = "|".join(f"{flag}=" if flag.startswith("--") else f"{flag}=?" for flag in flags)
    for index, word in enumerate(arguments):
        if word == "--":
            return
        if word in flags and arguments[index + 1 :]:
            yield index + 2, arguments[index + 1]
        elif found := re.fullmatch(f"(?s)(?:{joined})(.+)", word):
            yield index + 1, found[1]


def _last(arguments: list[str], flag: str, default: str) -> str:
    return max(_values(arguments, flag), default=(0, default))[1]


def _with(arguments: list[str], flags: tuple[str, ...], ours: list[str]) -> list[str]:
    """`ours` goes straight after the user's last use of `flags`: it must come later, and in the same subcommand."""
    place, _ = max(_values(arguments, *flags), default=(0, ""))
    return [*arguments[:place], *ours, *arguments[place:]]


def _setting(layers: list[dict[str, Any]], *path: str) -> Any:
    """The value in the last layer that has one."""
    return next((value for layer in reversed(layers) if (value := _at(layer, *path)) is not None), None)


def _at(table: Any, *path: str) -> Any:
    for name in path:
        table = table.get(name) if isinstance(table, dict) else None
    return table


def _read(file: Path, loads: Callable[[str], Any], required: bool = False) -> dict[str, Any]:
    """A file that cannot be read may name another provider, and to guess would send its key to the wrong one."""
    try:
        text = file.read_text("utf-8-sig") if required or file.exists() else ""
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"cannot read {file}: {error}") from None
    return _parse(text, loads, str(file)) if text.strip() else {}


def _parse(text: str, loads: Callable[[str], Any], source: str) -> dict[str, Any]:
    try:
        return dict(loads(text))
    except (ValueError, TypeError) as error:
        raise InvalidInputError(f"cannot read {source}: {error}") from None
