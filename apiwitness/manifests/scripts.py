"""Scripts that declare their dependencies inline (PEP 723)."""

import contextlib
import copy
import itertools
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import tomli

from ..support.errors import InputError
from ..support.files import read_python
from .models import Manifest, Table, table_at
from .origins import Unfollowed
from .tools.pip import add_lines
from .tools.uv import read_script_origins

OPENING, CLOSING = "# /// script", "# ///"
LARGEST_SCRIPT = 16 << 20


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
