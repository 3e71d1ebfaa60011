"""Each rule against real snapshots, with a witness that shows the interpreter agrees."""

import re
import shlex
import subprocess
import sys

import pytest

from apiwitness.environments.uv import uv_program
from reconcile.api import Api
from reconcile.changes.compare import compare
from reconcile.changes.rules import CATALOGUE
from reconcile.changes.subjects import Calls, ClassPair, Pair, Upgrade
from reconcile.serialization import decode_snapshot
from tests.support import cases
from tests.support.cases import root_of
from tests.support.witnesses import api_of, snapshot_bytes

RULE_CASES = cases.load("rule_cases.toml")
QUIET_CASES = cases.load("quiet_cases.toml")
IN_CODE = {
    name: case for name, case in {**RULE_CASES, **QUIET_CASES}.items() if "install" not in case
}
RULES = {rule.name: rule for rule in CATALOGUE}
SIDES = {"old": "1.0", "new": "2.0"}
EVENT_BASES = [f"{root_of(name)}.Event" for name in IN_CODE if name.startswith("event")]


@pytest.fixture(scope="module")
def releases():
    """All the cases at once, each as a top-level package of one distribution."""
    contents = {}
    for side, version in SIDES.items():
        files = {}
        for name, case in IN_CODE.items():
            files.update(cases.files_of(case[side], root_of(name)))
        contents[side] = snapshot_bytes(files, "cases", version, requires=["pydantic"])
    return contents


@pytest.fixture(scope="module")
def upgrade(releases):
    old, new = (decode_snapshot(releases[side]).api for side in SIDES)
    return compare(old, new, EVENT_BASES).model_dump(mode="json")


def within(entries, name):
    root = root_of(name)
    return [
        {**e, "path": e["path"].replace(root, "lib")}
        for e in entries
        if e["path"].partition(".")[0] == root
    ]


def works(code, folder, isolated=False):
    return cases.run(code, folder, isolated).returncode == 0


def works_on(side, case, tmp_path):
    for path, source in cases.files_of(case[side], "lib").items():
        (tmp_path / side / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / side / path).write_text(source)
    return works("import lib\n" + case["witness"], tmp_path / side)


def assert_only_change(changes, name):
    case, severity = RULE_CASES[name], RULES[name].severity
    relevant = [c for c in changes if c["severity"] != "safe" or severity == "safe"]
    found = [(c["kind"], c["severity"], c["path"], c["parameter"]) for c in relevant]
    assert found == [(name, severity, case["path"], case.get("parameter"))]


def test_every_rule_has_a_case_and_a_text():
    assert list(RULE_CASES) == list(RULES)
    assert all(rule.description for rule in CATALOGUE)


@pytest.mark.parametrize("name", [name for name in RULE_CASES if name in IN_CODE])
def test_a_rule_finds_its_case_once(name, upgrade, tmp_path):
    assert_only_change(within(upgrade["changes"], name), name)
    is_addition = RULES[name].severity == "safe"
    assert works_on("old", RULE_CASES[name], tmp_path) != is_addition
    assert works_on("new", RULE_CASES[name], tmp_path) == is_addition


@pytest.mark.parametrize("name", [name for name in RULE_CASES if name not in IN_CODE])
def test_a_rule_about_installing_finds_its_case_once(name, project):
    case = RULE_CASES[name]
    for version in SIDES.values():
        project.wheel("engine", version, "class Motor: ...")
    outcomes = []
    for side, version in SIDES.items():
        project.wheel("lib", version, case[side], **case.get(f"{side}_metadata", {}))
        arguments = shlex.split(case["install"])
        arguments[0] += f"=={version}"
        target = project.base / side
        install = [
            uv_program(),
            "pip",
            "install",
            "--no-config",
            "--python",
            sys.executable,
            "--target",
            str(target),
        ]
        installed = subprocess.run(
            [*install, *arguments, *project.source], env=project.env, capture_output=True
        )
        outcomes.append(
            installed.returncode == 0
            and works(case.get("witness", "import lib"), target, isolated=True)
        )
    assert outcomes == ([False, True] if RULES[name].severity == "safe" else [True, False])
    old, new = (
        api_of(case[side], version=version, **case.get(f"{side}_metadata", {}))
        for side, version in SIDES.items()
    )
    assert_only_change(compare(old, new).model_dump()["changes"], name)


@pytest.mark.parametrize("name", QUIET_CASES)
def test_no_false_alarm(name, upgrade, tmp_path):
    case = QUIET_CASES[name]
    assert works_on("old", case, tmp_path)
    assert works_on("new", case, tmp_path)
    alarms = [
        (c["severity"], c["kind"])
        for c in within(upgrade["changes"], name)
        if c["severity"] != "safe"
    ]
    assert alarms == [("risky", kind) for kind in case.get("risky", [])]
    assert [gap["path"] for gap in within(upgrade["not_checked"], name)] == case.get(
        "not_checked", []
    )


@pytest.mark.parametrize("side", SIDES)
def test_every_rule_is_silent_on_unchanged_code(side, releases):
    first = decode_snapshot(releases[side]).api
    # Copies, since `compare` asks nothing about a member that is the same object on both sides.
    second = Api(first.package, {key: s.model_copy() for key, s in first.symbols.items()})
    assert compare(first, second, EVENT_BASES).changes == ()


@pytest.mark.parametrize("side", SIDES)
def test_every_rule_about_calls_is_silent_on_an_unchanged_signature(side, releases):
    """`compare` asks these rules only where the parameters differ, so they are asked here."""
    api = decode_snapshot(releases[side]).api
    upgrade = Upgrade(api, api, {}, {}, ())
    rules = [rule for rule in CATALOGUE if rule.subject is Calls]
    subjects = [
        Calls((ClassPair if s.kind == "class" else Pair)(upgrade, s.path, s, s))
        for s in api.symbols.values()
        if s.parameters
    ]
    assert len(rules) > 5 and len(subjects) > 30
    assert [hit for rule in rules for subject in subjects for hit in rule.find(subject)] == []


def test_a_move_says_where_to(upgrade):
    moves = [
        c
        for name in ("name-moved", "module-moved")
        for c in within(upgrade["changes"], name)
        if c["severity"] == "breaking"
    ]
    assert [re.sub(r"lib_\w+", "lib", change["new"]) for change in moves] == [
        "lib.storage.Redis",
        "lib.text",
    ]


def test_subclasses_and_aliases_are_listed_with_the_one_change(upgrade):
    names = ("member-removed", "parameter-removed", "name-removed")
    also = [within(upgrade["changes"], name)[0]["also"][0].partition(".")[2] for name in names]
    assert also == ["DiskStore.flush", "PooledClient", "open_connection"]


def test_the_manual_page_is_current():
    assert cases.PAGE.read_text(encoding="utf-8") == cases.rules_page()


def test_a_downgrade_does_not_call_gone_what_has_yet_to_arrive(releases):
    old, new = (decode_snapshot(releases[side]).api for side in SIDES)
    messages = [change.message for change in compare(new, old).changes]
    assert "the function is still missing" in messages
    assert [message for message in messages if "gone" in message] == []
