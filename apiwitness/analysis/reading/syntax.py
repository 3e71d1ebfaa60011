"""Parse Python, even where it is newer than the tool's."""

import ast
import functools
import json
import re
import sys
import threading
import warnings
from typing import Any, NamedTuple

from ...environments.interpreters import interpreters_by_nearness
from ...support.processes import answer_of

TYPE_PARAMETERS = re.compile(
    r"(?m)^([ \t]*(?:async\s+)?(?:def|class|type)\s+\w+)"
    r"\[(?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*\])*\])*\]"
)
TYPE_STATEMENT = re.compile(r"(?m)^([ \t]*)type[ \t]+(?=\w+[ \t\\\n]*=)")
BARE_EXCEPTIONS = re.compile(r"(?m)^([ \t]*except[ \t]+)([\w.]+(?:,[ \t]*[\w.]+)+)(?=[ \t]*:)")
FILE_NAME = "<checked by apiwitness>"
_PARSING = threading.Lock()
DUMP_TREE = """
import ast, json, sys
def plain(node):
    if isinstance(node, ast.AST):
        return {"node": type(node).__name__, **vars(node)}
json.dump(ast.parse(sys.stdin.buffer.read().decode()), sys.stdout, default=plain)
"""


class _NewerNode(ast.expr):
    """Syntax that this Python has no class for. Its parts are still searched."""


class Parsed(NamedTuple):
    """A syntax tree, and the text that its positions refer to."""

    tree: ast.Module
    lines: list[str]
    """Each is as far from its end as in the original, wherever it was parsed."""
    skipped: list[int]
    """The lines that had to be left out; 0 for an example's gap that was filled in."""


def parse(text: str) -> ast.Module:
    """`ast.parse`, without its warnings about the user's escapes."""
    with _PARSING:
        # Unlike `catch_warnings`, a filter for our own file name leaves other threads alone.
        warnings.filterwarnings("ignore", module=FILE_NAME)
        return ast.parse(text, FILE_NAME)


def parse_file(text: str) -> Parsed:
    """A whole file. Raises `SyntaxError` if no installed Python can parse it."""
    try:
        tree = parse(text)
    except SyntaxError as error:
        try:
            older = in_older_syntax(text)
            tree, text = parse(older), older
        except SyntaxError:
            if (newer := _parse_elsewhere(text)) is None:
                raise error from None
            tree = newer
    return Parsed(tree, text.split("\n"), [])


def in_older_syntax(text: str) -> str:
    """Blank out type parameters and the like, so that what follows them does not move."""
    text = TYPE_PARAMETERS.sub(
        lambda match: (
            match[1]
            + "\\\n".join(" " * len(part) for part in match[0][len(match[1]) :].split("\n"))
        ),
        text,
    )
    return BARE_EXCEPTIONS.sub(
        lambda match: match[0].replace(",", "|"), TYPE_STATEMENT.sub(r"\1", text)
    )


@functools.cache
def _newest_python() -> str | None:
    newer = [
        found
        for found in interpreters_by_nearness()
        if int(found.minor[2:]) > sys.version_info.minor
    ]
    return newer[-1].path if newer else None


def _parse_elsewhere(text: str) -> ast.Module | None:
    if (python := _newest_python()) is None:
        return None
    dump = answer_of([python, "-I", "-S", "-c", DUMP_TREE], text.encode(), seconds=120)
    tree: ast.Module | None = json.loads(dump or "null", object_hook=_rebuild)
    return tree


def _rebuild(fields: dict[str, Any]) -> ast.AST:
    kind: type[ast.AST] = getattr(ast, fields.pop("node"), _NewerNode)
    node = kind.__new__(kind)
    vars(node).update(fields)
    return node
