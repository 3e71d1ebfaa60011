"""Compare two APIs: ask every rule about every subject, and say each change once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..api import Api
from ..events import find_events
from ..symbols import Symbol
from .calls import Calls
from .matching import Matcher, Subject
from .models import SEVERITIES, Change, Comparison, Hit, Rule
from .rules import CATALOGUE
from .subjects import Addition, ClassPair, Pair, Removal, Upgrade

RANKS = {rule.name: rank for rank, rule in enumerate(CATALOGUE)}


@dataclass
class _Said:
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
    said: defaultdict[object, list[_Said]] = defaultdict(list)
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
    said: defaultdict[object, list[_Said]],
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
    is_whole_name = (
        isinstance(subject, Removal) and path == subject.old.path and subject.destination is None
    )
    entries.append(
        _Said(
            change,
            cls,
            origin,
            list(subject.old.aliases) if is_whole_name and isinstance(subject, Removal) else [],
        )
    )
