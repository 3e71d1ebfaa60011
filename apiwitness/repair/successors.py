"""Choose the successor of a name or keyword, from what releases show and say."""

import builtins
from collections.abc import Iterator
from dataclasses import dataclass, replace

from reconcile.api import Api
from reconcile.keywords import bodies_of
from reconcile.symbols import VALUE_KINDS, Symbol

from ..support.installed import PYTHON
from ..support.words import code
from .certainty.steps import Step
from .evidence.places import is_private, locate, meanings, module_of, siblings_of
from .evidence.proofs import Proof, can_stand_for, is_in_a_copy, move_of, proofs_for
from .evidence.sentences import Pointer
from .evidence.statements import Statement, of_name, of_successors
from .past import PastReleases, Sought

LONGEST_CHAIN = 4


@dataclass(frozen=True)
class Successor:
    """What stands in the target for something older."""

    paths: tuple[str, ...]
    """Its spellings, the best first. A keyword has one."""
    reasons: tuple[str, ...] = ()
    drop_in: bool = True
    """The releases show or say that it is the same thing. Only the source can make that certain."""
    symbol: Symbol | None = None
    api: Api | None = None
    """The release that has it; None for a built-in, and for what could not be looked at."""
    steps: tuple[Step, ...] = ()
    doubt: str = ""
    """Why it must not be written for the user, whatever the source shows."""

    def with_doubt(self, doubt: str) -> "Successor":
        """The successor as mere advice."""
        return replace(self, drop_in=False, doubt=self.doubt or doubt)

    @property
    def module(self) -> str:
        """The part of its first path that is a module."""
        path = self.paths[0]
        return module_of(path, self.api) if self.api else path.rpartition(".")[0] or path


def statements_on(sought: Sought, past: PastReleases) -> list[Statement]:
    """All that is said of it by the releases around its end, and by the target."""
    first_bad = past.first_without(sought)
    releases = [past.target, first_bad, past.last_with(sought)]
    said = [s for api in dict.fromkeys(filter(None, releases)) for s in sought.statements(api)]
    if first_bad and sought.parameter is None:
        api, name = first_bad, sought.path.rpartition(".")[2]
        said += of_successors(name, siblings_of(sought.owner(api), api), api.package.version)
    return said


def successor_of(path: str, past: PastReleases, visited: tuple[str, ...] = ()) -> Successor | None:
    """What to write in the target for a name that it lacks or deprecates."""
    if path in visited or len(visited) > LONGEST_CHAIN:
        return None
    return _Search(path, past, (*visited, path)).run()


class _Search:
    def __init__(self, path: str, past: PastReleases, visited: tuple[str, ...]) -> None:
        self._path = path
        self._scope, _, self._name = path.rpartition(".")
        self._having = past.last_with(Sought(path))
        self._first_bad = past.first_without(Sought(path))
        self._past = past
        self._visited = visited
        self._target = past.target
        self._last = self._having or past.target
        self._old = self._last.resolve(path).symbol if self._having else None
        owner = self._last.resolve(self._scope).symbol
        self._is_member = owner is not None and owner.kind == "class"
        self._said = statements_on(Sought(path), past)

    def run(self) -> Successor | None:
        """What is shown comes before what is said, unless it leads into a copy of the old API."""
        told = next(self._told(), None)
        shown = list(self._shown())
        for _, proven in shown:
            if told and _are_one(told, proven):
                how = proven.reasons[0].replace(code(proven.paths[0]), code(told.paths[0]))
                paths = tuple(dict.fromkeys(told.paths + proven.paths))
                reasons = (how, *told.reasons)
                return replace(
                    proven, paths=paths, reasons=reasons, symbol=told.symbol, api=told.api
                )
        alone = [proven for proof, proven in shown if self._stands_alone(proof)]
        found = next((proven for proven in alone if proven.drop_in), None) or told
        return found or next(iter(alone), None) or self._moved()

    def _shown(self) -> Iterator[tuple[Proof, Successor]]:
        proofs = list(proofs_for(self._path, self._last)) if self._having else []
        proofs.sort(key=lambda proof: not self._is_fine(proof.path))
        has_one = False
        for proof in proofs:
            is_gone = self._last.root_of(proof.path) and not self._is_fine(proof.path)
            if is_gone and (has_one or not self._outlives(proof)):
                continue  # following it would take more snapshots, for nothing
            if proven := self._proven(proof):
                has_one |= self._stands_alone(proof)
                yield proof, proven

    def _outlives(self, proof: Proof) -> bool:
        """False for another name of the old object that went when this one did."""
        symbol, first_bad = (
            self._last.resolve(proof.path).symbol,
            self._first_bad,
        )
        is_itself = symbol and self._old and symbol.key == self._old.key
        return not (is_itself and first_bad and Sought(proof.path).presence(first_bad) != "present")

    def _stands_alone(self, proof: Proof) -> bool:
        """False if it needs the package's word too, as a `Default` does that may now be another."""
        then, now = (api.resolve(proof.path).symbol for api in (self._last, self._target))
        if proof.needs_word or then is None or now is None or proof.call:
            return not proof.needs_word
        if then.kind in VALUE_KINDS:
            was = (self._old.default, then.default) if self._old else ()
            is_source = self._old and (self._old.default or "").endswith(then.name)
            return bool(is_source) or now.default is None or now.default in was
        name = proof.path.rpartition(".")[2]
        return name == then.name or now.name in (name, then.name)

    def _is_fine(self, path: str) -> bool:
        return Sought(path).presence(self._target) == "present"

    def _moved(self) -> Successor | None:
        first_bad = self._first_bad
        proof = move_of(self._path, self._last, first_bad) if first_bad else None
        return self._proven(proof) if proof else None

    def _proven(self, proof: Proof) -> Successor | None:
        if (new := self._in_target(proof.path, is_seen=True)) is None:
            return None
        old, first_bad = self._old, self._first_bad
        if self._is_as_deprecated(new):
            return None
        if old and new.symbol and new.api:
            is_itself = not (proof.call or proof.is_move or old.kind == "module")
            if not is_itself and not can_stand_for(old, self._last, new.symbol, new.api):
                return None
        after = first_bad if proof.is_move and first_bad else self._last
        step = Step(self._path, proof.path, self._last, after, is_same_object=proof.is_same_object)
        named = self._spelling(proof.path) if new.reasons else new.paths[0]
        return self._by(step, proof.how.format(code(named)), new)

    def _is_as_deprecated(self, new: Successor) -> bool:
        """Whether it is just another path of an object that is still there, and warns as well."""
        if self._first_bad or not (self._old and new.symbol) or new.symbol.key != self._old.key:
            return False
        return Sought(new.paths[0]).is_deprecated(self._target)

    def _by(self, step: Step, reason: str, new: Successor) -> Successor:
        """The successor, as one step and then its own lead to it."""
        if new.api and is_in_a_copy(self._path, self._last, new.paths[0], new.api):
            new = new.with_doubt(
                f"{code(new.paths[0])} is in a copy of the old API, whose classes are not those "
                "that the rest of your code gets"
            )
        return replace(new, reasons=(reason, *new.reasons), steps=(step, *new.steps))

    def _spelling(self, path: str) -> str:
        found = locate(path, self._last)
        return path if found is None else found.symbol.path if found.symbol else found.path

    def _told(self) -> Iterator[Successor]:
        for statement in self._said:
            for pointer in statement.pointers:
                choices = [self._meant(written, pointer) for written in pointer.names]
                if not choices or not (first := choices[0]):
                    continue
                if not all(other and _are_one(first, other) for other in choices):
                    continue
                paths = tuple(dict.fromkeys(p for other in choices if other for p in other.paths))
                meant, after = self._first_meant(first)
                step = Step(self._path, meant, self._last, after, is_said=pointer.is_same)
                found = replace(first, paths=paths, drop_in=first.drop_in and pointer.is_same)
                yield self._by(step, statement.quote, found)

    def _first_meant(self, new: Successor) -> tuple[str, Api]:
        """The path that a message names, and the release nearest to the old name that has it."""
        path, api = new.paths[0], new.api or self._last
        if new.steps:
            path, api = new.steps[0].old, new.steps[0].before
        near = filter(None, (self._last, self._first_bad))
        return path, next((one for one in near if one.resolve(path).symbol), api)

    def _meant(self, written: str, pointer: Pointer) -> Successor | None:
        """What a name in a message is in the target, if that can stand for the old one."""
        written = f"{pointer.home}.{written}" if pointer.home else written
        if "-" not in written:
            releases = dict.fromkeys((self._last, self._target))
            paths = (path for api in releases for path in meanings(written, self._path, api))
            for path in dict.fromkeys(paths):
                found = self._in_target(path, is_seen=False)
                is_module = found and found.symbol and found.symbol.kind == "module"
                if is_module and not (self._old and self._old.kind == "module"):
                    found = self._in_target(f"{path}.{self._name}", is_seen=False)
                if found:
                    return found if self._can_stand(found) else None
        other = self._past.distribution(written) if pointer.is_same else None
        roots = other.target.package.roots if other else ()
        moved = (_in(f"{root}.{self._name}", other, self._visited) for root in roots if other)
        return next(filter(None, moved), None)

    def _can_stand(self, new: Successor) -> bool:
        old = self._old
        if self._is_member and new.paths[0].rpartition(".")[0] != self._scope:
            return bool(old and old.kind in ("classmethod", "staticmethod", "enum-member"))
        if new.symbol is None or new.api is None:
            return not old or old.kind != "module"
        owner = new.api.symbols.get(new.symbol.parent)
        needs_instance = new.symbol.kind in ("method", "property", "instance-attribute", "field")
        if not self._is_member and needs_instance and owner and owner.kind == "class":
            return False
        return old is None or can_stand_for(old, self._last, new.symbol, new.api)

    def _in_target(self, path: str, is_seen: bool) -> Successor | None:
        """What a path of the last release is in the target.

        If it `is_seen` to have been there, it is offered even where it cannot be confirmed.
        """
        found = locate(path, self._last) or locate(path, self._target)
        if found is None:
            return None
        if found.symbol is None:
            return self._in_another_package(found.path, is_seen)
        owner = self._last.symbols.get(found.symbol.parent)
        is_member = owner is not None and owner.kind == "class"
        paths = [path] if is_member else [path, found.symbol.path, *found.symbol.aliases]
        paths = [p for p in paths if p not in (*self._visited, *found.symbol.incidental)]
        if is_seen and not is_member:  # nobody chose that spelling for users
            offered = (found.symbol.path, *found.symbol.aliases)
            paths.sort(key=lambda p: p not in offered)
        usable = [p for p in paths if not is_private(p) or is_private(self._path)]
        present = [p for p in usable if self._is_fine(p)]
        present.sort(key=lambda p: Sought(p).is_deprecated(self._target))
        return _in(next(iter(present or usable)), self._past, self._visited) if usable else None

    def _in_another_package(self, path: str, is_seen: bool) -> Successor | None:
        root, _, name = path.partition(".")
        if root == "builtins":
            return Successor((path,)) if hasattr(builtins, name) else None
        if is_private(path):
            return None
        other = self._past.neighbour(path) if name or is_seen else None
        if other is None:
            unseen = Successor((path,)).with_doubt(f"{code(path)} could not be looked at")
            return unseen if is_seen else None
        return _in(path, other, self._visited)


def _in(path: str, past: PastReleases, visited: tuple[str, ...]) -> Successor | None:
    """The path if the target has it and keeps it, or else its own successor."""
    target, sought = past.target, Sought(path)
    is_present = sought.presence(target) == "present"
    if not is_present or sought.is_deprecated(target):
        later = successor_of(path, past, visited)
        if later and (later.drop_in or not is_present):
            reason = f"That is {'deprecated' if is_present else 'gone'} in turn."
            return _if_installed(replace(later, reasons=(reason, *later.reasons)), past)
        if not is_present:
            return None
    symbol, paths = target.resolve(path).symbol, [path]
    if symbol and symbol.public and target.symbols.get(symbol.parent, symbol).kind == "module":
        public = (symbol.path, *symbol.aliases)
        if path not in public and target.package.name != PYTHON:
            paths.insert(0, symbol.path)
        home = f"{symbol.defined_in}.{path.rpartition('.')[2]}"
        paths += (p for p in (symbol.path, home) if p in public)
        # A module that is no nearer the top than its home may only have a stray import of it.
        if home in paths and home.count(".") <= paths[0].count("."):
            paths.insert(0, home)
    kept = (p for p in dict.fromkeys(paths) if p == path or not Sought(p).is_deprecated(target))
    return _if_installed(Successor(tuple(kept), symbol=symbol, api=target), past)


def _if_installed(new: Successor, past: PastReleases) -> Successor:
    doubt = f"the new environment does not bring {past.target.package.name}"
    return new if past.is_installed else new.with_doubt(doubt)


def _are_one(first: Successor, second: Successor) -> bool:
    """Whether two successors are one object, or hold one value."""
    if not set(first.paths).isdisjoint(second.paths):
        return True
    one, other = first.symbol, second.symbol
    if one is None or other is None:
        return False
    if one.key == other.key or {one.key, one.same_as} & {other.key, other.same_as} - {None}:
        return True
    said = of_name(other.path, second.api) if second.api and other.reason == "compiled" else []
    aliased = (name for s in said for p in s.pointers if p.is_same for name in p.names)
    if one.name in (name.rpartition(".")[2] for name in aliased):
        return True
    # A constant may be a plain copy of an enum's member.
    is_copy = one.name == other.name and {one.kind, other.kind} == {"attribute", "enum-member"}
    return is_copy and len({one.value, other.value} - {None}) < 2


def keyword_successor(sought: Sought, past: PastReleases, depth: int = 0) -> Successor | None:
    """The keyword that the target takes in the place of one that it lacks or deprecates."""
    found = list(_candidates(sought, past))
    for candidate in found:
        [name] = candidate.paths
        alike = [other for other in found if other.paths == candidate.paths]
        reasons = tuple(dict.fromkeys(reason for other in alike for reason in other.reasons))
        reasons = reasons[: 1 + candidate.reasons[0].startswith("In ")]
        drop_in, new = any(other.drop_in for other in alike), Sought(sought.path, name)
        step = _renaming(sought, new, past, is_said=drop_in)
        if new.presence(past.target) == "present":
            return Successor((name,), reasons, drop_in, steps=(step,))
        was_taken = any(new.presence(api) == "present" for api in past.seen())
        may_go_on = was_taken and depth < LONGEST_CHAIN
        if may_go_on and (later := keyword_successor(new, past, depth + 1)):
            reasons += ("That is gone in turn.", *later.reasons)
            steps = (step, *later.steps)
            return Successor(later.paths, reasons, drop_in and later.drop_in, steps=steps)
    return None


def _renaming(old: Sought, new: Sought, past: PastReleases, is_said: bool) -> Step:
    last = past.last_with(old) or past.target
    near = filter(None, (last, past.first_without(old)))
    after = next((api for api in near if new.presence(api) == "present"), past.target)
    keywords = old.parameter or "", new.parameter or ""
    return Step(old.path, new.path, last, after, keywords, is_said=is_said)


def _candidates(sought: Sought, past: PastReleases) -> Iterator[Successor]:
    last = past.last_with(sought)
    if last and (callee := last.resolve(sought.path).symbol):
        for body in bodies_of(callee, last, sought.owner(last)):
            if new := body.keyword_moves.get(sought.parameter or ""):
                reason = f"In {last.package.version} the old keyword only feeds {code(new)}."
                yield Successor((new,), (reason,))
    for statement in statements_on(sought, past):
        for pointer in statement.pointers:
            names = {name.rpartition(".")[2] for name in pointer.names} - {sought.parameter}
            if len(pointer.names) == len(names) == 1 and not pointer.home:
                yield Successor((*map(str, names),), (statement.quote,), pointer.is_same)
