"""Parse Python that may be newer than ours, or an example with prompts, magics and placeholders.

Each statement of an example is repaired by itself, so time grows in step with the text. A repair
may change only how a line begins, or must keep its length, since `spans` counts columns from a
line's end.
"""

import ast
import functools
import json
import re
import sys
import textwrap
import threading
import warnings
from collections.abc import Iterator
from itertools import accumulate, pairwise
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

MAGIC = re.compile(r"^(\s*+)(?:(?:[\w, ]++=\s*+)?(?:[!?]|%(?![ =(]))|[\w.]++\?\??\s*$)")
TIMING = re.compile(r"^(\s*)%(?:time|timeit|prun)\s+(?!-)")
PROMPT = re.compile(r"^\s*(?:>>>|In \[\d*\]:)(?: |$)")
CONTINUATION = re.compile(r"^\s*(?:\.\.\.|\.{3,}:)(?: |$)")
PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun", "%%writefile", "%%python")
PLACEHOLDER = re.compile(r"([=(,:\[]\s*+|^[ \t]++)(<[\w .,'/-]++>)", re.MULTILINE)
ELLIPSIS = re.compile(r"(?<=[,(\s])\.\.\.(?=\s*+[,)])")
LONE_ELLIPSIS = re.compile(r"(?m)^([ \t]*+)\.\.\.[ \t]*+(#.*)?$")
CLAUSE = re.compile(r"(?:else|elif|except|finally)\b")
OPENER = re.compile(
    r"\s*+(?:@|(?:async|class|def|elif|else|except|finally|for|if|try|while|with)\b)"
)
TOKEN = re.compile(
    r'''(?s:"""(?:[^"\\]++|\\.|"(?!""))*+""")'''
    r"""|(?s:'''(?:[^'\\]++|\\.|'(?!''))*+''')"""
    r"""|"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|#.*|\\(?s:.)|[][(){}\n]"""
)
MOST_REPAIRS = 100
"""For one top-level statement, of faults in how its blocks fit together."""


class _NewerNode(ast.expr):
    """Syntax that this Python has no class for. Its parts are still searched."""


class Parsed(NamedTuple):
    """A syntax tree, and the text that its positions refer to."""

    tree: ast.Module
    lines: list[str]
    """A repair may have changed how a line begins, so count its columns from the end."""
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


def parse_fragment(text: str) -> Parsed:
    """A notebook cell or an example, less the lines that are not Python."""
    lines = textwrap.dedent(text).split("\n")
    if lines[0].startswith("%%") and not lines[0].startswith(PYTHON_CELL_MAGICS):
        return Parsed(ast.Module([], []), [], [])
    whole = in_older_syntax("\n".join(lines))
    if tree := _parsed(whole):
        return Parsed(tree, whole.split("\n"), [])
    return _Fragment(in_older_syntax(textwrap.dedent(_without_prompts(lines)))).repaired()


class _Fragment:
    """Lines that are being repaired."""

    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._statements = _statements(text)
        self._skipped: list[int] = []
        self._endings: dict[int, str] = {}
        """What was added to lines, and is not in the file."""

    def repaired(self) -> Parsed:
        """The tree of all that could be kept."""
        for statement in self._statements:
            self._repair_statement(statement)
        body = [node for block in self._blocks() for node in self._parse_block(block)]
        return Parsed(ast.Module(body, []), self._lines, self._skipped)

    def _repair_statement(self, span: range) -> None:
        first = self._lines[span.start] = TIMING.sub(r"\1", self._lines[span.start])
        text = "\n".join(self._lines[span.start : span.stop])
        if _is_statement(text):
            return
        if MAGIC.match(first):
            self._replace(span, "pass")
            return
        filled = PLACEHOLDER.sub(lambda found: found[1] + "...".ljust(len(found[2])), text)
        # `**0` is as long as `...`, and like it stands for arguments that are not shown.
        starred = LONE_ELLIPSIS.sub(r"\1**0,", ELLIPSIS.sub("**0", filled))
        for ending in ("", ", *...)", "*...)"):
            for repaired in dict.fromkeys((filled, starred, LONE_ELLIPSIS.sub(r"\1...,", filled))):
                if _is_statement(repaired + ending) and repaired.strip(" \t.,"):
                    self._lines[span.start : span.stop] = repaired.split("\n")
                    self._endings[span[-1]] = ending
                    self._skipped += [span.start + 1] if ending else [0] if filled != text else []
                    return
        # Part of a call would seem to lack arguments, so none of it is kept.
        self._skipped += [at + 1 for at in span]
        self._replace(span, "if 1:" if text.rstrip().endswith(":") else "pass")

    def _replace(self, span: range, stand_in: str) -> None:
        first = self._lines[span.start]
        self._lines[span.start : span.stop] = [""] * len(span)
        self._lines[span.start] = first[: indent_of(first)] + stand_in
        self._endings.pop(span[-1], None)

    def _blocks(self) -> Iterator[list[range]]:
        """The statements, grouped by the top-level one that they are part of."""
        block: list[range] = []
        for span in self._statements:
            line = self._lines[span.start]
            is_part = indent_of(line) or CLAUSE.match(line)
            if block and not is_part and not self._lines[block[-1].start].startswith("@"):
                yield block
                block = []
            block.append(span)
        if block:
            yield block

    def _parse_block(self, block: list[range]) -> list[ast.stmt]:
        whole = range(block[0].start, block[-1].stop)
        for _ in range(MOST_REPAIRS):
            try:
                tree = parse("\n".join(self._lines[at] + self._endings.get(at, "") for at in whole))
            except SyntaxError as error:
                self._repair_block(block, error)
            else:
                return ast.increment_lineno(tree, whole.start).body
        self._skipped += [at + 1 for at in whole]
        return []

    def _repair_block(self, block: list[range], error: SyntaxError) -> None:
        opener = re.search(r"expected an indented block.* on line (\d+)", error.msg)
        at = block[0].start + (int(opener[1]) if opener else error.lineno or 1) - 1
        kept = [span for span in block if self._lines[span.start]]
        span = next((span for span in reversed(kept) if span.start <= at), kept[0])
        last = span[-1]
        if opener and not self._endings.get(last):
            self._endings[last] = " pass"
            code, mark, comment = self._lines[last].partition("#")
            self._lines[last] = code + " " * len(mark + comment)
            self._skipped.append(0)
            return
        if "'except' or 'finally'" in error.msg:
            tries = (s for s in reversed(kept) if s.start <= at)
            if attempt := next((s for s in tries if self._lines[s.start].strip() == "try:"), None):
                self._replace(attempt, "if 1:")
                self._skipped.append(0)
                return
        line = self._lines[span.start]
        self._skipped += [at + 1 for at in span]
        if line.strip() in ("pass", "if 1:"):
            self._lines[span.start] = ""
            self._endings.pop(last, None)
        else:
            self._replace(span, "if 1:" if self._lines[last].rstrip().endswith(":") else "pass")


def _statements(text: str) -> list[range]:
    """The lines of each statement, or of the head of a compound one."""
    lines = text.split("\n")
    joins = [0] * (len(lines) + 1)  # summed up, how many brackets and strings go on into each line
    opened: list[int] = []
    at = 0
    for token in TOKEN.findall(text):
        start, at = at, at + token.count("\n")
        if token in "([{":
            opened.append(at)
            continue
        if token in ")]}" and opened:
            start = opened.pop()
        if token != "\n":
            joins[start + 1] += 1
            joins[at + 1] -= 1
    never_closed = set(opened)
    starts: list[int] = []
    open_indent = None
    for at, (line, depth) in enumerate(zip(lines, accumulate(joins), strict=False)):
        if not depth and _is_code(line) and (open_indent is None or indent_of(line) <= open_indent):
            starts.append(at)
            open_indent = None
        if at in never_closed and starts and not MAGIC.match(lines[starts[-1]]):
            open_indent = indent_of(lines[starts[-1]])
    spans = []
    for start, end in pairwise([*starts, len(lines)]):
        while not (_is_code(lines[end - 1]) or _ends_string(lines[end - 1])):
            end -= 1
        spans.append(range(start, end))
    return spans


def _is_code(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def _ends_string(line: str) -> bool:
    return '"""' in line or "'''" in line


def indent_of(line: str) -> int:
    """How many blanks a line starts with."""
    return len(line) - len(line.lstrip())


def _is_statement(text: str) -> bool:
    """Whether it is valid Python, once it has the neighbours that its keyword calls for."""
    text = text.lstrip()
    surroundings = ["{}", "{}\n case 0: 0", "match 0:\n {}\n  0", "match 0:\n {}"]
    if OPENER.match(text):
        before = "try: 0\n" if text.startswith(("ex", "fi")) else "if 0: 0\n"
        after = "\nfinally: 0" if text.startswith("try") else ""
        surroundings = [before + "{}\n 0" + after, before + "{}" + after, "{}\ndef f(): 0"]
    elif not text.startswith(("match", "case")):
        surroundings = surroundings[:1]
    return any(_parsed(around.format(text)) for around in surroundings)


def _parsed(text: str) -> ast.Module | None:
    try:
        return parse(text)
    except SyntaxError:
        return None


def _without_prompts(lines: list[str]) -> str:
    """In a session's transcript, a line without a prompt is output."""
    text = "\n".join(lines)
    quoted = TOKEN.sub(lambda token: "\n" * token[0].count("\n"), text).split("\n")
    first = next((at for at, line in enumerate(quoted) if PROMPT.match(line)), None)
    if first is None and not any(map(PROMPT.match, lines[:1])):
        return text
    first = first or 0
    prompts = ((line, PROMPT.match(line) or CONTINUATION.match(line)) for line in lines[first:])
    session = (line[prompt.end() :] if prompt else "" for line, prompt in prompts)
    return "\n".join([*lines[:first], *session])
