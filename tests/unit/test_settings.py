import json

import pytest

from tokenless import settings
from tokenless.errors import StoreError


@pytest.fixture
def config(home):
    (home / ".tokenless").mkdir()
    return home / ".tokenless" / "config.json"


@pytest.fixture
def load(home):
    def load(**env):
        load.warnings = []
        return settings.load(load.warnings.append, {"HOME": str(home)} | {f"TOKENLESS_{k}": v for k, v in env.items()})

    return load


def test_the_environment_outranks_the_file_which_outranks_the_default(load, config):
    config.write_text('{"stats_enabled": false, "sls_enabled": false, "stash_ttl_hours": 2}')
    found = load(STATS_ENABLED="YES", SLS_ENABLED="")
    assert [found.stats, found.sls, found.compression] == [
        (True, "env override"),
        (False, "config file"),
        (True, "default"),
    ]
    assert found.stash_seconds == 7200


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(load, config, encoding):
    config.write_bytes('{\r\n"Stats_Enabled": "False"\r\n}\r\n'.encode(encoding))
    assert load().stats == (False, "config file")
    assert load.warnings == []


def test_a_bad_value_is_reported(load):
    found = load(STATS_ENABLED="perhaps", STASH_MAX_MB="lots")
    assert (found.stats.on, found.stash_bytes) == (False, 2**30)
    assert ["perhaps" in load.warnings[0], "lots" in load.warnings[1]] == [True, True]


def test_a_broken_file_is_reported_and_never_overwritten(load, config):
    config.write_text('{"stats_enabled": false,}')
    assert not load().stats
    assert str(config) in load.warnings[0]
    with pytest.raises(StoreError, match="line 1"):
        settings.save(config, "stats_enabled", True)
    assert config.read_text() == '{"stats_enabled": false,}'


def test_saving_keeps_other_keys(config):
    config.write_text('{"Mine": 1}')
    settings.save(config, "stats_enabled", False)
    assert json.loads(config.read_text()) == {"Mine": 1, "stats_enabled": False}
    assert config.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("path", ["/etc/tokenless.jsonl", "/tmp/../etc/x", "relative.jsonl"])
def test_an_sls_path_outside_the_log_folders_is_refused(load, path):
    assert load(SLS_PATH=path).sls_path == settings.DEFAULT_SLS_PATH
    assert path in load.warnings[0]


def test_a_database_stays_under_the_home_or_data_directory(load, home):
    found = load(STATS_DB="~/kept/stats.db", STASH_DB="/srv/stash.db")
    assert (found.stats_db, found.stash_db) == (home / "kept" / "stats.db", home / ".tokenless" / "stash.db")


def test_kinds_are_on_until_switched_off(load):
    assert load().disabled_kinds == set()
    found = load(SEARCH_PATH_SHARING_ENABLED="", DIFF_COMPRESSION_ENABLED="", HTML_EXTRACTION_ENABLED="0")
    assert found.disabled_kinds == {"search", "html"}
