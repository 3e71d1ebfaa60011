"""Commands act on what the project declares."""

import os
import subprocess

import pytest

from apiwitness import Project
from apiwitness.commands.upgrade.choosing import Chooser
from apiwitness.lookup import Lookup
from apiwitness.manifests.config.settings import load_settings
from apiwitness.support.errors import InputError
from apiwitness.support.progress import Progress
from tests.support.folders import write_files

pytestmark = pytest.mark.reads_only


@pytest.fixture(scope="module")
def open_project(shared_project):
    for version in ("1.0", "2.0", "3.0"):
        shared_project.wheel("lib", version, {"lib.py": "" if version == "2.0" else "a = 1"})
    shelf = {"store": shared_project.store, "cache": shared_project.cache}
    return lambda folder: Project(folder, no_index=True, find_links=shared_project.wheels, **shelf)


def test_a_check_in_a_sub_folder_uses_the_projects_declarations(tmp_path, open_project):
    write_files(
        tmp_path,
        {
            "pyproject.toml": '[tool.poetry.dependencies]\nlib = "1.0 || 3.0"\nodd = "^x1"\nours = { path = "x" }',
            "app/use.py": "from lib import a, b",
        },
    )
    report = open_project(tmp_path / "app").check("use.py")
    (package,) = report.packages
    assert (package.supports, package.versions) == (">=1.0,<=3.0,!=2.*", ["1.0", "3.0"])
    assert [finding.file for finding in package.findings] == ["app/use.py"]
    assert [line.partition(" not ")[0] for line in report.not_checked] == [
        "pyproject.toml: the dependency odd was",
        "ours is",
    ]


def test_with_nothing_to_check_the_unread_declaration_is_the_reason(tmp_path, open_project):
    write_files(tmp_path, {"setup.py": "setup(install_requires=f())", "use.py": "import lib"})
    with pytest.raises(InputError, match="install_requires, line 1, was not read"):
        open_project(tmp_path).check()


def test_a_look_up_in_a_sub_folder_uses_the_projects_store(tmp_path, open_project, shared_project):
    open_project(tmp_path).run("lib==1.0")
    write_files(tmp_path, {"apiwitness.toml": f"store = '{shared_project.store}'", "app/x": ""})
    lookup = Lookup(folder=tmp_path / "app", cache=shared_project.cache)
    assert lookup.get_method_signature("lib.a")["found"]


def test_the_project_in_a_log_is_not_fetched_as_anothers_dependency(project):
    project.wheel("mine", "0.1", {"mine.py": "'a stranger made this'"})
    project.wheel("plugin", "1.0", {"plugin.py": ""}, requires=["mine"])
    log = "Processing ./.\nCollecting plugin\nSuccessfully installed mine-0.1 plugin-1.0"
    project.write("ci.log", log)
    assert project.ask("reproduce", "ci.log", "--into", "env").json["packages"] == {"plugin": "1.0"}


SCRIPT = '# /// script\n# dependencies = ["lib==1.0"]\n# ///\nfrom lib import a'


def test_a_named_script_is_checked_on_its_own_requirements(tmp_path, open_project):
    write_files(tmp_path, {"requirements.txt": "lib==2.0", "tool.py": SCRIPT})
    project = open_project(tmp_path)
    assert project.check("tool.py").packages[0].versions == ["1.0"]
    (row,) = project.upgrade("tool.py", new="latest").packages
    assert (row.a, row.b) == ("1.0", "3.0")


def test_commands_agree_where_the_lock_and_the_virtual_environment_differ(tmp_path, open_project):
    write_files(
        tmp_path,
        {
            "pyproject.toml": '[project]\nname = "mine"\ndependencies = ["lib"]',
            "uv.lock": '[[package]]\nname = "lib"\nversion = "3.0"',
            ".venv/lib/python3/site-packages/lib-1.0.dist-info/RECORD": "",
            "use.py": "from lib import a",
        },
    )
    project = open_project(tmp_path)
    assert project.upgrade().packages[0].a == project.show("lib.a")["version"] == "1.0"
    project.init()
    assert '"lib>=1.0"' in (tmp_path / "apiwitness.toml").read_text()


def test_what_pins_leave_open_is_resolved_as_of_the_last_commit(tmp_path):
    write_files(tmp_path, {"requirements.txt": "lib==1.0"})
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    dated = {**os.environ, "GIT_COMMITTER_DATE": "2024-06-01T00:00:00Z"}
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "a"]):
        subprocess.run([*git, *arguments], cwd=tmp_path, env=dated, check=True)
    old, _ = Chooser(load_settings(folder=tmp_path), Progress(), b"").sides(None, None, None)
    assert (old.pins, f"{old.moment:%F}") == ({"lib": "1.0"}, "2024-06-01")


def test_a_package_that_a_git_dependency_may_bring_is_not_called_gone(tmp_path, open_project):
    url = "https://example.invalid/kit"
    lock = f'[[package]]\nname = "kit"\nsource.git = "{url}?tag=v1.0#0123456"\n'
    write_files(
        tmp_path,
        {
            "pyproject.toml": f'[project]\nname = "mine"\ndependencies = ["kit @ git+{url}@v1.0"]',
            "uv.lock": lock + '[[package]]\nname = "lib"\nversion = "1.0"',
            "use.py": "from lib import a",
        },
    )
    result = open_project(tmp_path).upgrade()
    assert (result.verdict, result.findings) == ("unknown", ())
    assert any("it stays only if kit needs it" in line for line in result.not_checked)
