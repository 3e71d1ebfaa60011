"""What a project declares, whichever tool's files it is written in."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from packaging.errors import ExceptionGroup as PackagingErrors
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ..support.errors import InputError
from ..support.redaction import printable, without_urls
from .origins import Origins

Role = Literal["shipped", "optional", "development"]
ROLES: tuple[Role, ...] = ("shipped", "optional", "development")
Table = dict[str, Any]
# What reading a table of the wrong shape, or a malformed requirement or marker, raises.
MALFORMED = (KeyError, IndexError, TypeError, AttributeError, ValueError, RecursionError)
DEVELOPMENT_WORDS = re.compile(
    r"dev(el(op(ment)?)?)?|tests?|testing|docs?|documentation|lint(ing|ers?)?|typing|types?|mypy"
    r"|typecheck(ing)?|ci|qa|local|build|release|coverage|bench(marks?)?|style|format|tox|nox"
)


@dataclass(frozen=True)
class DeclaredRequirement:
    """One requirement, and what the project needs it for."""

    requirement: Requirement
    role: Role
    file: Path
    group: str = ""
    """The extra, group or kind of requirements file that it is in."""
    alternatives: tuple[SpecifierSet, ...] = ()
    """The sides of Poetry's `||`. The requirement's own range then spans the gaps between them."""
    is_locked: bool = False
    """A pin that pip-compile chose for tests or docs. It says what is in use, and asks nothing."""

    @property
    def name(self) -> str:
        """The canonical name of the required package."""
        return canonicalize_name(self.requirement.name)


@dataclass
class Manifest:
    """All that a project's files say about its dependencies."""

    folder: Path
    names: set[str] = field(default_factory=set)
    """The canonical names of the project itself, and of every member of its workspace."""
    requires_python: str | None = None
    requirements: list[DeclaredRequirement] = field(default_factory=list)
    """For every platform and Python, so they keep their markers."""
    origins: Origins = field(default_factory=Origins)
    unread: list[str] = field(default_factory=list)
    """A sentence about each declaration that could not be read."""
    locks: list[Path] = field(default_factory=list)
    """The project's lock file, else the files that pip-compile wrote, the shipped ones first."""
    conflicts: list[list[str]] = field(default_factory=list)
    """Sets of extras or groups, of which only one can be installed."""
    is_script: bool = False
    """It is that of scripts with inline dependencies, which do not run in the project."""

    def limit_python(self, specifier: str) -> None:
        """Narrow `requires_python`, as each member of a workspace may."""
        both = SpecifierSet(self.requires_python or "") & specifier
        self.requires_python = ",".join(sorted(set(map(str, both)), reverse=True)) or None

    def cannot_read(self, file: Path, what: str, why: str) -> None:
        """Record a declaration that is left out, so that the user is told."""
        place = Path(os.path.relpath(file, self.folder)).as_posix()
        what, why = (printable(without_urls(text[:2000]))[:200] for text in (what, why))
        self.unread.append(f"{place}: {what} was not read: {why.rstrip('.')}.")

    @contextlib.contextmanager
    def reading(self, file: Path, what: str) -> Iterator[None]:
        """Record a failure to read one declaration, and go on to the next."""
        try:
            yield
        except PackagingErrors as errors:
            self.cannot_read(file, what, str(errors.exceptions[0]).partition("\n")[0])
        except (InputError, ValueError) as error:
            self.cannot_read(file, what, str(error).partition("\n")[0])
        except MALFORMED:
            self.cannot_read(file, what, "it does not have the form that its tool documents")


def role_of_extra(name: str) -> Role:
    """Extras such as `test` and `docs` are older than dependency groups, and stand for them."""
    words = canonicalize_name(name).split("-")
    return "development" if any(map(DEVELOPMENT_WORDS.fullmatch, words)) else "optional"


def table_at(data: Any, *keys: str) -> Table:
    """The table under those keys, or an empty one."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
