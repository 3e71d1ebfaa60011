"""The steps of `explain`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...environments.specs import (
    LARGEST_SPEC,
    LOG,
    STANDARD_INPUT,
    EnvironmentSpec,
    Side,
    bare_lines,
    plain_text,
    read_spec,
)
from ...execution.tracebacks import MOST_ERRORS, Raised, read_errors
from ...manifests.config.settings import Settings
from ...snapshots.sources import source_of
from ...support.errors import InputError
from ...support.files import read_bytes
from ...support.progress import Progress
from ...support.redaction import redact
from ...support.words import shorten
from .commands import bisect_command
from .models import Cause, Explanation, Unexplained
from .releases import Releases
from .scene import PIPE, find_scene
from .symptoms import symptom_of
from .tracing import Tracer, Untraced

MOST_TRACED = 25
LONGEST_ERROR = 300


def explain(
    log: str, environment: str | None, settings: Settings, progress: Progress, piped: bytes = b""
) -> Explanation:
    """Trace the errors in a log. `piped` stands for the log or the environment, if it is `-`."""
    if log == environment == STANDARD_INPUT:
        raise InputError("Only one input can come from standard input. Save the other to a file.")
    path, lines = _read_lines(log, piped)
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} is empty. Python prints tracebacks to standard error: add 2>&1.")
    given = read_spec(environment, (), settings, piped) if environment else None
    return _explain_lines(lines, path, given, settings, progress)


def explain_installed(
    argument: str, listing: EnvironmentSpec, settings: Settings, progress: Progress, piped: bytes
) -> Explanation:
    """Trace the errors of an environment that was read from `argument`, if that is a log."""
    if listing.kind != LOG or not (argument == STANDARD_INPUT or os.path.isfile(argument)):
        return Explanation()
    path, lines = _read_lines(argument, piped)
    return _explain_lines(lines, path, listing, settings, progress)


def _read_lines(log: str, piped: bytes) -> tuple[Path, list[str]]:
    """What to call a log, and its lines without a CI system's decoration."""
    is_piped = log == STANDARD_INPUT
    path = PIPE if is_piped else Path(os.path.expanduser(log))
    return path, bare_lines(plain_text(piped if is_piped else read_bytes(path, LARGEST_SPEC), path))


def _explain_lines(
    lines: list[str],
    log: Path,
    given: EnvironmentSpec | None,
    settings: Settings,
    progress: Progress,
) -> Explanation:
    """Trace the errors in a log's lines, which happened in the `given` environment if any is."""
    if not (errors := read_errors(lines)):
        return Explanation()
    scene = find_scene(given, log, lines, errors, settings)
    releases = Releases(scene, settings, progress)
    tracer = Tracer(releases)
    groups = _grouped(errors)
    causes: dict[tuple[object, ...], Cause] = {}
    unexplained = []
    for group in groups[:MOST_TRACED]:
        result = _trace_chain(group[0], tracer)
        text, times = _shown(group[0].text), sum(error.times for error in group)
        if isinstance(result, Cause):
            _add(causes, result, group, times)
            continue
        command = bisect_command(group[0], scene.listing, tracer.own, tracer.suspects)
        places = tuple(dict.fromkeys(f.place for error in group for f in error.frames[-1:]))
        unexplained.append(
            Unexplained(error=text, places=places, times=times, command=command, **result._asdict())
        )
    left = f"{'Over ' * (len(errors) > MOST_ERRORS)}{len(groups) - MOST_TRACED:,}"
    notes = [f"{left} more errors were not traced. Fix these, and run again."]
    pins = (cause.pin for cause in causes.values() if source_of(cause.package).is_indexed)
    return Explanation(
        causes=tuple(causes.values()),
        unexplained=tuple(unexplained),
        pins=tuple(dict.fromkeys(pins)),
        environment=Side.of(scene.listing) if scene.listing.label else None,
        notes=(*(notes if groups[MOST_TRACED:] else ()), *releases.snapshots.notes),
    )


def _grouped(errors: Sequence[Raised]) -> list[list[Raised]]:
    """By their words and the package that they were raised in; those that name an API first."""
    groups: dict[tuple[object, ...], list[Raised]] = {}
    for error in errors:
        homes = [(f.installed or "").partition(".")[0] for f in error.frames[-1:]]
        groups.setdefault((*(one.text for one in error.chain), *homes), []).append(error)

    def rank(group: list[Raised]) -> tuple[bool, ...]:
        kinds = [(symptom_of(one).kind, one.kind) for one in group[0].chain]
        is_access = any(name.endswith(("AttributeError", "ImportError")) for _, name in kinds)
        return all(kind == "other" for kind, _ in kinds), not group[0].frames, not is_access

    return sorted(groups.values(), key=rank)


def _trace_chain(error: Raised, tracer: Tracer) -> Cause | Untraced:
    """The last error that has a cause. Those before it were only what led to a fallback."""
    results = []
    for one, later in zip(error.chain, [None, *error.chain], strict=False):
        result = tracer.trace(one)
        if isinstance(result, Untraced):
            results.append((symptom_of(one).kind == "other", result))
        elif later is None:
            return result
        # Code that tries a new name first means to go on without it.
        elif not result.arrives_in or later.is_direct or _is_rephrased(later):
            return result.model_copy(update={"followed_by": _shown(error.text)})
    return min(results, key=lambda result: result[0])[1]


def _is_rephrased(error: Raised) -> bool:
    return any(frame.source.startswith("raise") for frame in error.frames[-1:])


def _add(
    causes: dict[tuple[object, ...], Cause], cause: Cause, group: list[Raised], times: int
) -> None:
    key = cause.package, cause.path, cause.parameter, cause.dependent and cause.dependent.name
    first = causes.get(key, cause.model_copy(update={"times": 0}))
    others = () if cause.followed_by else _places_like(cause.places, group)
    places = tuple(dict.fromkeys([*first.places, *cause.places, *others]))
    changes = {"error": _shown(first.error), "places": places, "times": first.times + times}
    causes[key] = first.model_copy(update=changes)


def _places_like(places: Sequence[str], group: list[Raised]) -> Iterator[str]:
    """In each error of a group, the frame that is as deep as the first one's failing frame."""
    inwards = [frame.place for frame in group[0].frames[::-1]]
    for depth in (inwards.index(place) for place in places):
        yield from (error.frames[-1 - depth].place for error in group if error.frames[depth:])


def _shown(text: str) -> str:
    return shorten(redact(text), LONGEST_ERROR)
