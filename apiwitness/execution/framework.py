"""Learn from a project's entry points which of its modules holds a framework's settings.

A framework is told that by a variable which is named after it, as `DJANGO_SETTINGS_MODULE` is.
"""

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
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


class FrameworkSettings(NamedTuple):
    """A module of settings, and how the framework is told of it."""

    file: Path
    root: Path
    """The folder from which it is imported."""
    variables: tuple[tuple[str, str], ...]

    @property
    def package(self) -> str:
        """The module that the variable is named after."""
        return self.variables[0][0].partition("_")[0].lower()


def find_framework_settings(
    project: Path, sources: Iterable[Source], roots: Sequence[Path]
) -> list[FrameworkSettings]:
    """The likeliest settings under each root, the innermost root first."""
    code = [(s.path, s.text) for s in sources if s.role != "other" and "SETTINGS" in s.text]
    code.sort(key=lambda found: (found[0].name != "manage.py", len(found[0].parts), found[0]))
    found: dict[Path, FrameworkSettings] = {}
    for path, text in (*_texts(project, CONFIGURATION), *code, *_texts(project, SURROUNDINGS)):
        folders = [folder for folder in path.parents if folder.is_relative_to(project)]
        for variable, name in ASSIGNMENT.findall(text):
            for root in (*folders, project / "src", *roots):
                module = root.joinpath(*name.split("."))
                files = module / "__init__.py", module.with_name(f"{module.name}.py")
                if file := next(filter(Path.is_file, files), None):
                    found.setdefault(root, FrameworkSettings(file, root, ((variable, name),)))
                    break
    return sorted(found.values(), key=lambda settings: -len(settings.root.parts))


def _texts(project: Path, patterns: Iterable[str]) -> Iterator[tuple[Path, str]]:
    for path in (path for pattern in patterns for path in sorted(project.glob(pattern))):
        with contextlib.suppress(InputError, OSError):
            yield path, read_text(path, errors="replace")
