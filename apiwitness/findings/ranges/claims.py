"""Examine releases for the configuration's claims and probes."""

from collections import defaultdict
from collections.abc import Iterator

from reconcile.api import Presence
from reconcile.claims import check_claim, parse_claim
from reconcile.snapshot import ProbeResult, Snapshot
from reconcile.suggestions import Suggester, closest

from ...analysis.hints import Remark, look_alikes
from ...analysis.problems import (
    NOT_CHECKED,
    Place,
    Problem,
    missing_problem,
    unchecked_problem,
)
from ...manifests.config.models import PackageConfig, Probe
from ...support.words import code, short_name, shorten
from ..models import ClaimReport


class ClaimExaminer:
    """Examines releases for one package's claims and probes."""

    def __init__(self, package: PackageConfig, config_file: str | None, config_text: str) -> None:
        self._package = package
        self._file = config_file
        self._lines = config_text.splitlines()
        self._presence: defaultdict[tuple[str, str], set[Presence]] = defaultdict(set)

    def examine(self, snapshot: Snapshot) -> Iterator[tuple[Problem, Place]]:
        """Try each claim and probe on a release."""
        suggester = Suggester(snapshot.api)
        for text in self._package.claims:
            presence, problem = _try_claim(text, snapshot, suggester)
            self._presence[text, snapshot.record.version].add(presence)
            if problem:
                yield problem, self._place(text)
        for probe in self._package.probes:
            if problem := _try_probe(probe, snapshot.record.probes.get(probe.key)):
                yield problem, self._place(probe.name)

    def reports(self, versions: list[str]) -> list[ClaimReport]:
        """For each claim, the releases on which it holds."""
        reports = []
        for text in self._package.claims:
            seen = {version: self._presence[text, version] for version in versions}
            present = [version for version in versions if seen[version] == {"present"}]
            absent = [version for version in versions if "absent" in seen[version]]
            reports.append(
                ClaimReport(
                    claim=text,
                    first=next(iter(present), None),
                    last=next(reversed(present), None),
                    present=tuple(present),
                    absent=tuple(absent),
                    unknown=tuple(
                        version for version in versions if version not in (*present, *absent)
                    ),
                )
            )
        return reports

    def _place(self, text: str) -> Place:
        quoted = (f'"{text}"', f"'{text}'")
        lines = (
            at for at, line in enumerate(self._lines, 1) if any(form in line for form in quoted)
        )
        return Place(self._file, next(lines, None))


def show_result(result: ProbeResult) -> str:
    """A probe's result, as its `expect` would spell it."""
    return f"raises {result.text}" if result.outcome == "raised" else result.text


def _try_claim(
    text: str, snapshot: Snapshot, suggester: Suggester
) -> tuple[Presence, Problem | None]:
    claim = parse_claim(text)
    result = check_claim(claim, snapshot.api)
    path, name = claim.path, result.parameter
    if result.presence == "present":
        return "present", None
    if name is None:
        absent = result.presence == "absent"
        return result.presence, missing_problem(
            path, result.found, suggester
        ) if absent else unchecked_problem(path, result.found, snapshot.api)
    call = code(f"{short_name(path)}({name}=)")
    if result.presence == "unknown":
        message = f"{code(path)} may or may not take {code(name)}: its signature does not say"
        return "unknown", Problem(
            NOT_CHECKED, "risky", path, message, f"could not check {call}", name
        )
    parameters = result.found.symbol.parameters if result.found.symbol else None
    alike = closest(
        name, [keyword for parameter in parameters or () for keyword in parameter.keywords]
    )
    return "absent", Problem(
        "unknown-keyword",
        "breaking",
        path,
        f"{code(path)} has no parameter {code(name)}",
        f"lacks {call}",
        name,
        look_alikes(alike[:1]),
    )


def _try_probe(probe: Probe, result: ProbeResult | None) -> Problem | None:
    """A probe that expects nothing only reports."""
    if probe.expect is None:
        return None
    if result is None or result.outcome == "unknown":
        message = f"the probe {code(probe.name)} gave no result" + (
            f": {result.detail}" if result else ""
        )
        return Problem(
            NOT_CHECKED, "risky", probe.name, message, f"could not run the probe {code(probe.name)}"
        )
    if probe.expect.strip() == show_result(result).strip():
        return None
    got = code(shorten(show_result(result), 60))
    message = f"the probe {code(probe.name)} gives {got}, not {code(probe.expect)}"
    return Problem(
        "probe-differs",
        "breaking",
        probe.name,
        message,
        f"fails the probe {code(probe.name)}",
        hints=(Remark(result.detail),),
        grounds="run",
    )
