"""What a configured command can reach, and when it is not run again."""

import os
import socket
import subprocess

import pytest

from apiwitness.environments.contents import Contents
from apiwitness.manifests.config.settings import load_settings
from tests.support.sandboxes import needs_landlock, needs_linux, put_bwrap, without_landlock
from tests.support.wheels import build_wheel

pytestmark = needs_linux
UPGRADE = ("upgrade", "--from", "old.txt", "--to", "new.txt", "--no-checker")
REACH = """
import os, socket
def reached():
    for name, attempt in {{
        "file": lambda: open({secret!r}).read(),
        "link": lambda: open("link").read(),
        "variable": lambda: os.environ["PRIVATE"],
        "service": lambda: socket.create_connection(("127.0.0.1", {port})),
        "remote": lambda: open(".git/config").read().index("hunter2"),
    }}.items():
        try:
            attempt()
        except (OSError, KeyError, ValueError):
            continue
        yield name
"""
BACKEND = """
import reach, zipfile
def get_requires_for_build_wheel(settings=None):
    return ["helper"]
def build_wheel(folder, *_, **__):
    import helper
    with zipfile.ZipFile("mine-1.0-py3-none-any.whl") as old:
        with zipfile.ZipFile(f"{folder}/{old.filename}", "w") as new:
            for name in old.namelist():
                new.writestr(name, old.read(name))
            new.writestr("built.py", f"reached = {list(reach.reached())}")
    return old.filename
"""


@pytest.fixture
def moving(project):
    project.wheel("lib", "1.0", "def f(): return 1")
    project.wheel("lib", "2.0", "def f(): return 2")
    project.write("old.txt", "lib==1.0")
    project.write("new.txt", "lib==2.0")
    return project


@pytest.mark.parametrize("sandbox", ["first", pytest.param("landlock", marks=needs_landlock)])
def test_a_configured_command_and_its_build_get_none_of_the_users_rights(moving, sandbox):
    project, secret = moving, moving.base / "secret"
    secret.write_text("mine")
    (project.folder / "link").symlink_to(secret)
    subprocess.run(
        "git init -q; git remote add origin https://me:hunter2@host.invalid/a",
        shell=True,
        cwd=project.folder,
    )
    project.wheel("helper", "1.0", "")
    build_wheel(project.folder, "mine", "1.0", "")
    project.write("backend.py", BACKEND)
    project.write(
        "pyproject.toml",
        """
        [build-system]
        requires = []
        build-backend = "backend"
        backend-path = ["."]
        [tool.apiwitness]
        command = "uv run --no-project python try.py"
        """,
    )
    project.write(
        "try.py",
        "import built, lib, reach\nassert lib.f() == 1, ('seen', built.reached, list(reach.reached()))",
    )
    project.env["PRIVATE"] = "1"
    with socket.create_server(("127.0.0.1", 0)) as server:
        project.write("reach.py", REACH.format(secret=str(secret), port=server.getsockname()[1]))
        if sandbox == "landlock":
            project.env["PATH"] = f"{put_bwrap(project.base, 'exit 1')}:{project.env['PATH']}"
        assert "('seen', [], [])" in project.cli(*UPGRADE).words
        if sandbox == "first":
            project.write("apiwitness.toml", "command = 'python try.py'")
            every = "['file', 'link', 'variable', 'service', 'remote']"
            assert f"('seen', {every}, {every})" in project.cli(*UPGRADE, "--trust").words


def test_without_a_sandbox_a_configured_command_waits_for_trust_which_no_file_can_give(moving):
    ran = moving.base / "ran"
    moving.write("app.py", "import lib")
    moving.write("apiwitness.toml", f"command = 'echo > {ran}'")
    bare = {**moving.env, "PATH": put_bwrap(moving.base)}
    refused = moving.cli(*UPGRADE, env=bare, preexec_fn=without_landlock)
    assert (refused.code, ran.exists()) == (3, False)
    assert "needs a sandbox" in refused.words and "--trust" in refused.words
    assert (moving.cli(*UPGRADE, "--no-run", "--trust").code, ran.exists()) == (0, False)
    moving.write("apiwitness.toml", "trust = true")
    assert "unknown key 'trust'" in moving.cli(*UPGRADE).error


def test_results_are_remembered_until_something_that_they_rest_on_changes(moving):
    project, log, down = moving, moving.base / "log", moving.base / "down"
    text = f"""
        import lib, os
        print(lib.f(), end="", file=open({str(log)!r}, "a"))
        assert lib.f() == 1 and not os.path.exists({str(down)!r})
    """
    project.write("try.py", text)

    def runs(*options):
        log.write_text("")
        command = ("--no-run", "--command", "python try.py")
        result = project.cli(*UPGRADE, *command, "--out", "out", *options)
        return result.code, set(log.read_text())

    down.touch()
    assert runs() == (3, {"1", "2"})
    down.unlink()
    assert runs() == (1, {"1", "2"})
    assert runs() == (1, set())
    assert runs("--rerun") == (1, {"1", "2"})
    project.wheel("lib", "3.0", "def f(): return 3")
    (later := project.base / "later.txt").write_text("lib==3.0")
    down.touch()  # the baseline's old pass is no reason to blame the new release for this
    assert runs("--to", later)[0] == 3
    down.unlink()
    assert runs()[0] == 1
    project.write("data.csv", "1")
    assert runs() == (1, {"1", "2"})
    project.env["MODE"] = "other"
    assert runs() == (1, {"1", "2"})


def test_our_own_output_is_no_part_of_the_projects_content(project):
    def fingerprint():
        return Contents(project.folder, load_settings(None, project.folder)).fingerprint()

    marked = "# A\n<!-- apiwitness:start -->\n{}<!-- apiwitness:end -->\n"
    project.write("README.md", marked.format(""))
    script = project.write("run.sh", "true")
    before = fingerprint()
    project.write("README.md", marked.format("\n| a | b |\n"))
    project.write("apiwitness.toml", "requirement = 'lib'")
    project.write("out/report.json", '{"packages": [], "not_checked": []}')
    project.write("out/report.md", "words")
    project.write("site/manifest.json", '{"digest": "", "packages": [{"snapshots": []}]}')
    project.write("site/index.html", "")
    project.write(".ruff_cache/CACHEDIR.TAG", "")
    project.write(".coverage", "")
    os.utime(script, (1, 1))
    seen = {fingerprint()}
    assert seen == {before}
    for change in (
        lambda: project.write("README.md", marked.format("") + ">>> 1"),
        lambda: project.write("data/report.json", "{}"),
        lambda: script.chmod(0o755),
        lambda: script.rename(script.with_name("other.sh")),
        lambda: script.symlink_to("other.sh"),
    ):
        change()
        assert fingerprint() not in seen
        seen.add(fingerprint())


def test_a_test_tool_that_the_pins_lack_is_left_out_if_it_stops_the_command(moving):
    moving.wheel("plugin", "1.0", "raise SystemExit('It does not suit these pins.')")
    moving.write("requirements-dev.txt", "plugin")
    moving.write(
        "try_it.py",
        "import importlib.util, lib\n"
        "importlib.util.find_spec('plugin') and __import__('plug' + 'in')\n"
        "assert lib.f() == 1\n",
    )
    result = moving.ask(*UPGRADE, "--command", "python try_it.py")
    assert (result.code, [each["kind"] for each in result.json["findings"]]) == (
        1,
        ["command-failed"],
    )


def test_a_project_that_does_not_build_is_tested_from_its_folder(moving):
    moving.write("pyproject.toml", "[build-system]\nrequires = []\nbuild-backend = 'gone'")
    moving.write("app.py", "import lib\nif __name__ == '__main__': assert lib.f() == 1")
    moving.write("apiwitness.toml", "command = 'python app.py'")
    result = moving.ask(*UPGRADE)
    assert (result.code, result.json["command"]["a"]) == (1, 0)
    assert "does not build" in " ".join(result.json["not_checked"])


def test_no_file_hands_out_the_users_rights(project):
    project.write("apiwitness.toml", "allow_builds = true\nscheduler = 'tcp://127.0.0.1:9'")

    def granted(**typed):
        options = load_settings(folder=project.folder, **typed).options
        return options.allow_builds, bool(options.scheduler)

    assert granted() == (False, False)
    assert granted(allow_builds=True) == (True, False)
    assert granted(trusts_file=True) == (True, True)
