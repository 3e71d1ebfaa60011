"""Read `pip freeze`, `pip list` and requirements files."""

import re
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ..declarations.requirement_files import Line, requirement_lines
from .models import Listing, applies

HEADER = re.compile(r"(?mi)^[ \t]*package[ \t]+version\b(.*)$")
EDITABLE = "an editable install"
INDEX_OPTION = re.compile(r"(-[if]|--(extra-)?index-url|--find-links|--no-index)\b")


def read_json_list(entries: list[Any]) -> Listing:
    listing = Listing("pip list")
    for entry in entries:
        if "editable_project_location" in entry:
            listing.set_aside(entry["name"], EDITABLE)
        else:
            listing.pin(entry["name"], entry["version"])
    return listing


def read_columns(text: str) -> Listing | None:
    header = HEADER.search(text)
    if header is None:
        return None
    listing = Listing("pip list")
    for line in text[header.end() :].split("\n"):
        cells = line.split()
        if len(cells) < 2 or line.lstrip().startswith(("-", "[notice]", "WARNING")):
            continue
        if "editable" in header[1].lower() and re.search(r"[/\\]", " ".join(cells[2:])):
            listing.set_aside(cells[0], EDITABLE)
        else:
            listing.pin(cells[0], cells[1])
    return listing


def read_requirements(text: str, path: Path, python: str) -> Listing:
    listing = Listing("a requirements file", complete=False)
    for line in requirement_lines(text, path):
        if problem := _add(line, listing, python):
            listing.set_aside(f"{line.file}, line {line.number}, {line.text}", problem)
    return listing


def _add(line: Line, listing: Listing, python: str) -> str | None:
    """Returns why the line cannot be used, if it cannot."""
    if re.match(r"-e\b|--editable", line.text):
        return EDITABLE
    if line.text.startswith("-"):
        return (
            "give it on the command line instead"
            if INDEX_OPTION.match(line.text)
            else "an option, which is not applied"
        )
    try:
        requirement = Requirement(line.text)
    except InvalidRequirement:
        return (
            "installed from a folder or a URL"
            if re.match(r"[.~/]|\S+://|\S+\.whl$", line.text)
            else "not a requirement"
        )
    if requirement.url or requirement.name.endswith((".whl", ".tar.gz", ".zip")):
        return "installed from a folder or a URL"
    if not applies(requirement.marker, python):
        return None
    requirement.marker = None
    name = canonicalize_name(requirement.name)
    exact = [
        part.version
        for part in requirement.specifier
        if part.operator in ("==", "===") and "*" not in part.version
    ]
    if line.is_constraint:
        listing.constraints.append(name + str(requirement.specifier))
    elif not exact:
        listing.open_requirements.append(str(requirement))
        listing.requested.add(name)
    else:
        earlier = listing.pins.get(name)
        listing.pin(name, exact[0])
        listing.hashes[name] = set(line.hashes)
        if requirement.extras:
            listing.with_extras.append(str(requirement))
        if earlier and earlier != listing.pins.get(name):
            listing.notes.append(f"It pins {name} twice; {exact[0]}, the later, was taken.")
    return None
