"""The key differences of an upgrade, in one line."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from reconcile.changes.models import Change, NotChecked, Severity
from reconcile.changes.rules import CATALOGUE

from ..support.words import code, count, listing, local_name, sentence, short_name, shorten

PHRASES = {rule.name: rule.phrase for rule in CATALOGUE}
CAN_BREAK = {rule.name for rule in CATALOGUE if rule.severity == "breaking"}
REWORKS = "reworks the parameters of {names}"
CLAUSES: dict[Severity, int] = {"breaking": 2, "risky": 2, "safe": 2}
# So many changes to one signature are better said as one.
REWORKED = 4
LONGEST_VALUE = 16


def headline(changes: Sequence[Change], relied_on: Collection[str] = ()) -> str:
    """`relied_on` are the paths that the reader is known to use, which come first."""
    changes = _worth_saying(changes)
    signature_changes: defaultdict[str, list[str]] = defaultdict(list)
    for change in changes:
        if change.parameter and change.severity == "breaking":
            signature_changes[change.path].append(change.kind)
    reworked = {
        path
        for path, kinds in signature_changes.items()
        if len(kinds) >= REWORKED and len(set(kinds)) > 1
    }

    def is_remote(change: Change) -> bool:
        return not any(path in relied_on for path in (change.path, *change.also))

    sentences: list[str] = []
    for severity, most in CLAUSES.items():
        groups: defaultdict[str, list[Change]] = defaultdict(list)
        for change in changes:
            if change.severity == severity:
                is_rework = change.parameter and change.path in reworked
                groups[REWORKS if is_rework else PHRASES[change.kind]].append(change)
        # New names are more news than new parameters, even on what the reader uses.
        ranked = sorted(
            groups, key=lambda phrase: severity != "safe" and all(map(is_remote, groups[phrase]))
        )
        if severity == "risky" and sentences:
            most = 1
        clauses = [
            _clause(
                phrase,
                sorted(
                    groups[phrase], key=lambda change: (is_remote(change), change.path.count("."))
                ),
            )
            for phrase in ranked[:most]
        ]
        if severity == "breaking" and (
            rest := sum(len(groups[phrase]) for phrase in ranked[most:])
        ):
            clauses.append(count(rest, "more break"))
        if clauses:
            is_doubt = severity == "risky" and any(
                groups[phrase][0].kind in CAN_BREAK for phrase in ranked[:most]
            )
            sentences.append(sentence(("Risky: " if is_doubt else "") + "; ".join(clauses)))
    return " ".join(sentences)


def no_change(not_checked: Sequence[NotChecked]) -> str:
    """What to say of an upgrade in which no change was seen."""
    return "No change to the public API" + (" that could be checked." if not_checked else ".")


def _worth_saying(changes: Sequence[Change]) -> list[Change]:
    """Not what is accepted, nor the contents of a new module, nor doubts about what surely
    broke."""
    new_modules = tuple(f"{change.path}." for change in changes if change.kind == "module-added")
    broken = {change.path for change in changes if change.severity == "breaking"}
    return [
        change
        for change in changes
        if not change.accepted
        and not change.path.startswith(new_modules)
        and (
            change.severity == "breaking"
            or not broken & {change.path, f"{change.path}.{change.parameter}"}
        )
    ]


def _clause(phrase: str, group: list[Change]) -> str:
    shown = _named_in(phrase, group)
    first = shown[0]
    parameters = listing((code(change.parameter) for change in shown if change.parameter), 2)
    is_single = len({(change.old, change.new) for change in shown}) == 1
    is_short = max(len(first.old or ""), len(first.new or "")) <= LONGEST_VALUE
    homes = {_home(change) for change in shown}
    clause = phrase.format(
        names=listing((code(_short(change)) for change in shown), 2),
        s="s" if len({(change.path, change.parameter) for change in shown}) > 1 else "",
        parameters=parameters,
        parameters_in=f"{parameters} in " if parameters else "",
        new=code(shorten(first.new or "", 40)),
        to=f" to {code(_home(first))}" if len(homes) == 1 else "",
        values=f" from {first.old} to {first.new}" if is_single and is_short else "",
    )
    others = len({change.path for change in group} - {change.path for change in shown})
    return f"{clause}, among others" if others else clause


def _named_in(phrase: str, group: list[Change]) -> list[Change]:
    """The changes that one clause can name without suggesting what is not so."""
    first = group[0]
    if "{new}" in phrase:
        return [first]
    if "{parameters" not in phrase or "{names}" not in phrase:
        return group
    same_parameter = [change for change in group if change.parameter == first.parameter]
    same_path = [change for change in group if change.path == first.path and change.parameter]
    return same_parameter if len(same_parameter) > 1 or not first.parameter else same_path


def _home(change: Change) -> str:
    new = change.new or ""
    return new if change.kind == "module-moved" else new.rpartition(".")[0]


def _short(change: Change) -> str:
    return (short_name if change.kind.startswith("module-") else local_name)(change.path)
