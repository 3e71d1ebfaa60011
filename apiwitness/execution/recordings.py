"""Tell the recorder which files are the project's, and keep what it wrote as one file in the cache.

Recorded values can be secrets, so that file is its owner's alone, and goes into no store or site.
"""

import contextlib
import difflib
import json
import os
import secrets
import time
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from reconcile.behaviour.recording import Recording

from ..analysis.reading.discovery import role_of
from ..environments.distribution import site_packages
from ..environments.project import UserProject
from ..support.cache import RESULTS
from ..support.files import read_bytes
from ..support.redaction import scrub
from .launching import Launch
from .locating import Locator
from .results import Run

VARIABLE = "APIWITNESS_RECORDING"
LONGEST_LINE = 1 << 20
LARGEST_SCOPE = 32 << 20
INDEX = "index.json"
SEED = "seed"
"""The input that gives a recorded run another hash seed."""


def is_shipped(file: str, project: UserProject) -> bool:
    """Whether a path in the project is neither a test nor a tool."""
    return role_of(project.folder / file, project.folder) == "shipped"


def moved_lines(project: UserProject) -> dict[str, dict[int, int]]:
    """Where the baseline's lines are in the files that `--fix` has edited."""
    moved = {}
    for path, draft in (project.drafts or {}).items():
        if path.is_relative_to(project.folder):
            texts = (read_bytes(path).splitlines(), draft.splitlines())
            steps = difflib.SequenceMatcher(None, *texts, autojunk=False).get_opcodes()
            moved[path.relative_to(project.folder).as_posix()] = {
                line + 1: line + 1 + k - i if line - i < m - k else 0
                for _, i, j, k, m in steps
                for line in range(i, j)
            }
    return moved


def prepare(launch: Launch, is_trusted: bool) -> dict[str, str]:
    """List the project's files for the recorder, and return the variables that start it."""
    copy, project = launch.copy.path, launch.project
    locator, site = Locator(project, copy, {}), site_packages(launch.environment.location)[0]
    installed = (site / name for name in locator.packaged if name.endswith(".py"))
    fields = ["", os.path.normcase(os.path.join(os.path.realpath(copy), "")), ""]
    for path in (*_scripts(copy), *installed):
        if file := locator.own_file(str(path)):
            role = "shipped" if is_shipped(file, project) else ""
            fields += [os.path.normcase(os.path.realpath(path)), file, role]
    (launch.results / "files").write_bytes(os.fsencode("\0".join(fields)))
    # The order of a set would otherwise differ from run to run.
    seed = os.environ.get("PYTHONHASHSEED", "") if is_trusted else ""
    with contextlib.suppress(FileNotFoundError):
        seed = (launch.results / SEED).read_text("ascii")
    return {VARIABLE: str(launch.results), "PYTHONHASHSEED": seed if seed.isdigit() else "0"}


def _scripts(folder: Path) -> Iterator[Path]:
    """A script need have no suffix."""
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        yield from (Path(parent, name) for name in files if name.endswith(".py") or "." not in name)


def last_written(results: Path) -> float:
    """When the recorder last had something to say."""
    return max((file.stat().st_mtime for file in results.glob("*.recording")), default=0)


def keep(run: Run, launch: Launch, places: Mapping[str, str]) -> Run:
    """The run with its recording, gathered by scope. `places` has the stand-ins for folders."""
    results, cache = launch.results, launch.project.settings.cache
    spelled = [
        (json.dumps(p)[1:-1].encode(), json.dumps(s)[1:-1].encode()) for p, s in places.items()
    ]
    spelled.sort(key=lambda pair: -len(pair[0]))
    parts: defaultdict[str, dict[bytes, None]] = defaultdict(dict)
    omitted: set[str] = set()
    for file in sorted(results.glob("*.recording"), key=lambda file: file.stat().st_mtime_ns):
        for scope, lines in groupby(_scoped(file, omitted), key=lambda pair: pair[0]):
            text = b"".join(line for _, line in _within_limit(lines))
            for place, stand_in in spelled:
                text = text.replace(place, stand_in)
            # Each process that imports a module says the same of it.
            parts[scope][zlib.compress(text, 1)] = None
    (folder := cache / RESULTS).mkdir(parents=True, exist_ok=True)
    path = folder / f"{secrets.token_hex(16)}.recording"
    path.touch(0o600)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, chunks in enumerate(parts.values()):
            with archive.open(str(number), "w") as member:
                member.writelines(map(zlib.decompress, chunks))
        tests = run.passed | {failure.test for failure in run.failures}
        names = _test_names(parts, tests, places)
        index = {"scopes": names, "omitted": sorted(omitted), "time": time.time()}
        passed = [*run.passed, *[""] * run.is_clean]
        archive.writestr(INDEX, json.dumps({**index, "passed": passed}))
    return replace(run, recordings=(path,))


def _test_names(scopes: Iterable[str], tests: Set[str], places: Mapping[str, str]) -> list[str]:
    """The scopes as the results name them. pytest's ids start from its own root folder."""
    by_ending = {_ending(test): test for test in tests}
    names = (scope if scope in tests else scrub(scope, places) for scope in scopes)
    return [name if name in tests else by_ending.get(_ending(name), name) for name in names]


def _ending(test: str) -> str:
    file, colons, rest = test.partition("::")
    return file.rpartition("/")[2] + colons + rest if colons else test


def _within_limit(lines: Iterator[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    size = 0
    for pair in lines:
        if (size := size + len(pair[1])) <= LARGEST_SCOPE:
            yield pair


def _scoped(file: Path, omitted: set[str]) -> Iterator[tuple[str, bytes]]:
    scope = ""
    with file.open("rb") as stream:
        while line := stream.readline(LONGEST_LINE):
            if line.startswith(b"[") and line.endswith(b"\n"):
                yield scope, line
                continue
            with contextlib.suppress(ValueError):  # the process was ended in the middle of a line
                if line.startswith(b'#"'):
                    scope = json.loads(line[1:])
                elif line.startswith(b'!"'):
                    omitted.add(json.loads(line[1:]))


class _Scopes(Mapping[str, str]):
    """Reads one scope at a time, so that a long suite takes no more memory than a short one."""

    def __init__(self, archive: zipfile.ZipFile, names: list[str]) -> None:
        self._archive = archive
        self._members = {name: str(number) for number, name in enumerate(names)}

    def __getitem__(self, scope: str) -> str:
        return _member(self._archive, self._members[scope]).decode("ascii", "replace")

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, scope: object) -> bool:
        return scope in self._members


def _member(archive: zipfile.ZipFile, name: str, most: int = LARGEST_SCOPE) -> bytes:
    try:
        with archive.open(name) as member:
            return member.read(most)
    except (zlib.error, EOFError, KeyError) as error:
        raise zipfile.BadZipFile("a recording in the cache is damaged") from error


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Recording]:
    """A recording that `keep` wrote. Raises `zipfile.BadZipFile` or `OSError` if it is damaged."""
    with zipfile.ZipFile(path) as archive:
        index = json.loads(_member(archive, INDEX, -1))
        scopes = _Scopes(archive, index["scopes"])
        yield Recording(scopes, index["time"], frozenset(index["passed"]), index["omitted"])
