"""Each kind of finding against real snapshots, with a witness that shows the interpreter agrees."""

import json
import shlex

import pytest

from apiwitness.analysis.kinds import CATALOGUE, KINDS
from apiwitness.analysis.problems import Problem
from tests.support import cases
from tests.support.checking import check_files, write_files
from tests.support.witnesses import snapshot_of

CASES = cases.load(cases.KIND_CASES)
IN_CODE = [name for name, case in CASES.items() if "path" in case and "arguments" not in case]
IN_COMMANDS = [name for name, case in CASES.items() if "arguments" in case]
SIDES = {"old": "1.0", "new": "2.0"}


@pytest.fixture(scope="module")
def releases():
    """All the cases at once, each as a top-level package of one distribution."""
    return [
        snapshot_of(
            {
                path: text
                for name in IN_CODE
                for path, text in cases.files_of(CASES[name][side], cases.root_of(name)).items()
            },
            "cases",
            version,
            requires=["pydantic"],
        )
        for side, version in SIDES.items()
    ]


def witness_of(name, root="lib"):
    return f"import lib\n{CASES[name]['witness']}\n".replace("lib", root)


def expected(name):
    return [(name, KINDS[name].severity, CASES[name]["path"], ["2.0"])]


def test_every_kind_has_a_case():
    assert list(CASES) == [kind.name for kind in CATALOGUE]


def test_no_problem_has_a_kind_outside_the_catalogue():
    with pytest.raises(ValueError, match="made-up"):
        Problem("made-up", "risky", "lib", "", "")


def test_no_problem_is_worse_than_its_kind():
    with pytest.raises(ValueError, match="deprecated"):
        Problem("deprecated", "breaking", "lib", "", "")


@pytest.mark.parametrize("name", [*IN_CODE, *IN_COMMANDS])
def test_a_witness_fails_only_on_the_new_release_as_its_kind_says(name, tmp_path):
    for side in SIDES:
        write_files(tmp_path / side, cases.files_of(CASES[name][side], "lib"))
    old, new = (cases.run(witness_of(name), tmp_path / side) for side in SIDES)
    assert (old.returncode, new.returncode) == (0, 1), old.stderr
    if KINDS[name].raises:
        assert new.stderr.splitlines()[-1].partition(":")[0] in KINDS[name].raises


@pytest.mark.parametrize("name", IN_CODE)
def test_a_kind_is_found_once_in_its_case(name, releases, tmp_path):
    root = cases.root_of(name)
    findings = check_files(tmp_path, {"use.py": witness_of(name, root)}, releases).findings
    found = [(f.kind, f.severity, f.path.replace(root, "lib"), list(f.releases)) for f in findings]
    assert found == expected(name)


@pytest.mark.parametrize("name", IN_CODE)
def test_a_case_is_silent_on_its_old_release_alone(name, releases, tmp_path):
    result = check_files(tmp_path, {"use.py": witness_of(name, cases.root_of(name))}, releases[:1])
    assert (result.findings, result.uses.checked > 0) == ([], True)


@pytest.mark.parametrize("name", IN_COMMANDS)
def test_a_kind_that_comes_from_running_is_found_once(name, project):
    for side, version in SIDES.items():
        project.wheel("lib", version, CASES[name][side])
    project.write("use.py", witness_of(name))
    project.write("apiwitness.toml", CASES[name].get("configuration", ""))
    if "pins" in CASES[name]:
        project.write("requirements.txt", CASES[name]["pins"])
    findings = project.ask(*shlex.split(CASES[name]["arguments"])).package["findings"]
    assert [(f["kind"], f["severity"], f["path"], f["releases"]) for f in findings] == expected(
        name
    )


def test_an_unreadable_file_is_a_kind_in_sarif(project):
    assert "SyntaxError" in cases.run(CASES["unreadable"]["witness"], project.folder).stderr
    project.wheel("lib", "1.0", "")
    project.write("use.py", CASES["unreadable"]["witness"])
    (run,) = json.loads(project.cli("check", "--against", "lib", "--format", "sarif").out)["runs"]
    assert [
        (rule["id"], rule["shortDescription"]["text"]) for rule in run["tool"]["driver"]["rules"]
    ] == [("unreadable", "A file could not be read.")]


def test_the_manual_page_is_current():
    assert cases.FINDINGS_PAGE.read_text(encoding="utf-8") == cases.findings_page()


@pytest.mark.parametrize("name", ["missing-name", "unknown-keyword", "rejected-literal"])
def test_a_handler_guards_against_the_kinds_that_raise_its_error(name, releases, tmp_path):
    root = cases.root_of(name)
    use = CASES[name]["witness"].replace("lib", root)
    files = {
        f"{error}.py": f"import {root}\ntry: {use}\nexcept {error}: pass"
        for error in ("AttributeError", "TypeError", "ValueError")
    }
    guarded = files.keys() - {f.file for f in check_files(tmp_path, files, releases).findings}
    assert guarded == {f"{KINDS[name].raises[0]}.py"}
