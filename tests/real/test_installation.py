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


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_in_an_empty_folder(project, source):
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
    project.wheel("lib", "1.0", "def f(): ...")
    project.env["PATH"] = os.defpath
    project.command = lambda *arguments: [str(tool / "bin/apiwitness"), *arguments, *project.source]
    assert project.ask("run", "lib", timeout=120).releases["1.0"]["symbols"]["verified"] == 2
