"""Requirements as pip takes them: single lines, files, and folders of files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ...support.files import read_text
from ..markers import applies, nearest_python
from ..models import ROLES, DeclaredRequirement, Manifest, Role, role_of_extra
from ..origins import Origins
from ..references import EDITABLE, direct_reference
from ..requirement_files import INCLUDE, Line, origins_in, requirement_lines

FILE_NAME = re.compile(r"(?i)(?:(.*)[-_.])?requirements(?:[-_.](.*))?\.(?:in|txt|pip)")
SHIPPED = ("", "base", "common", "core", "default", "main", "app", "install", "runtime")
DEPLOYED = ("prod", "production")
NOT_REQUIREMENTS = re.compile(r"(?i)readme|license|constraints?\b")


def add_line(found: Manifest, line: str, role: Role, file: Path, group: str = "") -> None:
    """Add one requirement. One that gives a path or a URL is never to be looked up by name."""
    with found.reading(file, f"'{line}'"):
        reference = direct_reference(line.strip(), file.parent)
        if reference and (reference.name is None or reference.name in found.names):
            above = direct_reference(line.strip(), found.folder)  # as in requirements/dev.txt
            reference = above if above and above.name else reference
        if reference is None:
            found.requirements.append(DeclaredRequirement(Requirement(line), role, file, group))
        elif reference.name is None:
            found.cannot_read(file, f"'{line}'", "the name of the package there is not known")
        elif reference.name not in found.names:
            marker = f" ; {reference.marker}" if reference.marker else ""
            is_standard = line.startswith(reference.name[0]) and " @ " in line and "://" in line
            requirement = Requirement(line if is_standard else reference.name + marker)
            found.requirements.append(DeclaredRequirement(requirement, role, file, group))
            if applies(reference.marker, nearest_python(found.requires_python)):
                found.origins.by_package.setdefault(reference.name, reference.origin)


def add_lines(found: Manifest, lines: Any, role: Role, file: Path, group: str = "") -> None:
    """Add a TOML list of requirements."""
    if not isinstance(lines, list):
        found.cannot_read(file, f"'{group or 'dependencies'}'", "it is not a list")
        return
    for line in lines:
        add_line(found, line, role, file, group)


def add_file(found: Manifest, path: Path, role: Role, group: str = "") -> None:
    """Add a requirements file, with its includes, constraints and indexes."""
    lines: list[Line] = []
    with found.reading(path, "the rest of the file"):
        for line in requirement_lines(read_text(path), path):
            lines.append(line)  # one at a time, to keep those before a missing include
    first = len(found.requirements)
    limits = Manifest(found.folder, found.names, origins=found.origins, unread=found.unread)
    for line in lines:
        if INCLUDE.fullmatch(line.text):
            found.cannot_read(line.path, f"line {line.number}", "it includes a file from a URL")
        elif not line.text.startswith("-") or EDITABLE.match(line.text):
            text = line.text if "://" in line.text else line.expanded
            add_line(limits if line.is_constraint else found, text, role, line.path, group)
    added = found.requirements[first:]
    ranges = {d.name: d.requirement.specifier for d in limits.requirements if _is_plain(d)}
    for declared in added:
        if not declared.requirement.url:
            declared.requirement.specifier &= ranges.get(declared.name, "")
    _add_origins(found, origins_in(lines), added, role)


def _is_plain(declared: DeclaredRequirement) -> bool:
    return declared.requirement.marker is None


def _add_origins(
    found: Manifest, origins: Origins, added: list[DeclaredRequirement], role: Role
) -> None:
    """The `--index-url` of a file such as requirements-gpu.txt is for that file's packages."""
    shipped = {declared.name for declared in found.requirements if declared.role == "shipped"}
    if role != "shipped" and shipped:
        origins.no_index = False
        known = {index.address for index in found.origins.indexes}
        for at, index in enumerate(origins.indexes):
            if index.default and index.address not in known:
                origins.indexes[at] = index = replace(index, default=False, explicit=True)
                origins.by_package = {d.name: index for d in added if d.name not in shipped}
    found.origins = found.origins.over(origins)


def read_requirement_files(found: Manifest, folder: Path) -> None:
    """Add the files in the folder and its `requirements` folder, with roles from their names."""
    files = [(_role(group), path, group) for path, group in _files(folder)]
    # A compiled file pins what its source gives as ranges, so the source comes first.
    files.sort(key=lambda f: (ROLES.index(f[0]), f[2] in DEPLOYED, f[1].suffix != ".in", f[2]))
    for role, path, group in files:
        add_file(found, path, role, "" if role == "shipped" else group)


def _role(group: str) -> Role:
    return "shipped" if group in (*SHIPPED, *DEPLOYED) else role_of_extra(group)


def _files(folder: Path) -> Iterator[tuple[Path, str]]:
    inner = folder / "requirements"
    for path in sorted([*folder.glob("*"), *inner.glob("*"), *inner.glob("*/*")]):
        if named := FILE_NAME.fullmatch(path.name):
            words = list(named.groups(""))
        elif path.parent != folder and path.suffix in (".txt", ".in", ".pip"):
            words = [path.stem]
        else:
            continue
        words = [*([] if path.parent in (folder, inner) else [path.parent.name]), *words]
        group = canonicalize_name("-".join(filter(None, words)))
        if path.is_file() and not NOT_REQUIREMENTS.search(group):
            yield path, group
