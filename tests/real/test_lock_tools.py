"""`upgrade --apply` with the real Poetry, PDM, Pipenv and pip-compile."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from apiwitness.environments.uv import uv_program
from tests.support.applying import (
    BACKEND,
    BUILD_SYSTEM,
    FIXED,
    USE,
    Shop,
    apply,
    files_of,
    held,
    moved,
    tool,
)
from tests.support.wheels import build_wheel

pytestmark = [pytest.mark.real, pytest.mark.slow, pytest.mark.reads_only]
POETRY = """[tool.poetry]
package-mode = false

[tool.poetry.dependencies]
python = "^3.9"
lib = "^1.0"  # the main one
frail = {{ version = "{frail}", markers = "sys_platform != 'none'" }}

[tool.poetry.group.dev.dependencies]
built = "*"

[[tool.poetry.source]]
name = "ours"
url = "{url}"
"""
PDM = """[project]
name = "app"
version = "1"
requires-python = ">=3.9"
dependencies = ["lib~=1.0", "frail{frail}"]

[tool.pdm.dev-dependencies]
dev = ["built"]

[[tool.pdm.source]]
name = "pypi"
url = "{url}"
"""
PIPFILE = """[[source]]
url = "{url}"
verify_ssl = false
name = "ours"

[packages]
lib = "==1.0"  # the main one
frail = "{frail}"

[dev-packages]
built = "*"
"""
COMPILE = ["pip-compile", "--generate-hashes", "--no-emit-options", "requirements.in"]
CHECK = ["poetry", "check", "--lock"]
TOOLS = {
    "poetry": ("pyproject.toml", POETRY, "poetry.lock", ["poetry", "lock"], CHECK),
    "poetry<2": ("pyproject.toml", POETRY, "poetry.lock", ["poetry", "lock"], CHECK),
    "pdm[locked]": ("pyproject.toml", PDM, "pdm.lock", ["pdm", "lock"], ["pdm", "lock", "--check"]),
    "pipenv": ("Pipfile", PIPFILE, "Pipfile.lock", ["pipenv", "lock"], ["pipenv", "verify"]),
    "pip-tools": (
        "requirements.in",
        "lib==1.0\nfrail{frail}\nbuilt\n",
        "requirements.txt",
        COMPILE,
        COMPILE,
    ),
}


@pytest.fixture(scope="module")
def shop(shared_project):
    index = Shop(shared_project.base / "served")
    index.html_only = True  # Poetry 1 and Pipenv read no other pages
    shared_project.use_index(index)
    yield index
    index.close()


@pytest.fixture(params=TOOLS)
def name(request, shared_project, shop, tmp_path, monkeypatch):
    """The tool is installed, and keeps all its files in the test's folder."""
    for folder in ("tool", "empty"):
        subprocess.run([uv_program(), "venv", "-qp", sys.executable, tmp_path / folder], check=True)
    install = [uv_program(), "pip", "install", "-qp", tmp_path / "tool", request.param]
    subprocess.run(install, check=True)
    for variable, text in {
        "PATH": f"{tmp_path / 'tool/bin'}{os.pathsep}{os.environ['PATH']}",
        "VIRTUAL_ENV": tmp_path / "empty",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": shop.url,
        "PDM_CHECK_UPDATE": "false",
        **{f"XDG_{kind}_HOME": tmp_path / kind for kind in ("CACHE", "CONFIG", "DATA", "STATE")},
    }.items():
        monkeypatch.setitem(shared_project.env, variable, str(text))
    shutil.rmtree(shared_project.folder)
    shop.mark.unlink(missing_ok=True)
    shared_project.write("use.py", USE)
    return request.param


def test_the_tool_accepts_the_lock_that_it_was_made_to_write(shared_project, shop, name):
    user, (file, text, lock, make, check) = shared_project, TOOLS[name]
    text = text.format(url=shop.url, frail=">=1")
    user.write(file, text)
    with shop.as_it_was():
        tool(user, *make)
    before = files_of(user)
    result = apply(user, "--to", "latest", "--format", "json")
    assert result.code == 0, result.err
    assert moved(result) == {"lib": "2.0", "frail": "2.0", "under": "2.0"}
    assert held(result) == {"frail": ("2.0", "breaks"), "built": ("1.0", "no-wheel")}
    after = files_of(user)
    assert {path for path in after if after[path] != before.get(path)} == {file, lock, "use.py"}
    # The lock holds `frail`, so its range need not change.
    wanted = text.replace("^1.0", "^2.0").replace("=1.0", "=2.0")
    assert (after[file].decode(), after["use.py"].decode()) == (wanted, FIXED)
    assert shop.digest("lib-2.0.tar.gz").encode() in after[lock]
    assert not shop.mark.exists()
    tool(user, *check)
    assert files_of(user)[lock] == after[lock]


def test_a_package_that_has_no_wheel_is_never_built(shared_project, shop, name, tmp_path):
    user, (file, text, _, make, _) = shared_project, TOOLS[name]
    user.write("use.py", "import under")
    user.write(file, text.format(url=shop.url, frail=">=1").replace("built", "ancient"))
    with shop.as_it_was():
        tool(user, *make)
    shop.mark.unlink(missing_ok=True)
    shutil.rmtree(tmp_path / "CACHE", ignore_errors=True)  # it may remember that build
    before, result = files_of(user), apply(user)
    assert not shop.mark.exists()
    if name == "pdm[locked]":  # which takes its lock's word for what the package needs
        assert (result.code, files_of(user) == before) == (0, False), result.err
    else:
        assert (result.code, files_of(user)) == (3, before)
        assert "--allow-builds" in result.err


def test_allow_builds_lets_the_tool_move_a_package_that_has_no_wheel(shared_project, shop, name):
    user, (file, text, _, make, check) = shared_project, TOOLS[name]
    user.write("use.py", "import under")
    user.write(file, text.format(url=shop.url, frail=">=1"))
    with shop.as_it_was():
        tool(user, *make)
    result = apply(user, "--allow-builds", "--format", "json")
    assert (result.code, moved(result)["built"], held(result)) == (0, "2.0", {})
    tool(user, *check)


@pytest.mark.parametrize("name", ["pipenv"], indirect=True)
def test_pipenv_keeps_a_repository_at_its_commit(shared_project, shop, name, tmp_path):
    user, repository = shared_project, tmp_path / "near"
    wheel = build_wheel(tmp_path, "near", "1.0", "")
    repository.mkdir()
    (repository / "pyproject.toml").write_text(BUILD_SYSTEM)
    backend = BACKEND.format(mark=str(tmp_path / "mark"), wheel=str(wheel), name=wheel.name)
    (repository / "backend.py").write_text(f"{backend}build_editable = build_wheel\n")
    git = ["git", "-C", repository, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        tool(user, *git, *words)
    entry = f'near = {{git = "{repository.as_uri()}"}}'
    user.write("Pipfile", PIPFILE.format(url=shop.url, frail="<3").replace('built = "*"', entry))
    user.write("use.py", "import frail")
    with shop.as_it_was():
        tool(user, "pipenv", "lock", "--dev")
    before = json.loads(files_of(user)["Pipfile.lock"])
    tool(user, *git, "commit", "--allow-empty", "-m", "second")
    result = apply(user, "--format", "json")
    assert (result.code, moved(result)) == (0, {"frail": "2.0", "under": "2.0"}), result.out
    assert json.loads(files_of(user)["Pipfile.lock"])["develop"] == before["develop"]
    tool(user, "pipenv", "verify")
