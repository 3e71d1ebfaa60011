"""Parse Python, even where it is newer than the tool's, or only a fragment."""

import ast
import functools
import json
import re
import subprocess
import sys
import textwrap
import threading
import warnings
from typing import Any, NamedTuple

from ...environments import interpreters_by_nearness

TYPE_PARAMETERS = re.compile(
    r"(?m)^(\s*(?:async\s+)?(?:def|class|type)\s+\w+)\[(?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*\])*\])*\]"
)
TYPE_STATEMENT = re.compile(r"(?m)^([ \t]*)type[ \t]+(?=\w+[ \t\\\n]*=)")
BARE_EXCEPTIONS = re.compile(r"(?m)^([ \t]*except[ \t]+)([\w.]+(?:,[ \t]*[\w.]+)+)(?=[ \t]*:)")
MAGIC = re.compile(r"^(\s*)(?:[\w, ]+=\s*)?(?:[!?]|%(?![ =(])).*|^(\s*)[\w.]+\?\??\s*$")
TIMING = re.compile(r"^(\s*)%(?:time|timeit|prun)\s+(?!-)")
PROMPT = re.compile(r"^\s*(?:>>>|In \[\d*\]:)(?: |$)")
CONTINUATION = re.compile(r"^\s*(?:\.\.\.|\.{3,}:)(?: |$)")
PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun", "%%writefile", "%%python")
ELLIPSIS = re.compile(r"(?<=[,(\s])\.\.\.(?=\s*[,)])")
MOST_REPAIRS = 30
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
    """The lines that had to be left out; 0 for a block that was given a body."""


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
            older = _in_older_syntax(text)
            tree, text = parse(older), older
        except SyntaxError:
            if (newer := _parse_elsewhere(text)) is None:
                raise error from None
            tree = newer
    return Parsed(tree, text.split("\n"), [])


def parse_fragment(text: str) -> Parsed:
    """A notebook cell or an example, less the lines that are not Python."""
    lines = textwrap.dedent("\n".join(_without_prompts(text.split("\n")))).split("\n")
    skipped: list[int] = []
    before_completion: dict[int, str] = {}
    if lines[0].startswith("%%") and not lines[0].startswith(PYTHON_CELL_MAGICS):
        return Parsed(ast.Module([], []), [], skipped)
    while len(skipped) < MOST_REPAIRS:
        try:
            tree = parse(_in_older_syntax("\n".join(lines)))
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            if "never closed" in error.msg and not skipped:
                skipped.append(at + 1)
                before_completion.setdefault(len(lines) - 1, lines[-1])
                lines[-1] += "\n, *...)" if "'('" in error.msg else ""
            elif "expected an indented block" in error.msg and (
                opener := re.search(r"on line (\d+)", error.msg)
            ):
                at = int(opener[1]) - 1
                before_completion.setdefault(at, lines[at])
                lines[at] = lines[at].partition("#")[0] + " pass"
                skipped.append(0)
            elif not _repair(lines, at, error.msg):
                skipped.append(at + 1)
                indent = lines[at][: -len(lines[at].lstrip()) or None]
                lines[at] = (
                    ""
                    if at + 1 in skipped[:-1]
                    else indent + ("if 1:" if lines[at].rstrip().endswith(":") else "pass")
                )
        else:
            kept = "\n".join(before_completion.get(at, line) for at, line in enumerate(lines))
            return Parsed(tree, _in_older_syntax(kept).split("\n"), skipped)
    return Parsed(ast.Module([], []), [], list(range(1, len(lines) + 1)))


def _repair(lines: list[str], at: int, message: str) -> bool:
    """Mend a line that is fine as an example: a magic, or `...` after a keyword argument."""
    line = lines[at]
    if TIMING.match(line):
        lines[at] = TIMING.sub(r"\1", line)
    elif magic := MAGIC.match(line):
        lines[at] = f"{magic[1] or magic[2] or ''}pass"
    elif "positional argument follows" in message or "comma" in message:
        for near in range(min(at + 1, len(lines) - 1), max(at - 30, -1), -1):
            # `**0` is as long as `...`, so nothing on the line moves.
            mended = re.sub(r"^(\s*)\.\.\.\s*(#.*)?$", r"\1**0,", ELLIPSIS.sub("**0", lines[near]))
            if mended != lines[near]:
                lines[near] = mended
                return True
    return lines[at] != line


def _without_prompts(lines: list[str]) -> list[str]:
    """In a session's transcript, a line without a prompt is output."""
    if not any(PROMPT.match(line) for line in lines):
        return lines
    prompts = (PROMPT.match(line) or CONTINUATION.match(line) for line in lines)
    return [
        line[prompt.end() :] if prompt else "" for line, prompt in zip(lines, prompts, strict=True)
    ]


def _in_older_syntax(text: str) -> str:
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
    try:
        done = subprocess.run(
            [python, "-I", "-S", "-c", DUMP_TREE],
            input=text.encode(),
            capture_output=True,
            check=True,
            timeout=120,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    tree: ast.Module = json.loads(done.stdout, object_hook=_rebuild)
    return tree


def _rebuild(fields: dict[str, Any]) -> ast.AST:
    kind: type[ast.AST] = getattr(ast, fields.pop("node"), _NewerNode)
    node = kind.__new__(kind)
    vars(node).update(fields)
    return node
