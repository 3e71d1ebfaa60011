"""The deprecation warnings of one run, from the files of `introspect/reporting/deprecations`."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from ..analysis.problems import Place
from ..environments.distribution import installed_distributions, recorded_files
from ..support.installed import PYTHON
from ..support.redaction import redact, scrub
from ..support.words import shorten
from .locating import Locator
from .results import Deprecation, Run, read_events

MOST_DEPRECATIONS, MOST_AT_A_LINE, MOST_TESTS = 1000, 3, 20
MOST_EVENTS = 50_000
LONGEST_TEXT, LONGEST_NAME = 400, 300


class _Event(BaseModel, frozen=True):
    file: str
    line: int
    category: str
    text: str
    source: str
    """A file of the package that raised it. Empty for Python itself."""
    path: str
    test: str
    is_error: bool


def read_deprecations(
    folder: Path,
    run: Run,
    environment: Path,
    locator: Locator,
    places: Mapping[str, str],
) -> tuple[Deprecation, ...]:
    """What the processes of a run reported. `places` has the stand-ins for folders."""
    tests: defaultdict[_Event, set[str]] = defaultdict(set)
    files = sorted(folder.glob("*.warnings"))
    for event in islice((e for file in files for e in read_events(file, _Event)), MOST_EVENTS):
        test = scrub(event.test, places)
        # Where the filters made an exception of it and nothing failed, it was caught on purpose.
        if not (event.is_error and (test in run.passed or run.is_clean)):
            key = event.model_copy(update={"test": "", "is_error": False})
            tests[key].update(filter(None, [shorten(test, LONGEST_NAME)]))
    packages = _packages({event.source for event in tests}, environment)
    by_line: defaultdict[Place, list[Deprecation]] = defaultdict(list)
    for event in sorted(tests, key=lambda event: (event.file, event.line, event.text)):
        place = locator.place_of(event.file, event.line)
        if place.file and len(by_line[place]) < MOST_AT_A_LINE:
            text = shorten(" ".join(scrub(redact(event.text), places).split()), LONGEST_TEXT)
            path, kind = (shorten(name, LONGEST_NAME) for name in (event.path, event.category))
            shown = tuple(sorted(tests[event])[:MOST_TESTS])
            package = packages[event.source]
            by_line[place].append(Deprecation(place, package, path, kind, text, shown))
    return tuple(one for found in by_line.values() for one in found)[:MOST_DEPRECATIONS]


def _packages(files: set[str], environment: Path) -> dict[str, str]:
    """The package that installed each file; empty where none did."""
    inner = {file: Path(file).as_posix().rpartition("-packages/")[2] for file in files - {""}}
    owners: dict[str, str] = {}
    for name, _, folder in installed_distributions(environment) if inner else ():
        with contextlib.suppress(OSError):
            owners |= dict.fromkeys(set(inner.values()).intersection(recorded_files(folder)), name)
    return {"": PYTHON} | {file: owners.get(path, "") for file, path in inner.items()}
