"""What the manual shows is what the product does."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import EXECUTABLE, ROOT, tokenless
from support.cli_reference import reference

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(pattern):
    return [
        pytest.param(found, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, found in enumerate(re.findall(pattern, page.read_text(), re.DOTALL), 1)
    ]


def run(*command):
    env = os.environ | {"PATH": f"{Path(EXECUTABLE).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("pair", blocks(r"```text before\n(.*?)```\s*`{3,}text after\n(.*?)`{3,}\n(?=\n|$)"))
def test_each_before_gives_its_after(pair):
    assert tokenless("filter", stdin=pair[0]).out.rstrip("\n") == pair[1].rstrip("\n")


@pytest.mark.parametrize("pair", blocks(r"```console\n\$ ([^\n]*)\n(.*?)```"))
def test_each_command_prints_what_is_shown(pair):
    assert run("sh", "-c", pair[0]).stdout.rstrip("\n") == pair[1].rstrip("\n")


@pytest.mark.parametrize("code", blocks(r"```python\n([^`]*tokenless[^`]*)```"))
def test_each_program_runs(code):
    done = run(sys.executable, "-c", code)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", prose) if not (page.parent / link).exists()] == []


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="argparse lays help out differently")
def test_the_command_reference_is_current(monkeypatch):
    monkeypatch.setenv("COLUMNS", "110")
    assert (ROOT / "docs" / "cli.md").read_text() == reference(), "run `make docs`"


def test_the_demo_compresses_retrieves_and_reports():
    done = run("sh", "examples/demo.sh")
    assert (done.returncode, done.stderr) == (0, "")
    assert "test_refund_cancels_the_charge[999-CH] PASSED" in done.stdout
    assert "Total Records: 3" in done.stdout
