"""`reproduce` never loses the environment that it is to replace."""

import subprocess

import pytest

from apiwitness.commands.reproduce import MARK, replacing
from apiwitness.support.errors import InputError
from tests.support.waiting import wait_for


def test_the_old_environment_works_while_the_new_is_made_and_after_a_kill(project, index):
    for version in ("1.0", "2.0"):
        script = {
            f"lib-{version}.data/scripts/which-lib": f"#!python\nimport lib; print({version})"
        }
        index.add("lib", version, {"lib/__init__.py": "", **script})
        project.write(f"{version}.txt", f"lib=={version}")

    def installed():
        command = ["bash", "-c", "source env/bin/activate; which-lib; echo $VIRTUAL_ENV"]
        version, place = subprocess.check_output(command, cwd=project.folder, text=True).split()
        assert place == str(project.folder / "env")
        return version

    project.cli("reproduce", "1.0.txt", "--into", "env")
    command = project.command("reproduce", "2.0.txt", "--into", "env")
    # Resolving reads the wheel too, so it hangs only once the new environment is begun.
    index.faults["lib-2.0"] = lambda: "hang" if any(project.folder.glob(".env*/new")) else None
    with subprocess.Popen(command, cwd=project.folder, env=project.env) as process:
        wait_for(lambda: any(project.folder.glob(".env*/new/pyvenv.cfg")))
        assert installed() == "1.0"
        process.kill()
    index.faults.clear()
    wait_for(lambda: not project.processes())
    assert installed() == "1.0"
    assert project.cli("reproduce", "2.0.txt", "--into", "env").code == 0
    assert (installed(), list(project.folder.glob(".env*"))) == ("2.0", [])


def test_a_kill_between_the_two_renames_is_undone_by_the_next_run(tmp_path):
    into, old = tmp_path / "env", tmp_path / f".env{MARK}/old"
    old.mkdir(parents=True)
    (old / MARK).write_text("the good one")
    with pytest.raises(ZeroDivisionError), replacing(into, tmp_path / "cache") as place:
        assert (place != into, (into / MARK).read_text()) == (True, "the good one")
        with (
            pytest.raises(InputError, match="Another `reproduce`"),
            replacing(into, tmp_path / "cache"),
        ):
            pass
        raise ZeroDivisionError
    assert ((into / MARK).read_text(), old.parent.exists()) == ("the good one", False)
