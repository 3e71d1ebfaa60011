"""Find the uses that need an edit, from reading and from runs, and give each its candidates."""

import ast
import contextlib
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from reconcile.behaviour.edited import Operation, Span, is_plain, name_of, operations_of
from reconcile.behaviour.recording import Site
from reconcile.suggestions import words_of

from ...analysis.flow.nodes import last_name
from ...analysis.flow.references import is_under
from ...analysis.hints import Refused, Remark
from ...analysis.models import Finding
from ...analysis.reading.spans import Placed, extent_of
from ...execution.results import Model
from ...support.files import shown_path
from ...support.installed import PYTHON
from ...support.words import code
from ..advice import ABOUT_A_KEYWORD, ABOUT_A_NAME
from ..candidates import awaiting
from ..candidates.defaults import (
    default_candidates,
    doubtful_defaults,
    field_candidates,
    lacks_default,
)
from ..candidates.files import File
from ..candidates.inlining import inlined_candidates
from ..candidates.keywords import keyword_candidates
from ..candidates.models import MOST_FOR_A_USE, Break, Candidate
from ..candidates.names import name_candidates
from ..candidates.words import mentions
from ..certainty.judging import Sources
from ..certainty.steps import Doubt
from ..edits.drafts import Draft
from ..edits.names import Sides
from ..edits.proposing import check_place
from ..edits.uses import Project, is_annotation
from ..past import Sought
from .drafting import spans_of
from .reading import Reading
from .trials import Trial

DEPRECATED, NEW_DEFAULT, REQUIRED_FIELD = "deprecated", "behaviour-changed", "required-field"
RETIRED = re.compile(r"(?i)removed|renamed|deprecated|instead|no longer|unexpected keyword")
MISSING_ARGUMENT = "missing-argument"
OF_KEYWORDS = {*ABOUT_A_KEYWORD, MISSING_ARGUMENT, "only-raises"}
# What is said of a use that only a run shows. Each is given the path and the keyword.
MESSAGES = {
    "missing-name": "{0} does not exist",
    "unknown-keyword": "{0} does not take {1}",
    DEPRECATED: "This use of {0} is deprecated",
    MISSING_ARGUMENT: "{0} needs the argument {1}",
    NEW_DEFAULT: "{0} has another default for {1}",
    REQUIRED_FIELD: "{0} makes a field required that was optional",
}


@dataclass(frozen=True)
class Situation:
    """The code with its certain edits, and what reading says of it."""

    project: Project
    folder: Path
    certain: Mapping[Path, Draft]
    findings: Sequence[tuple[Finding, str]]
    """Each with its package."""
    sides: Mapping[str, Sides]
    """By package."""
    sources: Sources
    may_edit: Callable[[Path, str, str], bool]
    """Whether a file is the user's to write, and a package's change of a path is not accepted."""
    old_models: Callable[[], Sequence[Model]]
    with_deprecations: bool = False


class Breaks:
    """Where the candidates come from."""

    def __init__(self, situation: Situation, old: Trial) -> None:
        self.certain, self.sources = situation.certain, situation.sources
        self._at, self._old = situation, old
        self._operations = operations_of(old.recording)
        by_file: defaultdict[str, list[Operation]] = defaultdict(list)
        for site, operation in self._operations.items():
            by_file[site.file].append(operation)
        self.files: dict[str, File] = {}
        self._shown: dict[str | None, File] = {}
        codebase = situation.project.codebase
        for source in codebase.sources:
            if source.path.is_relative_to(situation.folder) and source.path.suffix == ".py":
                name = source.path.relative_to(situation.folder).as_posix()
                file = File(source, name, self.certain.get(source.path), by_file[name])
                self.files[name] = self._shown[shown_path(source.path, codebase.shown_from)] = file
        self._words: defaultdict[tuple[str, int], dict[str, None]] = defaultdict(dict)
        self._known: dict[Hashable, Break] = {}
        self._listen(old)

    def edited(self) -> Iterator[Span]:
        """The lines that have certain edits."""
        for file in (f for f in self.files.values() if f.source.path in self.certain):
            yield from spans_of(file.name, file.draft, file.draft.edits)

    def broken(self, active: Sequence[Candidate]) -> Iterator[Span]:
        """The lines on which reading found a break that none of these is for."""
        mended = [candidate.use.finding for candidate in active]
        for finding, _ in self._at.findings:
            file, line = self._shown.get(finding.file), finding.line or 0
            if file and finding.severity == "breaking" and not any(finding is f for f in mended):
                lines = [(extent[0], extent[2]) for extent in finding.extents]
                yield from (Span(file.name, *map(file.draft.line_before, two)) for two in lines)
                yield Span(file.name, line, line)

    def find(
        self, reading: Reading, active: Sequence[Candidate]
    ) -> Iterator[tuple[Hashable, list[Candidate]]]:
        """The candidates for each use that needs one, where there is something new to go by."""
        self._listen(reading.trial)
        troubled = reading.differences.keys() | reading.failures.keys()
        uses = [*self._from_reading(troubled), *self._from_errors(reading, active)]
        uses += self._from_indirect_calls(reading, tuple(uses))
        # What a plain break has cut short is no reason to suspect a default.
        spans = [use.file.span_of(node) for use in uses for node in use.nodes]
        stops = {test: reading.trial.place_of(why) for test, why in reading.failures.items()}
        cut_short = {test for test, at in stops.items() if any(s.holds(*at) for s in spans)}
        troubled -= cut_short | {stops[test][0] for test in cut_short}
        if troubled & reading.tests or (troubled and not cut_short):
            uses += (*self._from_defaults(reading, troubled), *self._from_fields())
        for use in uses:
            key = use.file, extent_of(use.nodes[0]), use.finding.parameter, use.after
            known = self._known.get(key)
            if known is None or known.words != self._words_of(known):
                self._known[key] = use = replace(known or use, words=self._words_of(known or use))
                yield key, list(islice(self._candidates(use), 2 * MOST_FOR_A_USE))

    def _listen(self, trial: Trial) -> None:
        """Note what was warned or raised on each line."""
        for warning in trial.run.deprecations:
            if file := self._shown.get(warning.place.file):
                line = trial.line_before(file.name, warning.place.line or 0)
                self._words[file.name, line][warning.text] = None
        for failure in trial.failures if trial is not self._old else ():
            self._words[trial.place_of(failure)][failure.message] = None

    def _words_at(self, span: Span) -> Iterator[str]:
        lines = range(span.first, span.last + 1)
        return (text for line in lines for text in self._words.get((span.file, line), ()))

    def _words_of(self, use: Break) -> str:
        finding, file = use.finding, use.file
        reads = [r for n in use.nodes if isinstance(n, ast.alias) for r in file.reads_of(n)]
        spans = (file.span_of(file.with_call(node)) for node in (*use.nodes, *reads))
        name = finding.parameter or finding.path.rpartition(".")[2]
        heard = (text for span in spans for text in self._words_at(span) if mentions(text, name))
        told = (hint.text for hint in finding.hints if isinstance(hint, Remark | Refused))
        return "\n".join(dict.fromkeys([*heard, *told, finding.evidence or ""]))

    def _candidates(self, use: Break) -> Iterator[Candidate]:
        file, finding, kind = use.file, use.finding, use.finding.kind
        if not self._at.may_edit(file.source.path, use.package, finding.path):
            return
        with contextlib.suppress(Doubt):
            for node in use.nodes:
                check_place(
                    node, finding.path, file.editor, use.project.codebase, not use.is_deprecation
                )
                api = use.sides.before or use.sides.after
                use.project.check_owner(node, finding.path, api, file.editor, file.scopes)
            if kind == REQUIRED_FIELD:
                found = field_candidates(use)
            elif kind in awaiting.KINDS:
                found = awaiting.awaiting_candidates(use)
            elif kind in (NEW_DEFAULT, MISSING_ARGUMENT):
                found = default_candidates(use, self.sources)
            elif finding.parameter:
                found = keyword_candidates(use)
            else:
                found = chain(inlined_candidates(use, self.sources), name_candidates(use))
                found = iter(sorted(found, key=lambda one: not _is_foremost(one)))
            for candidate in found:
                if _is_recorded(candidate):
                    yield candidate
                elif not candidate.must_run[1:]:  # only a control of its own shows that it ran
                    yield replace(candidate, must_run=(), group=(candidate.group, candidate.spans))

    def _from_reading(self, troubled: Iterable[str]) -> Iterator[Break]:
        for finding, package in self._at.findings:
            file, sides = self._shown.get(finding.file), self._at.sides.get(package)
            kinds = OF_KEYWORDS if finding.parameter else {*ABOUT_A_NAME, *awaiting.KINDS}
            if not (file and sides) or finding.kind not in kinds:
                continue
            with contextlib.suppress(Doubt):
                nodes = list(map(file.editor.use_at, finding.extents))
                if finding.kind == DEPRECATED:
                    is_wanted = self._at.with_deprecations and not finding.accepted
                else:
                    scopes = {s for node in nodes for s in file.scopes_of(file.span_of(node))}
                    is_felt = finding.parameter and not scopes.isdisjoint(troubled)
                    is_wanted = finding.severity == "breaking" or bool(
                        is_felt and not finding.accepted
                    )
                if nodes and is_wanted:
                    is_name = finding.kind in ABOUT_A_NAME and not finding.parameter
                    nodes = _as_imported(nodes, file) if is_name else nodes
                    yield Break(finding, package, sides, file, nodes, "", self._at.project)

    def _from_errors(self, reading: Reading, active: Sequence[Candidate]) -> Iterator[Break]:
        """An error or a warning that names what its line uses. All like uses then count."""
        trial, said = reading.trial, {}
        for failure in reading.failures.values():
            said[trial.place_of(failure), failure.message] = False
        for warning in trial.run.deprecations if self._at.with_deprecations else ():
            if file := self._shown.get(warning.place.file):
                place = file.name, trial.line_before(file.name, warning.place.line or 0)
                said[place, f"{warning.text}\n{warning.path}"] = True
        for (place, text), is_warning in said.items():
            for operation in self._operations_at(*place):
                own = name_of(operation.event)
                keywords: list[str | None] = [
                    keyword for keyword in sorted(operation.keywords) if mentions(text, keyword)
                ]
                for keyword in keywords or [None] * mentions(text, own):
                    kind = "unknown-keyword" if keyword else "missing-name"
                    for use in self._like(
                        operation, DEPRECATED if is_warning else kind, keyword, active
                    ):
                        # A release may keep a name only to say that it is gone.
                        presence = Sought(use.finding.path, keyword).presence(use.sides.after)
                        if is_warning or presence != "present" or RETIRED.search(text):
                            yield use

    def _operations_at(self, file: str, line: int) -> Iterable[Operation]:
        return self.files[file].operations_at(line) if file in self.files else ()

    def _like(
        self, seen: Operation, kind: str, keyword: str | None, active: Sequence[Candidate]
    ) -> Iterator[Break]:
        for site, operation in self._operations.items():
            is_like = (operation.event.path, site.name) == (seen.event.path, seen.event.site.name)
            if is_like and (keyword is None or keyword in operation.keywords):
                yield from self._break_at(site, kind, keyword, active)

    def _from_defaults(self, reading: Reading, troubled: Iterable[str]) -> Iterator[Break]:
        """The calls in a scope that has gone wrong, unless they are seen to give what they gave."""
        differing = {each.site[:2] for some in reading.differences.values() for each in some}
        failing = set(map(reading.trial.place_of, reading.failures.values()))
        for site, operation in self._operations.items():
            scopes = [scope for scope in operation.scopes if scope in reading.scopes]
            scopes = [scope for scope in scopes if scope in troubled or scope not in reading.tests]
            if site.kind != "call" or not scopes or not (found := self._callee(operation, ())):
                continue
            outcomes = [event.outcome for event in operation.samples]
            is_hidden = not all(value is not None and is_plain(value) for value in outcomes)
            _, sides, path, _ = found
            old, new = sides.symbol_before(path), sides.after.resolve(path).symbol
            span, file = Span(site.file, site.line, site.line), self.files.get(site.file)
            if file and file.source.role == "test" and reading.failures.keys().isdisjoint(scopes):
                continue  # a test that passes needs no edit
            if file and old and new and (is_hidden or site[:2] in differing | failing):
                warned = "\n".join(self._words_at(span))
                is_same = old.parameters == new.parameters and not warned
                if not is_same and any(reading.view.within([span], scope) for scope in scopes):
                    calls = (
                        n for n in file.nodes_at(site.line, site.name) if isinstance(n, ast.Call)
                    )
                    for call in islice(calls, 1):
                        for keyword in doubtful_defaults(old, new, call, warned):
                            yield from self._break_at(site, NEW_DEFAULT, keyword, ())

    def _from_indirect_calls(self, reading: Reading, known: Sequence[Break]) -> Iterator[Break]:
        """A function that lacks an argument where it is called through a variable or a table."""
        failing = {reading.trial.place_of(f): f.message for f in reading.failures.values()}
        for (name, line), message in failing.items():
            for operation in self._operations_at(name, line):
                event = operation.event
                if event.site.kind != "call" or event.path.endswith(f".{event.site.name}"):
                    continue
                there = (u for u in known if (u.file.name, u.finding.line) == (name, line))
                if not any(any(self._candidates(use)) for use in there):  # the call cannot take it
                    for package in self._packages_of(event.path):
                        yield from self._where_handed_on(package, event.path, message)

    def _where_handed_on(self, package: str, path: str, error: str) -> Iterator[Break]:
        sides = self._at.sides[package]
        old, new = sides.symbol_before(path), sides.after.resolve(path).symbol
        if not (sides.before and old and new):
            return
        files = (file for file in self.files.values() if file.source.mentions([old.name]))
        reads = [(file, node) for file in files for node in file.handed_on(old, sides.before)]
        # Of several statements, nothing shows which one the call got the function from.
        if len({file.editor.statement_of(node) for file, node in reads}) == 1:
            file, nodes = reads[0][0], [node for _, node in reads]
            for each in new.parameters or ():
                if each.required and each.keywords and mentions(error, each.name):
                    yield self._new_break(
                        MISSING_ARGUMENT, package, old.path, each.name, file, [*nodes]
                    )

    def _from_fields(self) -> Iterator[Break]:
        """The fields that the old side took to be optional, though they have no default."""
        for file, cls, field in self._open_fields:
            for model in self._at.old_models():
                is_it = (self._shown.get(model.file), model.name) == (file, cls.name)
                owners = (p for base in reversed(model.bases) for p in self._packages_of(base))
                package = next(owners, None) if is_it else None
                if package and last_name(field.target) in model.optional:
                    yield self._new_break(REQUIRED_FIELD, package, package, None, file, [field])

    @cached_property
    def _open_fields(self) -> list[tuple[File, ast.ClassDef, ast.AnnAssign]]:
        return [
            (file, cls, field)
            for file in self.files.values()
            if file.source.mentions(["Optional", "Any"]) or "| None" in file.source.text
            for cls in file.editor.parents
            if isinstance(cls, ast.ClassDef) and cls.bases
            for field in cls.body
            if isinstance(field, ast.AnnAssign) and lacks_default(field)
        ]

    def _packages_of(self, path: str) -> Iterator[str]:
        return (name for name, sides in self._at.sides.items() if sides.after.root_of(path))

    def _callee(
        self, operation: Operation, active: Sequence[Candidate]
    ) -> tuple[str, Sides, str, Candidate | None] | None:
        """The package and the new side's path of what was used, and the candidate that moves it."""
        event, name = operation.event, name_of(operation.event)
        for written in filter(None, (event.path, event.own_path)):
            path = written if written.endswith(f".{name}") else f"{written}.{name}"
            for package in self._packages_of(path):
                sides = self._at.sides[package]
                if not (old := sides.before and sides.before.resolve(path).symbol):
                    continue
                moves: list[tuple[str, str, Candidate | None]]
                moves = [(was, now, None) for now, was in sides.moved]
                moves += [(c.repair.old, c.repair.new, c) for c in active if c.repair]
                for was, now, by in (move for move in moves if "." in move[1]):
                    if moved := next((p for p in (path, old.path) if is_under(p, [was])), None):
                        return package, sides, now + moved.removeprefix(was), by
                has_holder = sides.after.resolve(path.rpartition(".")[0]).symbol
                return package, sides, path if has_holder else old.path, None
        return None

    def _break_at(
        self, site: Site, kind: str, keyword: str | None, active: Sequence[Candidate]
    ) -> Iterator[Break]:
        operation, file = self._operations[site], self.files.get(site.file)
        if file is None or (found := self._callee(operation, active)) is None:
            return
        package, _, path, after = found
        names = dict.fromkeys([name_of(operation.event), path.rpartition(".")[2]])
        nodes = [node for name in names for node in file.nodes_at(site.line, name)]
        if keyword or site.kind == "read":
            nodes = [n for n in nodes if isinstance(n, ast.Call if keyword else ast.Attribute)]
        # Two uses of one name on a line may be of two things.
        if len(nodes) == 1 and not file.source.ignores(kind, nodes[0].lineno, nodes[0].lineno):
            nodes = nodes if keyword else _as_imported(nodes, file)
            yield replace(self._new_break(kind, package, path, keyword, file, nodes), after=after)

    def _new_break(
        self,
        kind: str,
        package: str,
        path: str,
        keyword: str | None,
        file: File,
        nodes: list[Placed],
    ) -> Break:
        sides, source = self._at.sides[package], file.source
        finding = Finding(
            kind=kind,
            severity="risky" if kind == DEPRECATED else "breaking",
            path=path,
            parameter=keyword,
            file=shown_path(source.path, self._at.project.codebase.shown_from),
            line=file.span_of(nodes[0]).first,
            source=source.lines[nodes[0].lineno - 1].strip(),
            releases=(sides.after.package.version,),
            message=MESSAGES[kind].format(code(path), code(f"{keyword}=")),
            grounds="run",
        )
        return Break(finding, package, sides, file, nodes, "", self._at.project)


def _is_foremost(candidate: Candidate) -> bool:
    """The replacement that has evidence, and the same words in another case, come before a body."""
    finding = candidate.use.finding
    words = (words_of(path.rpartition(".")[2]) for path in (finding.path, candidate.replacement))
    is_advised = finding.repair is not None and candidate.repair is finding.repair
    return is_advised or (candidate.repair is not None and len(set(words)) == 1)


def _is_recorded(candidate: Candidate) -> bool:
    """The recorder passes over annotations, and over Python's own modules."""
    use, repair = candidate.use, candidate.repair
    top = repair.new.partition(".")[0] if repair and not repair.parameter else ""
    is_standard = use.package == PYTHON or top in sys.stdlib_module_names
    return not (is_standard or any(is_annotation(node, use.file.editor) for node in use.nodes))


def _as_imported(nodes: list[Placed], file: File) -> list[Placed]:
    """A name that `from … import` binds is changed there."""
    node = nodes[0].func if isinstance(nodes[0], ast.Call) else nodes[0]
    node = node.names[0] if isinstance(node, ast.ImportFrom) else node
    bindings = file.scopes.visible(node.id, node) if isinstance(node, ast.Name) else [node]
    return [bindings[0]] if len(bindings) == 1 and isinstance(bindings[0], ast.alias) else nodes
