"""What a project's tests need installed."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from reconcile.versions import spell_requirement

from ..models import MALFORMED, Manifest
from ..origins import Unfollowed
from ..project import without_conflicts
from ..pythons import applies, nearest_python
from ..tools.pip import add_file, is_compiled, source_of
from .commands import command_of
from .recipes import Recipe, all_recipes, declared_recipes
from .steps import Step, is_literal

TESTING = re.compile(r"(unit-?|py)?tests?|testing|dev(el(op(ment)?)?)?")
BESIDE_TESTS = ("test/requirements.txt", "tests/requirements.txt")
# What recipes install to set up, lint and report. It would only narrow what can be tried.
NOT_FOR_TESTS = re.compile(
    r"(pip|uv|wheel|build|twine|poetry|pdm|pipenv|hatch|flit|tox|nox|virtualenv|pre-commit|codecov"
    r"|coveralls|flake8|ruff|black|isort|pylint|pytest-github)(-.*)?"
)
INSTALLER = re.compile(r"(?:.*/)?(pip|uv|poetry|pdm)3? (?:install|sync|run)")
# After any other option, a word may be its value.
FLAGS = re.compile(
    r"-[Uqve]+|--(upgrade|quiet|system|user|pre|editable|force-reinstall|no-(?!bin).*)"
)
OTHER_INDEX = re.compile(r"(?i)^-[if]$|index|find.links")


def lines_for_testing(found: Manifest, additions: Iterable[str] = ()) -> list[str]:
    """What the project needs to run, what it sets aside for its tests, and the additions."""
    lines = [
        str(declared.requirement)
        for declared in found.requirements
        if declared.role == "shipped" or TESTING.fullmatch(declared.group)
        if not declared.is_locked
    ]
    more = [line for name in BESIDE_TESTS for line in _file_lines(found.folder / name, found)]
    if recipe := next((r for r in declared_recipes(found) if command_of(r, found.folder)), None):
        more += _installed_by(recipe, found)
    own = _with_own_extras([*lines, *_lacking(more, lines, found)], found)
    return list(dict.fromkeys(overruled(own, _with_own_extras(additions, found))))


def overruled(lines: Iterable[str], additions: Sequence[str]) -> Iterator[str]:
    """The project's lines, and the user's additions, whose ranges take the place of theirs."""
    limited = limited_by(additions)
    for line in lines:
        if canonicalize_name((requirement := Requirement(line)).name) in limited:
            requirement.specifier = SpecifierSet()
            line = str(requirement)
        yield line
    yield from additions


def limited_by(additions: Iterable[str]) -> set[str]:
    """The packages of which those lines say which release is meant."""
    needs = map(Requirement, additions)
    return {canonicalize_name(need.name) for need in needs if need.specifier}


def lines_to_add(found: Manifest, chosen: Recipe | None) -> list[str]:
    """What the chosen recipe installs beyond `lines_for_testing`. A task or a make target seldom
    installs anything, so the next recipe that does, and that runs tests, speaks for it."""
    testing = (recipe for recipe in all_recipes(found) if _may_test(recipe, found.folder))
    installs = (_installed_by(recipe, found) for recipe in filter(None, [chosen, *testing]))
    lines = _lacking(next(filter(None, installs), []), lines_for_testing(found), found)
    # The configuration takes neither URLs nor markers.
    python = nearest_python(found.requires_python)
    needs = (need for need in map(Requirement, lines) if not need.url)
    return [spell_requirement(need) for need in needs if applies(need.marker, python)]


def _may_test(recipe: Recipe, project: Path) -> bool:
    """A job may run its tests as a task, such as `make test`."""
    calls_task = any(s.words[-1] in ("test", "tests") and s.folder == project for s in recipe.steps)
    return calls_task or command_of(recipe, project) is not None


def _lacking(lines: Iterable[str], present: Iterable[str], found: Manifest) -> list[str]:
    """Those of the lines that bring a package or an extra that is not there yet."""

    def parts(lines: Iterable[str]) -> set[tuple[str, str]]:
        needs = map(Requirement, _with_own_extras(lines, found))
        return {(canonicalize_name(n.name), extra) for n in needs for extra in ("", *n.extras)}

    there = parts(present)
    return [line for line in dict.fromkeys(lines) if parts([line]) - there]


def _with_own_extras(lines: Iterable[str], found: Manifest) -> list[str]:
    """The lines, with each such as `project[extra]` replaced by what that extra needs."""
    waiting, taken, plain = list(lines), set[str](), []
    for line in waiting:
        requirement = Requirement(line)
        if canonicalize_name(requirement.name) not in found.names:
            plain.append(line)
            continue
        for extra in sorted(set(map(canonicalize_name, requirement.extras)) - taken):
            taken.add(extra)
            waiting += _group_lines(extra, found)
    return list(dict.fromkeys(plain))


def _group_lines(group: str, found: Manifest) -> list[str]:
    members = (d for d in found.requirements if d.group == canonicalize_name(group))
    return [str(declared.requirement) for declared in members if not declared.is_locked]


def _file_lines(path: Path, found: Manifest) -> list[str]:
    """A requirements file's lines. Pins that a tool compiled are no limits, and what comes from a
    place that the project does not declare must not be looked up by its name."""
    read = Manifest(found.folder, found.names)
    if os.path.isfile(path := source_of(path)):
        add_file(read, path, "development")
    if {i.address for i in read.origins.indexes} - {i.address for i in found.origins.indexes}:
        return []
    is_pinned = is_compiled(path)
    return [
        f"{declared.name}; {declared.requirement.marker or ''}".removesuffix("; ")
        if is_pinned
        else str(declared.requirement)
        for declared in read.requirements
        if not isinstance(read.origins.of(declared.name), Unfollowed)
    ]


def _installed_by(recipe: Recipe, found: Manifest) -> list[str]:
    lines = (line for step in recipe.steps for line in _installed_in(step, found))
    return [line for line in lines if _is_wanted(Requirement(line), found)]


def _is_wanted(need: Requirement, found: Manifest) -> bool:
    with contextlib.suppress(*MALFORMED):  # a marker may parse and have no meaning
        applies(need.marker, nearest_python(found.requires_python))
        name = canonicalize_name(need.name)
        return name in found.names or not NOT_FOR_TESTS.fullmatch(name)
    return False


def _installed_in(step: Step, found: Manifest) -> Iterator[str]:
    pairs = enumerate(map(" ".join, itertools.pairwise(step.words[:5])))
    calls = [(call[1], at) for at, pair in pairs if (call := INSTALLER.fullmatch(pair))]
    if not calls or step.folder.resolve() != found.folder.resolve():
        return
    tool, words = calls[-1][0], step.words[calls[-1][1] + 2 :]
    options = [word.partition("=")[0] for word in words if word.startswith("-")]
    is_public = not any(map(OTHER_INDEX.search, [*options, *step.variables]))
    for option, value in _arguments(words):
        if option in ("-r", "--requirement", "--with-requirements") and is_public:
            yield from _file_lines(step.folder / value, found) if is_literal(value) else ()
        elif option == "--all-extras":
            declared = without_conflicts(found).requirements
            yield from _extras(sorted({d.group for d in declared if d.role == "optional"}), found)
        elif option in ("--extra", "--extras", "-E"):
            yield from _extras(re.split(r"[ ,]+", value), found)
        elif option in ("--group", "-G") or (option == "--with" and tool != "uv"):
            yield from (line for name in value.split(",") for line in _group_lines(name, found))
        elif option == "--with" or (not option and tool == "pip"):
            if own := re.fullmatch(r"\./?\[(.*)\]", value):
                yield from _extras(re.split(r"[ ,]+", own[1]), found)
            elif is_public:
                yield from _named(value, step.folder)


def _arguments(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each option with its value, and each other word with no option."""
    pending = ""
    for word in words:
        if not word.startswith("-"):
            yield pending, word
            pending = ""
            continue
        option, _, value = ("-r", "", word[2:]) if word[:2] == "-r" else word.partition("=")
        pending = "" if value or FLAGS.fullmatch(option) else option
        if value or option == "--all-extras":
            yield option, value


def _extras(names: Iterable[str], found: Manifest) -> list[str]:
    """As one requirement on the project itself, which stays true when an extra changes."""
    known = [name for name in names if name and _group_lines(name, found)]
    if known and found.names:
        return [f"{min(found.names)}[{','.join(map(canonicalize_name, known))}]"]
    return [line for name in known for line in _group_lines(name, found)]


def _named(word: str, folder: Path) -> Iterator[str]:
    """A requirement on the index. A version that a matrix fills in is left out."""
    with contextlib.suppress(InvalidRequirement):
        requirement = Requirement(word if is_literal(word) else re.split(r"[<>=~!]", word)[0])
        is_place = word.endswith((".whl", ".gz", ".zip")) or os.path.exists(folder / word)
        if not (requirement.url or is_place):
            yield str(requirement)
