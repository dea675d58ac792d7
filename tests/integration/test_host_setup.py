"""`tokenless install`, `uninstall` and `doctor`, on settings files as users keep them."""

import json
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.cli import EXECUTABLE, tokenless, tokenless_process
from tokenless.hosts.setup import jsonc
from tokenless.stash.sqlite import SqliteStash

FILES = {
    "claude-code": ".claude/settings.json",
    "opencode": ".config/opencode/plugins/tokenless-suite.js",
    "codex": ".codex/config.toml",
    "cursor": ".cursor/mcp.json",
    "gemini": ".gemini/settings.json",
}
OWN = {
    "model": "größer // not a comment",
    "hooks": {"PostToolUse": [{"matcher": "Edit", "hooks": [{"type": "command", "command": "fmt"}]}]},
    "permissions": {"allow": ["Bash(ls:*)"]},
    "mcpServers": {"db": {"command": "db", "env": {"KEY": "example-not-real"}}},
}
JSON_FILES = [
    json.dumps(OWN, indent=2, ensure_ascii=False) + "\n",
    json.dumps(OWN, indent="\t"),
    json.dumps(OWN, separators=(",", ":")),
    "\ufeff" + json.dumps(OWN, indent=4).replace("\n", "\r\n"),
    '// mine\n{\n  /* a } */ "mcpServers": {\n    "db": {"command": "db"}, // last\n  },\n  "a": 1 // one\n}\n',
    '{\n  "mcpServers": {\n    // none yet\n  }\n}\n',
    '{"hooks": {"PostToolUse": []}, "mcpServers": {}, "permissions": {"allow": ["Bash(tokenless retrieve:*)"]}}',
    "{}\n",
]
TOML_FILES = [
    'model = "x"\n',
    'model = "x"',
    "# only a comment\n",
    '\ufeff# mine\r\n[mcp_servers.db]\r\ncommand = "db"  # why\r\n\r\n# about tui\r\n[tui]\r\nx = 1\r\n',
    'mcp_servers.db.command = "db"\nmodel = "x"\n',
    'mcp_servers = {db = {command = "db"}}\n',
    "[mcp_servers]\n",
]


@pytest.fixture(autouse=True)
def _only_our_command_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(EXECUTABLE).parent))
    monkeypatch.setattr("tokenless.hosts.claude_code._MANAGED", ())  # the machine's own policy


@pytest.fixture
def settings(home):
    def file(host, content=None):
        path = home / FILES[host]
        if content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return file


def data(file):
    return (tomllib if file.suffix == ".toml" else jsonc).loads(file.read_text("utf-8-sig"))


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return whole[: len(part)] == part if isinstance(part, list) else whole == part


@pytest.mark.parametrize(
    ("host", "text"),
    [(host, text) for host in ("claude-code", "gemini") for text in JSON_FILES] + [("codex", t) for t in TOML_FILES],
)
def test_install_adds_once_and_uninstall_gives_back_the_same_bytes(host, text, settings):
    file = settings(host, text)
    own = data(file)
    assert "+" in tokenless("install", host).out
    once = file.read_bytes()
    assert holds(data(file), own)
    assert EXECUTABLE in json.dumps(data(file))
    assert once.count(b"\r\n") in (0, once.count(b"\n"))
    assert tokenless("install", host).out.startswith("Nothing to change")
    assert file.read_bytes() == once
    assert tokenless("uninstall", host).status == 0
    assert file.read_bytes() == text.encode()


@pytest.mark.parametrize("host", FILES)
def test_a_file_that_install_made_goes_again(host, settings):
    assert str(settings(host)) in tokenless("install", host).out
    assert "Removed" in tokenless("uninstall", host).out
    assert not settings(host).exists()
    assert "Nothing of ours" in tokenless("uninstall", host).out


@pytest.mark.parametrize(
    ("host", "content", "cause"),
    [
        ("claude-code", '{\n"a": 1\n"b": 2}', "line 3"),
        ("claude-code", '{"hooks": []}', "mapping"),
        ("claude-code", '{"hooks": {"PostToolUse": {}}}', "hooks.PostToolUse is not a list"),
        ("cursor", "[]", "mapping"),
        ("cursor", "null", "null"),
        ("cursor", '{"mcpServers": null}', "mcpServers is null"),
        ("cursor", "{,}", "line 1"),
        ("cursor", "{} /* open", "line 1"),
        pytest.param("cursor", "[" * 900_000, "while decoding a JSON array", id="deep"),
        ("gemini", "{}".encode("utf-16"), "not UTF-8"),
        ("codex", "model = \n", "line 1"),
        ("opencode", "// mine\n", "another plugin"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_reported_and_not_written(host, content, cause, settings):
    file = settings(host, content)
    before = file.read_bytes()
    done = tokenless("install", host)
    assert done.status == 1
    assert f"{file} is left as it is" in done.err
    assert cause in done.err
    tokenless("uninstall", host)
    assert file.read_bytes() == before


def test_the_change_that_is_shown_leaves_out_the_users_keys(settings):
    settings("gemini", JSON_FILES[0])
    assert "example-not-real" not in tokenless("install", "Gemini-CLI").out


def test_a_link_stays_a_link_and_the_mode_stays(settings, home):
    real = home / "dotfiles.json"
    real.write_text("{}")
    real.chmod(0o640)
    settings("cursor").parent.mkdir()
    settings("cursor").symlink_to(real)
    tokenless("install", "cursor")
    assert settings("cursor").is_symlink()
    assert (real.stat().st_mode & 0o777, list(data(real))) == (0o640, ["mcpServers"])


@pytest.mark.parametrize("host", FILES)
def test_install_replaces_what_an_installation_at_another_path_wrote(host, settings):
    tokenless("install", host)
    fresh = settings(host).read_text()
    settings(host, fresh.replace(EXECUTABLE, "/old/bin/tokenless"))
    assert f"run: tokenless install {host}" in tokenless("doctor", host).out
    tokenless("install", host)
    assert sorted(settings(host).read_text().split()) == sorted(fresh.split())


def test_what_the_user_adds_later_outlives_uninstall(settings):
    tokenless("install", "claude-code")
    edited = data(settings("claude-code"))
    edited["hooks"]["PostToolUse"] += OWN["hooks"]["PostToolUse"]
    settings("claude-code", json.dumps(edited, indent=2))
    tokenless("uninstall", "claude-code")
    assert data(settings("claude-code")) == {"hooks": OWN["hooks"]}


@pytest.mark.parametrize(
    "later",
    [
        "\n# about tui\n[tui]\nx = 1\n",
        'cwd = "/"\n\n# about tui\n[tui]\nx = 1\n',
        "x  =  1\n\n# about tui\n[tui]\nx = 1\n",
    ],
)
def test_tables_and_comments_that_follow_ours_outlive_uninstall(later, settings):
    file = settings("codex", 'model = "x"\n')
    tokenless("install", "codex")
    settings("codex", file.read_text() + later)
    tokenless("uninstall", "codex")
    assert file.read_text() == 'model = "x"\n\n# about tui\n[tui]\nx = 1\n'


def test_a_server_of_the_users_own_under_our_name_stays(settings):
    text = '{"mcpServers": {"tokenless": {"command": "tokenless", "args": ["mcp", "--config", "mine.json"]}}}'
    file = settings("cursor", text)
    tokenless("install", "cursor")
    tokenless("uninstall", "cursor")
    assert file.read_text() == text


def test_a_server_gets_the_data_directory_and_keeps_its_proxied_servers(settings, tmp_path):
    (servers := tmp_path / "servers.json").write_text('{"mcpServers": {}}')
    tokenless("install", "codex", "--servers", servers, env={"TOKENLESS_DATA_DIR": str(tmp_path / "data")})
    tokenless("install", "codex")
    server = data(settings("codex"))["mcp_servers"]["tokenless"]
    assert server["args"][-2:] == ["--config", str(servers)]
    assert server["env"] == {"TOKENLESS_DATA_DIR": str(tmp_path / "data")}


values = st.recursive(
    st.none() | st.integers() | st.text('ab"\\/*,]}\n '),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('ab"/,'), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.text("ab/"), values), values, st.sampled_from([None, 0, 2, "\t"]), st.booleans())
def test_removing_undoes_adding(document, value, indent, commented):
    text = json.dumps(document, indent=indent)
    text = text.replace("\n", ' // ", }\n') if commented else text
    added = jsonc.add(text, [], "new", value)
    assert jsonc.loads(added) == document | {"new": value}
    assert jsonc.remove(added, [], "new") == text
    for key in document:
        assert jsonc.loads(jsonc.remove(added, [], key)) == {k: v for k, v in jsonc.loads(added).items() if k != key}


def test_doctor_passes_a_fresh_set_up_and_books_nothing():
    for host in ("claude-code", "opencode", "cursor"):
        tokenless("install", host)
    done = tokenless_process("doctor")
    assert done.status == 0, done.out
    assert (done.out.count("shortened, and retrieved"), done.out.count("none yet")) == (2, 3)
    assert "offers tokenless_retrieve" in done.out


def test_doctor_finds_a_stash_that_filled_up_after_the_installation(home):
    tokenless("install", "opencode")
    with closing(SqliteStash(home / ".tokenless" / "stash.db", 3600, 2**30)) as stash:
        stash.put({"0" * 24: bytes(2**20)})
    assert "the stash is full" in tokenless("doctor", env={"TOKENLESS_STASH_MAX_MB": "1"}).out


def test_doctor_says_when_no_agent_is_set_up():
    done = tokenless("doctor")
    assert done.status == 1
    assert "no agent is set up" in done.err


@pytest.mark.parametrize(
    ("text", "env", "finding"),
    [
        ("{}", {"TOKENLESS_STATS_ENABLED": "0"}, "recording is off (via env override)"),
        ("{}", {"TOKENLESS_DATA_DIR": "relative"}, "no usable data directory"),
        ("{}", {"PATH": ""}, "tokenless is not on the PATH"),
        ("// mine\n{}", {}, "not plain JSON"),
        ('{"disableAllHooks": true}', {}, "disableAllHooks"),
        ('{"enabledPlugins": {"tokenless@anolisa": true}}', {}, "replaces results too"),
        ('{"permissions": {"deny": ["Bash(tokenless:*)"]}}', {}, "Bash(tokenless:*) denies it"),
    ],
)
def test_install_and_doctor_name_the_broken_link(text, env, finding, settings):
    settings("claude-code", text)
    assert finding in tokenless("install", "claude-code", env=env).err
    done = tokenless("doctor", env=env)
    assert done.status == 1
    assert any("FAIL" in line and finding in line for line in done.out.splitlines())
