"""Resolve and install with uv."""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import math
import re
import threading
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w
from packaging.utils import canonicalize_name, parse_wheel_filename

from reconcile.serialization import canonical
from reconcile.snapshot import Pin
from reconcile.symbols import Frozen

from ..manifests.requirement_files import requirement_lines
from ..support.errors import CouldNotFindOut
from ..support.files import local_path
from ..support.folders import is_nearby
from ..support.redaction import without_urls
from .index_pages import search
from .indexes import Sources
from .interpreters import Interpreter
from .uv import LONGEST_LOG, InstallError, run_uv, uv_project

UNKNOWN_EXTRA = re.compile(r"`([\w.-]+)(?:==| @ )[^`]*` does not have an extra named `([^`]+)`")
NO_SUCH_VERSION = re.compile(r"there is no version of ([\w.-]+)")
PACKAGE_TABLE = "\n[[packages]]\n"
LOGGED = "uv_client::cached_client=debug,uv_resolver::resolver=debug"
LOOKED_AT = re.compile(r"(?m)^DEBUG Searching for a compatible version of ([\w.-]+)")
REQUESTED = re.compile(r"(?m)^DEBUG .* (?:request|response) for: (\S+)")
SELECTED = re.compile(r"(?m)^DEBUG Selecting: ([\w.-]+)")
# Names of packages are in lower case. `Python` is the interpreter, which no index has.
UNAVAILABLE = re.compile(r"(?m)^DEBUG No compatible version found for: ([a-z0-9][\w.-]*)")
NOT_A_WHEEL = re.compile(r"(?m)^WARN `([^`]+)` has an invalid package format: .*zip")

NAME = re.compile(r"\s*([\w.-]+)\s*(?:\[[^\]]*\])?\s*(@)?")
BARRED = re.compile(r"apiwitness-barred/(\w+)-0-py3-none-any\.whl")

LACKS_WHEELS = re.compile(
    r"([\w.-]+)(?:` because building|(?:[=<>!~]\S*)? ha(?:s|ve) no (?:usable )?wheels)"
)
NEEDING = re.compile(r"([\w.-]+)(?:[\[{=<>!~]\S*)? depends? on")
MOST_ATTEMPTS = 40


class Lock(Frozen):
    """The exact files that an environment is to hold."""

    text: str
    """A pylock.toml. It names URLs, so it is never stored."""
    pins: tuple[Pin, ...]
    cutoff: datetime
    unknown_extras: tuple[tuple[str, str], ...] = ()

    @property
    def versions(self) -> dict[str, str]:
        """Each package's version, by name."""
        return {pin.name: pin.version for pin in self.pins}

    def size_of(self, name: str) -> float:
        """The bytes of a package's wheel; infinite if the index does not say."""
        tables = map(_table, self.text.split(PACKAGE_TABLE)[1:])
        wheels = (wheel for t in tables if t["name"] == name for wheel in t.get("wheels", ()))
        return min((wheel["size"] for wheel in wheels if "size" in wheel), default=math.inf)

    def with_wheels(self, wheels: Sequence[Path]) -> "Lock":
        """The lock with these files, in place of what it has under their names."""
        added = {parse_wheel_filename(wheel.name)[0]: wheel for wheel in wheels}
        if not added:
            return self
        lock = tomllib.loads(self.text)
        lock["packages"] = [p for p in lock.get("packages", ()) if p["name"] not in added]
        for name, wheel in added.items():
            hashes = {"sha256": hashlib.sha256(wheel.read_bytes()).hexdigest()}
            archive = {"path": str(wheel), "hashes": hashes}
            lock["packages"].append({"name": name, "archive": archive})
        return self.model_copy(update={"text": tomli_w.dumps(lock)})

    @property
    def resolution(self) -> str:
        """A hash of the pins, to tell when they change."""
        return hashlib.sha256(canonical([pin.model_dump() for pin in self.pins])).hexdigest()[:16]


@dataclass(frozen=True)
class Resolver:
    """Resolves requirements for one Python, from given sources."""

    interpreter: Interpreter
    sources: Sources
    folder: Path
    """For scratch files."""
    seconds: float
    pages: "FreshPages | None" = None
    """What other resolutions of this run have fetched."""
    log: list[str] = field(default_factory=list, init=False)
    """What uv said, each time that it was called; nothing for a time that it was called again."""

    def lock(
        self,
        requirements: Sequence[str],
        cutoff: datetime | None = None,
        constraints: Sequence[str] = (),
        with_dependencies: bool = True,
    ) -> Lock:
        """The files that meet the requirements, of those uploaded before `cutoff`."""
        if self.pages:
            asked = requirements, cutoff, constraints, with_dependencies
            return self.pages.lock(self, requirements, lambda resolver: resolver.lock(*asked))
        output = self.folder / "pylock.toml"
        output.unlink(missing_ok=True)  # uv would prefer the versions in it
        began = datetime.now(UTC).replace(microsecond=0)
        said = self._compile(
            requirements, cutoff, constraints, output, [] if with_dependencies else ["--no-deps"]
        )
        text = output.read_text(encoding="utf-8")
        pins = tuple(_pin(_table(part), self.folder) for part in text.split(PACKAGE_TABLE)[1:])
        return Lock(
            text=text,
            pins=pins,
            cutoff=cutoff or began,
            unknown_extras=tuple(UNKNOWN_EXTRA.findall(said)),
        )

    def from_cache(
        self,
        requirements: Sequence[str],
        cutoff: datetime | None,
        pins: Sequence[str],
        with_dependencies: bool = True,
    ) -> Lock | None:
        """The lock, if uv's cache has it and it holds only these pins, which need no fresh page."""
        with contextlib.suppress(InstallError):
            asked = requirements, cutoff, pins, with_dependencies
            lock = _with(self, offline=True).lock(*asked) if pins else None
            if lock and lock.versions.keys() <= {pin.partition("==")[0] for pin in pins}:
                return lock
        return None

    def versions(
        self,
        requirements: Sequence[str],
        cutoff: datetime | None,
        constraints: Sequence[str],
        preferred: Mapping[str, str],
    ) -> dict[str, str]:
        """Resolve, keeping each package at its preferred version unless something rules that
        out."""
        output = self.folder / "preferred.txt"
        output.write_text(
            "".join(f"{name}=={version}\n" for name, version in preferred.items()), encoding="utf-8"
        )
        self._compile(requirements, cutoff, constraints, output, ["--no-annotate"])
        return dict(re.findall(r"(?m)^([\w.-]+)==(\S+)", output.read_text(encoding="utf-8")))

    def hashes(self, pins: Sequence[str]) -> dict[str, list[str]]:
        """The SHA-256 of each file of those releases, for every platform. Nothing is built."""
        output = self.folder / "hashed.txt"
        self._compile(pins, None, (), output, ["--no-annotate", "--no-deps", "--generate-hashes"])
        lines = requirement_lines(output.read_text(encoding="utf-8"), output)
        return {line.text.partition("==")[0]: list(line.hashes) for line in lines}

    def _compile(
        self,
        requirements: Sequence[str],
        cutoff: datetime | None,
        constraints: Sequence[str],
        output: Path,
        options: list[str],
    ) -> str:
        """Run uv until it has every package that has an index of its own from there."""
        arguments = ["--output-file", output.name, "--no-header", *options]
        arguments += ["--python", self.interpreter.path, *_policy(self.sources)]
        if cutoff:
            arguments += ["--exclude-newer", cutoff.astimezone(UTC).isoformat()]
        request = ResolverInput(self.sources, requirements, constraints)
        refreshed = False
        while True:
            self.log.append("")
            command = ["pip", "compile", *request.write(self.folder), *arguments]
            try:
                said = run_uv(command, self.sources, self.folder, self.seconds, LOGGED)
            except InstallError as error:
                if request.let_through(error):
                    self.log.pop()
                    continue
                _refuse_index_faults(error.output, self.sources, self.seconds)
                # uv may keep an index's page for minutes, and not know of a release that we list.
                unknown = NO_SUCH_VERSION.search(str(error))
                if not unknown or refreshed or self.sources.offline:
                    self.log[-1] = error.output
                    raise
                arguments += ["--refresh-package", unknown[1]]
                refreshed = True
            else:
                _refuse_index_faults(said, self.sources, self.seconds)
                self.log[-1] = said
                return said


class FreshPages:
    """Lets the resolutions of one run ask the index about each package only once.

    An index that sends no cache headers is asked for every page again by every resolution. So a
    resolution is first tried from uv's cache alone. It stands if uv's log shows that nothing was
    missing there, and that each package it looked at has been fetched during this run. On such an
    index, a night with nothing new takes about a third of the time.
    """

    def __init__(self) -> None:
        self._fetched: set[str] = set()
        self._refreshing = threading.Lock()

    def lock(
        self, resolver: Resolver, requirements: Sequence[str], ask: Callable[[Resolver], Lock]
    ) -> Lock:
        """What `ask` gives, from uv's cache where that is known to be fresh."""
        resolver, sources = dataclasses.replace(resolver, pages=None), resolver.sources
        # In a folder or on a local server, a file may have been replaced by another of its name.
        is_local = any(is_nearby(place.url) for place in sources.everywhere if place.url)
        if sources.offline or not sources.searched or is_local:
            return ask(resolver)
        named = {canonicalize_name(m[1]) for line in requirements if (m := NAME.match(line))}
        if named & self._fetched and (lock := self._from_cache(resolver, ask)):
            return lock
        return self._online(resolver, ask)

    def _from_cache(self, online: Resolver, ask: Callable[[Resolver], Lock]) -> Lock | None:
        """Of failures, only that of a package without wheels is believed. It is the usual one."""
        for is_retry in (False, True):
            known, resolver = set(self._fetched), _with(online, offline=True)
            try:
                lock = ask(resolver)
            except InstallError as error:
                looked_at = _looked_at(resolver.log)
                if (
                    looked_at
                    and looked_at <= known
                    and lacking_wheels(error)
                    and not error.transient
                ):
                    raise
                break
            looked_at = _looked_at(resolver.log)
            if not looked_at or not looked_at.issuperset(lock.versions):
                break
            if looked_at <= known:
                return lock
            if not is_retry:
                self._refresh(looked_at, online)
        return None

    def _refresh(self, names: set[str], resolver: Resolver) -> None:
        with self._refreshing, contextlib.suppress(InstallError):
            if stale := sorted(names - self._fetched):
                self._online(resolver, lambda one: one.lock(stale, with_dependencies=False))

    def _online(self, resolver: Resolver, ask: Callable[[Resolver], Lock]) -> Lock:
        """Note the pages that uv waited for. It also asks ahead for some that it may not read."""
        log = ""
        try:
            lock, log = ask(resolver), resolver.log[-1]
        except InstallError as error:
            log = error.output if lacking_wheels(error) and not error.transient else ""
            raise
        finally:
            pages = {url.rstrip("/").rpartition("/")[2] for url in REQUESTED.findall(log)}
            self._fetched |= pages.intersection(LOOKED_AT.findall(log))
        return lock


def _looked_at(logs: Sequence[str]) -> set[str]:
    """The packages that an offline resolution considered; none if uv's cache lacked anything."""
    is_complete = len(logs) == 1 and len(logs[0]) < LONGEST_LOG // 2
    return (
        set(LOOKED_AT.findall(logs[0])) if is_complete and not REQUESTED.search(logs[0]) else set()
    )


def install(
    lock: Lock,
    python: Path,
    sources: Sources,
    folder: Path,
    seconds: float,
    target: Path | None = None,
) -> None:
    """Make the environment, or a `target` folder, hold just what the lock says, checking hashes."""
    (folder / "pylock.toml").write_text(lock.text, encoding="utf-8")
    arguments = ["pip", "sync", "pylock.toml", "--python", str(python), *_policy(sources)]
    arguments += ["--target", str(target)] if target else []
    # Unless an index sends cache headers, uv fetches a file again even when its hash is known.
    if all(pin.hashes for pin in lock.pins) and not sources.offline:
        with contextlib.suppress(InstallError):
            run_uv([*arguments, "--offline"], sources, folder, seconds)
            return
    run_uv(arguments, sources, folder, seconds)


def _refuse_index_faults(log: str, sources: Sources, seconds: float) -> None:
    """Raise a transient error if the resolution in uv's log rests on a fault of an index or proxy.

    When a page is refused, or something else comes in place of a page or a wheel, uv takes the
    package to be unavailable. It then fails, or silently settles for older versions.
    """
    if sources.offline:
        return
    if (wheel := NOT_A_WHEEL.search(log)) and any(place.is_remote for place in sources.everywhere):
        raise InstallError(
            f"What came in place of the wheel of {without_urls(wheel[1])} is no wheel. "
            "Check whether a proxy answered, and run again.",
            transient=True,
        )
    for name in sorted(set(UNAVAILABLE.findall(log)) - set(SELECTED.findall(log))):
        try:
            search(name, sources, seconds)
        except CouldNotFindOut as error:
            raise InstallError(without_urls(str(error)), transient=True) from error


def _policy(sources: Sources) -> list[str]:
    return [] if sources.allow_builds else ["--only-binary", ":all:"]


@functools.lru_cache(maxsize=1024)
def _table(part: str) -> dict[str, Any]:
    """One package of a lock. The locks of a run have most of them in common."""
    table: dict[str, Any] = tomllib.loads(PACKAGE_TABLE + part)["packages"][0]
    return table


def _pin(package: dict[str, Any], folder: Path) -> Pin:
    files = package.get("wheels") or [
        package[key] for key in ("archive", "sdist") if key in package
    ]
    hashes = set()
    for file in files:
        place = file.get("path") or file.get("url", "")
        path = local_path(place)
        if digest := file.get("hashes", {}).get("sha256"):
            hashes.add(digest)
        elif path and (folder / path).is_file():
            with (folder / path).open("rb") as stream:
                hashes.add(hashlib.file_digest(stream, "sha256").hexdigest())
    return Pin(
        name=package["name"], version=package.get("version", ""), hashes=tuple(sorted(hashes))
    )


class NeedsUnfollowed(InstallError):
    """Something requires a package that no index may be asked for, such as the project itself."""

    def __init__(self, name: str, sources: Sources) -> None:
        super().__init__(f"It needs {name}. {sources.refusal(name)}")
        self.name = name


class ResolverInput:
    """The requirements of one resolution, written so that none can come from the wrong index.

    uv assigns only direct requirements to an index. So each other package that has a source of its
    own is constrained to a file that does not exist. If something needs it, uv stops there without
    asking any index, and the package is made a direct requirement.
    """

    def __init__(
        self, sources: Sources, requirements: Sequence[str], constraints: Sequence[str]
    ) -> None:
        self._sources = sources
        self._requirements = list(requirements)
        self._constraints = constraints

    def write(self, folder: Path) -> list[str]:
        """Write the files into a folder, and return the arguments that name them."""
        sources = self._sources
        named = [match for line in self._requirements if (match := NAME.match(line))]
        by_url = {canonicalize_name(match[1]) for match in named if match[2]}
        by_name = {canonicalize_name(match[1]) for match in named} - by_url
        assigned = sorted(name for name in by_name if sources.index_of(name))
        # What is assigned to the first index that is searched comes from there anyway.
        elsewhere = (n for n, index in sources.assigned.items() if (index,) != sources.searched[:1])
        barred = {*sources.unfollowed, *filter(NAME.fullmatch, elsewhere)} - {*by_url, *assigned}
        nowhere = (folder / "apiwitness-barred").as_uri()
        constraints = [
            *self._constraints,
            *(f"{n} @ {nowhere}/{n.replace('-', '_')}-0-py3-none-any.whl" for n in sorted(barred)),
        ]
        file = "pyproject.toml" if assigned else "requirements.in"
        text = (
            tomli_w.dumps(uv_project(sources, self._requirements, assigned))
            if assigned
            else "\n".join(self._requirements)
        )
        (folder / "request").mkdir(exist_ok=True)
        (folder / "request" / file).write_text(text, encoding="utf-8")
        arguments = [f"request/{file}"]
        for option, lines in (("constraints", constraints), ("excludes", sources.provided)):
            if lines:
                (folder / f"{option}.in").write_text("\n".join(lines), encoding="utf-8")
                arguments += [f"--{option}", f"{option}.in"]
        return arguments

    def let_through(self, error: InstallError) -> bool:
        """Whether uv stopped at a barred package, which it may now take from its own index."""
        match = BARRED.search(re.sub(r"(?m)^DEBUG .*", "", error.output))
        if match is None:
            return False
        name = canonicalize_name(match[1])
        if name in self._sources.unfollowed:
            raise NeedsUnfollowed(name, self._sources) from error
        if name in self._requirements:
            return False
        self._requirements.append(name)
        return True


class NearestLock(NamedTuple):
    """A lock, and how it differs from what was asked for."""

    lock: Lock
    left_out: tuple[str, ...] = ()
    """The packages that have no wheel to install, or that come from no index."""
    unpinned: tuple[str, ...] = ()
    """The packages that have another version than their pin."""


def lock_nearest(
    resolver: Resolver,
    requirements: Sequence[str],
    pins: Mapping[str, str],
    cutoff: datetime | None = None,
) -> NearestLock:
    """Keep each pin that can be kept, and leave out each package that has no wheel at all."""
    kept, left_out = dict(pins), list[str]()
    if cached := resolver.from_cache(requirements, cutoff, _lines(kept)):
        return NearestLock(cached)
    for attempt in itertools.count():
        provided = (*resolver.sources.provided, *left_out)
        try:
            lock = _with(resolver, provided=provided).lock(requirements, cutoff, _lines(kept))
        except InstallError as error:
            if isinstance(error, NeedsUnfollowed) and error.name not in left_out:
                left_out.append(error.name)
                continue
            name = next((name for name in lacking_wheels(error) if name not in left_out), None)
            if error.transient or not (name or kept) or attempt >= MOST_ATTEMPTS:
                raise
            if name is None:  # the pins disagree with one another
                kept.clear()
            elif kept.pop(name, None) is None:
                left_out.append(name)
        else:
            break
    unpinned = (
        name for name, version in lock.versions.items() if pins.get(name, version) != version
    )
    return NearestLock(lock, tuple(left_out), tuple(unpinned))


def lacking_wheels(error: InstallError) -> list[str]:
    """The packages of which uv says that they have no wheel."""
    said = error.output.partition("error:")[2] or error.output
    return [canonicalize_name(name) for name in LACKS_WHEELS.findall(said)]


def needing_builds(error: InstallError) -> list[str]:
    """The packages that uv names on its way to one that has no wheel."""
    said = error.output.partition("error:")[2] or error.output
    names = NEEDING.findall(re.sub(r"(?m)^DEBUG .*", "", said)) if lacking_wheels(error) else []
    return [canonicalize_name(name) for name in names]


def _lines(pins: Mapping[str, str]) -> list[str]:
    return [f"{name}=={version}" for name, version in pins.items()]


def _with(resolver: Resolver, **changes: object) -> Resolver:
    return dataclasses.replace(resolver, sources=resolver.sources.model_copy(update=changes))
