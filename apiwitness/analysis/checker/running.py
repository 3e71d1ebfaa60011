"""Run ty on a copy of the user's code. It only reads files, and is given no interpreter."""

import contextlib
import functools
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import tomli_w
from packaging.version import Version

from ...support import processes
from ...support.errors import InputError
from ...support.words import shorten
from ..flow.codebase import Codebase
from ..flow.nodes import first_line
from ..reading.discovery import find_files
from ..reading.sources import Source, read_source
from ..reading.syntax import parse

# Its own ignore comments, and the header that gives a script an environment of its own.
DIRECTIVES = re.compile(r"(?m)\bty(?=\s*:\s*ignore)|(?<=^# )//(?=/ script)")

NEWEST_PYTHON = Version("3.15")
"""ty refuses a later one, so code for that is checked as if for this."""
LONGEST_OUTPUT = 128 << 20
REVEAL = "reveal_type("
ANNOTATION = re.compile(
    r"(?m)^::\w+ title=ty \(([\w-]+)\),file=([^,]+),line=(\d+)"
    r"(?:,col=(\d+))?,endLine=(\d+)(?:,endColumn=(\d+))?::.*?:(\d+): \1: (.*?)\r?$"
)
DEFINITION = re.compile(r"\n\s*(.+?\.pyi?):\d+:\d+: info: ")


class CodeCopy:
    """Python files, notebooks and documents as plain modules, with their lines where they were."""

    def __init__(self, codebase: Codebase, folder: Path) -> None:
        self.folder = folder
        self.sources: dict[Path, Source] = {}
        """The files to check, by the paths of their copies."""
        packages = dict(_own_packages(codebase))
        checked = {Path(os.path.abspath(source.path)): source for source in codebase.sources}
        self._top = _common_folder([*checked, *packages])
        for number, (path, source) in enumerate(checked.items()):
            if source.is_document or source.is_notebook:
                if code := _code_in(source):
                    self.sources[self._write(path.with_name(f"_blocks_{number}.py"), code)] = source
            elif source.problem is None:
                name = path.name if path.suffix in (".py", ".pyi") else f"_script_{number}.py"
                self.sources[self._write(path.with_name(name), source.text)] = source
        for path in _modules_in(packages):
            if path not in checked:
                self._write(path, read_source(path).text)
        roots = dict.fromkeys(self._copy_of(root) for root in packages.values())
        self.roots = [root for root in roots if root.is_dir()]
        """The folders that imports of the user's own modules start from."""

    def _copy_of(self, path: Path) -> Path:
        skipped = len(self._top.parts) if path.is_relative_to(self._top) else 1
        # The checker takes its files a line each, in UTF-8.
        parts = (part if part.isprintable() else quote(os.fsencode(part)) for part in path.parts)
        return self.folder.joinpath(*list(parts)[skipped:])

    def _write(self, path: Path, text: str) -> Path:
        copy = self._copy_of(path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(DIRECTIVES.sub("__", text).encode(errors="replace"))
        return copy


def _own_packages(codebase: Codebase) -> Iterator[tuple[Path, Path]]:
    """The user's top-level modules that are imported by name, each with the folder that has it."""
    for name, module in codebase.own_modules.items():
        if "." not in name:
            top = Path(os.path.abspath(module))
            yield top, top.parent


def _modules_in(packages: Iterable[Path]) -> Iterator[Path]:
    for package in packages:
        with contextlib.suppress(InputError):
            whole = package if package.is_dir() else Path(f"{package}.py")
            yield from (path for path in find_files([whole], whole.parent) if path.suffix == ".py")


def _common_folder(paths: list[Path]) -> Path:
    drive = paths[0].drive if paths else ""
    folders = [path.parent for path in paths if path.drive == drive]
    return Path(os.path.commonpath(folders)) if folders else Path()


def _code_in(source: Source) -> str:
    """The whole statements of a notebook or document, with all its other lines left blank."""
    if "import" not in source.text:
        return ""
    again = read_source(source.path, draft=source.draft)  # its trees were dropped
    lines = [""] * len(source.lines)
    for statement in (s for tree in again.trees for s in tree.body if again.text == source.text):
        first = first_line(statement)
        numbers = range(first, min(statement.end_lineno or first, len(lines)) + 1)
        written = [again.parsed.get(number, "") for number in numbers]
        with contextlib.suppress(SyntaxError, ValueError, RecursionError):
            parse("\n".join(written))
            lines[first - 1 : first - 1 + len(written)] = written
    return "\n".join(lines) if any(lines) else ""


class CheckerError(Exception):
    """The type checker gave no answer."""


@dataclass(frozen=True)
class CheckerSetup:
    """What the code is checked in: a Python, and the folders of the libraries."""

    python: str
    """A minor version."""
    platform: str
    """As `sys.platform` spells it."""
    libraries: tuple[Path, ...]


class Region(NamedTuple):
    """A piece of a copied file. Lines count from 1, and columns count characters from 0."""

    file: Path
    line: int
    column: int
    last_line: int
    end_column: int


class Diagnostic(NamedTuple):
    """One of the checker's errors."""

    region: Region
    rule: str
    message: str
    module: str | None
    """The module that defines what is called; empty if that is the user's own."""


def checker_name() -> str:
    """The checker and its version, as a report gives them."""
    return f"ty {version('ty')}"


class Runner:
    """Runs the checker on a copy, with settings of our own and nobody else's."""

    def __init__(self, copy: CodeCopy, folder: Path, seconds: float, threads: int) -> None:
        """`folder` is for scratch files."""
        self.copy = copy
        self._folder = folder
        self._seconds = seconds
        self._threads = threads
        self._too_slow: CheckerError | None = None

    def errors(self, setup: CheckerSetup, rules: Collection[str]) -> list[Diagnostic]:
        """What these rules find in the user's files."""
        return self._run(setup, rules, self.copy.sources)

    def types(self, setup: CheckerSetup, regions: Iterable[Region]) -> dict[Region, str]:
        """The type of each of these expressions, as the checker writes it."""
        by_file: defaultdict[Path, set[Region]] = defaultdict(set)
        for region in regions:
            by_file[region.file].add(region)
        originals = {file: file.read_bytes() for file in by_file}
        starts: dict[tuple[Path, int, int], Region] = {}
        try:
            for file, asked in by_file.items():
                text, moved = _revealing(originals[file].decode(), asked)
                file.write_bytes(text.encode())
                starts.update(moved)
            revealed = self._run(setup, (), by_file)
        finally:
            for file, content in originals.items():
                file.write_bytes(content)
        return {
            starts[found.region[:3]]: found.message.partition("`")[2].rpartition("`")[0]
            for found in revealed
            if found.rule == "revealed-type" and found.region[:3] in starts
        }

    def _run(
        self, setup: CheckerSetup, rules: Collection[str], files: Collection[Path]
    ) -> list[Diagnostic]:
        if not files:
            return []
        if self._too_slow:  # the same code would only wait out the limit again
            raise self._too_slow
        self._configure(setup, rules)
        (self._folder / "files").write_bytes(b"\n".join(map(os.fsencode, files)))
        command = [_program(), "check", "@files", "--config-file", "ty.toml", "--project", "."]
        variables = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
        finished = processes.run(
            [*command, "--output-format", "github", "--exit-zero", "--no-progress"],
            seconds=self._seconds,
            cwd=self._folder,
            env={**variables, "TY_MAX_PARALLELISM": str(self._threads)},
            kept=LONGEST_OUTPUT,
        )
        if finished.timed_out:
            self._too_slow = CheckerError(
                f"It timed out after {self._seconds:g} s. "
                "Raise limits.checker_seconds if it needs longer."
            )
            raise self._too_slow
        if finished.code or len(finished.output) >= LONGEST_OUTPUT:
            said = ANNOTATION.sub("", finished.output).replace(str(self._folder), "").split()
            raise CheckerError(f"It failed with {finished.code}: {shorten(' '.join(said), 200)}")
        found = (self._read(match, setup) for match in ANNOTATION.finditer(finished.output))
        return [one for one in found if one.region.file in self.copy.sources]

    def _configure(self, setup: CheckerSetup, rules: Collection[str]) -> None:
        """Libraries are named in a `.pth` file, so that they come last, as they do at run time."""
        python = str(min(Version(setup.python), NEWEST_PYTHON))
        prefix = f"python{python}"
        site = self._folder / prefix / ("Lib" if os.name == "nt" else f"lib/python{python}")
        (site / "site-packages").mkdir(parents=True, exist_ok=True)
        (site / "site-packages/libraries.pth").write_bytes(
            b"\n".join(map(os.fsencode, setup.libraries))
        )
        settings = {
            "environment": {
                "python": prefix,
                "python-version": python,
                "python-platform": setup.platform,
                "root": [str(root) for root in self.copy.roots] or [prefix],
            },
            "src": {"respect-ignore-files": False},
            "analysis": {"return-type-inference": "always", "respect-type-ignore-comments": False},
            "rules": {"all": "ignore", **dict.fromkeys(rules, "error")},
        }
        (self._folder / "ty.toml").write_text(tomli_w.dumps(settings), encoding="utf-8")

    def _read(self, match: re.Match[str], setup: CheckerSetup) -> Diagnostic:
        rule, file, line, _, last_line, end, column, escaped = match.groups()
        region = Region(
            Path(unquote(file)), int(line), int(column) - 1, int(last_line), int(end or 0) - 1
        )
        text = unquote(escaped)
        module = None
        if definition := DEFINITION.search(text):
            module = _module_at(
                self._folder / definition[1], (*setup.libraries, self._folder / "stdlib")
            )
        return Diagnostic(region, rule, text.partition("\n")[0], module)


@functools.cache
def _program() -> str:
    from ty import find_ty_bin

    try:
        return str(find_ty_bin())
    except FileNotFoundError as error:
        raise CheckerError("Its program was not found. Install apiwitness again.") from error


@functools.lru_cache(maxsize=1024)
def _module_at(file: Path, libraries: tuple[Path, ...]) -> str:
    for folder in file.parents:
        if folder in libraries:
            return ".".join(file.relative_to(folder).with_suffix("").parts).removesuffix(
                ".__init__"
            )
    return ""


def _revealing(
    text: str, regions: Collection[Region]
) -> tuple[str, dict[tuple[Path, int, int], Region]]:
    """The text with each region put into `reveal_type(…)`, and where each then starts."""
    edits: defaultdict[int, list[tuple[int, str, Region | None]]] = defaultdict(list)
    # Of two that start together, the longer opens first.
    for region in sorted(regions, key=lambda region: region[3:], reverse=True):
        edits[region.line].append((region.column, REVEAL, region))
        edits[region.last_line].append((region.end_column, ")", None))
    lines, starts = text.split("\n"), {}
    for number, insertions in edits.items():
        written, done = "", 0
        for column, inserted, opened in sorted(insertions, key=lambda edit: edit[:2]):
            written += lines[number - 1][done:column] + inserted
            done = column
            if opened:
                starts[opened.file, number, len(written)] = opened
        lines[number - 1] = written + lines[number - 1][done:]
    return "\n".join(lines), starts
