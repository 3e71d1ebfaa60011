"""Account for all that differs between the sides: what was not checked is listed.

Each list here is made by subtraction, from every package, import and file, so that nothing can be
dropped on the way. The runner does the same for tests. An entry is decisive, and makes the verdict
unknown, if the change can reach shipped code or tests through it.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from reconcile.api import Api
from reconcile.symbols import Symbol

from ..analysis.flow.codebase import Codebase
from ..analysis.flow.references import dotted, is_under
from ..analysis.imports import run_time_imports
from ..analysis.problems import NOT_CHECKED, Examined, Place, Problem, not_checked
from ..analysis.reading.sources import Source
from ..support.files import shown_path
from ..support.words import code, listing, sentence
from .sides import Comparison, ImportedPackage, Side
from .uses import PackageUses


class Accounts:
    """What one comparison leaves unchecked."""

    def __init__(
        self,
        codebase: Codebase,
        comparison: Comparison,
        uses: Mapping[str, PackageUses],
        has_command: bool,
    ) -> None:
        self._codebase = codebase
        self._comparison = comparison
        self._uses = uses
        self._has_command = has_command

    def settle(self, target: Side, found: defaultdict[str, Examined]) -> None:
        """Add to a target's problems, which are by package, all that was not checked."""
        for package in self._comparison.packages:
            found[package.name] = self._weighed(found[package.name], package, target)
            if problem := self._package(package, target, found[package.name]):
                found[package.name].add(problem)
        listed = {problem.path for examined in found.values() for problem in examined.problems}
        for problem in (*self._gaps(), *self._imports(), *self._files(listed)):
            found[""].add(problem)
        for package in self._comparison.packages if found[""].fails else ():
            if not found[package.name].fails:
                why = f"{package.name} may be behind a failure that was not traced to a package."
                found[package.name].add(not_checked(package.name, why, "may be behind a failure"))

    def _weighed(self, examined: Examined, package: ImportedPackage, target: Side) -> Examined:
        """A use that was not checked decides only in shipped code and tests, and only if the
        change could be to blame."""
        is_blameless = package.stays and not self._uses[package.name].is_newly_unchecked(target)
        weighed = Examined()
        blind = [problem.path for problem in examined.problems if problem.kind == NOT_CHECKED]
        changed = (blind and self._changed_in_source(package.name, target, blind)) or set()
        for problem, place in examined:
            if problem.kind == NOT_CHECKED and self._is_settled(problem.path, target, changed):
                why = (
                    f"Some names of {package.name} import only in your project. They are there, "
                    "but your calls to them were not checked."
                )
                problem, place = not_checked(package.name, why, decisive=False), Place()
            elif problem.kind == NOT_CHECKED:
                is_met = problem.decisive or not changed.isdisjoint(problem.path.split("."))
                is_aside = is_blameless or place.file in self._side_files
                problem = replace(problem, decisive=is_met and not is_aside)
            weighed.add(problem, place)
        return weighed

    def _is_settled(self, path: str, target: Side, changed: Collection[str]) -> bool:
        """Whether the name was there as the project ran, and no call that did not run may break."""
        is_in_doubt = path.rpartition(".")[2] in changed and path in self._called_later
        return path in target.present and not is_in_doubt

    def _package(self, package: ImportedPackage, target: Side, found: Examined) -> Problem | None:
        """The entry for a package that was not seen to run on the target."""
        name, release = package.name, target.releases.get(package.name)
        is_reached = package.is_named or self._reaches(package.paths)
        if release is None:
            if not (package.doubt and found.problems):
                return None  # its imports fail, or are ready for that
            why = f"{name} seems not to be in {target.label}, but {package.doubt}."
            return not_checked(name, why, "seems to be gone", is_reached)
        if release.imports or any(p.path == name and p.grounds == "run" for p in found.problems):
            return None
        if not (self._comparison.is_move and self._comparison.baseline):
            return not_checked(name, release.trouble)
        why = f"{name} {release.version} could not be checked. {release.trouble}"
        before = self._comparison.baseline.releases.get(name)
        failures = (side.outcome.obstacle for side in (before, release) if side)
        is_transient = any(failure and failure.transient for failure in failures)
        if package.stays and not (is_transient or (before and before.imports)):
            why = f"{name} stays at {release.version}, and could not be checked. {release.trouble}"
            return not_checked(name, why, decisive=False)
        needs_settings = not set(package.paths).isdisjoint(target.present)
        is_missed = (release.left_out or needs_settings) and before and not before.imports
        used = [path for path in self._codebase.dotted_paths if is_under(path, package.paths)]
        along = used if needs_settings else None
        if is_missed and (changed := self._changed_in_source(name, target, along)) is not None:
            met = changed & self._words
            if needs_settings:
                doubted = (path for path in used if not self._is_settled(path, target, changed))
                met &= {word for path in doubted for word in path.split(".")}
            names = listing(map(code, sorted(met)), 4)
            why += (
                f" Its source shows changes to {names}, so look at your uses of those."
                if met
                else " Nor does the old release, and its source shows no change that you may meet."
            )
            is_reached = is_reached and bool(met)
        return not_checked(name, why, decisive=is_reached)

    def _changed_in_source(
        self, name: str, target: Side, along: Collection[str] | None
    ) -> set[str] | None:
        """None unless this is a move, and the package's source was read on both sides."""
        baseline = self._comparison.baseline if self._comparison.is_move else None
        old, new = (side.releases.get(name) if side else None for side in (baseline, target))
        if not (old and new and old.record and new.record):
            return None
        return _changed_names(old.load().api, new.load().api, along)

    def _gaps(self) -> Iterator[Problem]:
        comparison = self._comparison
        for gap in comparison.gaps:
            brief = f"could not check {code(gap.subject)}"
            is_decisive = gap.may_change and self._reaches(gap.paths)
            yield not_checked(gap.subject, gap.reason, brief, is_decisive)
        is_found = bool(comparison.packages or comparison.unchanged_imports)
        is_found = is_found or any(gap.may_change and gap.paths for gap in comparison.gaps)
        # A file that could not be read may import any of them, and has its own entry.
        tops = {root.partition(".")[0] for roots in comparison.changed.values() for root in roots}
        is_found = is_found or any(unread.matters(tops) for unread in self._codebase.unread)
        if comparison.changed and self._codebase.sources and not (is_found or self._has_command):
            why = (
                f"{listing(sorted(comparison.changed), 4)} changed, but no import of any package "
                "was found in your code. Name the files that use them, or give `--command`."
            )
            yield not_checked("imports", why, "found no import of a package")

    def _imports(self) -> Iterator[Problem]:
        """The imports that the comparison says nothing of."""
        comparison = self._comparison
        if comparison.unchanged_imports is None:
            return
        named = [*(p.paths for p in comparison.packages), *(gap.paths for gap in comparison.gaps)]
        rest = run_time_imports(self._codebase).difference(comparison.unchanged_imports, *named)
        for top in sorted(
            {path.partition(".")[0] for path in rest} - {*comparison.foreign_modules}
        ):
            why = f"It is not known whether {code(top)} changes. Give `--command` to test it."
            yield not_checked(top, why, f"could not check {code(top)}", self._reaches([top]))

    def _files(self, listed: Collection[str]) -> Iterator[Problem]:
        """The files that were not read, and that are not `listed` with a package already."""
        examined = {package.name for package in self._comparison.packages}
        changed = self._comparison.changed
        tops = {
            root.partition(".")[0] for name in changed.keys() - examined for root in changed[name]
        }
        tops -= self._codebase.own_tops
        for unread in self._codebase.unread:
            file = shown_path(unread.path, self._codebase.shown_from)
            if file not in listed and (unread.may_run or unread.tracked or not unread.is_skipped):
                what = "was skipped" if unread.is_skipped else "could not be read"
                why = f"{sentence(f'{code(file)} {what}: {unread.reason}')} {unread.next_step}"
                problem = not_checked(file, why, f"could not read {code(file)}")
                yield replace(problem, decisive=unread.matters(tops))

    def _reaches(self, paths: Collection[str]) -> bool:
        """Whether shipped code or a test imports one of these paths."""
        return any(is_under(path, paths) for path in self._imported)

    @cached_property
    def _imported(self) -> set[str]:
        return {
            path
            for question, occurrences in self._codebase.questions.items()
            if question.is_import and (path := dotted(question.reference))
            if any(_counts(source) for source, _ in occurrences)
        }

    @cached_property
    def _called_later(self) -> set[str | None]:
        """The paths that are called by code which importing does not run."""
        questions = self._codebase.questions
        return {
            dotted(q.reference)
            for q in questions
            if q.arguments is not None and q.guard.is_deferred
        }

    @cached_property
    def _words(self) -> set[str]:
        """Every name that is written in shipped code and tests."""
        texts = (source.text for source in self._codebase.sources if _counts(source))
        return {word for text in texts for word in re.findall(r"\w+", text)}

    @cached_property
    def _side_files(self) -> set[str]:
        """The documents, examples and tools, by the names that findings give them."""
        codebase = self._codebase
        return {shown_path(s.path, codebase.shown_from) for s in codebase.sources if not _counts(s)}


def _counts(source: Source) -> bool:
    return source.was_named or source.role != "other"


def _changed_names(before: Api, after: Api, along: Collection[str] | None) -> set[str]:
    """The last names of what did not import, and is gone or may no longer take its old calls.

    A class counts if a base of it does, since it may inherit the constructor. With `along`, only
    what those paths lead through counts, and no namesake elsewhere in the package.
    """
    symbols = before.symbols.values() if along is None else _symbols_along(along, before)
    old = [symbol for symbol in symbols if symbol.status == "unverified"]
    changed = {s.key for s in old if not _still_fits(s, after.symbols.get(s.key))}
    changed |= {symbol.key for symbol in old if changed.intersection(symbol.ancestors)}
    names = {key.rpartition(".")[2] for key in changed} - {"__init__"}
    for symbol in old:
        if new := after.symbols.get(symbol.key):
            names |= {*symbol.names, *symbol.imported} - {*new.names, *new.imported, *new.members}
    return names


def _symbols_along(paths: Collection[str], api: Api) -> Iterator[Symbol]:
    starts = {path.rsplit(".", cut)[0] for path in paths for cut in range(path.count(".") + 1)}
    for symbol in filter(None, (api.resolve(start).symbol for start in starts)):
        yield from api.lineage(symbol)


def _still_fits(old: Symbol, new: Symbol | None) -> bool:
    if new is None or (old.kind, old.call, old.raises) != (new.kind, new.call, new.raises):
        return False
    before, after = ([(p.name, p.kind, p.required) for p in s.parameters or ()] for s in (old, new))
    is_extended = after[: len(before)] == before and not any(p[2] for p in after[len(before) :])
    return is_extended and set(old.bases) <= set(new.bases)
