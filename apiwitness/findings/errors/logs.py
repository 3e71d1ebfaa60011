"""Trace the errors in a log, and suggest a `bisect` command for each that has no cause."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...environments.specs.content import LARGEST_SPEC, plain_text
from ...environments.specs.logs import bare_lines
from ...environments.specs.models import LOG, EnvironmentSpec, Side
from ...environments.specs.reading import STANDARD_INPUT
from ...execution.tracebacks import MOST_ERRORS, Raised, read_errors
from ...manifests.config.settings import Settings
from ...snapshots.sources import source_of
from ...support.files import read_bytes
from ...support.progress import Progress
from ...support.redaction import redact
from ...support.words import shorten
from .models import Cause, Explanation, OwnLine, Unexplained
from .own_code import OwnCode
from .releases import PIPE, Releases, find_environment
from .suggestions import argument_for, bisect_command
from .symptoms import symptom_of
from .tracing import Tracer, Untraced

MOST_TRACED = 25
LONGEST_ERROR = 300


def explain_installed(
    argument: str, spec: EnvironmentSpec, settings: Settings, progress: Progress, piped: bytes
) -> Explanation:
    """Trace the errors of an environment that was read from `argument`, if that is a log."""
    if spec.kind != LOG or not (argument == STANDARD_INPUT or os.path.isfile(argument)):
        return Explanation()
    path, lines = read_lines(argument, piped)
    return explain_lines(lines, path, spec, settings, progress, piped)


def read_lines(log: str, piped: bytes) -> tuple[Path, list[str]]:
    """What to call a log, and its lines without a CI system's decoration."""
    is_piped = log == STANDARD_INPUT
    path = PIPE if is_piped else Path(os.path.expanduser(log))
    return path, bare_lines(plain_text(piped if is_piped else read_bytes(path, LARGEST_SPEC), path))


def explain_lines(
    lines: list[str],
    log: Path,
    given: EnvironmentSpec | None,
    settings: Settings,
    progress: Progress,
    piped: bytes,
) -> Explanation:
    """Trace the errors in a log's lines, which happened in the `given` environment if any is."""
    if not (errors := read_errors(lines)):
        return Explanation()
    environment = find_environment(given, log, lines, errors, settings)
    releases = Releases(environment, settings, progress)
    own = OwnCode(releases.settings)
    groups = _grouped(errors)
    causes: dict[tuple[object, ...], Cause] = {}
    unexplained = []

    @functools.cache
    def bad() -> str | None:
        spec, text = environment.spec, None
        if spec.label == str(log) and not os.path.isfile(log):
            text = "\n".join(lines)
        elif spec.label == str(PIPE):
            text = plain_text(piped, PIPE)
        is_named = environment.is_sure or os.path.exists(spec.label)
        return argument_for(spec, text, settings) if is_named else None

    for group in groups[:MOST_TRACED]:
        result = _trace_chain(group[0], own, releases)
        text, times = _shown(group[0].text), sum(error.times for error in group)
        own_lines = _own_lines(group, own)
        if isinstance(result, Cause):
            _add(causes, result.model_copy(update={"own_lines": own_lines}), group, times)
            continue
        unexplained.append(
            Unexplained(
                error=text,
                places=tuple(dict.fromkeys(f.place for error in group for f in error.frames[-1:])),
                own_lines=own_lines,
                times=times,
                command=bisect_command(group[0], own, releases, bad()),
                **result._asdict(),
            )
        )
    left = f"{'Over ' * (len(errors) > MOST_ERRORS)}{len(groups) - MOST_TRACED:,}"
    notes = [f"{left} more errors were not traced. Fix these, and run again."]
    pins = (cause.pin for cause in causes.values() if source_of(cause.package).is_indexed)
    return Explanation(
        causes=tuple(causes.values()),
        unexplained=tuple(unexplained),
        pins=tuple(dict.fromkeys(pins)),
        environment=Side.of(environment.spec) if environment.spec.label else None,
        notes=(*(notes if groups[MOST_TRACED:] else ()), *releases.snapshots.notes),
    )


def _grouped(errors: Sequence[Raised]) -> list[list[Raised]]:
    """Group errors by their text and the package that raised them. Those about an API are first."""
    groups: dict[tuple[object, ...], list[Raised]] = {}
    for error in errors:
        homes = [(f.installed or "").partition(".")[0] for f in error.frames[-1:]]
        groups.setdefault((*(one.text for one in error.chain), *homes), []).append(error)

    def rank(group: list[Raised]) -> tuple[bool, ...]:
        kinds = [(symptom_of(one).kind, one.kind) for one in group[0].chain]
        is_access = any(name.endswith(("AttributeError", "ImportError")) for _, name in kinds)
        return all(kind == "other" for kind, _ in kinds), not group[0].frames, not is_access

    return sorted(groups.values(), key=rank)


def _trace_chain(error: Raised, own: OwnCode, releases: Releases) -> Cause | Untraced:
    """The last error that has a cause. Those before it were only what led to a fallback."""
    results = []
    for one, later in zip(error.chain, [None, *error.chain], strict=False):
        result = Tracer(one, own, releases).trace()
        if isinstance(result, Untraced):
            results.append((symptom_of(one).kind == "other", result))
        elif later is None:
            return result
        # Code that tries a new name first means to go on without it.
        elif not result.arrives_in or later.is_direct or _is_rephrased(later):
            return result.model_copy(update={"followed_by": _shown(error.text)})
    return min(results, key=lambda result: result[0])[1]


def _own_lines(group: list[Raised], own: OwnCode) -> tuple[OwnLine, ...]:
    """The user's innermost frame of each error."""
    lines = (
        OwnLine(
            place=replace(frame, file=own.file_of(frame) or frame.file).place,
            source=_shown(frame.source.partition("\n")[0]),
        )
        for frame in filter(None, map(own.innermost, group))
    )
    return tuple(dict.fromkeys(lines))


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
    own_lines = tuple(dict.fromkeys([*first.own_lines, *cause.own_lines]))
    causes[key] = first.model_copy(update={**changes, "own_lines": own_lines})


def _places_like(places: Sequence[str], group: list[Raised]) -> Iterator[str]:
    """The places in a group's other errors that correspond to those in its first."""
    inwards = [frame.place for frame in group[0].frames[::-1]]
    for depth in (inwards.index(place) for place in places):
        yield from (error.frames[-1 - depth].place for error in group if error.frames[depth:])


def _shown(text: str) -> str:
    return shorten(redact(text), LONGEST_ERROR)
