"""The one rule for what a project runs on."""

import pytest

from apiwitness.environments.interpreters import own_interpreter
from apiwitness.environments.specs.current import current_environment, declared_spec
from apiwitness.manifests.config.settings import load_settings
from apiwitness.support.errors import InputError
from tests.support.folders import SAVED, write_files

OWN = own_interpreter().minor
PROJECT = '[project]\nname = "mine"\nversion = "1"\ndependencies = ["lib>=1"]\n'
LOCK = """\
version = 1
requires-python = ">=3.9"
[[package]]
name = "mine"
source = { virtual = "." }
dependencies = [{ name = "lib" }]
dev-dependencies = { test = [{ name = "tester" }] }
[[package]]
name = "lib"
version = "2.0"
[[package]]
name = "tester"
version = "7.0"
"""
SCRIPT = """\
#!/usr/bin/env python
# /// script
# requires-python = ">=3.9"
# dependencies = [
#   "lib==1.0",
# ]
#
# ///
import lib
"""
SCRIPT_LOCK = """\
version = 1
requires-python = ">=3.9"
[manifest]
requirements = [{ name = "lib", extras = ["x"] }, { name = "far", marker = "os_name == 'none'" }]
[[package]]
name = "lib"
version = "1.0"
optional-dependencies = { x = [{ name = "dep" }] }
[[package]]
name = "dep"
version = "3.0"
[[package]]
name = "far"
version = "1.0"
"""


def venv(folder, python=OWN, **versions):
    site = f"{folder}/lib/python{python}/site-packages"
    files = {f"{site}/{name}-{v}.dist-info/RECORD": "" for name, v in versions.items()}
    return {f"{site}/empty": "", **files}


@pytest.fixture
def settings_of(tmp_path, monkeypatch):
    for variable in ("VIRTUAL_ENV", "PRE_COMMIT"):
        monkeypatch.delenv(variable, raising=False)

    def settings_of(files, *paths):
        write_files(tmp_path / "project", files)
        settings = load_settings(folder=tmp_path / "project")
        return settings.for_paths(tmp_path / "project" / path for path in paths)

    return settings_of


@pytest.fixture
def current(settings_of):
    return lambda files, *paths: current_environment(settings_of(files, *paths))


@pytest.mark.parametrize(
    ("files", "source", "label", "version"),
    [
        ({"uv.lock": LOCK, **venv(".venv", lib="3.0")}, "installed", ".venv", "3.0"),
        ({"uv.lock": LOCK, **venv(".venv", lib="2.0.0")}, "lock", "uv.lock", "2.0"),
        ({"uv.lock": LOCK, "requirements.txt": "lib==1.0"}, "lock", "uv.lock", "2.0"),
        ({"requirements.txt": "lib==1.0", **venv("venv", lib="3.0")}, "installed", "venv", "3.0"),
        (
            {"requirements.txt": "lib==1.0", **venv("venv", pip="25")},
            "pins",
            "the project's pins",
            "1.0",
        ),
        ({}, "ranges", "the project's requirements", None),
    ],
)
def test_the_order(current, files, source, label, version):
    found = current({"pyproject.toml": PROJECT, **files})
    assert (found.source, found.spec.label, found.release_of("lib")) == (source, label, version)


def test_the_lock_supplies_what_is_not_installed_and_a_difference_is_said(current):
    spec = current({"pyproject.toml": PROJECT, "uv.lock": LOCK, **venv(".venv", lib="3.0")}).spec
    assert spec.pins == {"lib": "3.0", "tester": "7.0"}
    assert spec.notes == ["It differs from uv.lock in lib, and what is installed counts."]


@pytest.mark.parametrize(
    ("active", "variable", "version"),
    [
        (venv("active", lib="3.0"), "OTHER", "3.0"),
        (venv("active", lib="3.0"), "PRE_COMMIT", None),
        ({**venv("active", lib="3.0"), "active/.install_state_v2": ""}, "OTHER", None),
        ({**venv("active", lib="3.0"), "active/pipx_metadata.json": ""}, "OTHER", None),
        (venv("active", lib="0.5"), "OTHER", None),
    ],
)
def test_an_activated_environment_counts_if_it_can_be_the_projects(
    current, tmp_path, monkeypatch, active, variable, version
):
    write_files(tmp_path, active)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    monkeypatch.setenv(variable, "1")
    assert current({"pyproject.toml": PROJECT}).release_of("lib") == version


@pytest.mark.parametrize(
    ("files", "python", "is_named"),
    [
        ({}, None, False),
        ({".python-version": "# ours\ncpython@3.9.1\n"}, "3.9", True),
        ({".python-version": "3.9", **venv(".venv", "3.10", lib="1.0")}, "3.10", True),
        ({".python-version": "3.8", "uv.lock": LOCK}, None, False),
        ({".python-version": "system"}, None, False),
        ({"pyproject.toml": PROJECT + 'requires-python = "~=3.9.2"'}, "3.9", True),
        ({"pyproject.toml": PROJECT + 'requires-python = ">=3.30"'}, "3.30", False),
    ],
)
def test_the_python(current, files, python, is_named):
    found = current({"pyproject.toml": PROJECT, **files})
    assert (found.python, found.is_python_named) == (python, is_named)


def test_a_file_that_cannot_be_read_is_an_error_or_is_reported(settings_of):
    settings = settings_of({"requirements.txt": "lib==1.0", "uv.lock": "[[package]]\nname ="})
    with pytest.raises(InputError, match=r"uv\.lock is malformed"):
        current_environment(settings)
    errors = []
    assert current_environment(settings, on_error=errors.append).spec.pins == {"lib": "1.0"}
    assert "uv.lock" in str(errors[0])


def test_pip_compile_pins_the_baseline_and_its_source_declares(settings_of):
    settings = settings_of(
        {
            "requirements/base.in": "lib<3",
            "requirements/base.txt": "dep==3.0\n    # via lib\nlib==1.0 \\\n    --hash=sha256:00",
            "requirements/test.in": "-r base.txt\ntester",
            "requirements/test.txt": "dep==3.1\nlib==1.0\ntester==7.0",
        }
    )
    spec = current_environment(settings).spec
    assert spec.pins == {"lib": "1.0", "dep": "3.0", "tester": "7.0"}
    assert [(e.cause, e.name, e.version) for e in spec.left_out] == [("conflict", "dep", "3.1")]
    assert declared_spec(settings, OWN).open_requirements == ["lib<3", "tester"]


def test_a_file_compiled_from_pyproject_declares_nothing(settings_of):
    heading = "#\n# This file is autogenerated by pip-compile with Python 3.11\n"
    files = {"pyproject.toml": PROJECT, "requirements.txt": heading + "lib==1.0\ndep==3.0"}
    settings = settings_of(files)
    assert current_environment(settings).spec.pins == {"lib": "1.0", "dep": "3.0"}
    assert declared_spec(settings, OWN).open_requirements == ["lib>=1"]


@pytest.mark.parametrize("saved", ["clean", "BOM"])
def test_a_script_runs_apart_from_the_project(current, saved):
    files = {"pyproject.toml": PROJECT, "uv.lock": LOCK, **venv(".venv", lib="3.0")}
    files["tool.py"] = SAVED[saved](SCRIPT.replace("\n", "\r\n"))
    assert current(files, "tool.py").spec.pins == {"lib": "1.0"}
    assert current(files).release_of("lib") == "3.0"
    locked = current({"tool.py.lock": SCRIPT_LOCK}, "tool.py")
    assert (locked.source, locked.spec.pins) == ("lock", {"lib": "1.0", "dep": "3.0"})


def test_a_script_among_other_paths_adds_to_the_project(settings_of):
    files = {"pyproject.toml": PROJECT, "uv.lock": LOCK, "app.py": ""}
    files["tool.py"] = SCRIPT.replace('"lib==1.0"', '"lib<1", "more==5"')
    settings = settings_of(files, "app.py", "tool.py")
    assert current_environment(settings).spec.pins == {"lib": "2.0", "tester": "7.0", "more": "5"}
    (entry,) = declared_spec(settings, OWN).left_out
    assert str(entry) == "lib<1: required by tool.py, which conflicts with the other requirements"


def test_a_scripts_own_sources_are_followed(settings_of):
    sources = '# [tool.uv.sources]\n# lib = { git = "https://example.invalid/lib", tag = "v1.0" }\n'
    settings = settings_of({"tool.py": SCRIPT.replace("#\n", sources)}, "tool.py")
    (entry,) = current_environment(settings).spec.left_out
    assert entry.location == "git+https://example.invalid/lib@v1.0"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (SCRIPT.replace("# ///\n", ""), "line 2: this block is not closed"),
        (SCRIPT + SCRIPT, "two `# /// script` blocks"),
        (SCRIPT.replace('==1.0"', "==1.0"), "not valid TOML.*line 5"),
    ],
)
def test_a_faulty_block_is_refused(current, script, message):
    with pytest.raises(InputError, match=message):
        current({"tool.py": script}, "tool.py")
