"""Gather example code, and check each piece against the release."""

import json
import re
import sqlite3
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reconcile.api import as_users_see_them
from reconcile.snapshot import Snapshot

from ...analysis.reading.discovery import find_files
from ...analysis.reading.documents import split_markdown, split_rst
from ...analysis.reading.sources import read_source
from ...analysis.snippets import check_snippets, is_code
from ...support.redaction import printable
from ...support.words import shorten
from ..answers import Example
from ..search import searchable

SCHEMA = (
    "CREATE VIRTUAL TABLE examples USING fts5(example UNINDEXED, fails UNINDEXED, about, code, "
    "tokenize=porter)"
)
SIGN_OF_CODE = re.compile(r">>>|```|::|Examples?:")
EXAMPLE_SECTION = re.compile(r"(?m)^(Examples?|Usage):$")
LONGEST_SHOWN = 3000
CONTEXT_LINES = 6


class _Found(NamedTuple):
    origin: str
    about: str
    code: str
    before: str = ""
    """Earlier code that it builds on."""


def fill_examples(database: sqlite3.Connection, snapshot: Snapshot, folders: list[Path]) -> None:
    """Index the release's own examples, and those in the given folders."""
    found = [
        *_from_docstrings(snapshot),
        *_from_text("README", "", snapshot.api.package.readme),
        *_from_folders(folders),
    ]
    found = list({example.code: example for example in reversed(found)}.values())
    results = check_snippets([(example.before, example.code) for example in found], snapshot)
    database.execute(SCHEMA)
    for example, result in zip(found, results, strict=True):
        problems = [
            printable(f"line {f.line}: {f.message}")
            for f in result.findings
            if f.severity == "breaking"
        ]
        verdict = (
            "fails"
            if problems
            else "checked"
            if result.verdict == "compatible" and result.checked
            else "unchecked"
        )
        shown: Example = {
            "origin": printable(example.origin),
            "code": printable(shorten(example.code, LONGEST_SHOWN)),
            "verdict": verdict,
            "problems": problems[:5],
        }
        row = (
            json.dumps(shown),
            bool(problems),
            searchable(f"{example.origin} {example.about}"),
            searchable(example.code),
        )
        database.execute("INSERT INTO examples VALUES (?, ?, ?, ?)", row)


def _from_docstrings(snapshot: Snapshot) -> Iterator[_Found]:
    for symbol in as_users_see_them(snapshot.api).values():
        owner = snapshot.api.symbols.get(symbol.parent)
        is_shown = symbol.public or (
            symbol.name == "__init__" and owner is not None and owner.public
        )
        if is_shown and symbol.doc and SIGN_OF_CODE.search(symbol.doc):
            # A bare `Example:` section is code as surely as one that ends in two colons.
            doc = (
                symbol.doc
                if re.search(r">>>|```|\.\. code", symbol.doc)
                else EXAMPLE_SECTION.sub(r"\1::", symbol.doc)
            )
            yield from _from_text(
                f"docstring of {symbol.path}", symbol.doc.partition("\n\n")[0], doc
            )


def _from_text(origin: str, about: str, text: str) -> Iterator[_Found]:
    lines = text.split("\n")
    imports = ""
    for passage in (split_markdown if "```" in text else split_rst)(text)[0]:
        code = textwrap.dedent(passage.text).strip("\n")
        if is_code(code):
            context = " ".join(lines[max(passage.line - CONTEXT_LINES, 0) : passage.line - 1])
            yield _Found(origin, f"{about} {context}", code, imports)
            imports += "".join(
                f"{line}\n"
                for line in re.findall(
                    r"(?m)^(?:>>> )?((?:import|from \S+ import) [\w., ]+)$", code
                )
            )


def _from_folders(folders: list[Path]) -> Iterator[_Found]:
    for folder in folders:
        for path in find_files([folder], Path.cwd()):
            source, origin = read_source(path), path.relative_to(folder.parent).as_posix()
            if source.is_document:
                yield from _from_text(origin, "", source.text)
            elif not source.problem and source.text.strip():
                yield _Found(origin, source.text[:300], source.text.strip("\n"))
