"""Trace the errors in a log, and suggest a `bisect` command for each that has no cause."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...environments.specs.content import LARGEST_SPEC, plain_text
from ...environments.specs.logs import bare_lines
from ...environments.specs.models import LOG, EnvironmentSpec, Side
from ...environments.specs.reading import STANDARD_INPUT
from ...execution.tracebacks import MOST_ERRORS, Frame, Raised, read_errors
from ...manifests.config.settings import Settings
from ...snapshots.finder import PackageFinder
from ...snapshots.sources import source_of
from ...support.files import read_bytes
from ...support.progress import Progress
from ...support.redaction import redact
from ...support.shells import SHELL
from ...support.words import shorten
from .models import Cause, Explanation, Unexplained
from .own_code import Excerpt, OwnCode
from .releases import PIPE, Releases, find_environment
from .symptoms import symptom_of
from .tracing import Tracer, Untraced

MOST_TRACED = 25
LONGEST_ERROR = 300
# A log is other people's text. These hold nothing that a program takes for an option (`-x`, or
# pytest's `@file`), and nothing that sh, cmd or PowerShell acts on inside quotes.
OPERAND = re.compile(r"[\w./][\w./:+ -]*")
REQUIREMENT = re.compile(r"[A-Za-z0-9][\w.-]*(==\d[\w.+!-]*)?", re.ASCII)


def explain_installed(
    argument: str, spec: EnvironmentSpec, settings: Settings, progress: Progress, piped: bytes
) -> Explanation:
    """Trace the errors of an environment that was read from `argument`, if that is a log."""
    if spec.kind != LOG or not (argument == STANDARD_INPUT or os.path.isfile(argument)):
        return Explanation()
    path, lines = read_lines(argument, piped)
    return explain_lines(lines, path, spec, settings, progress)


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
    for group in groups[:MOST_TRACED]:
        result = _trace_chain(group[0], own, releases)
        text, times = _shown(group[0].text), sum(error.times for error in group)
        if isinstance(result, Cause):
            _add(causes, result, group, times)
            continue
        command = _bisect_command(group[0], environment.spec, own, releases.finder)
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
    """The places in a group's other errors that correspond to those in its first."""
    inwards = [frame.place for frame in group[0].frames[::-1]]
    for depth in (inwards.index(place) for place in places):
        yield from (error.frames[-1 - depth].place for error in group if error.frames[depth:])


def _shown(text: str) -> str:
    return shorten(redact(text), LONGEST_ERROR)


def _bisect_command(
    error: Raised, spec: EnvironmentSpec, own: OwnCode, finder: PackageFinder
) -> str:
    """What the log does not show as a plain name is left as PACKAGE or COMMAND."""
    name = _package(error, own, finder)
    requirement = f"{name}=={spec.pins[name]}" if name in spec.pins else name
    requirement = next(filter(REQUIREMENT.fullmatch, (requirement, name)), "PACKAGE")
    bad = [] if spec.label in ("", str(PIPE)) else ["--bad", spec.label]
    command = SHELL.join(_command(error, own))
    return SHELL.join(["apiwitness", "bisect", requirement, *bad, "--command", command])


def _package(error: Raised, own: OwnCode, finder: PackageFinder) -> str:
    """The package that the user's code called, else one that the failing file uses."""
    last = max((at for at, frame in enumerate(error.frames) if frame.is_own), default=-1)
    called = [frame.installed for frame in error.frames[last + 1 :] if frame.installed]
    if called:
        return finder.guess(called[0]).package or called[0].partition(".")[0]
    excerpt = Excerpt(error.frames[last] if error.frames else Frame(""), error, own)
    spelled = (path for path in (symptom_of(error).path, *excerpt.paths) if "." in path)
    names = map(finder.known, (*spelled, *excerpt.aliases.values()))
    return next((name for name in names if name and source_of(name).is_indexed), "PACKAGE")


def _command(error: Raised, own: OwnCode) -> list[str]:
    if error.test:
        return _running("pytest" if ".py" in error.test else "python -m unittest", error.test)
    first = next((frame for frame in error.frames if frame.is_own), None)
    if first is None or not first.file.endswith(".py"):
        return ["COMMAND"]
    name = first.file.rpartition("/")[2]
    if name == "conftest.py":
        return ["pytest"]
    is_test = name.startswith("test_") or name.endswith("_test.py")
    return _running("pytest" if is_test else "python", own.file_of(first) or name)


def _running(program: str, target: str) -> list[str]:
    return [*program.split(), target] if OPERAND.fullmatch(target) else ["COMMAND"]
