"""The requirements that a project declares for itself."""

import configparser
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ..files import read_text, read_toml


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


def _declared_lines(folder: Path) -> Iterator[str]:
    if (folder / "pyproject.toml").is_file():
        data = read_toml(folder / "pyproject.toml")
        yield from _strings(_get(data, "project", "dependencies"))
        poetry = _get(data, "tool", "poetry", "dependencies")
        for name, constraint in poetry.items() if isinstance(poetry, dict) else ():
            if name != "python" and (line := _from_poetry(name, constraint)):
                yield line
        yield from _strings(_get(data, "project", "optional-dependencies"))
    if (folder / "setup.cfg").is_file():
        parser = configparser.ConfigParser(interpolation=None)
        with contextlib.suppress(configparser.Error):
            parser.read_string(read_text(folder / "setup.cfg"))
            yield from parser.get("options", "install_requires", fallback="").splitlines()
    if (folder / "requirements.txt").is_file():
        for line in read_text(folder / "requirements.txt").replace("\\\n", " ").splitlines():
            yield re.split(r"(?:^|\s)(?:#|--)", line, maxsplit=1)[0].strip()


def _get(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _strings(value: Any) -> list[str]:
    groups = value.values() if isinstance(value, dict) else [value]
    return [
        item
        for group in groups
        if isinstance(group, list)
        for item in group
        if isinstance(item, str)
    ]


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
