"""What a project declares: its names, its Python, its requirements and where they come from."""

import contextlib
import copy
import itertools
import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import tomli
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ..support.errors import InputError
from ..support.files import read_python
from .locks import lock_files, locked_origins
from .models import ROLES, DeclaredRequirement, Manifest, Role, Table, table_at
from .origins import Index, Origin, Origins, Unfollowed
from .pixi import read_pixi
from .pythons import applies, nearest_python
from .ranges import exact_version, gaps
from .tools.pdm import read_pdm
from .tools.pip import add_lines, read_requirement_files
from .tools.pipenv import read_pipfile
from .tools.poetry import read_poetry
from .tools.setuptools import read_setuptools
from .tools.standard import read_standard
from .tools.uv import (
    find_workspace,
    read_pyproject,
    read_script_origins,
    read_uv,
    read_uv_origins,
    workspace_of,
)

OPENING, CLOSING = "# /// script", "# ///"
LARGEST_SCRIPT = 16 << 20


def read_project_manifest(folder: Path) -> Manifest:
    """All that the project's files declare. At the root of a workspace, that of every member."""
    folder = Path(os.path.abspath(folder))
    found = Manifest(folder)
    workspace = find_workspace(found, folder)
    everyone = [workspace.root, *workspace.members]
    found.names = set(workspace.named)
    for member in everyone if folder == workspace.root else [folder]:
        _read_member(found, member)
    read_uv_origins(found, workspace, folder)
    found.locks = lock_files(workspace.root)[:1] or found.locks
    found.requirements = [declared for declared in found.requirements if _is_sound(found, declared)]
    found.origins = found.origins.over(Origins())
    found.unread = list(dict.fromkeys(found.unread))
    return found


def own_names(folder: Path) -> set[str]:
    """The canonical names of the project, and of every member of its workspace."""
    return set(workspace_of(folder).named)


def _read_member(found: Manifest, folder: Path) -> None:
    data, file = read_pyproject(folder), folder / "pyproject.toml"
    first = len(found.requirements), len(found.unread)
    for read in (read_standard, read_poetry, read_pdm, read_uv):
        read(found, data, file)
    project = table_at(data, "project")
    is_dynamic = "dependencies" in str(project.get("dynamic")).replace("optional-dependencies", "")
    if "dependencies" not in project or "optional-dependencies" in str(project.get("dynamic")):
        read_setuptools(found, folder)
    read_pipfile(found, folder)
    read_pixi(found, data, folder)
    read_requirement_files(found, folder)
    is_filled = any(declared.role == "shipped" for declared in found.requirements[first[0] :])
    if is_dynamic and not is_filled and len(found.unread) == first[1]:
        found.cannot_read(file, "the list of dependencies", "only a build would tell it")


def _is_sound(found: Manifest, declared: DeclaredRequirement) -> bool:
    """A marker may parse and still have no meaning, as when it orders two words."""
    with found.reading(declared.file, f"the marker of {declared.name}"):
        applies(declared.requirement.marker, nearest_python(found.requires_python))
        return True
    return False


def declared_origins(found: Manifest) -> Origins:
    """Where the project's packages come from, by its declarations and then by its lock file."""
    locked = locked_origins(found.locks, nearest_python(found.requires_python))
    # Authors compare their own published releases, so being the project is no bar by itself.
    locked.by_package = {k: o for k, o in locked.by_package.items() if k not in found.names}
    origins = found.origins.over(locked)
    for declared in found.requirements:
        if origin := origins.of(declared.name):
            origins.by_package[declared.name] = origin
    if all(index.explicit for index in origins.indexes):  # the public index is the only one anyway
        origins.by_package = {k: o for k, o in origins.by_package.items() if not _is_public(o)}
    return origins


def _is_public(origin: Origin) -> bool:
    return isinstance(origin, Index) and origin.is_public


def dependencies(
    found: Manifest, roles: Collection[Role] = ROLES, python: str | None = None
) -> dict[str, DeclaredRequirement]:
    """What the project needs of others here, by canonical name, without markers.

    A package has its most binding role. Of several kinds of file the first counts, since the
    ranges in pyproject.toml come before the pins in requirements.txt. The members of a workspace
    are installed together, so their ranges all hold.
    """
    python = python or nearest_python(found.requires_python)
    chosen: dict[str, DeclaredRequirement] = {}
    for declared in sorted(found.requirements, key=lambda declared: ROLES.index(declared.role)):
        requirement = copy.copy(declared.requirement)
        is_wanted = declared.role in roles and declared.name not in found.names
        if declared.is_locked or not (
            is_wanted and applies(requirement.marker, python, [declared.group])
        ):
            continue
        requirement.marker = requirement.url = None
        first = chosen.setdefault(declared.name, replace(declared, requirement=requirement))
        both = first.requirement.specifier & requirement.specifier
        is_peer = (first.file.name, first.group) == (declared.file.name, declared.group)
        if is_peer and first.requirement is not requirement and not both.is_unsatisfiable():
            first.requirement.specifier = both
            first.requirement.extras = first.requirement.extras | requirement.extras
    return chosen


def without_conflicts(found: Manifest) -> Manifest:
    """The manifest with only the first of the extras or groups that exclude each other."""
    dropped: set[str] = set()
    for choices in found.conflicts:
        dropped.update([choice for choice in choices if choice not in dropped][1:])
    return replace(found, requirements=[d for d in found.requirements if d.group not in dropped])


def exact_pins(found: Manifest, python: str | None = None) -> dict[str, str]:
    """What any of the project's files pins, as requirements.txt may beside a pyproject.toml."""
    python = python or nearest_python(found.requires_python)
    found = without_conflicts(found)
    chosen = dependencies(found, python=python)
    pins: dict[str, str] = {}
    for declared in sorted(found.requirements, key=lambda declared: ROLES.index(declared.role)):
        name, requirement = declared.name, declared.requirement
        version = exact_version(requirement.specifier)
        is_indexed = name not in found.names and not isinstance(found.origins.of(name), Unfollowed)
        if version and is_indexed and applies(requirement.marker, python, [declared.group]):
            allowed = chosen.get(name, declared).requirement.specifier
            if allowed.contains(version, prereleases=True):
                pins.setdefault(name, version)
    return pins


def lock_like_pins(found: Manifest) -> dict[str, str]:
    """The pins in requirements files. Like a lock's, they would move with a package's upgrade."""
    declared = (d for d in dependencies(found).values() if d.file.suffix == ".txt")
    return {d.name: pin for d in declared if (pin := exact_version(d.requirement.specifier))}


def declared_requirements(
    found: Manifest, roles: Collection[Role] = ROLES, python: str | None = None
) -> dict[str, Requirement]:
    """Those of the project's `dependencies` that come from an index, by canonical name."""
    return {
        name: declared.requirement
        for name, declared in dependencies(found, roles, python).items()
        if not isinstance(found.origins.of(name), Unfollowed)
    }


def left_unchecked(found: Manifest) -> list[str]:
    """A sentence for each declaration that was not read, or whose source cannot be followed."""
    return found.unread + [
        f"{name} is not looked up by its name, since it is {origin.why}."
        for name in dependencies(found)
        if isinstance(origin := found.origins.of(name), Unfollowed)
    ]


def exact_range(declared: DeclaredRequirement, releases: Iterable[Version]) -> SpecifierSet:
    """The declared range, less those of the releases that lie between its alternatives."""
    between = gaps(declared.alternatives, releases) if declared.alternatives else ""
    return declared.requirement.specifier & between


def inline_metadata(path: Path) -> Table | None:
    """The tables in a script's `# /// script` block; None for any other file."""
    lines: list[str] = []
    if path.suffix.lower() in ("", ".py", ".pyw") and path.is_file():
        with contextlib.suppress(InputError):  # reading the code reports it
            lines = [line.rstrip() for line in read_python(path, LARGEST_SCRIPT).split("\n")]
    if OPENING not in lines:
        return None
    start = lines.index(OPENING) + 1
    comments = list(itertools.takewhile(lambda line: line[:2] in ("#", "# "), lines[start:]))
    ends = [at for at, line in enumerate(comments) if line == CLOSING]
    if not ends:
        raise InputError(
            f"{path}, line {start}: this block is not closed. Begin each of its lines "
            f"with `# `, and end it with `{CLOSING}`."
        )
    if OPENING in lines[start:]:
        raise InputError(f"{path} has two `{OPENING}` blocks. Join them.")
    try:
        # Blank lines make an error name the line of the script.
        return tomli.loads("\n" * start + "\n".join(line[2:] for line in comments[: ends[-1]]))
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"The `{OPENING}` block of {path} is not valid TOML: {error}. Correct that line."
        ) from error


def with_scripts(project: Manifest, paths: Iterable[Path]) -> Manifest:
    """The manifest that holds for those paths.

    If all are scripts, it is theirs alone, since a script runs apart from the project around it.
    Among other paths, a script adds to the project's requirements.
    """
    blocks = {path: inline_metadata(path) for path in paths}
    scripts = {path: block for path, block in blocks.items() if block is not None}
    if not scripts:
        return project
    found = copy.deepcopy(project)
    if len(scripts) == len(blocks):
        indexed = project.origins.by_package.items()
        found = Manifest(project.folder, is_script=True)
        found.origins = replace(
            found.origins.over(project.origins),
            by_package={name: o for name, o in indexed if not isinstance(o, Unfollowed)},
        )
    for path, block in scripts.items():
        add_lines(found, block.get("dependencies", []), "shipped", path)
        read_script_origins(found, table_at(block, "tool", "uv"), path)
        if found.is_script:
            with found.reading(path, "'requires-python'"):
                found.limit_python(block.get("requires-python", ""))
        if (lock := path.with_name(f"{path.name}.lock")).is_file():
            (found.locks if found.is_script or found.locks else []).append(lock)
    return found
