"""The requirements that a project declares for itself."""

import ast
import configparser
import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ..support.files import read_text, read_toml
from .requirement_files import requirement_lines

TESTING = ("test", "tests", "testing", "dev")


def declared_requirements(folder: Path) -> dict[str, Requirement]:
    """By canonical name. Where several files declare one, the first counts."""
    found: dict[str, Requirement] = {}
    for line in _declared_lines(folder):
        with contextlib.suppress(InvalidRequirement):
            requirement = Requirement(line)
            applies = requirement.marker is None or requirement.marker.evaluate({"extra": ""})
            if applies and not requirement.url:
                requirement.marker = None
                found.setdefault(canonicalize_name(requirement.name), requirement)
    return found


def lines_for_testing(folder: Path) -> Iterator[str]:
    """What the project needs to run, and what it sets aside for its tests."""
    yield from _declared_lines(folder, extras=TESTING)
    data = _manifest(folder)
    groups = _get(data, "dependency-groups")
    for name in TESTING if isinstance(groups, dict) else ():
        yield from _group(groups, name, depth=5)
        yield from _poetry_lines(_get(data, "tool", "poetry", "group", name, "dependencies"))
    yield from _strings(_get(data, "tool", "uv", "dev-dependencies"))
    for name in TESTING:
        for pattern in (
            "requirements-{}.txt",
            "requirements_{}.txt",
            "{}-requirements.txt",
            "requirements/{}.txt",
        ):
            yield from _file_lines(folder / pattern.format(name))


def _declared_lines(folder: Path, extras: Collection[str] | None = None) -> Iterator[str]:
    """With `extras` None, every optional dependency counts."""
    data = _manifest(folder)
    yield from _strings(_get(data, "project", "dependencies"))
    yield from _poetry_lines(_get(data, "tool", "poetry", "dependencies"))
    if (folder / "setup.cfg").is_file():
        parser = configparser.ConfigParser(interpolation=None)
        with contextlib.suppress(configparser.Error):
            parser.read_string(read_text(folder / "setup.cfg"))
            yield from parser.get("options", "install_requires", fallback="").splitlines()
    yield from _setup_lines(folder / "setup.py")
    yield from _file_lines(folder / "requirements.txt")
    optional = _get(data, "project", "optional-dependencies")
    for name in optional if isinstance(optional, dict) else ():
        if extras is None or name in extras:
            yield from _strings(optional[name])


def _manifest(folder: Path) -> dict[str, Any]:
    return read_toml(folder / "pyproject.toml") if (folder / "pyproject.toml").is_file() else {}


def _group(groups: Any, name: str, depth: int) -> Iterator[str]:
    entries = groups.get(name)
    yield from _strings(entries)
    for entry in entries if isinstance(entries, list) and depth else ():
        yield from _group(groups, str(_get(entry, "include-group")), depth - 1)


def _poetry_lines(table: Any) -> Iterator[str]:
    for name, constraint in table.items() if isinstance(table, dict) else ():
        if name != "python" and (line := _from_poetry(name, constraint)):
            yield line


def _setup_lines(path: Path) -> Iterator[str]:
    """Only a literal `install_requires`, since the file is not run."""
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(read_text(path) if path.is_file() else "")):
            if isinstance(node, ast.keyword) and node.arg == "install_requires":
                yield from _strings(ast.literal_eval(node.value))


def _file_lines(path: Path) -> Iterator[str]:
    if path.is_file():
        yield from (line.text for line in requirement_lines(read_text(path), path))


def _get(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _from_poetry(name: str, constraint: Any) -> str | None:
    table = constraint if isinstance(constraint, dict) else {"version": constraint}
    if not isinstance(table.get("version"), str):
        return None
    extras = ",".join(_strings(table.get("extras")))
    parts = [_poetry_range(part.strip()) for part in table["version"].split(",")]
    return f"{name}[{extras}]{','.join(filter(None, parts))}"


def _poetry_range(text: str) -> str:
    if text[:1].isdigit():
        return f"=={text}"
    if text[:1] not in ("^", "~") or text.startswith("~="):
        return "" if text == "*" else text
    try:
        release = Version(text[1:]).release
    except InvalidVersion:
        return text
    first_nonzero = next((at for at, part in enumerate(release) if part), len(release) - 1)
    raised = first_nonzero if text[0] == "^" else min(1, len(release) - 1)
    return f">={text[1:].strip()},<{'.'.join(map(str, (*release[:raised], release[raised] + 1)))}"
