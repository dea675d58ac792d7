"""The operator's script, as far as it goes without an engine."""

import shutil
import subprocess
import sys

import pytest

from support.cli import ROOT


@pytest.fixture
def script(tmp_path):
    shutil.copytree(ROOT / "infra", tmp_path / "infra")
    command = [sys.executable, "-S", tmp_path / "infra/suite.py"]
    return lambda *argv: subprocess.run([*command, *argv], env={"PATH": str(tmp_path)}, capture_output=True, text=True)


def test_credentials_are_made_once_and_for_the_owner_alone(script, tmp_path):
    def files():
        return {path: path.read_bytes() for path in (tmp_path / ".env", *tmp_path.glob("var/secrets/*/*"))}

    assert script("credentials").returncode == 0
    first = files()
    script("credentials")

    assert files() == first
    assert [(tmp_path / name).stat().st_mode & 0o777 for name in (".env", "var/secrets")] == [0o600, 0o700]


@pytest.mark.parametrize("line", ["{}=mine", '\ufeff{}="mine"\r\n', "export {} = 'mine' # chosen\n", "{}=mine  \n"])
def test_a_password_that_the_operator_chose_is_kept(script, tmp_path, line):
    (tmp_path / ".env").write_text(line.format("NATS_READER_PASSWORD"))
    script("credentials")
    assert (tmp_path / ".env").read_text().count("NATS_READER_PASSWORD") == 1
    assert '"password": "mine"' in (tmp_path / "var/secrets/nats/users.conf").read_text()


def test_an_empty_password_is_refused(script, tmp_path):
    (tmp_path / ".env").write_text("NATS_READER_PASSWORD=\n")
    assert "NATS_READER_PASSWORD is empty" in script("credentials").stderr


def test_a_host_can_be_added_where_there_is_no_docker(script):
    first = script("add-host", "build-07")
    assert "export TOKENLESS_NATS_URL=nats://build-07:" in first.stdout
    assert script("add-host", "build-07").stdout == first.stdout


@pytest.mark.parametrize("name", ["", "a.b", "*", ">", "../x", "two words", "recorder", "x" * 64])
def test_a_name_that_could_widen_a_permission_is_refused(script, tmp_path, name):
    done = script("add-host", name)
    assert (done.returncode, done.stdout) == (1, "")
    assert "name" in done.stderr.lower()
    assert not (tmp_path / "var").exists()


def test_up_says_when_docker_is_missing(script):
    assert "Docker is not installed" in script("up").stderr
