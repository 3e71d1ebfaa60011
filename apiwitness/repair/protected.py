"""Which files a fix must leave alone, since they are not the user's to write."""

import ast
import contextlib
import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..analysis.reading.sources import Source
from ..support import processes
from ..support.files import repository_of

REPOSITORY_MARKS = (".git", ".hg", ".jj")
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
VENDORED = re.compile(
    r"(?i)_*(vendor|vendored|vendor[-_]libs?|(third|3rd)[-_]?party|extern|externals|bundled"
    r"|node_modules|(site|dist)-packages|pypackages)_*"
)
BUILT = re.compile(r"(?i)_*(auto[-_]?)?generated_*|\.(tox|nox|eggs)|.+\.(egg|egg-info|dist-info)")
# A package may have such a name too, as pip's `operations.build` does.
BUILT_UNLESS_PACKAGE = re.compile(r"_?build|dist|bazel-\w+")
HEADER_LINES = 30
# Each of these is matched at the start of a sentence, so prose about generated things is not.
SUBJECT = r"((this|the) )?(\w+ )?(file|code|module|notebook|script) ((is|was|has been) )?"
AUTOMATIC = r"(auto(matically)?[- ]?|machine[- ])"
SAYS_GENERATED = re.compile(
    rf"(?i)@generated\b|{SUBJECT}{AUTOMATIC}?generated\b(?! (for|at run))"
    rf"|{AUTOMATIC}generated( (by|from|with|on|file|code|module)\b|$)|generated automatically"
    r"|(please )?(do not|don't|never) (\w+ly )?(edit|modify)"
    r"($| (this (file|module)|by hand|manually|directly)\b)"
    r"|.*\b(changes|edits)\b.* will be (lost|overwritten)"
)
# Scaffolds say this too, in a docstring or a migration, and are then the user's own.
NAMES_GENERATOR = re.compile(r"(?i)generated (by|from|with)\b")
SENTENCE_END = re.compile(r"[.!:;,](?:\s|$)|\s-+\s|[-=*#]{3,}|\n\s*\n|\n(?=\s*[A-Z@])")
GIT_SECONDS = 60


class Protection:
    """Tells the user's own files from those that only lie in their project."""

    def __init__(self, project: Path, named: Sequence[Path] = ()) -> None:
        """`named` are the paths that the user asked for, which may be other projects."""
        project = Path(os.path.abspath(project))
        self._roots = [project.resolve()]
        for path in (Path(os.path.normpath(project / path)) for path in named):
            if not path.is_relative_to(project):
                self._roots.append((path if path.is_dir() else path.parent).resolve())
            elif not path.is_symlink() and (path / ".git").exists() and not repository_of(project):
                self._roots.append(path.resolve())
        self._installed: dict[Path, set[str]] = {}

    def reasons(self, sources: Sequence[Source]) -> dict[Path, str]:
        """The reason for each of these files that must be left alone."""
        marked = self._marked_in_git([source.path.resolve() for source in sources])
        found = {source.path: self._reason(source, marked) for source in sources}
        return {path: reason for path, reason in found.items() if reason}

    def _reason(self, source: Source, marked: dict[tuple[Path, str], bool]) -> str | None:
        file = source.path.resolve()
        if (root := self._root_of(file)) is None:
            return "linked to a file outside the project"
        folders = [folder for folder in file.parents if root in folder.parents][::-1]
        for folder in folders:
            if any(os.path.lexists(folder / mark) for mark in REPOSITORY_MARKS):
                return f"`{folder.relative_to(root).as_posix()}` is another repository"
        if not (file.stat().st_mode & stat.S_IWUSR and os.access(file, os.W_OK)):
            return "read-only"
        said = {kind: marked.get((file, kind)) for kind in ("vendored", "generated")}
        if kind := next(filter(said.get, said), None):
            return f"marked as {kind} in `.gitattributes`"
        if False in said.values():  # the user overrules what follows, which goes by looks
            return None
        for folder in folders:
            if holds := _foreign_contents(folder):
                return f"`{folder.relative_to(root).as_posix()}` holds {holds}"
        if any(file.relative_to(f).as_posix() in self._installed_in(f) for f in (root, *folders)):
            return "part of an installed package"
        return "generated, as the header says" if _says_generated(source) else None

    def _root_of(self, file: Path) -> Path | None:
        return next((folder for folder in file.parents if folder in self._roots), None)

    def _installed_in(self, folder: Path) -> set[str]:
        """The files that `pip install --target` put there."""
        if folder not in self._installed:
            self._installed[folder] = set()
            for record in folder.glob("*.dist-info/RECORD"):
                with contextlib.suppress(OSError):
                    rows = record.read_text("utf-8", "replace").splitlines()
                    self._installed[folder] |= {row.rsplit(",", 2)[0].strip('"') for row in rows}
        return self._installed[folder]

    def _marked_in_git(self, files: Sequence[Path]) -> dict[tuple[Path, str], bool]:
        """Where `.gitattributes` says that a file is, or is not, vendored or generated."""
        marked = {}
        for root in self._roots:
            names = [file.relative_to(root) for file in files if self._root_of(file) == root]
            for name, attribute, value in _attributes(root, names):
                if value != "unspecified":
                    kind = attribute.removeprefix("linguist-")
                    marked[root / name, kind] = value not in ("unset", "false")
        return marked


def _attributes(root: Path, names: Sequence[Path]) -> Iterator[tuple[str, str, str]]:
    if not (names and repository_of(root)):
        return
    command = ["git", "-C", str(root), "-c", "core.fsmonitor=", "check-attr", "-z", "--stdin"]
    question = b"".join(os.fsencode(name.as_posix()) + b"\0" for name in names)
    with contextlib.suppress(FileNotFoundError):  # git is not installed
        answer = processes.answer_of(
            [*command, "linguist-vendored", "linguist-generated"], question, GIT_SECONDS
        )
        words = (answer or "").split("\0")
        yield from zip(words[::3], words[1::3], words[2::3], strict=False)


def _foreign_contents(folder: Path) -> str | None:
    if VENDORED.fullmatch(folder.name):
        return "vendored code"
    if any((folder / mark).exists() for mark in ENVIRONMENT_MARKS):
        return "installed packages"
    is_output = BUILT_UNLESS_PACKAGE.fullmatch(folder.name) and not all(
        (each / "__init__.py").exists() for each in (folder, folder.parent)
    )
    return "built files" if is_output or BUILT.fullmatch(folder.name) else None


def _says_generated(source: Source) -> bool:
    """By its first comments, or its docstring."""
    header = source.lines[:HEADER_LINES]
    comments = _sentences("\n".join(line[1:] if line[:1] == "#" else "" for line in header))
    docstring = ""
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        docstring = ast.get_docstring(ast.parse(source.text)) or ""
    return any(map(SAYS_GENERATED.match, [*comments, *_sentences(docstring)])) or (
        source.path.parent.name != "migrations" and any(map(NAMES_GENERATOR.match, comments))
    )


def _sentences(text: str) -> list[str]:
    return [" ".join(part.split()).strip("#*!() ")[:300] for part in SENTENCE_END.split(text)]
