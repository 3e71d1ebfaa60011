"""Walk a lock whose markers stand only on the edges between its packages."""

from collections import defaultdict
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ..models import Manifest
from ..pythons import applies
from ..tools.pdm import read_pdm
from ..tools.poetry import read_poetry
from ..tools.standard import read_standard
from .models import Context


class Vertex(NamedTuple):
    """A locked package, with what it needs."""

    name: str
    version: str
    pythons: SpecifierSet
    needs: list[Requirement]
    extras: list[str]
    """A lock lists an optional dependency only if its extra was asked for, so all of them hold."""


def beside(context: Context) -> Manifest:
    """What the pyproject.toml beside a lock declares."""
    found = Manifest(context.folder)
    for read in (read_standard, read_poetry, read_pdm):
        read(found, context.pyproject, context.folder / "pyproject.toml")
    return found


def needed_here(vertices: list[Vertex], project: Manifest, python: str) -> list[bool]:
    """Whether each is installed. Packages that nothing asks for count as the project's own list."""
    by_name: defaultdict[str, list[Vertex]] = defaultdict(list)
    for vertex in vertices:
        by_name[canonicalize_name(vertex.name)].append(vertex)
    roots = [declared.requirement for declared in project.requirements]
    # A requirement of an extra may test for that extra.
    for declared in project.requirements:
        if "extra" in str(marker := declared.requirement.marker) and applies(
            marker, python, [declared.group]
        ):
            roots.append(Requirement(f"{declared.name}{declared.requirement.specifier}"))
    asked = {
        canonicalize_name(need.name)
        for needs in (roots, *(v.needs for v in vertices))
        for need in needs
    }
    roots += [Requirement(name) for name in by_name if name not in asked]
    # Packages that are needed only by each other have no root to be reached from.
    anywhere = {name for name, _ in _reach(by_name, roots, None)}
    roots += [Requirement(name) for name in by_name if name not in anywhere]
    reached = _reach(by_name, roots, python)
    return [(canonicalize_name(vertex.name), vertex.version) in reached for vertex in vertices]


def _reach(
    by_name: dict[str, list[Vertex]], roots: list[Requirement], python: str | None
) -> set[tuple[str, str]]:
    """The names and versions that the roots lead to. Without a Python, markers are set aside."""
    reached: dict[str, str] = {}
    waiting = [(need, list[str]()) for need in roots]
    for need, extras in waiting:
        name = canonicalize_name(need.name)
        same = by_name.get(name)
        if not same or name in reached or (python and not applies(need.marker, python, extras)):
            continue
        reached[name] = max(
            reversed(same),
            key=lambda vertex: (
                not python or vertex.pythons.contains(python, True),
                need.specifier.contains(vertex.version, True),
            ),
        ).version
        # PDM lists a package once more for each set of extras.
        taken = [v for v in same if not python or v.version == reached[name]]
        waiting += [(further, vertex.extras) for vertex in taken for further in vertex.needs]
    return set(reached.items())
