"""Names that documents cite: are they real, in which releases, and what to write instead."""

import builtins
import re
import typing
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product

from packaging.version import Version

from reconcile.api import Api, Presence, Resolved
from reconcile.claims import Claim, ClaimResult, check_claim
from reconcile.snapshot import Snapshot
from reconcile.suggestions import Suggester, closest

from ..support.words import code, short_name
from .flow.codebase import Codebase
from .flow.references import Unbound, dotted, is_under
from .hints import Availability, look_alikes
from .models import Citation, Reality
from .problems import Examined, Places, Problem
from .reading.documents import is_placeholder, mentions_in
from .reading.sources import Source

CITED = re.compile(
    r"(?:await |class |@)?(?P<path>[a-zA-Z_]\w*(?:\.[a-zA-Z_]\w*)*)(?:\((?P<inside>[^()]*)\))?",
    re.ASCII,
)
KEYWORD = re.compile(r"(?:^|,)\s*([a-zA-Z_]\w*)\s*=(?!=)")
SEVERAL_WORDS = re.compile(r"[A-Z]+[a-z0-9]+(?:[A-Z]+[a-z0-9]*)*[A-Z][a-z0-9]+")
# `package.io` and `package.py` are a site and a file.
SITES = ("io", "ai", "org", "com", "net", "dev", "cn", "readthedocs", "github", "git")
FILES = ("py", "pyi", "md", "rst", "txt", "toml", "json", "yaml", "yml", "cfg", "ini", "log", "db")
ENDINGS = frozenset({*SITES, *FILES})
WELL_KNOWN = frozenset({*dir(builtins), *dir(typing)})


@dataclass
class _Cited:
    claim: Claim
    occurrences: list[tuple[Source, int]] = field(default_factory=list)
    in_prose: bool = False
    """Otherwise the code's own check reports it, and it is here only for the table."""
    is_ours: bool = False
    """Some release shows that the name is this package's, and not another's."""
    presence: dict[str, Presence] = field(default_factory=dict)
    path: str | None = None
    instead: list[str] = field(default_factory=list)


class CitationExaminer:
    """Examines releases for the names that documents cite."""

    def __init__(self, codebase: Codebase, roots: frozenset[str]) -> None:
        self._roots = roots
        self._tops = {root.partition(".")[0] for root in roots}
        self._codebase = codebase
        self._places = Places(codebase.shown_from)
        self._releases: list[tuple[str, Examined]] = []
        self._others: list[str] = []
        self._cited: dict[str, _Cited] = {}
        for text, source, line, in_prose in self._mentions():
            match = CITED.fullmatch(text)
            if (
                match
                and self._may_be_ours(match["path"])
                and not source.ignores("missing-name", line, line)
            ):
                claim = Claim(match["path"], tuple(KEYWORD.findall(match["inside"] or "")))
                keywords = ", ".join(f"{name}=" for name in claim.parameters)
                written = f"{claim.path}({keywords})" if keywords else claim.path
                cited = self._cited.setdefault(written, _Cited(claim))
                cited.in_prose |= in_prose
                if in_prose or not cited.in_prose:
                    cited.occurrences.append((source, line))

    def _mentions(self) -> Iterator[tuple[str, Source, int, bool]]:
        documents = {
            id(s): s for s in self._codebase.sources if s.is_document and s.mentions(self._tops)
        }
        for source in documents.values():
            for text, line, is_marked in mentions_in(source.prose):
                if is_marked or text.partition(".")[0] in self._tops:
                    yield text, source, line, True
        for question, occurrences in self._codebase.questions.items() if documents else ():
            reference = question.reference
            name = reference.name if type(reference) is Unbound and not reference.stars else None
            path = name or (dotted(reference) if question.is_import else None)
            for source, use in occurrences if path and not question.guard.caught else ():
                if id(source) in documents:
                    yield path or "", source, use.line, name is not None

    def _may_be_ours(self, path: str) -> bool:
        first, *rest = path.split(".")
        if first in self._tops:
            return bool(rest) and not ENDINGS.intersection((rest[0], rest[-1]))
        libraries = {origin.partition(".")[0] for origin in self._codebase.imported.get(first, ())}
        is_others = (
            first in WELL_KNOWN or first in self._codebase.defined or bool(libraries - self._tops)
        )
        names_a_class = any(part[0].isupper() and not part.isupper() for part in (first, *rest[:1]))
        return names_a_class and not is_others and not (rest and rest[-1] in ENDINGS)

    def examine(self, snapshot: Snapshot, examined: Examined) -> None:
        """Look every cited name up in a release that is tried."""
        self._releases.append((snapshot.record.version, examined))
        self._look_up(snapshot, is_tried=True)

    def _is_listed(self, cited: _Cited) -> bool:
        """Whether to list a name. One that no release has is listed only for a named document."""
        if is_placeholder(cited.claim.path) and "present" not in cited.presence.values():
            return False
        first = cited.claim.path.partition(".")[0]
        if cited.is_ours or not SEVERAL_WORDS.fullmatch(first):
            return cited.is_ours
        return any(source.was_named for source, _ in cited.occurrences) and not any(
            first in s.text for s in self._codebase.sources if not s.is_document
        )

    def _look_up(self, snapshot: Snapshot, is_tried: bool) -> None:
        api, version = snapshot.api, snapshot.record.version
        suggester = Suggester(api)
        for cited in self._cited.values():
            paths = self._full_paths(cited.claim.path, api, suggester)
            # A bare name that only a later release has is more likely someone else's.
            is_bare = "." not in cited.claim.path
            if paths and (
                is_tried or not is_bare or Version(version) < Version(self._releases[-1][0])
            ):
                cited.is_ours = True
            results = [(path, check_claim(replace(cited.claim, path=path), api)) for path in paths]
            path, result = min(
                results,
                key=lambda pair: ("present", "unknown", "absent").index(pair[1].presence),
                default=(None, None),
            )
            presence = result.presence if result else "absent"
            if result and presence == "unknown" and not is_tried and result.found.symbol:
                presence = "present"  # its source is enough to show that it was not made up
            if cited.presence.get(version) != "absent":
                cited.presence[version] = presence
            if is_tried:
                cited.path = path or cited.path
                is_absent = presence == "absent"
                cited.instead = _alternatives(cited.claim, result, suggester) if is_absent else []

    def _full_paths(self, path: str, api: Api, suggester: Suggester) -> list[str]:
        first, dot, rest = path.partition(".")
        if first in self._tops:
            return [path] if is_under(path, self._roots) else []
        return [
            symbol.path + dot + rest
            for symbol in suggester.named(first)
            if (symbol.kind == "module") != first[0].isupper()
        ]

    def conclude(self, other_releases: Callable[[], Iterable[Snapshot]]) -> None:
        """Add a problem to each release that lacks a name in prose.

        If no tried release has a name, `other_releases` tell whether it is outdated or invented.
        """
        if any(
            "present" not in cited.presence.values() and self._is_listed(cited)
            for cited in self._cited.values()
        ):
            for snapshot in other_releases():
                self._others.append(snapshot.record.version)
                self._look_up(snapshot, is_tried=False)
        for written, cited in self._cited.items():
            if not cited.in_prose or not self._is_listed(cited):
                continue
            problem = self._problem(written, cited)
            # Prose may be about any release, so only the user can say that it is to be judged.
            milder = replace(problem, severity="risky")
            lacking = [
                one for version, one in self._releases if cited.presence[version] == "absent"
            ]
            for examined, (source, line) in product(lacking, cited.occurrences):
                if source.was_named or cited.is_ours:
                    kept = problem if source.was_named else milder
                    examined.add(kept, self._places.at(source, line))

    def _problem(self, written: str, cited: _Cited) -> Problem:
        path = cited.path or cited.claim.path
        reality, elsewhere = self._reality(cited)
        hints = look_alikes(cited.instead)
        if reality == "older" or reality == "newer":
            hints = (Availability(reality, elsewhere[-1 if reality == "older" else 0]), *hints)
        if not cited.is_ours:
            message = f"{code(written)} is not in this package, if that is what is meant"
            return Problem("missing-name", "risky", path, message, "", hints=hints, grounds="name")
        name = short_name(written) if written.partition(".")[0] in self._tops else written
        message = f"{code(written)} does not exist"
        return Problem(
            "missing-name", "breaking", path, message, f"lacks {code(name)}", hints=hints
        )

    def _reality(self, cited: _Cited) -> tuple[Reality, list[str]]:
        tried = [version for version, _ in self._releases]
        having = sorted(
            (version for version, presence in cited.presence.items() if presence == "present"),
            key=Version,
        )
        answers = {cited.presence[version] for version in tried}
        if "present" in answers:
            return "partly" if "absent" in answers else "yes", [v for v in having if v in tried]
        if "unknown" in answers or not tried:
            return "unknown", []
        if having:
            return ("newer" if Version(having[-1]) > Version(tried[-1]) else "older"), having
        return "never", []

    @property
    def looked_at(self) -> list[str]:
        """The releases that the table rests on."""
        tried = (version for version, _ in self._releases)
        return sorted({*tried, *self._others}, key=Version) if self._cited else []

    def table(self) -> list[Citation]:
        """One row for each cited name, the doubtful ones first."""
        rows = []
        for written, cited in self._cited.items():
            if self._is_listed(cited):
                reality, releases = self._reality(cited)
                place = self._places.at(*cited.occurrences[0])
                rows.append(
                    Citation(
                        written=written,
                        path=cited.path,
                        real=reality,
                        releases=tuple(releases),
                        instead=tuple(cited.instead),
                        file=place.file,
                        line=place.line,
                    )
                )
        return sorted(rows, key=lambda row: (row.real == "yes", row.file or "", row.line or 0))


def _alternatives(claim: Claim, result: ClaimResult | None, suggester: Suggester) -> list[str]:
    found = result.found if result else Resolved("absent", missing=claim.path.rpartition(".")[2])
    parameter = result.parameter if result else None
    if parameter is None:
        return suggester.elsewhere(found) or suggester.alike(found)
    names = [other.name for other in (found.symbol.parameters if found.symbol else None) or ()]
    return [f"{name}=" for name in closest(parameter, names)]
