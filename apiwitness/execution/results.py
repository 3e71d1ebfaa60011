"""What one run of the user's command did, read from the journals of `introspect/reporting`."""

import ast
import functools
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from ..analysis.problems import Place
from ..support.redaction import redact, scrub
from ..support.words import shorten
from .tracebacks import Frame

LONGEST_LINE = 1 << 20
LARGEST_JOURNALS = 1 << 30
MOST_DESCRIBED = 500
LONGEST_SUMMARY = 400
MISSING_MODULE = re.compile(r"No module named '([\w.]+)'")

Event = TypeVar("Event", bound=BaseModel)


@dataclass(frozen=True)
class Failure:
    """A test, a subtest, or a group such as a module, that failed."""

    test: str
    """pytest's node id from the project's folder, or unittest's id. Empty for the command."""
    subtest: str = ""
    exception: str = ""
    """The dotted name of its type. Empty if there was none, as when the process died."""
    message: str = ""
    frames: tuple[Frame, ...] = ()
    """Outermost first. The project's own files are relative to its folder."""
    place: Place = field(default_factory=Place)
    """The innermost frame in the project's own code, else the test's file."""

    @property
    def summary(self) -> str:
        """The exception and its message, in one line."""
        said = ": ".join(filter(None, [self.exception, " ".join(self.message.split())]))
        return shorten(said, LONGEST_SUMMARY)


@dataclass(frozen=True)
class Deprecation:
    """A warning that a line of the project met."""

    place: Place
    package: str
    """The one that raised it. Empty for compiled code whose package could not be told."""
    path: str
    """What the line used, as a dotted name."""
    category: str
    text: str
    tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class Model:
    """A class of the project that is declared by its fields."""

    file: str
    name: str
    bases: tuple[str, ...]
    """Their modules, in the order of inheritance."""
    optional: tuple[str, ...]
    required: Mapping[str, tuple[str, ...]]
    """Each with the keywords that give it."""


@dataclass(frozen=True)
class Run:
    """One run of the command. Without pytest or unittest, the command is itself the one test."""

    command: str
    label: str
    """The environment, as a report names it."""
    scripts: str = ""
    """The text of the project's scripts and makefiles that the command names."""
    code: int | None = None
    """None if it was not run, or was stopped."""
    timed_out: bool = False
    seconds: float = field(default=0, compare=False)
    obstacle: str = ""
    """Why the run shows nothing, whatever its results say."""
    advice: str = ""
    """What to do about the obstacle."""
    programs: tuple[str, ...] = ()
    """What was started for each session of pytest or unittest."""
    passed: frozenset[str] = frozenset()
    failures: tuple[Failure, ...] = ()
    skipped: frozenset[str] = frozenset()
    """With the tests that are marked as expected to fail."""
    skipped_subtests: Mapping[str, int] = field(default_factory=dict)
    unfinished: frozenset[str] = frozenset()
    """Tests that were collected, and never reached."""
    missed: frozenset[str] = frozenset()
    """The top-level modules that were looked for in vain, before a module failed to import."""
    present: frozenset[str] = frozenset()
    """The packages' dotted names that were found, once the project's settings were loaded."""
    uncaught: Failure | None = None
    """The last exception that ended one of its processes."""
    output: str = ""
    """The end of what it printed, redacted."""
    left_out: frozenset[str] = frozenset()
    """The packages of its environment that we could not install."""
    is_trusted: bool = True
    """False if it ran in a sandbox."""
    is_remembered: bool = False
    """It was made by an earlier command."""
    recordings: tuple[Path, ...] = ()
    """What the recorder wrote. These files stay in the cache."""
    deprecations: tuple[Deprecation, ...] = ()
    models: tuple[Model, ...] = ()
    """Those of the modules that were imported."""

    @property
    def is_clean(self) -> bool:
        """Whether it can be seen to work: it exits 0, with some test passed and none failed."""
        has_tested = bool(self.passed or not self.programs)
        return self.code == 0 and has_tested and not (self.obstacle or self.failures)

    @property
    def has_worked(self) -> bool:
        """Whether it came to an end, and something passed."""
        return self.is_clean or bool(self.passed and not self.obstacle)

    @property
    def as_a_whole(self) -> Failure:
        """The command's own failure: the exception that ended it, else its last words."""
        if self.uncaught:
            return self.uncaught
        last = next(filter(str.strip, reversed(self.output.splitlines())), "")
        return Failure("", message=last.strip())


def lacked_package(message: str) -> str | None:
    """The top-level module that an error misses, unless that is the standard library's."""
    name = match[1] if (match := MISSING_MODULE.match(message)) else None
    return None if name is None or "." in name or name in sys.stdlib_module_names else name


def contains(group: str, test: str) -> bool:
    """Whether a test is the group, or is in that folder, module or class.

    unittest may name a module that does not import by its last part alone.
    """
    if group in ("", ".", test):
        return True
    if "::" in test:
        return test.startswith((f"{group}::", f"{group}/"))
    return f".{group}." in f".{test}."


class _Event(BaseModel):
    event: str
    test: str
    subtest: str
    root: str = ""
    program: str = ""
    paths: Sequence[str] = ()
    exception: str = ""
    message: str = ""
    frames: list[tuple[str, int, str]] = []
    model: Model | None = None


class Journals:
    """Adds up what the processes of one run reported."""

    def __init__(self, project: Path, places: Mapping[str, str]) -> None:
        """`project` is the copy in which they ran. `places` has the stand-ins for folders."""
        self._project = project
        # An id is not redacted by shape, which could make two tests one.
        self._clean = functools.lru_cache(1 << 16)(functools.partial(scrub, places=places))
        self._programs: list[str] = []
        self._is_of_project = False
        self._tests: dict[str, set[str]] = {
            event: set() for event in ("collected", "finished", "skipped", "missed", "present")
        }
        self._skipped_subtests: set[tuple[str, str]] = set()
        self._failed: dict[tuple[str, str], Failure] = {}
        self._raised: dict[tuple[str, str], Failure] = {}
        self._uncaught: Failure | None = None
        self._models: dict[tuple[str, str], Model] = {}

    def read(self, folder: Path, run: Run) -> Run:
        """The run, with the results that the folder holds."""
        files = sorted(folder.glob("*.events"), key=lambda file: file.stat().st_mtime_ns)
        if sum(file.stat().st_size for file in files) > LARGEST_JOURNALS:
            obstacle = f"its test results take more than {LARGEST_JOURNALS >> 30} GB"
            return replace(run, obstacle=obstacle, advice="Run fewer tests.")
        for file in files:
            self._add(read_events(file, _Event))
        failures = self._failures()
        collected, finished, skipped, missed, present = self._tests.values()
        ended = {failure.test for failure in failures} | skipped
        groups = ended - collected
        # A program may start pytest on a scratch folder, as one that tries out a plugin does.
        is_tests = self._is_of_project or collected or ended
        return replace(
            run,
            programs=tuple(dict.fromkeys(self._programs)) if is_tests else (),
            passed=frozenset(finished - ended),
            failures=failures,
            skipped=frozenset(skipped),
            skipped_subtests=Counter(test for test, _ in self._skipped_subtests),
            unfinished=frozenset(
                test
                for test in collected - finished - ended
                if not any(contains(group, test) for group in groups)
            ),
            missed=frozenset(missed),
            present=frozenset(present),
            uncaught=self._uncaught,
            models=tuple(model for _, model in sorted(self._models.items())),
        )

    def _add(self, events: Iterable[_Event]) -> None:
        """The events of one process."""
        root, running = "", None
        for event in events:
            key = test, subtest = self._identify(event.test, root), self._clean(event.subtest)
            match event.event:
                case "opened":
                    root = event.root
                    self._programs.append(_program(event.program))
                    paths = [self._project / path for path in event.paths or [""]]
                    self._is_of_project |= any(p.is_relative_to(self._project) for p in paths)
                case "started":
                    running = test
                case "closed":
                    running = None
                case "skipped" if subtest:
                    self._skipped_subtests.add(key)
                case "failed":
                    self._failed.setdefault(key, self._failure(test, subtest, event))
                case "raised" if len(self._raised) < MOST_DESCRIBED:
                    self._raised.setdefault(key, self._failure(test, subtest, event))
                case "uncaught":
                    self._uncaught = self._failure("", "", event)
                case "model" if model := event.model:
                    self._models.setdefault((model.file, model.name), model)
                case name if name in self._tests:
                    self._tests[name].add(test)
        if running and running not in self._tests["finished"] | self._tests["skipped"]:
            died = Failure(running, message="The process ended during this test")
            self._failed.setdefault((running, ""), died)

    def _failures(self) -> tuple[Failure, ...]:
        """pytest fails a test again for its failed subtests, which would count them twice."""
        parents = {test for test, subtest in self._failed if subtest}
        return tuple(
            self._raised.get(key, failure)
            for key, failure in sorted(self._failed.items())
            if failure.subtest or failure.test not in parents or key in self._raised
        )

    def _identify(self, test: str, root: str) -> str:
        """pytest's root need not be the project's folder, nor the same in each session."""
        if root and root != str(self._project) and Path(root).drive == self._project.drive:
            file, colons, rest = test.partition("::")
            test = Path(os.path.relpath(Path(root, file), self._project)).as_posix() + colons + rest
        return self._clean(test) if re.search(r"[^\w/.:-]", test) else test

    def _failure(self, test: str, subtest: str, event: _Event) -> Failure:
        frames = tuple(Frame(file, line or None, function) for file, line, function in event.frames)
        return Failure(
            test, subtest, self._clean(event.exception), self._clean(redact(event.message)), frames
        )


def read_events(file: Path, model: type[Event]) -> Iterator[Event]:
    """The events of a file that has one Python literal to a line."""
    with file.open("rb") as stream:
        while line := stream.readline(LONGEST_LINE):
            try:
                yield model(**ast.literal_eval(line.decode()))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue  # the process was ended in the middle of a line


def _program(argument: str) -> str:
    """`pytest` for `…/pytest/__main__.py`, and `unittest` for `python -m unittest`."""
    path = Path(argument)
    return (path.parent if path.name == "__main__.py" else path).stem.rpartition(" ")[2]
