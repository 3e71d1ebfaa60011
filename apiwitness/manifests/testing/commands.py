"""Find the command that runs a project's tests in an environment that is already installed."""

import contextlib
import itertools
import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...support.errors import InputError
from ...support.files import read_text, shown_path
from ..models import Manifest
from .pytest_options import pytest_configuration
from .recipes import Recipe, all_recipes
from .steps import LARGEST_SCRIPT, Step, is_literal

# What may stand before the test runner, and only chooses its environment or measures it.
LAUNCHER = re.compile(
    r"python[\d.]*|py|coverage3?|uv|poetry|pdm|pipenv|hatch|rye|pixi|xvfb-run|\$.*"
)
OWN_RUNNER = re.compile(r"(run[_-]?tests?|tests?)\.py")
# The options that choose tests or their settings, with whether each takes a value. The others are
# for reports, speed or stopping early, and may need what is not installed.
PYTEST_OPTIONS = {
    **dict.fromkeys(
        ("-m", "-k", "-c", "-p", "-o", "--ignore", "--ignore-glob", "--deselect"), True
    ),
    **dict.fromkeys(("--ds", "--dc", "--import-mode", "--asyncio-mode", "--doctest-glob"), True),
    **dict.fromkeys(("--doctest-modules", "--pyargs"), False),
}
UNITTEST_OPTIONS = dict.fromkeys(
    ("-s", "-p", "-t", "-k", "--start-directory", "--pattern", "--top-level-directory"), True
)
DJANGO_OPTIONS = dict.fromkeys(
    ("--settings", "--pythonpath", "--configuration", "--tag", "--exclude-tag", "--pattern"), True
)
# Variables that steer tools or their output, and not the project.
TOOL_VARIABLE = re.compile(
    r"(?i)(PYTHON(?!PATH$)|PYTEST|PY_|PIP|UV|POETRY|PDM|TOX|NOX|HATCH|COV|CODECOV|GITHUB|GH_).*"
    r"|.*(COLORS?|_VERSION)|CI|OS|TERM|PATH|HOME|PREFIX"
)
TEST_FILE = re.compile(r"test.*\.py|.*_tests?\.py")
FOR_PYTEST = re.compile(
    r"(?m)^((import|from) pytest|(async )?def test|class Test\w*(\(object\))?:)"
)
NOT_SEARCHED = ("node_modules", "site-packages", "build", "dist", "docs", "doc", "examples")
MOST_FOLDERS = 20_000
MOST_FILES = 200


class FoundCommand(NamedTuple):
    """A project's test command."""

    text: str
    recipe: Recipe | None = None
    """None if it is only the usual one for such test files."""


def find_command(found: Manifest) -> FoundCommand | None:
    """The command that the project's own recipes come to, else the one that suits its tests."""
    for recipe in all_recipes(found):
        if text := command_of(recipe, found.folder):
            return FoundCommand(text, recipe)
    text = _usual_command(found)
    return FoundCommand(text) if text else None


def command_of(recipe: Recipe, project: Path) -> str | None:
    """The recipe's first step that runs tests of that project, without the tools around it."""
    for step in recipe.steps:
        is_inside = step.folder.resolve().is_relative_to(project.resolve())
        if is_inside and os.path.isdir(step.folder) and (words := _runner(step)):
            variables = [
                f"{name}={shlex.quote(value)} "
                for name, value in step.variables.items()
                if name.isidentifier() and is_literal(value) and not TOOL_VARIABLE.fullmatch(name)
            ]
            place = shown_path(step.folder.resolve(), project.resolve())
            return _in_folder(place, "".join(variables) + shlex.join(words))
    return None


def _in_folder(place: str, command: str) -> str:
    return command if place == "." else f"cd {shlex.quote(place)} && {command}"


def _runner(step: Step) -> list[str] | None:
    # A program may be called by its path in some virtual environment.
    names = [re.sub(r"^\$\{\w+\}(?=\w)", "", word).rpartition("/")[2] for word in step.words]
    if "install" in names or "add" in names or "--version" in names:
        return None
    for at, (word, name) in enumerate(zip(step.words, names, strict=True)):
        before, rest = step.words[at - 1] if at else "", step.words[at + 1 :]
        module = ["python", "-m"] if before == "-m" else []
        is_file = is_literal(word) and os.path.isfile(step.folder / word)
        if name in ("pytest", "py.test") and before not in ("--with", "--group", "--extra"):
            kept = _kept(rest, PYTEST_OPTIONS, step.folder)
            return [*module, "pytest", *kept, *_overrides(step.folder)]
        if module and name == "unittest":
            return [*module, name, *_kept(rest, UNITTEST_OPTIONS, step.folder)]
        is_django = name == "django-admin" or (module and name == "django")
        if rest[:1] == ("test",) and (is_django or (is_file and name == "manage.py")):
            program = ["-m", "django"] if is_django else [os.path.normpath(word)]
            return ["python", *program, "test", *_kept(rest[1:], DJANGO_OPTIONS, step.folder)]
        if is_file and OWN_RUNNER.fullmatch(name):
            return ["python", os.path.normpath(word)]
        if not LAUNCHER.fullmatch(names[0]) or name in ("tox", "nox", "mypy", "ruff", "flake8"):
            break
    return None


def _kept(words: Sequence[str], options: dict[str, bool], folder: Path) -> list[str]:
    """Those options, and the arguments that name tests."""
    kept: list[str] = []
    remaining, before = iter(words), ""
    for word in remaining:
        name, equals, _ = word.partition("=")
        if name in options:
            whole = [word, next(remaining, "")] if options[name] and not equals else [word]
            kept += whole if all(part and is_literal(part) for part in whole) else []
        elif not word.startswith("-") and is_literal(word):
            may_be_value = before.startswith("--") and "=" not in before and before not in options
            is_named = word == "discover" or "--pyargs" in words or _exists(word, folder)
            if is_named and (not may_be_value or re.search(r"(\b|_)tests?(/|$|\w*\.py)", word)):
                kept.append(word)
        before = "" if name in options else word
    return kept


def _exists(word: str, folder: Path) -> bool:
    """As a path or as a dotted name."""
    path = word.partition("::")[0]
    dotted = path.replace(".", "/").lstrip("/")
    places = [path, dotted, f"{dotted}.py", f"src/{dotted}"]
    return (
        bool(path) and not os.path.isabs(path) and any(os.path.exists(folder / p) for p in places)
    )


def _overrides(folder: Path) -> list[str]:
    """Stopping at the first failure hides the other tests, and a floor on coverage fails a run in
    which nothing broke."""
    options = (pytest_configuration(folder) or {}).get("addopts", "")
    stops = re.search(r"(?<!\S)(-[vqsl]*x[vqsl]*|--exitfirst|--maxfail(=\d+)?)(?!\S)", options)
    return [*(["--maxfail=0"] if stops else []), *(["--no-cov"] if "--cov" in options else [])]


def _usual_command(found: Manifest) -> str | None:
    project = found.folder
    tests = dict(itertools.islice(_test_files(project), MOST_FILES))
    if not tests:
        return None
    configured = pytest_configuration(project)
    has_fixtures = any(project.glob("conftest.py")) or any(project.glob("*/conftest.py"))
    needs_pytest = (
        configured is not None or has_fixtures or any(map(FOR_PYTEST.search, tests.values()))
    )
    managers = sorted([*project.glob("manage.py"), *project.glob("*/manage.py")], key=_depth)
    if managers and not needs_pytest:
        return _in_folder(shown_path(managers[0].parent, project), "python manage.py test")
    paths = [path.relative_to(project) for path in tests]
    if not needs_pytest and all(path.name.startswith("test") for path in paths):
        common = Path(os.path.commonpath([path.parent for path in paths]))
        for start in (Path(), common):
            if _is_discovered(paths, start, project):
                where = ["discover", "-s", start.as_posix()] if start.parts else []
                return shlex.join(["python", "-m", "unittest", *where])
    named = []
    if not {"testpaths", "python_files"} & set(configured or ()):
        # pytest takes other files only by name, and would also take what was not searched.
        usual = [path for path in paths if re.fullmatch(r"test_.*|.*_test", path.stem)]
        tops = {path.parts[0] for path in usual}
        named = sorted(tops) if tops <= {"test", "tests"} else []
        named = named if usual else [path.as_posix() for path in paths]
    return shlex.join(["python", "-m", "pytest", *named, *_overrides(project)])


def _depth(path: Path) -> int:
    return len(path.parts)


def _is_discovered(paths: Collection[Path], start: Path, project: Path) -> bool:
    """unittest looks only into packages."""
    folders = {start / folder for path in paths for folder in path.relative_to(start).parents}
    return all((project / folder / "__init__.py").is_file() for folder in folders - {start})


def _test_files(project: Path) -> Iterator[tuple[Path, str]]:
    for parent, folders, files in itertools.islice(os.walk(project), MOST_FOLDERS):
        if "pyvenv.cfg" in files or "conda-meta" in folders:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in NOT_SEARCHED)
        for path in (Path(parent, name) for name in sorted(files) if TEST_FILE.fullmatch(name)):
            with contextlib.suppress(InputError):
                text = read_text(path, LARGEST_SCRIPT, "replace") if path.is_file() else ""
                if re.search(r"\bdef test", text):
                    yield path, text
