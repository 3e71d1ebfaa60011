"""The record of a run, and what is new since the last one."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from packaging.version import Version

from reconcile.versions import distance

from ...environments.indexes import Sources
from ...environments.releases import ListedRelease
from ...findings.models import News, PackageReport, ReleaseReport
from ...findings.ranges.claims import show_result
from ...manifests.config.models import PackageConfig
from ...manifests.config.settings import Settings
from ...snapshots.matrix.jobs import Outcome
from ...snapshots.store.key import PLATFORM
from ...snapshots.store.runs import Parameters, Row, Run
from ...support.own_code import maker
from ...support.redaction import redact, redacted
from ...support.words import code, count, listing, sentence, shorten

MOST_MOVES = 8
MOST_TESTS = 3


def start_record(
    package: PackageConfig,
    releases: Sequence[str],
    report: PackageReport,
    code: str,
    settings: Settings,
    sources: Sources,
) -> Run:
    """A run's record, with all but its results. `code` is a hash of what was checked."""
    options = settings.options
    run = Run(
        time=datetime.now(UTC),
        parameters=Parameters(
            **options.model_dump(include={"as_of", "allow_builds"}),
            **package.model_dump(
                include={"requirement", "additions", "setup", "event_bases", "claims"}
            ),
            releases=tuple(sorted(set(releases))),
            supports=report.supports,
            offline=sources.offline,
            extras=package.extras,
            python=tuple(sorted(set(options.python))),
            platform=PLATFORM,
            probes={probe.name: (probe.key, probe.expect) for probe in package.probes},
            paths=tuple(
                Path(os.path.relpath(path, settings.project)).as_posix() for path in options.paths
            ),
            command=_hashed(settings.command.line) if settings.command else "",
        ),
        configured=not releases
        and any(p.requirement == package.requirement for p in settings.packages),
        project=settings.project_key,
        origin=sources.origin_of(package.name),
        asked=report.asked,
        maker=maker(),
        code=code,
    )
    return redacted(run)


def _hashed(command: str) -> str:
    """Redacted first, so that a token's renewal does not make it another command."""
    return hashlib.sha256(redact(command).encode(errors="replace")).hexdigest()[:8]


def compare_runs(
    before: Run | None,
    started: Run,
    report: PackageReport,
    outcomes: Sequence[Outcome],
    listed: Sequence[ListedRelease],
) -> tuple[Run, tuple[News, ...]]:
    """The finished record, which the next run is compared with, and the news since `before`.

    `started` has all but the results. `listed` is every release that the index has.
    """
    available = {str(release.version): not release.yanked for release in listed}
    tried = list(zip(report.releases, outcomes, strict=True))
    untried = [release for release, _ in tried if release.transient]
    rows = {
        (release.version, release.python): _row(release, outcome, available)
        for release, outcome in tried
        if not release.transient
    }
    # What the network kept from being tried stays as it was, so that its news is not lost.
    waiting = {release.version for release in untried}
    kept = {
        (row.version, row.python): row.model_copy(update={"yanked": not available.get(row.version)})
        for row in (before.rows if before else ())
        if row.version in waiting or not available.get(row.version)
        if before and before.parameters.question == started.parameters.question
    }
    dependencies = {
        **{
            row.slot: before.dependencies.get(row.slot, {})
            for row in kept.values()
            if before and row.slot
        },
        **{outcome.wanted.slot: outcome.resolved for _, outcome in tried if outcome.resolved},
    }
    run = started.model_copy(
        update={
            "window": before.window if before and untried else report.window,
            "rows": tuple(sorted({**kept, **rows}.values(), key=lambda row: Version(row.version))),
            "dependencies": dependencies,
        }
    )
    run = redacted(run)  # as it is stored, and so as it is compared
    if before is None:
        return run, ()
    news = [
        *_not_tried(untried),
        *_parameters(before, run),
        *_releases(before, run, list(rows.values())),
        *_withdrawals(before, available),
        *_window(before, run),
    ]
    return run, tuple(news)


def _row(release: ReleaseReport, outcome: Outcome, available: Mapping[str, bool]) -> Row:
    return Row(
        **release.model_dump(include=Row.model_fields.keys() - {"probes", "unverified"}),
        yanked=not available.get(release.version),
        slot=outcome.wanted.slot if outcome.record else None,
        unverified=release.symbols.unverified,
        probes={
            name: show_result(result)
            for name, result in release.probes.items()
            if result.outcome != "unknown"
        },
    )


def _not_tried(releases: list[ReleaseReport]) -> Iterator[News]:
    for release in releases:
        message = f"{release.version} could not be tried. {release.reason}"
        yield News(kind="not-tried", version=release.version, verdict="unknown", message=message)


def _parameters(before: Run, now: Run) -> Iterator[News]:
    if changed := [
        code(key) for key, value in now.parameters if value != getattr(before.parameters, key)
    ]:
        yield News(
            kind="parameters", message=f"This run differs from the last in {listing(changed)}."
        )


def _releases(before: Run, now: Run, rows: list[Row]) -> Iterator[News]:
    former = {(row.version, row.python): row for row in before.rows}
    known = {row.version: row for row in before.rows}
    several = len(rows) > len({row.version for row in rows})
    for row in rows:
        name = row.version + (f" on Python {row.python}" if several else "")
        old = former.get((row.version, row.python)) or (None if several else known.get(row.version))
        about = {"version": row.version, "python": row.python, "verdict": row.verdict}
        if row.version not in known:
            details = " ".join(filter(None, (row.reason, row.key_differences)))
            message = f"{name} is new, and {_is(row)}. {details}".strip()
            yield News.model_validate({"kind": "new-release", "message": message, **about})
        elif old and (change := _change(old, row)):
            is_worse, what = change
            moves = _moves(
                *(run.dependencies.get(r.slot or "", {}) for run, r in ((before, old), (now, row)))
            )
            own = _own_causes(before, now, old, row)
            kind = "changed" if own or not moves else "broken" if is_worse else "mended"
            causes = [f"Its dependencies moved: {listing(moves, MOST_MOVES)}."] if moves else []
            causes += [sentence(f"{listing(own)} changed{' too' if moves else ''}")] if own else []
            lead = {"broken": "A dependency has broken ", "mended": "A dependency has fixed "}
            opening = f"{lead[kind]}{name}: it" if kind in lead else name
            message = " ".join([f"{opening} {what}", *causes])
            yield News.model_validate({"kind": kind, "message": message, **about})


def _is(row: Row) -> str:
    return "its verdict is unknown" if row.verdict == "unknown" else f"is {row.verdict}"


def _change(old: Row, new: Row) -> tuple[bool | None, str] | None:
    """Whether it got worse, and how, with the release as the subject."""
    if (old.state, old.verdict) != (new.state, new.verdict):
        was, now = (
            row.verdict + ("" if row.state == "ok" else f" ({row.state})") for row in (old, new)
        )
        ranks = [
            (row.state != "ok", row.verdict != "compatible", row.verdict == "incompatible")
            for row in (old, new)
        ]
        return ranks[1] > ranks[0], f"was {was}, and is now {now}. {new.reason}".strip()
    if old.tests and new.tests:
        before, after = ({f.test: f.brief for f in t.failures} for t in (old.tests, new.tests))
        if red := [brief for test, brief in after.items() if test not in before]:
            return True, f"now fails {listing(red, MOST_TESTS)}."
        if mended := [brief for test, brief in before.items() if test not in after]:
            return False, f"no longer fails {listing(mended, MOST_TESTS)}."
    for name, result in new.probes.items():
        if old.probes.get(name, result) != result:
            was, now = (code(shorten(text, 60)) for text in (old.probes[name], result))
            return None, f'now gives {now} for the probe "{name}", not {was}.'
    if new.state == "ok" and (more := new.unverified - old.unverified):
        names = count(abs(more), "more public name" if more > 0 else "fewer public name")
        return more > 0, f"has {names} in modules that do not import."
    return None


def _own_causes(before: Run, now: Run, old: Row, new: Row) -> list[str]:
    """What else, besides its dependencies, could be behind a change."""
    differences = {
        "the run's parameters": before.parameters.question != now.parameters.question,
        "your code": before.code != now.code and (old.state, new.state) == ("ok", "ok"),
        "the Python": old.python != new.python,
        "apiwitness": before.maker != now.maker,
    }
    return [cause for cause, differs in differences.items() if differs]


def _moves(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """The largest steps first, since they are the likeliest cause."""
    if not old or not new:
        return []
    moved = sorted(name for name in {*old, *new} if old.get(name) != new.get(name))
    moved.sort(key=lambda name: distance(old.get(name) or None, new.get(name) or None))
    return [
        f"{name} {old[name]} → {new[name]}"
        if name in old and name in new
        else f"{name} came"
        if name in new
        else f"{name} went"
        for name in moved
    ]


def _withdrawals(before: Run, available: Mapping[str, bool]) -> Iterator[News]:
    for version, was_yanked in {row.version: row.yanked for row in before.rows}.items():
        if was_yanked and available.get(version):
            yield News(kind="restored", version=version, message=f"{version} is no longer yanked.")
        elif not was_yanked and not available.get(version):
            how = "was yanked" if version in available else "is no longer on the index"
            yield News(kind="yanked", version=version, message=f"{version} {how}.")


def _window(before: Run, now: Run) -> Iterator[News]:
    if before.window != now.window:
        old, new = (code(run.window) if run.window else "empty" for run in (before, now))
        yield News(kind="window", message=f"The window was {old}, and is now {new}.")
