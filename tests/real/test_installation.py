"""The tool as users get it: installed, away from its checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from apiwitness.environments.uv import uv_program
from tests.support.project import ROOT

pytestmark = pytest.mark.real
PARTS = ("apiwitness", "introspect", "reconcile", "static_index", "pyproject.toml", "README.md")
TRACEBACK = """\
Traceback (most recent call last):
  File "/app/use.py", line 1, in <module>
    from lib import old
ImportError: cannot import name 'old' from 'lib' (/venv/lib/python3.11/site-packages/lib/__init__.py)
"""


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_installed_copy_runs_fixes_and_explains(project, source):
    def run(*command, cwd=project.base):
        subprocess.run(list(map(str, command)), cwd=cwd, check=True, capture_output=True)

    checkout, tool = project.base / "checkout", project.base / "tool"
    checkout.mkdir()
    for part in PARTS:
        (shutil.copytree if (ROOT / part).is_dir() else shutil.copy)(ROOT / part, checkout / part)
    if source == "wheel":
        run(uv_program(), "build", "--wheel", "--out-dir", "dist", checkout)
        (target,) = (project.base / "dist").glob("*.whl")
    else:
        for step in (["init"], ["add", "."], ["commit", "-m", "all"]):
            run(
                "git",
                "-c",
                "user.name=test",
                "-c",
                "user.email=test@example.invalid",
                *step,
                cwd=checkout,
            )
        target = f"git+{checkout.as_uri()}"
    run(uv_program(), "venv", "--no-project", "--python", sys.executable, tool)
    run(uv_program(), "pip", "install", "--python", tool, target)
    shutil.rmtree(checkout)
    project.wheel("lib", "1.0", "def new(): ...\nold = new")
    project.wheel("lib", "2.0", "def new(): ...")
    project.env["PATH"] = os.defpath
    project.command = lambda *arguments: [str(tool / "bin/apiwitness"), *arguments, *project.source]
    assert project.ask("run", "lib", timeout=120).releases["2.0"]["symbols"]["verified"] == 2

    project.write("requirements.txt", "lib==1.0")
    code = project.write("use.py", "from lib import old\nold()\n")
    fixed = project.ask("upgrade", "--to", "latest", "--fix", timeout=120)
    assert (fixed.code, code.read_text()) == (0, "from lib import new\nnew()\n")

    (cause,) = project.ask("explain", stdin=TRACEBACK, timeout=120).json["causes"]
    assert (cause["last_good"], cause["first_bad"], cause["replacement"]) == (
        "1.0",
        "2.0",
        "lib.new",
    )
