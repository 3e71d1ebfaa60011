"""Find removed members by their name alone, where nothing is known of the object."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

from reconcile.api import Api
from reconcile.symbols import FUNCTION_KINDS, Symbol

from ..support.words import code
from .binding.guards import GuardedEvaluator, under_guard
from .binding.values import NOT_OURS, UNRESOLVED, Value
from .flow.codebase import Codebase, Occurrence, Question
from .flow.references import Member
from .problems import Problem
from .tallies import SeenRelease

MEMBER_KINDS = FUNCTION_KINDS | {"property", "field"}


class NameOnlyMatches:
    """Finds the names that a class has in one release, and that no class has in a later one."""

    def __init__(
        self, untyped: Mapping[Question, list[Occurrence]], codebase: Codebase, own: Set[str]
    ) -> None:
        """`own` are the package's top-level import names."""
        self._codebase = codebase
        self._own = own
        self._tops = {path.partition(".")[0] for path in codebase.imports}
        self._searched = set(sys.stdlib_module_names)
        self._untyped = untyped
        self._questions: defaultdict[str, list[Question]] = defaultdict(list)
        for question in untyped:
            if type(question.reference) is Member and question.reference.name[0] != "_":
                self._questions[question.reference.name].append(question)
        self._homes: defaultdict[str, dict[int, str]] = defaultdict(dict)
        self._lacking: list[tuple[int, str, list[Question], Sequence[GuardedEvaluator]]] = []
        self._partial: dict[int, Api] = {}
        self._met: set[tuple[str, int]] = set()
        self.supplied: set[str] = set()
        """The names that some class has in some release."""

    def look_at(self, at: int, release: GuardedEvaluator) -> None:
        """Note which of the names a release has."""
        roots = (root for other in release.neighbours for root in other.api.package.roots)
        self._searched.update(root.partition(".")[0] for root in roots)
        for name, questions in self._questions.items():
            asked = [
                question
                for question in questions
                if release.evaluate(question.reference) in (UNRESOLVED, NOT_OURS)
                and release.runs(question.guard)
            ]
            # Where every use was followed, the release need not be searched.
            met = (release.evaluate(question.reference) for question in questions if not asked)
            known = next((v.path for v in met if isinstance(v, Value) and v.owner), None)
            home = known or self._home_of(name, release.api)
            self._met.update([(name, at)] if known else ())
            if home:
                self._homes[name][at] = home
                self.supplied.add(name)
            elif home is None and asked:
                self._lacking.append((at, name, asked, release.neighbours))
        if release.api.left_out.texts:
            self._partial[at] = release.api

    def _widen(self, releases: Sequence[SeenRelease]) -> None:
        """Have partial snapshots examine all that bears on a name which may have been removed."""

        def is_earlier(one: int, at: int) -> bool:
            return releases[one].version < releases[at].version and not releases[at].is_installed

        def lost_after(one: int) -> set[str]:
            return {name for at, name, _, _ in self._lacking if is_earlier(one, at)}

        def examine_members(names: set[str], api: Api) -> None:
            api.examine(module for name in names for module in api.left_out.with_member(name))

        for one, api in self._partial.items():
            names = {name for name in lost_after(one) if one not in self._homes.get(name, ())}
            examine_members(names, api)
            for name in names:
                if home := self._home_of(name, api):
                    self._homes[name][one] = home
        for at, api in self._partial.items():
            names = {name for where, name, _, _ in self._lacking if where == at}
            names = {n for n in names if any(is_earlier(o, at) for o in self._homes.get(n, ()))}
            api.examine(names=names)
            had = {name for name in names if self._home_of(name, api) is not None}
            self._lacking = [each for each in self._lacking if each[0] != at or each[1] not in had]
        # A finding names the first class that had the member, by that class's best path.
        for one, api in self._partial.items():
            names = {name for name in lost_after(one) if one in self._homes.get(name, ())}
            examine_members(names := {n for n in names if (n, one) not in self._met}, api)
            for name in names:
                for member in list(_members(name, api.examined)):
                    api.examine_owner(member.path)
                self._homes[name][one] = self._home_of(name, api) or self._homes[name][one]

    def _home_of(self, name: str, api: Api) -> str | None:
        """The path of a public member of that name; empty if there are only others, else None."""
        found, api, left_out = None, api.examined, api.left_out
        for member in _members(name, api):
            is_home = member.public and member.kind in MEMBER_KINDS
            if is_home and api.is_in_sight(member, self._codebase.imports):
                return member.path
            found = ""
        is_inherited = api.package.inherits(name)
        return "" if is_inherited or (found is None and left_out.with_member(name, True)) else found

    def _is_in_another_package(self, name: str, others: Sequence[GuardedEvaluator]) -> bool:
        """Whether something else that the code imports has a member of that name."""

        def has_it(api: Api) -> bool:
            members = _members(name, api.examined)
            return any(one.public and one.path.partition(".")[0] in self._tops for one in members)

        apis = [other.api for other in others]
        for api in () if any(map(has_it, apis)) else apis:
            api.examine(m for m in api.left_out.binding(name) if m.partition(".")[0] in self._tops)
        return any(map(has_it, apis))

    def problems(
        self, releases: Sequence[SeenRelease]
    ) -> Iterator[tuple[int, Question, Problem, list[Occurrence]]]:
        """Each use of a name that an upgrade removes, with the release that lacks it."""
        self._widen(releases)
        for at, name, questions, others in self._lacking:
            earlier = [
                path
                for other, path in self._homes.get(name, {}).items()
                if releases[other].version < releases[at].version
            ]
            if not earlier or releases[at].is_installed:
                continue
            if self._is_in_another_package(name, others):
                continue
            message = (
                f"{code(earlier[-1])} does not exist, if that is what {code(f'.{name}')} means"
            )
            problem = Problem("missing-name", "risky", earlier[-1], message, "", grounds="name")
            for question in questions:
                ours = [use for use in self._untyped[question] if not self._may_be_foreign(use)]
                for kept in under_guard([problem], question.guard, is_import=False):
                    yield at, question, kept, ours

    def _may_be_foreign(self, use: Occurrence) -> bool:
        """Whether its file imports a library that was not searched, and not this package."""
        libraries = self._codebase.libraries_by_file[use.source.path]
        return libraries.isdisjoint(self._own) and not libraries <= self._searched


def _members(name: str, api: Api) -> Iterator[Symbol]:
    for key in api.keys_by_name.get(name, ()):
        member = api.symbols[key]
        owner = api.symbols.get(member.parent)
        if owner and owner.kind == "class" and api.attribute(owner, name, "instance").symbol:
            yield member
