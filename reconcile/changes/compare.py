"""Compare two APIs: pair their names, ask every rule about each pair, and say each change once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..api import Api, Resolved
from ..events import find_events
from ..overview import topmost_unverified
from ..symbols import FUNCTION_KINDS, Symbol, is_public_member
from .models import SEVERITIES, Change, Comparison, Hit, NotChecked, Rule
from .rules import CATALOGUE
from .subjects import Addition, Calls, ClassPair, Pair, Removal, Upgrade

RANKS = {rule.name: rank for rank, rule in enumerate(CATALOGUE)}

Subject = Upgrade | Removal | Addition | Pair | Calls


@dataclass
class _Reported:
    change: Change
    cls: Symbol | None
    origin: object
    also: list[str] = field(default_factory=list)


def compare(
    old: Api, new: Api, event_bases: Sequence[str] = (), extras: Sequence[str] = ()
) -> Comparison:
    """The changes from one API to another, and what could not be checked."""
    old_events, new_events = (
        {event.path: event for event in find_events(api, event_bases) or ()} for api in (old, new)
    )
    matcher = Matcher(Upgrade(old, new, old_events, new_events, tuple(extras)))
    rules: dict[type, list[Rule]] = {}
    answers: dict[object, list[tuple[Rule, Hit]]] = {}
    said: defaultdict[object, list[_Reported]] = defaultdict(list)
    for subject, cls in matcher.subjects():
        if type(subject) not in rules:
            rules[type(subject)] = [rule for rule in CATALOGUE if isinstance(subject, rule.subject)]
        # An inherited member is the same question for each subclass.
        question = _question(subject) if cls else None
        if question is None or question not in answers:
            answers[question] = [
                (rule, hit) for rule in rules[type(subject)] for hit in rule.find(subject)
            ]
        for rule, hit in answers[question]:
            _say(rule, hit, subject, cls, said)
    changes = [
        entry.change.model_copy(update={"also": tuple(sorted(entry.also))})
        for entries in said.values()
        for entry in entries
    ]
    changes.sort(
        key=lambda change: (SEVERITIES.index(change.severity), RANKS[change.kind], change.path)
    )
    return Comparison(
        changes=tuple(changes),
        not_checked=tuple(entry for _, entry in sorted(matcher.not_checked.items())),
    )


def _question(subject: Subject) -> object:
    pair = subject.pair if isinstance(subject, Calls) else subject
    if isinstance(pair, Pair):
        return type(subject), pair.old.key, pair.new.key
    if isinstance(subject, Removal):
        return Removal, subject.old.key, subject.certain
    assert isinstance(subject, Addition)
    return Addition, subject.new.key


def _say(
    rule: Rule,
    hit: Hit,
    subject: Subject,
    cls: Symbol | None,
    said: defaultdict[object, list[_Reported]],
) -> None:
    """Add a change, unless it was already said of a base class or of what the two share."""
    severity = "risky" if hit.doubt and rule.severity == "breaking" else rule.severity
    path = hit.path or subject.path
    pair = subject.pair if isinstance(subject, Calls) else subject
    if isinstance(pair, ClassPair):
        member = path.removeprefix(pair.path)
        origin: object = pair.old.constructor if isinstance(subject, Calls) else None
    else:
        member, origin = path.rpartition(".")[2], _question(subject) if cls else None
    entries = said[rule.name, severity, member if cls else path, hit.parameter, hit.old, hit.new]
    for earlier in entries:
        if (
            cls
            and earlier.cls
            and (earlier.cls.key in cls.ancestors or (origin and origin == earlier.origin))
        ):
            earlier.also.append(path)
            return
    change = Change(
        kind=rule.name,
        severity=severity,
        path=path,
        parameter=hit.parameter,
        message=hit.message,
        old=hit.old,
        new=hit.new,
    )
    entries.append(entry := _Reported(change, cls, origin))
    if isinstance(subject, Removal) and path == subject.old.path and subject.destination is None:
        entry.also += subject.old.aliases


class Matcher:
    """Pairs the old release's names with the new one's."""

    def __init__(self, upgrade: Upgrade) -> None:
        self._upgrade = upgrade
        self._old, self._new = upgrade.old, upgrade.new
        self._destinations: set[str] = set()
        self.not_checked: dict[tuple[str, str], NotChecked] = {}

    def subjects(self) -> Iterator[tuple[Subject, Symbol | None]]:
        """Each with the old class that it belongs to. Bases come before their subclasses."""
        yield self._upgrade, None
        named = [symbol for symbol in _module_level(self._old) if symbol.exists]
        for symbol in sorted(named, key=lambda symbol: (len(symbol.ancestors), symbol.key)):
            yield from self._follow(symbol)
        for symbol in _module_level(self._new):
            if symbol.status == "unverified":
                self._skip(symbol, self._new)
            if symbol.exists and symbol.key not in self._destinations and self._is_new(symbol):
                yield Addition(self._upgrade, symbol.path, symbol), None

    def _follow(self, old: Symbol) -> Iterator[tuple[Subject, Symbol | None]]:
        if old.status == "unverified":
            self._skip(old, self._old)
            return
        paths = [
            old.path,
            *(path for path in (*old.aliases, *old.incidental) if self._was_seen(path)),
        ]
        found = {path: _look(self._new, path, old) for path in paths}
        kept = {path: now.symbol for path, now in found.items() if now.presence == "present"}
        survivor = next(filter(None, kept.values()), None)
        destination = survivor or (None if kept else self._destination(old))
        for path, now in found.items():
            if now.presence == "present" or self._is_covered(path, now):
                continue
            if path == old.path or kept:  # when every path goes, that is one change
                # What is assigned later may be a value, but brings no definition back.
                is_defined = old.kind in ("function", "class") and now.doubt == "assigned"
                certain = now.presence == "absent" or is_defined
                yield Removal(self._upgrade, path, old, certain, destination), None
        if destination is not None:
            self._destinations.add(destination.key)
        if survivor is not None and not self._was_seen_replaced(old, survivor):
            path = next(path for path, symbol in kept.items() if symbol is survivor)
            yield from self._compare(path, old, survivor)

    def _was_seen_replaced(self, old: Symbol, new: Symbol) -> bool:
        """Format 1 describes what another module's import put in a name's place."""
        sides = () if self._upgrade.same_format else ((self._old, old), (self._new, new))
        return any(
            (alteration := api.symbols[symbol.parent].altered.get(symbol.name))
            and alteration.how == "replaced"
            for api, symbol in sides
            if symbol.parent in api.symbols
        )

    def _compare(
        self, path: str, old: Symbol, new: Symbol, owners: tuple[Symbol, Symbol] | None = None
    ) -> Iterator[tuple[Subject, Symbol | None]]:
        are_classes = old.kind == new.kind == "class"
        pair = (ClassPair if are_classes else Pair)(self._upgrade, path, old, new, *(owners or ()))
        home = old if are_classes else pair.old_owner
        yield pair, home
        if None not in (old.parameters, new.parameters) and old.parameters != new.parameters:
            constructors = (old.constructor or "", new.constructor or "")
            # Format 1 did not take a class's parameters from its metaclass.
            if self._upgrade.same_format or not any(c.endswith(".__call__") for c in constructors):
                yield Calls(pair), home
        if are_classes and (owners is None or old.parent == owners[0].key):
            yield from self._compare_members(path, old, new)

    def _compare_members(
        self, path: str, old: Symbol, new: Symbol
    ) -> Iterator[tuple[Subject, Symbol | None]]:
        old_members = self._old.members(old)
        for name, member in old_members.items():
            if not _is_offered(name, member):
                continue
            now = self._new.attribute(new, name)
            if now.presence == "present":
                # The same object is the same record, but a nested class's members have their own.
                if now.symbol is not None and (now.symbol is not member or member.kind == "class"):
                    yield from self._compare(f"{path}.{name}", member, now.symbol, (old, new))
            elif now.blocker is not None and now.blocker.status == "unverified":
                self._skip(now.blocker, self._new)
            elif not self._may_have_refused(member, now):
                certain = now.presence == "absent" or self._is_surely_gone(member, new)
                yield Removal(self._upgrade, f"{path}.{name}", member, certain, is_member=True), old
        for name, member in self._new.members(new).items():
            is_candidate = name not in old_members and _is_offered(name, member)
            if is_candidate and self._old.attribute(old, name).presence != "present":
                yield Addition(self._upgrade, f"{path}.{name}", member, new), old

    def _may_have_refused(self, member: Symbol, now: Resolved) -> bool:
        """Whether a member that now only raises may have done so unrecorded, in format 1."""
        if now.blocker is None or self._upgrade.same_format:
            return False
        successor = self._new.members(now.blocker).get(member.name)
        return successor is not None and bool(successor.refusal) and successor.kind == member.kind

    def _is_surely_gone(self, member: Symbol, cls: Symbol) -> bool:
        """Assignments to instances, which may be hidden, do not bring a method back."""
        is_on_class = member.kind in ("classmethod", "staticmethod", "class")
        if is_on_class and self._new.attribute(cls, member.name, "class").presence == "absent":
            return True
        served = self._new.attribute(cls, "__getattr__").presence == "present"
        return (
            member.kind in (*FUNCTION_KINDS, "enum-member", "class")
            and (not served or cls.model is not None)
            and member.name not in self._new.package.assigned_names
        )

    def _was_seen(self, path: str) -> bool:
        return self._old.resolve(path).presence == "present"

    def _is_covered(self, path: str, now: Resolved) -> bool:
        """Whether something above it is gone or did not import, which is said once."""
        if now.blocker is not None and now.blocker.status == "unverified":
            self._skip(now.blocker, self._new)
            return True
        parent = path.rpartition(".")[0]
        return (
            self._old.root_of(parent) is not None and self._new.module(parent).presence != "present"
        )

    def _skip(self, symbol: Symbol, api: Api) -> None:
        symbol = topmost_unverified(symbol, api)
        advice = f" The extra '{symbol.mended_by}' fixes it." if symbol.mended_by else ""
        entry = NotChecked(
            path=symbol.path,
            version=api.package.version,
            reason=f"{(symbol.error or '').rstrip('.')}.{advice}",
        )
        self.not_checked[entry.path, entry.version] = entry

    def _is_new(self, symbol: Symbol) -> bool:
        return all(
            _look(self._old, path, symbol).presence == "absent"
            for path in (symbol.path, *symbol.aliases)
        )

    def _destination(self, old: Symbol) -> Symbol | None:
        """The one thing of the same name and kind that the new release has somewhere else."""
        if old.kind == "module":
            return self._module_destination(old)
        candidates = [
            new
            for key in self._new.keys_by_name.get(old.name, ())
            if (new := self._new.symbols[key]).kind == old.kind
            and new.exists
            and _is_module_level(new, self._new)
            if new.defined_in == old.defined_in or self._is_new(new)
        ]
        candidates = [new for new in candidates if new.public] or candidates
        return candidates[0] if len(candidates) == 1 else None

    def _module_destination(self, old: Symbol) -> Symbol | None:
        """The module that now has most of its names."""
        names = [name for name in old.members if self._old.symbols[f"{old.key}.{name}"].public]
        homes: defaultdict[str, int] = defaultdict(int)
        for name in names:
            if moved := self._destination(self._old.symbols[f"{old.key}.{name}"]):
                homes[moved.parent] += 1
        best = max(sorted(homes), key=homes.__getitem__, default=None)
        return self._new.symbols[best] if best and 2 * homes[best] > len(names) else None


def _is_offered(name: str, member: Symbol) -> bool:
    return member.exists and is_public_member(name) and not member.refusal


def _look(api: Api, path: str, like: Symbol) -> Resolved:
    """A module may share its path with a name in its package."""
    if like.kind == "module":
        found = api.module(path)
        return found if found.presence != "unknown" else api.resolve(path)
    return api.imported(path)


def _module_level(api: Api) -> list[Symbol]:
    return [symbol for symbol in api.public if _is_module_level(symbol, api)]


def _is_module_level(symbol: Symbol, api: Api) -> bool:
    parent = api.symbols.get(symbol.parent)
    return symbol.kind == "module" or (parent is not None and parent.kind == "module")
