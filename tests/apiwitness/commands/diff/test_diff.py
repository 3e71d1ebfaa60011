"""`apiwitness diff`: its sides, its exit codes and accepted breaks."""

import pytest

from tests.support.wheels import write_buildable

OLD, NEW = "def f(a, b=1): ...\ndef g(): ...", "def f(a): ..."
BREAKS = [("name-removed", "lib.g"), ("parameter-removed", "lib.f")]


@pytest.fixture(scope="module")
def stocked(shared_project):
    shared_project.wheel("lib", "1.0", OLD)
    shared_project.wheel("lib", "2.0", NEW)
    shared_project.wheel("lib", "3.0", "import not_installed")
    shared_project.wheel("other", "1.0", "")
    shared_project.cli("run", "lib")
    return shared_project


def changes(result):
    return [(change["kind"], change["path"]) for change in result.json["changes"]]


def test_releases_wheels_and_snapshots_are_interchangeable(stocked):
    (snapshot,) = stocked.store.glob("lib/1.0/*.json")
    for sides in (
        ["lib==1.0", "2.0"],
        ["lib<2", "2"],
        [snapshot, "lib==2.0"],
        ["lib==1.0", stocked.wheels / "lib-2.0-py3-none-any.whl"],
    ):
        result = stocked.ask("diff", *sides)
        assert (changes(result), result.code) == (BREAKS, 1)


def test_a_project_folder_is_built_from_a_copy_and_kept_out_of_the_store(stocked):
    write_buildable(stocked.folder / "work", "lib", "1.0", NEW)  # its version is not raised yet
    assert changes(stocked.ask("diff", "lib==1.0", "work")) == BREAKS
    assert not (stocked.folder / "work/litter").exists()
    assert stocked.snapshot("lib", "1.0").api.resolve("lib.g").presence == "present"


def test_additions_alone_exit_0(stocked):
    result = stocked.cli("diff", "lib==2.0", "lib==1.0")
    assert (result.code, "2 changes: 0 breaking, 0 risky and 2 safe." in result.out) == (0, True)


@pytest.mark.parametrize(
    ("side", "code", "message"),
    [
        ("lib==3.0", 3, "does not import, so nothing of it can be compared"),
        ("lib==9", 2, "No release matches"),
        ("other==1.0", 2, "different packages"),
        ("missing.whl", 2, "does not exist"),
        ("missing.json", 2, "Cannot read"),
        ("notes.json", 2, "is not a whole snapshot"),
        ("lib-4.0-py3-none-any.whl", 2, "is not a whole wheel"),
        (".", 2, "has no pyproject.toml"),
    ],
)
def test_a_side_that_cannot_be_used_is_explained(stocked, side, code, message):
    stocked.write("notes.json", "{}")
    stocked.write("lib-4.0-py3-none-any.whl", "half")
    result = stocked.cli("diff", "lib==1.0", side)
    assert (result.code, message in result.error) == (code, True), result.err


def test_accepted_breaks_pass_and_stale_entries_are_reported(stocked):
    def accept(*entries):
        tables = (
            f'[[accepted]]\nversion = "{version}"\npath = "{path}"\nreason = "unused"'
            for version, path in entries
        )
        return stocked.write("accepted.toml", "\n".join(['requirement = "lib<3"', *tables]))

    assert (
        stocked.cli(
            "diff", "lib==1.0", "2.0", "--config", accept(("2.0", "lib.f"), ("2.1", "lib.g"))
        ).code
        == 1
    )
    config = accept(("2.0", "lib.f"), ("2.0", "lib.g"), ("2.0", "lib.h"))
    result = stocked.ask("diff", "lib==1.0", "2.0", "--config", config)
    assert (result.code, [change["accepted"] for change in result.json["changes"]]) == (
        0,
        ["unused"] * 2,
    )
    assert [entry["path"] for entry in result.json["stale"]] == ["lib.h"]
    assert (
        "lib.h is accepted for 2.0, which has no such break"
        in stocked.cli("run", "--config", config).words
    )
