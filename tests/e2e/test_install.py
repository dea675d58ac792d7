"""The built wheel works away from the checkout."""

import os
import subprocess
import sys
import sysconfig
import zipfile

from support.cli import ROOT
from support.samples import PYTEST_FAILURE


def test_the_wheel_holds_the_whole_product(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    # Without `site`, the editable install's path file is not read, so only the wheel can supply our code.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    command = [sys.executable, "-S", *(tmp_path / "site").glob("*.data/scripts/tokenless")]

    def run(*argv, stdin=""):
        env = os.environ | {"PYTHONPATH": path}
        return subprocess.check_output([*command, *argv], input=stdin, text=True, cwd=tmp_path, env=env)

    assert "tokenless retrieve" in run("filter", stdin=PYTEST_FAILURE)
    assert "Total Records: 1" in run("stats", "summary")
