"""Two whole environments, and the parts that read the checker's output."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiwitness.analysis.checker.comparing import CheckedEnvironment, TypeChecker
from apiwitness.analysis.checker.flagged import alternatives
from apiwitness.analysis.checker.running import CheckerSetup
from apiwitness.analysis.flow.codebase import read_codebase
from tests.support.checking import write_files
from tests.support.witnesses import in_part, snapshot_of

SOURCES = {
    "1.0": {
        "net": "class Client:\n    def close(self): ...\ndef clients() -> list[Client]: ...",
        "auth": "def token() -> bytes: ...",
    },
    "2.0": {
        "net": "class Client: ...\ndef clients() -> list[Client]: ...",
        "auth": "def token() -> str: ...",
    },
}
USE = """\
import auth, net, sys
[client.close() for client in net.clients()]
auth.token().decode()
def version():
    if sys.version_info >= (3, 12):
        return "text"
    return b"bytes"
print((version().decode(), auth.token()
    .decode().strip()))
"""


def test_each_objection_goes_to_its_package_across_two_pythons(tmp_path):
    sides = []
    for (version, packages), python in zip(SOURCES.items(), ("3.9", "3.13"), strict=True):
        write_files(tmp_path / version, {f"{name}.py": text for name, text in packages.items()})
        snapshots = [snapshot_of(text, name, version) for name, text in packages.items()]
        setup = CheckerSetup(python, "linux", (tmp_path / version,))
        sides.append(CheckedEnvironment(setup, snapshots))
    folder = tmp_path / "a, [b]: 100%"
    write_files(folder, {"use\n%0A.py": USE})
    codebase = read_codebase([Path()], folder, folder)
    with TypeChecker(codebase, tmp_path / "ca,che %2C é", 60, 1) as checker:
        found = [(o.place.line, o.package, o.problem.kind) for o in checker.compare(*sides)]
        assert checker.compare(sides[1], sides[1]) == []
    assert found == [
        (2, "net", "missing-name"),
        (3, "auth", "changed-type"),
        (8, None, "changed-type"),
        (8, "auth", "changed-type"),
    ]


def upgraded(tmp_path, old, new, use):
    """The rules that the checker finds broken on the new `lib`, and the findings that are left."""
    sides = []
    for version, text in (("1.0", old), ("2.0", new)):
        write_files(tmp_path / version, {"lib.py": text})
        setup = CheckerSetup("3.11", "linux", (tmp_path / version,))
        sides.append(CheckedEnvironment(setup, [snapshot_of(text, version=version)]))
    folder = tmp_path / "project"
    write_files(folder, {"use.py": use})
    with TypeChecker(read_codebase([Path()], folder, folder), tmp_path / "cache", 60, 1) as checker:
        return [error.rule for error in checker.errors(sides[1].setup)], checker.compare(*sides)


def test_an_error_in_a_chain_of_several_lines_belongs_to_the_call_that_it_names(tmp_path):
    typed = (
        "    @overload\n    def pick(self, a: int): ...\n"
        "    @overload\n    def pick(self, a: str): ...\n"
    )
    bag = "from typing import *\nclass Bag:\n{}    def pick(self, {}): ..."
    use = "import lib\nlib.Bag().pick(\n    range(3)\n).tolist()"
    rules, findings = upgraded(tmp_path, bag.format("", "*a"), bag.format(typed, "a"), use)
    assert rules == ["no-matching-overload"]
    assert [o for o in findings if o.problem.severity == "breaking"] == []


@pytest.mark.parametrize(
    ("display", "expected"),
    [
        ("Box[int | str] | None", ["instance Box", "instance None"]),
        ("(Client & ~AlwaysFalsy) | Unknown", ["instance Client", "instance Unknown"]),
        ("Client & Other", ["instance Unknown"]),
        ('Literal["a | b]"] | Literal[b"c", 1]', ["instance str", "instance bytes"]),
        ("Literal[Mode.FAST]", ["instance Mode"]),
        ("<class 'Box[int]'> | type[lib.core.Client]", ["class Box", "class lib.core.Client"]),
        ("<module 'lib.core'>", ["module lib.core"]),
        ("def load(text: str) -> int", ["function load"]),
        ("bound method Box[int].take(key: a.b) -> None", ["method Box.take"]),
        ("bound method <class 'Box'>.make() -> Box", ["method Box.make"]),
        ("(int, /) -> str", ["instance Unknown"]),
    ],
)
def test_a_type_is_read_as_its_alternatives(display, expected):
    assert [" ".join(one) for one in alternatives(display)] == expected


@given(st.lists(st.sampled_from([*"[]()<>\\\"'~.A", " | ", " & ", "->", "Literal[", "def "])))
def test_any_text_is_read_as_some_type(pieces):
    assert alternatives("".join(pieces))


def test_a_class_that_a_module_serves_is_not_taken_for_the_other_things_it_serves(tmp_path):
    served = (
        "class _Old: ...\nclass Table: ...\n_table = Table()\n"
        "def __getattr__(name):\n"
        "    if name == 'Old': return _Old\n"
        "    if name == 'table': return _table\n"
        "    raise AttributeError(name)"
    )
    rules, findings = upgraded(tmp_path, "class Old: ...", served, "from lib import Old\nOld()")
    assert rules == ["not-callable"]
    assert findings == []


@pytest.mark.parametrize("is_partial", [False, True])
@pytest.mark.parametrize("below", ["", "class Table(Base):\n    size = 0\n"])
def test_a_member_that_getattr_hides_is_found_in_a_class_that_no_import_reaches(
    tmp_path, is_partial, below
):
    top = "def table():\n    from .tables import Table\n    return Table()"
    serving = "    def __getattr__(self, name): raise AttributeError(name)\n"
    table = f"class {'Base' if below else 'Table'}:\n{serving}{below}"
    sides = []
    for version, member in (("1.0", "    def append(self): ..."), ("2.0", "")):
        files = {"lib/__init__.py": top, "lib/tables.py": table + member}
        write_files(tmp_path / version, files)
        snapshot = snapshot_of(files, version=version)
        sides.append(
            CheckedEnvironment(
                CheckerSetup("3.11", "linux", (tmp_path / version,)),
                [in_part(snapshot, ["lib"]) if is_partial else snapshot],
                lambda package, names: dict.fromkeys(names, "absent"),
            )
        )
    write_files(folder := tmp_path / "project", {"use.py": "import lib\nlib.table().append()"})
    with TypeChecker(read_codebase([Path()], folder, folder), tmp_path / "cache", 60, 1) as checker:
        assert [one.problem.path for one in checker.compare(*sides)] == ["lib.tables.Table.append"]


def test_the_baseline_is_not_widened_for_an_attribute_that_it_never_mentions(tmp_path):
    files = {"lib/__init__.py": "", "lib/shapes.py": "class Text:\n    def draw(self): ..."}
    sides = []
    for version, member in (("1.0", "    tag = 1"), ("2.0", "    pass")):
        write_files(tmp_path / version, {**files, "other.py": f"class Text:\n{member}"})
        part = in_part(snapshot_of(files, version=version), ["lib"])
        sides.append(
            CheckedEnvironment(CheckerSetup("3.11", "linux", (tmp_path / version,)), [part])
        )
    write_files(folder := tmp_path / "project", {"use.py": "import lib, other\nother.Text().tag"})
    with TypeChecker(read_codebase([Path()], folder, folder), tmp_path / "cache", 60, 1) as checker:
        assert [error.rule for error in checker.errors(sides[1].setup)] == ["missing-attribute"]
        checker.compare(*sides)
    assert "lib.shapes" in sides[0].snapshots[0].api.left_out.texts
