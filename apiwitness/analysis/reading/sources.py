"""Read one file into syntax trees whose line numbers can be traced back to it."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ...support.errors import InputError
from ...support.files import (
    decode,
    decode_python,
    encoding_of,
    plain_lines,
    python_encoding,
    read_bytes,
)
from ...support.marked import without_marked_parts
from .discovery import DOCUMENTS, Role
from .documents import Passage, split_markdown, split_rst
from .syntax import Parsed, parse_file, parse_fragment

LARGEST_NOTEBOOK = 256 << 20
PYTHON_2 = re.compile(r"Missing parentheses in call to|leading zeros in decimal integer")
LARGEST_SOURCE = 16 << 20
PIECE = 1 << 20
IGNORE = re.compile(r"(?i)(?:#|<!--|\.\.)\s*apiwitness:\s*ignore(-file)?(?:\[([^\]]*)\])?")


@dataclass
class Source:
    """One file as it was read."""

    path: Path
    text: str = ""
    """For a notebook, its cells one after another."""
    trees: list[ast.Module] = field(default_factory=list)
    parsed: dict[int, str] = field(default_factory=dict)
    """The lines that the trees were parsed from, by their number in `text`."""
    prose: list[Passage] = field(default_factory=list)
    is_fragment: bool = False
    """It may use the package's classes without importing them, as a document may."""
    role: Role = "shipped"
    was_named: bool = False
    """Asked for by its own name, rather than found in a folder."""
    problem: str | None = None
    """Why some or all of it could not be read."""
    is_python_2: bool = False
    """The problem is syntax that only Python 2 has."""
    left_out: list[int] = field(default_factory=list)
    """The lines of examples or cells that are not Python."""
    cells: dict[int, tuple[int, int]] = field(default_factory=dict)
    """For each line of a notebook's text, its cell, and its line in the file."""
    draft: bytes | None = None
    """What is read in place of the file, to try an edit before it is written."""

    @property
    def is_document(self) -> bool:
        """Whether it is prose, with code only in blocks."""
        return self.path.suffix.lower() in DOCUMENTS

    @property
    def is_notebook(self) -> bool:
        """Whether it is a Jupyter notebook."""
        return self.path.suffix.lower() == ".ipynb"

    def add(self, code: Parsed, line: int = 1) -> None:
        """Take in code that starts on that line."""
        self.trees.append(ast.increment_lineno(code.tree, line - 1) if line != 1 else code.tree)
        self.parsed.update(enumerate(code.lines, line))

    @cached_property
    def lines(self) -> list[str]:
        """The lines of `text`."""
        return self.text.split("\n")

    def mentions(self, names: Collection[str]) -> bool:
        """Whether any of these words is in it, in any letter case."""
        return any(re.search(rf"(?i)\b{re.escape(name)}\b", self.text) for name in names)

    def may_import(self, names: Collection[str]) -> bool:
        """Whether it seems to import any of these packages, or nothing can be seen of it."""
        words = "|".join(map(re.escape, names))
        statement = re.compile(rf"(?:from|import(?: [\w., ]{{1,200}},)?) +(?:{words})\b")
        try:
            return any(map(statement.search, [self.text] if self.text else _pieces_of(self.path)))
        except OSError:
            return True

    def ignores(self, kind: str, first: int, last: int) -> bool:
        """Whether there is an ignore comment on these lines, or alone on the line before."""
        if not self._ignore_comments:
            return False
        covering = (self._ignore_comments.get(line) for line in (0, *range(first, last + 1)))
        return any(kinds is not None and (not kinds or kind in kinds) for kinds in covering)

    @cached_property
    def _ignore_comments(self) -> dict[int, set[str]]:
        found = {}
        for at, line in enumerate(self.lines if IGNORE.search(self.text) else (), 1):
            if comment := IGNORE.search(line):
                applies_to = 0 if comment[1] else at if line[: comment.start()].strip() else at + 1
                found[applies_to] = set(re.findall(r"[\w-]+", (comment[2] or "").lower()))
        return found


def read_source(path: Path, was_named: bool = False, draft: bytes | None = None) -> Source:
    """Read a file, or a draft of it. What goes wrong is left in its `problem`."""
    largest = LARGEST_NOTEBOOK if path.suffix.lower() == ".ipynb" else LARGEST_SOURCE
    try:
        source = parse_source(path, draft or read_bytes(path, largest))
    except InputError as error:
        source = Source(path, problem=str(error).replace(str(path), "it"))
    source.was_named, source.draft = was_named, draft
    return source


def _pieces_of(path: Path) -> Iterator[str]:
    """The text of a file that is too large to hold at once."""
    with path.open("rb") as stream:
        encoding = encoding_of(stream.read(2))
    with path.open(encoding=encoding, errors="replace") as text:
        while piece := text.read(PIECE) + text.readline(PIECE):
            yield piece


def parse_source(path: Path, content: bytes) -> Source:
    """Read the bytes of a file at that path."""
    source = Source(path)
    source.text = decode_python(content) if _is_python(path) else decode(content)
    try:
        if source.is_notebook:
            _read_notebook(source)
        elif source.is_document:
            source.text = without_marked_parts(source.text)  # our own table names what is gone
            is_rst = path.suffix.lower() == ".rst"
            code, source.prose = (split_rst if is_rst else split_markdown)(source.text)
            _read_fragments(source, code)
        else:
            _read_python(source)
    except (RecursionError, MemoryError):
        source.problem = "it is nested too deeply"
    return source


def encoding_for(path: Path, content: bytes) -> str:
    """The encoding of a file that `parse_source` could read."""
    return python_encoding(content) if _is_python(path) else encoding_of(content)


def _is_python(path: Path) -> bool:
    return path.suffix.lower() not in (*DOCUMENTS, ".ipynb")


def _read_python(source: Source) -> None:
    try:
        source.add(parse_file(source.text))
    except SyntaxError as error:
        # Notebooks saved as scripts keep their magics, and pasted sessions their prompts.
        code = parse_fragment(source.text) if "\0" not in source.text else None
        if code is None or code.skipped:
            source.problem = f"line {error.lineno or 1} is not valid Python ({error.msg})"
            source.is_python_2 = bool(PYTHON_2.search(error.msg))
        else:
            source.add(code)
    except ValueError:
        source.problem = "it is not text"


def _read_fragments(source: Source, fragments: list[Passage]) -> None:
    for fragment in fragments:
        code = parse_fragment(fragment.text.replace("\0", " "))
        left_out = sorted({fragment.line + line - 1 for line in code.skipped if line})
        imports = any(isinstance(node, ast.Import | ast.ImportFrom) for node in code.tree.body)
        if fragment.is_python or imports or not code.skipped:
            source.add(code, fragment.line)
            source.left_out += left_out


def _read_notebook(source: Source) -> None:
    try:
        cells = list(_cells(source.text))
    except (ValueError, KeyError, TypeError, AttributeError):
        source.problem = "it is not a notebook in format 3 or 4"
        return
    fragments = []
    for number, cell in enumerate(cells, 1):
        first = len(source.cells) + 1
        if cell.is_python:
            fragments.append(Passage(first, "\n".join(cell.lines), is_python=True))
        source.cells.update(enumerate(((number, line) for line in cell.file_lines), first))
    source.text = "\n".join(line for cell in cells for line in cell.lines)
    _read_fragments(source, fragments)
    if source.left_out:
        source.problem = f"part of cell {source.cells[source.left_out[0]][0]} is not valid Python"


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
