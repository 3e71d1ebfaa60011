"""The requirements in requirements files, setup.cfg and setup.py, and `.python-version`."""

import ast
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from ...support.installed import PYTHON
from ..requirement_files import COMMENT, requirement_lines
from .models import Edit, Entry, Page, Parsed, Place, parse

HASH = r"--hash[= ]\w++:\w++"
HASHES = re.compile(rf"(?:[^\n#]|(?<=\\)\n)*?(?P<gap>[\s\\]++)(?P<all>{HASH}(?:[\s\\]++{HASH})*+)")
# The rest of a logical line, with the comments that are indented below it.
REST = re.compile(r"(?:.*\\\n)*+.*+(?:\n[ \t]++#.*+)*+")
AFTER_ITEM = re.compile(r",[ \t]*+(#.*+)?(?=\n)")
LISTS = re.compile(r"(?i)^(?!setup_).*(req|dep|extra)")
PYTHONS = re.compile(r"""\bpython_requires[ \t]*+=[ \t]*+["']?(?P<bound>[<>=~!][^"'\n#]*[\d*])""")
PINNED_PYTHON = re.compile(r"(?m)^[ \t]*+[a-z@-]*+(?P<bound>3\.\d++(\.\d++)?)")


class _Text:
    """A text, and the slices of it that are to be replaced."""

    def __init__(self, text: str, file: Path) -> None:
        self.text, self.file = text, file
        self.lines = text.split("\n")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self.slices: list[tuple[int, int, str]] = []

    def edited(self) -> str:
        text = self.text
        for start, end, new in sorted(self.slices, key=lambda one: one[:2])[::-1]:
            text = text[:start] + new + text[end:]
        return text

    def place(self, found: Parsed, at: int, end: int, beside: str, part: int = 0) -> Place:
        """A requirement whose text starts `at`. A new one goes to `end`, in the form `beside`."""
        first, last = at + found.start, at + found.end
        return Place(
            Entry(self.file, found.name, self.text[first:last], found.marker, part=part),
            lambda edit: self.slices.append((first, last, edit.bound)),
            lambda edit: self.slices.append((end, end, beside.format(edit.name + edit.bound))),
        )

    def python(self, pattern: re.Pattern[str]) -> Iterator[Place]:
        """A bare `3.9` stands for all of that series."""
        if match := pattern.search(self.text):
            bound, (first, last) = match["bound"], match.span("bound")
            star = ".*" if re.fullmatch(r"3\.\d+", bound) else ""
            yield Place(
                Entry(self.file, PYTHON, bound + star),
                lambda edit: self.slices.append((first, last, edit.bound.removesuffix(star))),
            )


def requirements(text: str, file: Path, is_constraint: bool = False) -> Page:
    """The file's own lines, without those that it includes."""
    own = _Text(text, file)

    def place(found: Parsed, at: int) -> Place:
        first, last = at + found.start, at + found.end
        hashed, rest = HASHES.match(text, last), REST.match(text, last)
        gap, end = hashed["gap"] if hashed else "", rest.end() if rest else last

        def hashes(edit: Edit) -> str:
            return gap.join(f"--hash=sha256:{digest}" for digest in edit.hashes)

        def change(edit: Edit) -> None:
            own.slices.append((first, last, edit.bound))
            own.slices += [(*hashed.span("all"), hashes(edit))] if hashed and edit.hashes else []

        def add(edit: Edit) -> None:
            more = gap + hashes(edit) if hashed and edit.hashes else ""
            own.slices.append((end, end, f"\n{edit.name}{edit.bound}{more}"))

        entry = Entry(file, found.name, text[first:last], found.marker, is_constraint, bool(hashed))
        return Place(entry, change, add)

    places = [
        place(found, own.starts[line.number - 1])
        for line in requirement_lines(text, file, lambda _: "")
        if (found := parse(line.text, own.lines[line.number - 1]))
    ]
    return Page(own.edited, places)


def constraints(text: str, file: Path) -> Page:
    """A file that another names with `-c`."""
    return requirements(text, file, is_constraint=True)


def python_version(text: str, file: Path) -> Page:
    """The Python that pyenv and uv choose."""
    own = _Text(text, file)
    return Page(own.edited, list(own.python(PINNED_PYTHON)))


def setup_cfg(text: str, file: Path) -> Page:
    """The lists that have one requirement on each line."""
    own, section, is_list, part = _Text(text, file), "", False, 0
    places = list(own.python(PYTHONS))
    for at, line in zip(own.starts, own.lines, strict=False):
        value, indent = 0, line[: len(line) - len(line.lstrip())]
        if heading := re.match(r"\[(.+)\]", line):
            section, is_list = heading[1], False
        elif key := re.match(r"([\w.-]+)\s*[=:]\s*", line):
            is_list = section == "options.extras_require" or (
                section == "options" and key[1] in ("install_requires", "tests_require")
            )
            value, part = key.end(), at
        written = COMMENT.sub("", line[value:]).rstrip()
        if is_list and (found := parse(written)):
            beside = f"\n{indent or '    '}{{}}"
            places.append(own.place(found, at + value, at + len(line), beside, part))
    return Page(own.edited, places)


def setup_py(text: str, file: Path) -> Page:
    """Plain strings in lists whose variable or keyword is named for requirements."""
    own = _Text(text, file)
    places = list(own.python(PYTHONS))
    for holder in _named_lists(ast.parse(text)):
        for item in holder.elts:
            if not (isinstance(item, ast.Constant) and isinstance(item.value, str)):
                continue
            line = own.lines[item.lineno - 1]
            before = line.encode()[: item.col_offset].decode()
            quote, at = line[len(before)], own.starts[item.lineno - 1] + len(before) + 1
            if text.startswith(item.value + quote, at) and (found := parse(item.value)):
                end, new = at + len(item.value) + 1, f"{quote}{{}}{quote}"
                if not before.strip() and (rest := AFTER_ITEM.match(text, end)):
                    end, beside = rest.end(), f"\n{before}{new},"
                else:
                    beside = f", {new}"
                part = own.starts[holder.lineno - 1] + holder.col_offset
                places.append(own.place(found, at, end, beside, part))
    return Page(own.edited, places)


def _named_lists(node: ast.AST, is_named: bool = False) -> Iterator[ast.List | ast.Tuple]:
    if isinstance(node, ast.keyword) and node.arg:
        is_named = bool(LISTS.match(node.arg))
    elif isinstance(node, ast.Assign):
        is_named = bool(LISTS.match(ast.unparse(node.targets[0])))
    elif is_named and isinstance(node, ast.List | ast.Tuple):
        yield node
    for child in ast.iter_child_nodes(node):
        yield from _named_lists(child, is_named)
