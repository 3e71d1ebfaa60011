"""Resolve and install with uv."""

import contextlib
import functools
import hashlib
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from reconcile.serialization import canonical
from reconcile.snapshot import Pin
from reconcile.symbols import Frozen

from ..config.models import fixed_time
from ..redaction import scrub, without_urls
from . import processes
from .index import local_path
from .interpreters import Interpreter
from .jobs import Job, Obstacle
from .sources import Sources

# The user's other UV_ variables would change what gets resolved.
KEPT_VARIABLES = re.compile(
    r"UV_(CACHE_DIR|NO_CACHE|LINK_MODE|NATIVE_TLS|SYSTEM_CERTS|KEYRING_PROVIDER|INSECURE_HOST"
    r"|INDEX_STRATEGY|HTTP_\w+|CONCURRENT_\w+|CREDENTIALS_DIR)"
)
UNKNOWN_EXTRA = re.compile(r"`([\w.-]+)(?:==| @ )[^`]*` does not have an extra named `([^`]+)`")
NO_SUCH_VERSION = re.compile(r"there is no version of ([\w.-]+)")
MACHINE_TROUBLE = re.compile(
    r"(?i)failed to fetch|hash mismatch|error sending request|timed out|network connectivity"
    r"|HTTP status|request failed|no space left|network was disabled"
    r"|could not be queried|end of file before|size mismatch|failed to (extract|download `)"
)
LONGEST_ERROR = 700
LONGEST_LOG = 16 << 20
JUST_AFTER = timedelta(seconds=1)  # uv leaves out a file uploaded at the very cut-off
SAME_DAY = timedelta(days=1)


class InstallError(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(message)
        transient = bool(MACHINE_TROUBLE.search(message))
        self.obstacle = Obstacle(state="install-failed", error=message, transient=transient)


class Lock(Frozen):
    text: str
    """A pylock.toml. It names URLs, so it is never stored."""
    pins: tuple[Pin, ...]
    cutoff: datetime
    unknown_extras: tuple[tuple[str, str], ...] = ()

    @property
    def resolution(self) -> str:
        return hashlib.sha256(canonical([pin.model_dump() for pin in self.pins])).hexdigest()[:16]


@functools.cache
def uv_program() -> str:
    from uv import find_uv_bin

    return find_uv_bin()


def uv_environment(sources: Sources) -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if KEPT_VARIABLES.fullmatch(name)
        or not name.startswith(("UV_", "RUST_LOG", "NOX", "VIRTUAL_ENV", "CONDA_PREFIX"))
    }
    places = {
        "UV_DEFAULT_INDEX": sources.index_url,
        "UV_INDEX": " ".join(sources.extra_index_urls),
        "UV_FIND_LINKS": ",".join(_as_url(link) for link in sources.find_links),
        "UV_OFFLINE": "1" if sources.offline else None,
    }
    fixed = {
        "UV_NO_CONFIG": "1",
        "UV_NO_PROGRESS": "1",
        "UV_NO_WRAP": "1",
        "NO_COLOR": "1",
        "UV_PYTHON_DOWNLOADS": "never",
    }
    return {
        **sources.uv_settings,
        **kept,
        **fixed,
        **{name: value for name, value in places.items() if value},
    }


def _as_url(link: str) -> str:
    # As a URL, a folder's commas and spaces cannot be taken for separators.
    return link if "://" in link else Path(link).as_uri()


def run_uv(
    arguments: Sequence[str], sources: Sources, folder: Path, seconds: float, logged: str = ""
) -> str:
    """`logged` names the parts of uv whose log is wanted in the output."""
    variables = {**uv_environment(sources), **({"RUST_LOG": logged} if logged else {})}
    finished = processes.run(
        [uv_program(), *arguments], seconds=seconds, cwd=folder, env=variables, kept=LONGEST_LOG
    )
    if finished.timed_out:
        raise InstallError(
            f"uv timed out after {seconds:g} s. Raise limits.release_seconds if it needs longer."
        )
    if finished.code:
        raise InstallError(_summarise(finished.output, folder))
    return finished.output


@dataclass(frozen=True)
class Resolver:
    interpreter: Interpreter
    sources: Sources
    folder: Path
    """For scratch files."""
    seconds: float
    logged: str = ""
    log: list[str] = field(default_factory=list)
    """What uv said, each time that it was called; nothing for a time that it failed."""

    @classmethod
    def of(cls, job: Job, folder: Path, logged: str = "") -> "Resolver":
        assert job.interpreter is not None
        return cls(job.interpreter, job.sources, folder, job.limits.release_seconds, logged)

    def lock(
        self,
        requirements: Sequence[str],
        cutoff: datetime | None = None,
        constraints: Sequence[str] = (),
        with_dependencies: bool = True,
    ) -> Lock:
        output = self.folder / "pylock.toml"
        output.unlink(missing_ok=True)  # uv would prefer the versions in it
        began = datetime.now(UTC).replace(microsecond=0)
        said = self._compile(
            requirements, cutoff, constraints, output, [] if with_dependencies else ["--no-deps"]
        )
        text = output.read_text(encoding="utf-8")
        pins = tuple(
            _pin(package, self.folder) for package in tomllib.loads(text).get("packages", [])
        )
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
        (self.folder / "requirements.in").write_text("\n".join(requirements), encoding="utf-8")
        arguments = [
            "pip",
            "compile",
            "requirements.in",
            "--output-file",
            output.name,
            "--no-header",
        ]
        arguments += ["--python", self.interpreter.path, *_policy(self.sources), *options]
        if constraints:
            (self.folder / "constraints.in").write_text("\n".join(constraints), encoding="utf-8")
            arguments += ["--constraints", "constraints.in"]
        if cutoff:
            arguments += ["--exclude-newer", cutoff.astimezone(UTC).isoformat()]
        self.log.append("")
        try:
            self.log[-1] = run_uv(arguments, self.sources, self.folder, self.seconds, self.logged)
        except InstallError as error:
            # uv may keep an index's page for minutes, and so not know of a release that we list.
            unknown = NO_SUCH_VERSION.search(str(error))
            if not unknown or self.sources.offline:
                raise
            arguments += ["--refresh-package", unknown[1]]
            self.log[-1] = run_uv(arguments, self.sources, self.folder, self.seconds, self.logged)
        return self.log[-1]


def resolve(
    job: Job, folder: Path, own_day: bool = False, resolver: Resolver | None = None
) -> Lock:
    """With `own_day`, as of the release's upload, whatever the job asks for."""

    def as_of(cutoff: datetime | None) -> Lock:
        constraints = () if own_day else job.constraints
        requirements = [job.requirement, *job.additions]
        return (resolver or Resolver.of(job, folder)).lock(requirements, cutoff, constraints)

    if job.uploaded is None or not (own_day or job.as_of == "release"):
        return as_of(fixed_time(job.as_of))
    try:
        return as_of(job.uploaded + JUST_AFTER)
    except InstallError as error:
        if error.obstacle.transient:
            raise
    # Packages that are released together reach the index minutes apart.
    return as_of(job.uploaded + SAME_DAY)


def install(lock: Lock, python: Path, sources: Sources, folder: Path, seconds: float) -> None:
    """Make the environment hold exactly what the lock says, checking each file's hash."""
    (folder / "pylock.toml").write_text(lock.text, encoding="utf-8")
    arguments = ["pip", "sync", "pylock.toml", "--python", str(python), *_policy(sources)]
    # Unless an index sends cache headers, uv fetches a file again even when its hash is known.
    if all(pin.hashes for pin in lock.pins) and not sources.offline:
        with contextlib.suppress(InstallError):
            run_uv([*arguments, "--offline"], sources, folder, seconds)
            return
    run_uv(arguments, sources, folder, seconds)


def _policy(sources: Sources) -> list[str]:
    builds = [] if sources.allow_builds else ["--only-binary", ":all:"]
    return [*builds, "--no-index"] if sources.no_index else builds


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


def _summarise(output: str, folder: Path) -> str:
    output = re.sub(r"(?m)^DEBUG .*", "", output)
    start = re.search(r"(?m)^\s*(error:|×)", output)
    text = re.sub(
        r"(?m)^\s*(error:|×|[╰├]─▶|│|cause:|Caused by:)",
        "",
        output[start.start() if start else 0 :],
    )
    lines = [line.strip().rstrip(":") for line in text.splitlines() if line.strip()]
    text = " ".join(line if line.endswith((".", ",")) else f"{line}." for line in lines)
    text = scrub(without_urls(text), {str(folder.parent): "<cache>", str(Path.home()): "~"})
    return text if len(text) <= LONGEST_ERROR else text[:LONGEST_ERROR] + "…"
