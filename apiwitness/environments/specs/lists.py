"""Read `pip freeze`, `pip list` and requirements files."""

import re
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ...manifests.origins import FROM_FOLDER
from ...manifests.pythons import applies
from ...manifests.ranges import exact_version
from ...manifests.references import direct_reference
from ...manifests.requirement_files import INCLUDE, Line, Opener, origins_in, requirement_lines
from .models import EDITABLE, Cause, EnvironmentSpec, LeftOut

HEADER = re.compile(r"(?mi)^[ \t]*+package[ \t]++version\b(.*)$")
ROW = re.compile(r"\s*+[A-Za-z0-9][\w.-]*+[ \t]++v?\d[\w.!+-]*+(\s|$)")
ASIDE = ("-", "#", "[notice]", "WARNING", "DEPRECATION")
# Above an editable install, `pip freeze` names the package that the path stands for.
EDITABLE_COMMENT = re.compile(r"(?m)^# Editable [^(\n]*+\(([\w.-]++)==")
NOT_A_REQUIREMENT = "not a requirement"


def read_json_list(entries: list[Any]) -> EnvironmentSpec:
    """The output of `pip list --format json`."""
    spec = EnvironmentSpec("pip list")
    for entry in entries:
        if "editable_project_location" in entry:
            spec.unfollow(entry["name"], "", EDITABLE)
        else:
            spec.pin(entry["name"], entry["version"])
    return spec


def read_columns(text: str) -> EnvironmentSpec | None:
    """The output of `pip list`. Without its header, most lines must be a name and a version."""
    header = HEADER.search(text)
    rows = [
        line
        for line in text[header.end() if header else 0 :].split("\n")
        if line.strip() and not line.lstrip().startswith(ASIDE)
    ]
    if not header and 2 * sum(bool(ROW.match(row)) for row in rows) <= len(rows):
        return None
    # A part of the list, as `grep` leaves it, lacks what its packages need.
    spec = EnvironmentSpec("pip list", complete=bool(header))
    has_paths = not header or "editable" in header[1].lower()
    for cells in (row.split() for row in rows):
        if has_paths and len(cells) > 2 and re.match(r"[/~.\\]|\w:", cells[2]):
            spec.unfollow(cells[0], "", EDITABLE)
        elif len(cells) > 1:
            spec.pin(cells[0], cells[1])
        elif not header:
            spec.leave_out_line(cells[0], "not a package and its version")
    return spec


def read_requirements(text: str, path: Path, python: str, opener: Opener) -> EnvironmentSpec:
    """A requirements or freeze file, as pip would install it under that Python."""
    lines = list(requirement_lines(text, path, opener))
    spec = EnvironmentSpec("a requirements file", complete=False, origins=origins_in(lines))
    for line in lines:
        try:
            _add(line, spec, python)
        except (ValueError, RecursionError):
            spec.leave_out_line(line.text, NOT_A_REQUIREMENT, line.place)
    for name in EDITABLE_COMMENT.findall(text):
        spec.origins.by_package[canonicalize_name(name)] = FROM_FOLDER
    # A line that gives a package's place wins over one that gives its version.
    placed = spec.origins.by_package
    spec.pins = {name: version for name, version in spec.pins.items() if name not in placed}
    for texts in (spec.open_requirements, spec.with_extras):
        texts[:] = [t for t in texts if canonicalize_name(Requirement(t).name) not in placed]
    return spec


def _add(line: Line, spec: EnvironmentSpec, python: str) -> None:
    if line.names_source:
        return
    if reference := direct_reference(line.expanded, line.path.parent):
        origin = reference.origin
        origin = EDITABLE.at(origin.location) if line.text.startswith("-") else origin
        if reference.name and applies(reference.marker, python):
            spec.unfollow(reference.name, None, origin, line.text, line.place)
        elif applies(reference.marker, python):
            spec.left_out.append(
                LeftOut("source", origin.why, None, None, origin, line.text, line.place)
            )
        return
    if line.text.startswith("-"):
        # An include from a URL hides packages; any other option does not.
        cause: Cause = "unreadable" if INCLUDE.fullmatch(line.text) else "option"
        reason = "an option, which is not applied"
        spec.left_out.append(LeftOut(cause, reason, text=line.text, place=line.place))
        return
    requirement = Requirement(line.expanded)
    if not applies(requirement.marker, python):
        return
    requirement.marker = None
    name = canonicalize_name(requirement.name)
    exact = exact_version(requirement.specifier)
    if line.is_constraint:
        spec.constraints.append(name + str(requirement.specifier))
    elif not exact:
        spec.open_requirements.append(str(requirement))
        spec.requested.add(name)
    else:
        earlier = spec.pins.get(name)
        spec.pin(name, exact)
        spec.hashes[name] = set(line.hashes)
        if requirement.extras:
            spec.with_extras.append(str(requirement))
        if earlier and earlier != spec.pins.get(name):
            spec.notes.append(f"It pins {name} twice; {exact}, the later, was taken.")
