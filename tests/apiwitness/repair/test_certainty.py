"""No edit changes what a program does: each caller is run before `--fix`, and again after it.

All the shims are modules of one package and all the callers are one project, so one run does.
"""

import contextlib
import random
import re
import sys
import warnings
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from tests.support.checking import write_files
from tests.support.index import Index

pytestmark = pytest.mark.reads_only
HEAD = "import functools, warnings\ndef warn(text): warnings.warn(text, DeprecationWarning)\n"
SEED, GENERATED = 22, 120


class Case(NamedTuple):
    old: str
    new: str
    program: str
    must_be_fixed: bool = False
    reason: str = ""


def written_cases():
    text = Path(__file__).with_name("shim_cases.txt").read_text()
    _, *parts = re.split(r"(?m)^=== (.*)\n", text)
    for title, body in zip(parts[::2], parts[1::2], strict=True):
        old, new, program = re.split(r"(?m)^---\n", body)
        both, _, old = old.rpartition("+++\n")
        reason, _, name = title.removeprefix("left: ").rpartition(" | ")
        yield name, Case(both + old, both + new, program, not reason, reason)


NEW = "def new(a, b=2, c=None): return a, b, c\n"
VALUES = ["1", "0", "None", "'text'", "[3, 1]", "same(None)", "same(0)", "same(7)"]
DECORATORS = """
def deprecated(change):
    def decorate(f):
        @functools.wraps(f)
        def wrapper(*args, **kwargs):
            warn("old is renamed to new")
            return change(f(*args, **kwargs))
        return wrapper
    return decorate
"""


def a_function(draw):
    """Half of them only hand their arguments on. The rest differ from that in one way or two."""
    flaws = draw.sample(range(7), draw.choice([0, 0, 1, 2]))

    def part(at, plain, *flawed):
        return draw.choice(flawed) if at in flaws else plain

    order = part(0, "a, b={}, c=None", "a, c=None, b={}").format(part(1, "2", "3", "None"))
    first = part(2, "a", "str(a)", "[a]", "a or 1")
    rest = draw.choice(["b, c", "b=b, c=c", "c=c, b=b", "b, c=c"])
    rest = part(3, rest, "c, b", "b", "b, c=True", "b=c, c=b")
    before = part(4, "pass", "if b is None: b = 2", "if not a: return None", "c = c or ()")
    result = part(5, "{}", "list({})", "{}[::-1]", "({}, 0)").format(f"new({first}, {rest})")
    harmless = draw.choice(["", "@deprecated(lambda result: result)"])
    decorator = part(6, harmless, "@deprecated(list)", "@deprecated(lambda result: result[0])")
    old = f"{decorator}\ndef old({order}):\n warn('old is renamed to new')\n {before}\n return {result}"
    given = [draw.choice(VALUES) for _ in range(draw.randint(1, 3))]
    given += [f"c={draw.choice(VALUES)}"] * (len(given) == 1 and draw.random() < 0.5)
    use = draw.choice(["m.old({})", "m.old({})", "same(m.old)({})"]).format(", ".join(given))
    return Case(NEW + DECORATORS + old, NEW, use, must_be_fixed=not flaws)


def a_keyword(draw):
    default = draw.choice(["None", "30"])
    unset, test = draw.choice(
        [("_UNSET", "old is not _UNSET")] * 2 + [("None", "old is not None"), ("None", "old")]
    )
    value = draw.choice(["old"] * 3 + ["[old]", "not old", "old or 5"])
    old = (
        f"_UNSET = object()\ndef f(new={default}, old={unset}):\n if {test}:\n"
        f"  warn('old is renamed to new')\n  new = {value}\n return new"
    )
    new, use = f"def f(new={default}): return new", f"m.f(old={draw.choice(VALUES)})"
    return Case(old, new, use, must_be_fixed=(unset, value) == ("_UNSET", "old"))


def generated_cases():
    draw = random.Random(SEED)
    for number in range(GENERATED):
        case = draw.choice([a_function, a_function, a_keyword])(draw)
        program = f"import MOD as m\ndef same(x): return x\nout({case.program})\n"
        yield f"generated {number}", case._replace(program=program)


WRITTEN = dict(written_cases())
CASES = WRITTEN | dict(generated_cases())
NUMBERS = {name: number for number, name in enumerate(CASES)}


def files_of(part):
    """The files of one release, or of the project."""
    files = {} if part == "program" else {"lib/__init__.py": ""}
    for name, case in CASES.items():
        module, user = f"lib.m{NUMBERS[name]}", f"use{NUMBERS[name]}"
        text = getattr(case, part).replace("MOD", module).replace("USE", user)
        first, *rest = re.split(r"(?m)^# file: (.*)\n", text)
        others = dict(zip(rest[::2], rest[1::2], strict=True))
        if part == "program":
            files |= {f"{user}.py": first, **others}
        else:
            modules = {module: first, **others}
            if modules.pop(f"{module} is gone", None) is not None:
                del modules[module]
            for key, code in modules.items():
                needs_head = "warn" in code or "functools" in code
                files[f"{key.replace('.', '/')}.py"] = HEAD * needs_head + code
    return files


def output_of(program, release, project):
    said = []
    with (
        mock.patch.dict(sys.modules),
        mock.patch.object(sys, "path", [str(release), *sys.path]),
        contextlib.chdir(project),
        warnings.catch_warnings(action="ignore"),
    ):
        exec(program, {"out": lambda *values: said.append(repr(values))})
    return said


class Outcome(NamedTuple):
    before: list
    after: list | None
    """None if the program was left alone."""
    findings: list


@pytest.fixture(scope="module")
def outcomes(shared_project):
    user, index = shared_project, Index(shared_project.base / "served")
    for year, (version, part) in enumerate({"1.0": "old", "2.0": "new"}.items(), 2020):
        index.add("lib", version, files_of(part), f"{year}-01-01T00:00:00Z")
        write_files(user.base / part, files_of(part))
        user.write(f"{part}.txt", f"lib=={version}")
    user.use_index(index)
    write_files(user.folder, programs := files_of("program"))
    options = "--from", "old.txt", "--to", "new.txt", "--format", "json"
    findings = user.cli("upgrade", "--fix", *options).json["findings"]
    index.close()

    def outcome(name):
        file = f"use{NUMBERS[name]}.py"
        edited = (user.folder / file).read_text()
        is_edited = edited != programs[file]
        return Outcome(
            output_of(programs[file], user.base / "old", user.folder),
            output_of(edited, user.base / "new", user.folder) if is_edited else None,
            [f for f in findings if f["file"] == file and f["severity"] == "breaking"],
        )

    return outcome


def check(case, outcome):
    assert outcome.before
    assert outcome.findings
    assert {finding["fixed"] for finding in outcome.findings} == {outcome.after is not None}
    if case.must_be_fixed or outcome.after is not None:
        assert outcome.after == outcome.before, (case, outcome.findings[0]["hint"])


@pytest.mark.parametrize("name", WRITTEN)
def test_each_kind_of_shim(outcomes, name):
    case, outcome = CASES[name], outcomes(name)
    check(case, outcome)
    if case.reason:
        hints = " ".join(finding["hint"] for finding in outcome.findings)
        assert case.reason in hints.partition("Not rewritten, since ")[2], hints


def test_no_edit_of_a_generated_shim_changes_the_result(outcomes):
    generated = {name: outcomes(name) for name in CASES.keys() - WRITTEN.keys()}
    for name, outcome in generated.items():
        check(CASES[name], outcome)
    left = [outcome for outcome in generated.values() if outcome.after is None]
    assert GENERATED / 4 < len(left) < GENERATED * 3 / 4
    assert all("Not rewritten, since" in outcome.findings[0]["hint"] for outcome in left)
