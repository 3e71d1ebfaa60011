"""The requirements in pyproject.toml, a Pipfile, and a script's inline metadata."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit
from packaging.utils import canonicalize_name
from tomlkit.items import String

from ...support.installed import PYTHON
from ..models import MALFORMED, Table, table_at
from ..project import CLOSING, OPENING
from ..ranges import alternatives
from ..tools import pipenv, poetry
from .models import Edit, Entry, Page, Place, parse

# A dependency with one of these keys does not come from an index.
DIRECT = {"git", "hg", "svn", "bzr", "path", "file", "url"}


def pyproject(text: str, file: Path) -> Page:
    """The standard tables, and those of uv, Poetry, PDM, Hatch and Flit."""
    document = tomlkit.parse(text)
    project, tools = table_at(document, "project"), table_at(document, "tool")
    flit, uv = table_at(tools, "flit", "metadata"), table_at(tools, "uv")
    hatch = [table_at(env) for env in table_at(tools, "hatch", "envs").values()]
    lists = [
        project.get("dependencies"),
        flit.get("requires"),
        *table_at(project, "optional-dependencies").values(),
        *table_at(flit, "requires-extra").values(),
        *table_at(document, "dependency-groups").values(),
        uv.get("dev-dependencies"),
        *table_at(tools, "pdm", "dev-dependencies").values(),
        *(env.get(key) for env in hatch for key in ("dependencies", "extra-dependencies")),
    ]
    own = table_at(tools, "poetry")
    tables = [
        table_at(own, "dependencies"),
        table_at(own, "dev-dependencies"),
        *(table_at(group, "dependencies") for group in table_at(own, "group").values()),
    ]
    places = [
        *_python(project, "requires-python", file),
        *_python(flit, "requires-python", file),
        *(place for at, one in enumerate(lists) for place in _listed(one, file, at)),
        *(p for at, one in enumerate(tables, len(lists)) for p in _keyed(one, file, at, True)),
        *_listed(uv.get("constraint-dependencies"), file, -1, is_constraint=True),
    ]
    return Page(document.as_string, places)


def pipfile(text: str, file: Path) -> Page:
    """Every category, and `[requires]`."""
    document = tomlkit.parse(text)
    tables = (table_at(document, key) for key in document if key not in pipenv.NOT_PACKAGES)
    places = [place for at, one in enumerate(tables) for place in _keyed(one, file, at, False)]
    for key in ("python_version", "python_full_version"):
        places += _python(table_at(document, "requires"), key, file)
    return Page(document.as_string, places)


def script(text: str, file: Path) -> Page:
    """The `# /// script` block, of which only the lines that change are written anew."""
    lines = text.split("\n")
    bare = [line.rstrip() for line in lines]
    start = end = bare.index(OPENING) + 1
    for at in range(start, len(lines)):
        if bare[at][:2] not in ("#", "# "):
            break
        end = at if bare[at] == CLOSING else end
    written = {line[2:]: line for line in lines[start:end]}
    document = tomlkit.parse("".join(f"{line[2:]}\n" for line in lines[start:end]))

    def whole() -> str:
        block = (written.get(line, f"# {line}") for line in document.as_string().split("\n")[:-1])
        return "\n".join([*lines[:start], *block, *lines[end:]])

    limits = table_at(document, "tool", "uv").get("constraint-dependencies")
    places = [
        *_python(document, "requires-python", file),
        *_listed(document.get("dependencies"), file, 0),
        *_listed(limits, file, -1, is_constraint=True),
    ]
    return Page(whole, places)


def _python(table: Table, key: str, file: Path) -> Iterator[Place]:
    """A Pipfile's bare `3.9` stands for all of that series."""
    if isinstance(written := table.get(key), str):
        star = ".*" if key == "python_version" and written[:1].isdigit() else ""
        with contextlib.suppress(ValueError):
            alternatives(written + star)
            yield Place(
                Entry(file, PYTHON, written + star),
                lambda edit: _put(table, key, edit.bound.removesuffix(star)),
            )


def _listed(lines: Any, file: Path, part: int, is_constraint: bool = False) -> Iterator[Place]:
    for at, line in enumerate(lines if isinstance(lines, list) else ()):
        if isinstance(line, str) and (found := parse(str(line))):
            head, bound, tail = (
                line[: found.start],
                line[found.start : found.end],
                line[found.end :],
            )

            def change(edit: Edit, at: int = at, head: str = head, tail: str = tail) -> None:
                if head.rstrip().endswith("(") and not edit.bound:
                    head, tail = head.rstrip("( "), tail.lstrip().removeprefix(")")
                _put(lines, at, head + edit.bound + tail)

            def add(edit: Edit, like: str = line) -> None:
                lines.append(_string(edit.name + edit.bound, like))

            entry = Entry(file, found.name, bound, found.marker, is_constraint, part=part)
            yield Place(entry, change, add)


def _keyed(table: Table, file: Path, part: int, is_poetry: bool) -> Iterator[Place]:
    """`name = "^1"`, `name = {version = "^1"}`, or a list of such tables."""
    for key, value in list(table.items()):
        for each in value if isinstance(value, list) else [value]:
            holder, slot = (each, "version") if isinstance(each, dict) else (table, key)

            def change(edit: Edit, holder: Table = holder, slot: str = slot) -> None:
                _put(holder, slot, edit.bound or "*")

            def add(edit: Edit) -> None:
                table[edit.name] = edit.bound or "*"

            with contextlib.suppress(*MALFORMED):
                details = each if isinstance(each, dict) else {}
                bound = str(holder.get(slot, "*")).strip()
                alternatives(bound)
                marker = (poetry if is_poetry else pipenv).marker_of(details)
                if not DIRECT & details.keys():
                    name = canonicalize_name(key)
                    entry = Entry(file, name, "" if bound == "*" else bound, marker, part=part)
                    yield Place(entry, change, None if name == PYTHON else add)


def _put(holder: Any, slot: int | str, text: str) -> None:
    holder[slot] = _string(text, holder[slot] if isinstance(slot, int) else holder.get(slot))


def _string(text: str, like: object) -> String:
    """In the same quotes."""
    is_literal = isinstance(like, String) and like.type.is_literal() and "'" not in text
    return tomlkit.string(text, literal=is_literal)
