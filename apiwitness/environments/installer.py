"""Resolve and install with uv."""

import contextlib
import functools
import hashlib
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from reconcile.serialization import canonical
from reconcile.snapshot import Pin
from reconcile.symbols import Frozen

from ..support.errors import CouldNotFindOut
from ..support.files import local_path
from ..support.redaction import without_urls
from .index_pages import search
from .indexes import Sources
from .interpreters import Interpreter
from .request import ResolverInput
from .uv import InstallError, run_uv

UNKNOWN_EXTRA = re.compile(r"`([\w.-]+)(?:==| @ )[^`]*` does not have an extra named `([^`]+)`")
NO_SUCH_VERSION = re.compile(r"there is no version of ([\w.-]+)")
PACKAGE_TABLE = "\n[[packages]]\n"
LOGGED = "uv_client::cached_client=debug,uv_resolver::resolver=debug"
LOOKED_AT = re.compile(r"(?m)^DEBUG Searching for a compatible version of ([\w.-]+)")
SELECTED = re.compile(r"(?m)^DEBUG Selecting: ([\w.-]+)")
# Names of packages are in lower case. `Python` is the interpreter, which no index has.
UNAVAILABLE = re.compile(r"(?m)^DEBUG No compatible version found for: ([a-z0-9][\w.-]*)")
NO_WHEEL = re.compile(r"(?m)^WARN `([^`]+)` has an invalid package format: .*zip")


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
    log: list[str] = field(default_factory=list)
    """What uv said, each time that it was called; nothing for a time that it failed."""

    def lock(
        self,
        requirements: Sequence[str],
        cutoff: datetime | None = None,
        constraints: Sequence[str] = (),
        with_dependencies: bool = True,
    ) -> Lock:
        """The files that meet the requirements, of those uploaded before `cutoff`."""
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
                    raise
                arguments += ["--refresh-package", unknown[1]]
                refreshed = True
            else:
                _refuse_index_faults(said, self.sources, self.seconds)
                self.log[-1] = said
                return said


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
    if (wheel := NO_WHEEL.search(log)) and any(place.is_remote for place in sources.everywhere):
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
