"""Turn a requirement into jobs, one for each release and Python."""

from collections.abc import Iterable, Sequence

from packaging.version import Version

from ..config.models import PackageConfig, fixed_time
from ..config.settings import Settings
from ..environments.interpreters import Interpreter, find_interpreter, interpreters_by_nearness
from ..environments.sources import Sources, find_sources
from ..errors import CouldNotFindOut, InputError
from ..releases.files import list_files
from ..releases.selection import ListedRelease, group_releases, select_releases
from ..store.folder import Store
from .jobs import Job, Obstacle

# How old a list of releases may be, for the several steps or processes of one command.
JUST_LISTED = 60
# And for a check, which is repeated while one edits.
LATELY_LISTED = 600


def find_releases(name: str, settings: Settings, fresh_for: float = 0) -> list[ListedRelease]:
    sources = find_sources(settings.options, settings.project)
    releases = group_releases(list_files(name, sources, settings.cache, fresh_for))
    if sources.offline:
        stored = {
            Version(record.version) for record in Store(settings.store).records(name).values()
        }
        unlisted = stored.difference(release.version for release in releases)
        releases = sorted(
            [*releases, *(ListedRelease(version, ()) for version in unlisted)],
            key=lambda r: r.version,
        )
    if releases:
        return releases
    if sources.offline:
        raise CouldNotFindOut(
            f"Nothing is known of '{name}' offline. Run once without --offline, "
            "or give --find-links."
        )
    place = "in --find-links" if sources.no_index else "on the index"
    raise InputError(
        f"There is no package named '{name}' {place}. Check the spelling, "
        "or give --index-url or --find-links."
    )


def choose_releases(
    package: PackageConfig, settings: Settings, only: Sequence[str] = (), fresh_for: float = 0
) -> list[ListedRelease]:
    return choose_among(find_releases(package.name, settings, fresh_for), package, settings, only)


def choose_among(
    listed: list[ListedRelease], package: PackageConfig, settings: Settings, only: Sequence[str]
) -> list[ListedRelease]:
    as_of = settings.options.as_of
    cutoff = fixed_time(as_of)
    releases = select_releases(package.parsed, listed, only, cutoff)
    is_undated = any(release.files and release.uploaded() is None for release in releases)
    if is_undated and (as_of == "release" or (cutoff and not settings.options.find_links)):
        raise CouldNotFindOut(
            f"--as-of needs upload times, and where {package.name} comes from there are none. "
            "Leave it out, or use an index that gives them."
        )
    return releases


def plan(
    package: PackageConfig,
    releases: Sequence[ListedRelease],
    settings: Settings,
    interpreters: Sequence[Interpreter] | None = None,
) -> list[Job]:
    """`interpreters`, nearest first, stand in for this machine's."""
    options = settings.options
    sources = find_sources(options, settings.project)
    pythons: list[str | None] = [*sorted(set(options.python), key=Version)]
    jobs = []
    for release in releases:
        for wanted in pythons or [None]:
            interpreter, obstacle = _choose_interpreter(release, wanted, sources, interpreters)
            python = interpreter.minor if interpreter else wanted
            suffix = f"-py{wanted}" if len(pythons) > 1 else ""
            jobs.append(
                Job(
                    name=package.name,
                    version=str(release.version),
                    extras=package.extras,
                    additions=package.additions,
                    python=python,
                    interpreter=interpreter,
                    obstacle=obstacle,
                    as_of=options.as_of,
                    uploaded=release.uploaded(python),
                    setup=package.setup,
                    probes=package.probes,
                    event_bases=package.event_bases,
                    limits=options.limits,
                    sources=sources,
                    session=f"{package.name}-{release.version}{suffix}",
                    store=settings.store,
                    cache=settings.cache,
                )
            )
    return jobs


def _choose_interpreter(
    release: ListedRelease,
    wanted: str | None,
    sources: Sources,
    given: Sequence[Interpreter] | None,
) -> tuple[Interpreter | None, Obstacle | None]:
    needs = f"It needs Python {release.requires_python}"
    installed: Iterable[Interpreter]
    if given is not None:
        installed = [interpreter for interpreter in given if wanted in (None, interpreter.minor)]
    elif wanted:
        installed = list(filter(None, [find_interpreter(wanted)]))
    else:
        installed = interpreters_by_nearness()
    allowed = []
    for interpreter in installed:
        if release.allows(interpreter.version):
            if release.wheels_for(interpreter.minor) or not release.files:
                return interpreter, None
            allowed.append(interpreter)
            if not any(file.is_wheel for file in release.files):
                break
    if allowed and sources.allow_builds:
        return allowed[0], None
    if allowed:
        where = f"Python {wanted}" if wanted else "any installed Python"
        error = (
            f"It has no wheel for {where} on this platform. --allow-builds builds it from source."
        )
        return allowed[0], Obstacle(state="install-failed", error=error)
    if wanted is None:
        return None, Obstacle(
            state="no-interpreter",
            error=f"{needs}, and none is installed. Try `uv python install`.",
        )
    if release.allows(f"{wanted}.99") and not installed:
        error = f"Python {wanted} is not installed. Try `uv python install {wanted}`."
        return None, Obstacle(state="no-interpreter", error=error)
    return None, Obstacle(state="no-interpreter", error=f"{needs}.", ruled_out=True)
