"""Plan how to take a wanted snapshot: above all, on which Python."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ...environments.indexes import Sources
from ...environments.interpreters import (
    Interpreter,
    find_interpreter,
    interpreters_by_nearness,
)
from ...environments.releases import ListedRelease
from ...manifests.config.settings import Settings
from ..sources import source_of
from ..store.key import SnapshotKey
from .jobs import BuildFailure, Job, Outcome


def plan(
    wanted: SnapshotKey,
    release: ListedRelease,
    settings: Settings,
    sources: Sources,
    store: Path,
    interpreters: Sequence[Interpreter] | None = None,
    usual: str | None = None,
) -> Job | Outcome:
    """A job, or the outcome if something is already seen to be in the way.

    `interpreters`, nearest first, stand in for this machine's. `usual` is the project's Python,
    from which the search starts if none is wanted.
    """
    if error := source_of(wanted.name).unsupported(wanted):
        return Outcome(wanted=wanted, obstacle=BuildFailure(state="no-interpreter", error=error))
    interpreter, obstacle = _choose_interpreter(
        release, wanted.python, sources, interpreters, usual
    )
    if interpreter:
        wanted = wanted.model_copy(update={"python": interpreter.minor})
    if obstacle or not interpreter:
        return Outcome(wanted=wanted, obstacle=obstacle)
    return Job(
        wanted=wanted,
        interpreter=interpreter,
        uploaded=release.uploaded(wanted.python),
        limits=settings.options.limits,
        sources=sources.model_copy(update={"provided": wanted.without}),
        store=store,
        cache=settings.cache,
    )


def _choose_interpreter(
    release: ListedRelease,
    wanted: str | None,
    sources: Sources,
    given: Sequence[Interpreter] | None,
    usual: str | None,
) -> tuple[Interpreter | None, BuildFailure | None]:
    needs = f"It needs Python {release.requires_python}"
    installed: Iterable[Interpreter]
    if given is not None:
        installed = [interpreter for interpreter in given if wanted in (None, interpreter.minor)]
        installed.sort(key=lambda interpreter: interpreter.minor != usual)
    elif wanted:
        installed = list(filter(None, [find_interpreter(wanted)]))
    else:
        installed = interpreters_by_nearness(usual)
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
        return allowed[0], BuildFailure(state="install-failed", error=error)
    if wanted is None:
        return None, BuildFailure(
            state="no-interpreter",
            error=f"{needs}, and none is installed. Try `uv python install`.",
        )
    if release.allows(f"{wanted}.99") and not installed:
        error = f"Python {wanted} is not installed. Try `uv python install {wanted}`."
        return None, BuildFailure(state="no-interpreter", error=error)
    return None, BuildFailure(state="no-interpreter", error=f"{needs}.", ruled_out=True)
