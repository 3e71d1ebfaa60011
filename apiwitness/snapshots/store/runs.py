"""The last run with each set of parameters, kept beside the snapshots as `NAME/run-KEY.json`."""

import contextlib
import hashlib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime

from reconcile.serialization import canonical
from reconcile.snapshot import State
from reconcile.symbols import Frozen
from reconcile.verdicts import Verdict

from ...manifests.origins import PUBLIC
from ...support.errors import InputError
from ...support.files import read_text, write_atomically
from ...support.words import code
from .folder import VERSION

# These choose which releases are tried, and have no bearing on any one verdict.
SELECTING = {"requirement", "releases", "supports", "offline"}


class Parameters(Frozen):
    """What a run was asked. Like a provenance, it names no index."""

    requirement: str
    releases: tuple[str, ...] = ()
    supports: str | None = None
    offline: bool = False
    extras: tuple[str, ...] = ()
    additions: tuple[str, ...] = ()
    python: tuple[str, ...] = ()
    platform: str
    as_of: str = "now"
    allow_builds: bool = False
    setup: str = ""
    event_bases: tuple[str, ...] = ()
    claims: tuple[str, ...] = ()
    probes: dict[str, tuple[str, str | None]] = {}
    """By name: the hash of its code, and what it expects."""
    paths: tuple[str, ...] = ()
    command: str = ""
    """A short hash of the user's command, since the line itself may hold secrets."""

    @property
    def key(self) -> str:
        """Equal for runs that were asked exactly the same."""
        return self._hash(set())

    @property
    def question(self) -> str:
        """Equal for runs whose verdicts mean the same."""
        return self._hash(SELECTING)

    def _hash(self, without: set[str]) -> str:
        said = self.model_dump(exclude=without, exclude_defaults=True)
        return hashlib.sha256(canonical(said)).hexdigest()[:16]


class FailedTest(Frozen):
    """A test that fails on a release. It is published, so it has no message and no value."""

    test: str
    """Without its parameters. It may be a module that does not load, or empty for the command."""
    cases: int = 1
    """How many of its parameters or subtests fail."""
    exception: str = ""
    """The name of its type."""
    file: str | None = None
    line: int | None = None
    blamed: bool = False
    """It was seen to pass elsewhere, so the release is at fault."""

    @property
    def brief(self) -> str:
        """Its last name and its error, as a table has them."""
        name = code(self.test.rpartition("::")[2]) if self.test else "the command"
        return f"{name} ({self.exception.rpartition('.')[2]})" if self.exception else name


class CommandResult(Frozen):
    """How the user's command did on a release. Without pytest or unittest, it is one test."""

    status: Literal["ran", "not-installed", "timed-out", "no-result"] = "ran"
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    total: int = 0
    """With those that were never reached, and without those that were skipped."""
    failures: tuple[FailedTest, ...] = ()

    @property
    def score(self) -> str:
        """How many passed, as in "9 of 10"."""
        return f"{self.passed:,} of {self.total:,}" if self.status == "ran" else "no result"


class Row(Frozen):
    """What a run made of one release on one Python."""

    version: Annotated[str, VERSION]
    python: str | None = None
    state: State
    verdict: Verdict
    reason: str = ""
    counts: bool = True
    """False on a Python that the release rules out, when it was tried on another."""
    yanked: bool = False
    """It has been yanked, or taken off the index."""
    slot: str | None = None
    digest: str | None = None
    unverified: int = 0
    compared_with: str | None = None
    key_differences: str = ""
    probes: dict[str, str] = {}
    tests: CommandResult | None = None


class Run(Frozen):
    """What a run was asked, and what it found."""

    format: Literal[1] = 1
    time: AwareDatetime
    parameters: Parameters
    project: str = ""
    """A hash of the configuration's place, since projects share a store. Empty if there is none."""
    origin: str | None = None
    """Which indexes the package came from; None if that was not noted."""
    configured: bool = False
    """It tried the configuration's whole range."""
    asked: bool = False
    maker: str
    code: str = ""
    """A hash of the user's code that was checked."""
    window: str | None = None
    rows: tuple[Row, ...] = ()
    dependencies: dict[str, dict[str, str]] = {}
    """By slot, the versions that were resolved, whether or not the release imported with them."""


def read_runs(store: Path, name: str) -> list[Run]:
    """A package's stored runs, oldest first. A damaged one is skipped."""
    runs = []
    for path in sorted(store.glob(f"{name}/run-*.json")):
        with contextlib.suppress(InputError, ValueError):
            runs.append(Run.model_validate_json(read_text(path)))
    return sorted(runs, key=lambda run: run.time)


def last_run(store: Path, name: str, now: Run) -> Run | None:
    """With the same parameters, else the project's last for the same releases."""
    chosen = now.parameters.requirement, now.parameters.releases
    alike = [
        run
        for run in read_runs(store, name)
        if (run.parameters.requirement, run.parameters.releases) == chosen
        if run.origin in (now.origin, None)
        if run.project in (now.project, "")
        or (run.parameters, run.code) == (now.parameters, now.code)
    ]
    return max(
        [r for r in alike if r.parameters == now.parameters] or alike,
        key=lambda run: run.time,
        default=None,
    )


def write_run(store: Path, name: str, run: Run) -> None:
    """Keep a run, in place of the last with the same parameters."""
    origin = "" if run.origin in (PUBLIC, None) else run.origin
    path = store / name / f"run-{origin}{run.project}{run.parameters.key}.json"
    write_atomically(path, run.model_dump_json(indent=1).encode() + b"\n")
