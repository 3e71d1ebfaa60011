"""Shell scripts as lists of simple commands, as far as reading can tell."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...support.errors import InputError
from ...support.files import read_text

LARGEST_SCRIPT = 1 << 20
DEEPEST_SCRIPT = 3
MOST_STEPS = 2000
UNKNOWN = "$UNKNOWN"
"""Stands for a value that only running would tell."""
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
EXPRESSION = re.compile(r"\$?\{\{.{0,500}?\}\}")
KEYWORDS = ("then", "else", "do", "exec", "time", "env", "(", "{")


@dataclass(frozen=True)
class Step:
    """One program with its arguments."""

    words: tuple[str, ...]
    folder: Path
    variables: Mapping[str, str]


def is_literal(word: str) -> bool:
    """Whether the word is free of variables and templates, and fits on a line."""
    return word.isprintable() and not re.search(r"[$`{}]", word)


def steps_of(script: str, folder: Path, variables: Mapping[str, str] | None = None) -> list[Step]:
    """The script's commands, with those of the shell scripts that it calls in their place."""
    steps: list[Step] = []
    followed: set[Path] = set()

    def read(script: str, folder: Path, exported: dict[str, str], depth: int) -> None:
        for words in _commands(script):
            if len(steps) >= MOST_STEPS:
                return
            own = {}
            while words and (words[0] in (*KEYWORDS, "export") or ASSIGNMENT.match(words[0])):
                first = words.pop(0)
                if first == "export":
                    own = exported
                elif assigned := ASSIGNMENT.match(first):
                    own[assigned[1]] = assigned[2]
            if words[:1] == ["cd"]:
                if words[1:] and is_literal(words[1]):
                    folder = Path(os.path.normpath(folder / words[1]))
            elif words:
                steps.append(Step(tuple(words), folder, exported | own))
                path = folder / _program(words)
                if depth < DEEPEST_SCRIPT and path not in followed:
                    followed.add(path)
                    read(_shell_script(path), folder, exported | own, depth + 1)

    read(script, folder, dict(variables or {}), 0)
    return steps


def _commands(script: str) -> Iterator[list[str]]:
    for line in EXPRESSION.sub(UNKNOWN, script).replace("\\\n", " ").split("\n"):
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|<>")
        lexer.whitespace_split = True
        words: list[str] = []
        with contextlib.suppress(ValueError):  # a quote that goes on in the next line
            for word in [*lexer, ";"]:
                if word and not word.strip(";&|<>"):
                    yield words
                    words = []
                else:
                    words.append(word)


def _program(words: list[str]) -> str:
    """The `a.sh` of `uv run bash a.sh`."""
    if words[0] != "docker" and words[1:2] == ["run"]:
        words = words[2:]
    return next((word for word in words if word not in ("sh", "bash") and word[:1] != "-"), "")


def _shell_script(path: Path) -> str:
    if path.suffix in ("", ".sh", ".bash") and os.path.isfile(path):
        with contextlib.suppress(InputError):
            text = read_text(path, LARGEST_SCRIPT)
            return text if path.suffix or re.match(r"#!.*sh\b", text) else ""
    return ""
