"""Learn from a project's entry points which of its modules holds a framework's settings.

A framework is told that by a variable which is named after it, as `DJANGO_SETTINGS_MODULE` is.
Or the tests hand it the settings, in a call of `settings.configure`.
"""

import contextlib
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..analysis.reading.sources import Source
from ..support.errors import InputError
from ..support.files import read_text

VARIABLE = r"\b([A-Z][A-Z0-9]*_(?:[A-Z0-9]+_)*SETTINGS(?:_[A-Z0-9]+)*)"
# In code, a configuration file or a shell line: `"X", "a.b"`, `["X"] = "a.b"`, `X=a.b`, `X: a.b`.
ASSIGNMENT = re.compile(rf"""{VARIABLE}["'\]]* *[=:,]\s*["']?([A-Za-z_][\w.]*)""")
# The settings of the tests come first, since they need no secret and no service.
CONFIGURATION = (
    *("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"),
    *("manage.py", "*/pytest.ini", "*/manage.py"),
)
SURROUNDINGS = ("Makefile", ".env.example", ".github/workflows/*.y*ml", ".travis.yml", "Dockerfile")
CONFIGURE = re.compile(r"(?m)^[ \t]*settings\.configure\(")
SETTINGS_IMPORT = re.compile(r"(?m)^\s*from (\w+)[\w.]* import .*\bsettings\b")
OPTION = re.compile(r"--(?:ds|settings)[= ]([A-Za-z_][\w.]*)")
MOST_TRIED = 3


class FrameworkSettings(NamedTuple):
    """A module of settings, and how the framework is told of it."""

    file: Path
    root: Path
    """The folder from which it is imported."""
    package: str
    """The framework's top-level module."""
    variables: tuple[tuple[str, str], ...] = ()
    line: int = 0
    """That of the call in the file which configures the framework, if no variable does."""
    beside: Path | None = None
    """The folder of the script that names it, from which Python would import too."""


def find_framework_settings(
    project: Path, sources: Collection[Source], roots: Sequence[Path]
) -> list[FrameworkSettings]:
    """All that the project names, the likeliest first."""
    code = [(source.path, source.text) for source in sources if source.role != "other"]
    code.sort(key=lambda found: (found[0].name != "manage.py", len(found[0].parts), found[0]))
    found: list[FrameworkSettings] = []
    for path, text in (*_texts(project, CONFIGURATION), *code, *_texts(project, SURROUNDINGS)):
        for variable, name in ASSIGNMENT.findall(text) if "SETTINGS" in text else ():
            folders = (folder for folder in path.parents if folder.is_relative_to(project))
            named = _named(variable, name, (*folders, project / "src", *roots))
            beside = path.parent if path.suffix == ".py" and "__main__" in text else None
            found += (one._replace(beside=beside) for one in named)
    # An add-on may name settings only for its sample site, which need not load here.
    variables = [variable for one in found[:1] for variable, _ in one.variables]
    for path, text in (each for each in code if "test" in each[0].name):
        if (call := CONFIGURE.search(text)) and (imported := SETTINGS_IMPORT.search(text)):
            line = text.count("\n", 0, call.start()) + 1
            found.append(FrameworkSettings(path, project, imported[1], line=line))
    found += (one for name in variables for one in _of_tests(name, project, sources, roots))
    firsts = {one._replace(beside=None): one for one in reversed(found)}
    return sorted(firsts.values(), key=found.index)


def guess_settings(
    errors: Iterable[str], project: Path, sources: Iterable[Source], roots: Sequence[Path]
) -> list[FrameworkSettings]:
    """Those of the tests, for the variable that an error asks for."""
    asked = (name for error in errors for name in re.findall(rf"variable {VARIABLE}", error))
    variable = next(asked, None)
    return _of_tests(variable, project, sources, roots) if variable else []


def _of_tests(
    variable: str, project: Path, sources: Iterable[Source], roots: Sequence[Path]
) -> list[FrameworkSettings]:
    """The modules that an option of the tests names, and then the tests' modules of settings."""
    texts = _texts(project, (*CONFIGURATION, *SURROUNDINGS))
    names = [name for _, text in texts for name in OPTION.findall(text)]
    files = sorted(s.path for s in sources if s.role == "test" and "settings" in s.path.stem)
    names += (".".join(file.relative_to(project).with_suffix("").parts) for file in files)
    return [one for name in names for one in _named(variable, name, (project, *roots))]


def likeliest_for(file: Path, found: Sequence[FrameworkSettings]) -> tuple[FrameworkSettings, ...]:
    """The settings to try for a module, until one of them loads: first those nearest above it."""
    nearest = sorted(found, key=lambda one: -len(one.root.parts) * file.is_relative_to(one.root))
    return tuple(nearest[:MOST_TRIED])


def _named(variable: str, name: str, roots: Iterable[Path]) -> list[FrameworkSettings]:
    """The settings in the project's module of that name, if it has one."""
    for root in roots:
        module = root.joinpath(*name.split("."))
        for file in filter(os.path.isfile, (module / "__init__.py", Path(f"{module}.py"))):
            package = variable.partition("_")[0].lower()
            return [FrameworkSettings(file, root, package, ((variable, name),))]
    return []


def _texts(project: Path, patterns: Iterable[str]) -> Iterator[tuple[Path, str]]:
    for path in (path for pattern in patterns for path in sorted(project.glob(pattern))):
        with contextlib.suppress(InputError, OSError):
            yield path, read_text(path, errors="replace")
