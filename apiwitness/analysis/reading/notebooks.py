"""Take the cells out of a Jupyter notebook, in format 3 or 4."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...support.files import plain_lines


class Cell(NamedTuple):
    """One cell of a notebook."""

    is_python: bool
    lines: list[str]
    file_lines: list[int]
    """Where each of its lines is in the notebook's file."""


def cells_in(notebook: Any) -> list[tuple[Any, str]]:
    """Each cell of a parsed notebook, with the key that holds its text."""
    if "worksheets" in notebook:
        cells = [cell for sheet in notebook["worksheets"] for cell in sheet["cells"]]
    else:
        cells = notebook["cells"]
    return [(cell, "input" if "input" in cell else "source") for cell in cells]


def read_cells(raw: str) -> list[Cell] | None:
    """The cells in a notebook's JSON; None if it is no notebook."""
    try:
        return list(_cells(raw))
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def _cells(raw: str) -> Iterator[Cell]:
    notebook = json.loads(raw)
    metadata = notebook.get("metadata") or {}
    language = metadata.get("kernelspec", {}).get("language") or metadata.get("language", "python")
    position, file_line = 0, 1
    for cell, key in cells_in(notebook):
        lines = plain_lines("".join(cell[key]).encode(errors="replace").decode()).split("\n")
        start = raw.find(f'"{key}"', position)
        end = raw.find('"cell_type"', start + 1) % (len(raw) + 1)
        file_lines = []
        for line in lines:
            found = raw.find(json.dumps(line, ensure_ascii=False)[1:-1], max(start, position), end)
            if found >= 0:
                file_line += raw.count("\n", position, found)
                position = found + len(line)
            file_lines.append(file_line)
        if start >= position:
            file_line += raw.count("\n", position, start + 1)
            position = start + 1
        is_python = str(cell.get("language", language)).lower().startswith("python")
        yield Cell(cell["cell_type"] == "code" and is_python, lines, file_lines)
