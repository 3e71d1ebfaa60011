"""Changes to what a call accepts."""

import ast
import re
from collections.abc import Iterator

from ...keywords import reads_by_name
from ...symbols import Parameter
from ..models import Hit, rule
from ..subjects import Calls, is_internal, variadic

OUTCOMES = {
    "refused": "{is_gone}",
    "dropped": "is now silently ignored",
    "unknown": "{is_gone} from the signature, and may or may not still be accepted",
}
LITERAL = re.compile(r"""'[^']*'|"[^"]*"|\b\d[\d_.]*\b|\bTrue\b|\bFalse\b""")


def _lost_keyword(calls: Calls, name: str) -> Iterator[Hit]:
    treatment = calls.treatment(name)
    if treatment != "taken":
        outcome = OUTCOMES[treatment].format(is_gone=calls.pair.upgrade.is_gone)
        yield Hit(f"`{name}` {outcome}", name, doubt=treatment == "unknown")
    elif reads_by_name(name, calls.pair.new, calls.pair.upgrade.new):
        yield Hit(
            f"`{name}` is now left to `**kwargs`, where the code still reads it", name, doubt=True
        )


@rule(Calls, "breaking", "drops {parameters} from {names}")
def parameter_removed(calls: Calls) -> Iterator[Hit]:
    """A parameter is gone. It is only risky where `**kwargs` or a decorator may still take it."""
    for old in calls.removed:
        position = calls.old_position(old)
        successor = calls.new_at(position)
        if position is not None and (successor is None or not successor.variadic):
            by_keyword = calls.treatment(old.name) if old.keywords else "refused"
            now = f"now binds to `{successor.name}`" if successor else "is refused"
            message = (
                f"`{old.name}` {calls.pair.upgrade.is_gone}"
                if by_keyword == "refused"
                else f"`{old.name}` passed by position {now}"
            )
            yield Hit(message, old.name, doubt=calls.loose)
        elif old.keywords:
            yield from _lost_keyword(calls, old.name)
    for old, new in calls.matched:
        if new.keywords:
            for alias in sorted(set(old.keywords) - set(new.keywords)):
                yield from _lost_keyword(calls, alias)


@rule(Calls, "breaking", "renames {parameters} in {names}")
def parameter_renamed(calls: Calls) -> Iterator[Hit]:
    """A parameter has a new name in the same position, so passing it by keyword fails."""
    for old, new in calls.renamed:
        treatment = calls.treatment(old.name)
        may_work = treatment in ("taken", "unknown") and not (new.required and not calls.loose)
        yield Hit(f"`{old.name}` is now `{new.name}`", old.name, old.name, new.name, doubt=may_work)


@rule(Calls, "breaking", "requires {parameters} in {names}")
def parameter_required(calls: Calls) -> Iterator[Hit]:
    """A parameter or field must now be given. It is only risky where a validator may supply it."""
    for old, new in calls.matched:
        if new.required and not old.required:
            yield Hit(f"`{new.name}` lost its default", new.name, doubt=calls.loose)
    for new in calls.added:
        if new.required:
            # It may have been needed all along, by whatever the arguments were passed on to.
            passed_on = calls.old_treatment(new.name) == "taken" or calls.pair.old.loose
            yield Hit(f"`{new.name}` is new and required", new.name, doubt=calls.loose or passed_on)


@rule(Calls, "breaking", "moves the positional {parameters} in {names}")
def parameter_moved(calls: Calls) -> Iterator[Hit]:
    """A parameter has another position, so an argument passed by position binds to something
    else."""
    for old, new in calls.matched:
        before, after = calls.old_position(old), calls.new_position(new)
        is_moved = before != after and not (is_internal(old) or calls.keeps_its_place(old))
        if before is not None and after is not None and is_moved:
            successor = calls.new_at(before)
            now = f", which is now `{successor.name}`" if successor else ""
            message = f"`{old.name}` moved to position {after + 1} from {before + 1}{now}"
            yield Hit(message, old.name, doubt=calls.loose)
    rest = variadic(calls.old, "var_positional")
    if rest and variadic(calls.new, "var_positional"):
        successor = calls.new_at(calls.old.index(rest))
        if successor in calls.added and successor:
            yield Hit(
                f"the first of `*{rest.name}` now binds to `{successor.name}`",
                rest.name,
                doubt=True,
            )


@rule(Calls, "breaking", "restricts how {names} takes {parameters}")
def parameter_kind_changed(calls: Calls) -> Iterator[Hit]:
    """A parameter can no longer be passed by position, or no longer by keyword."""
    for old, new in calls.matched:
        if old.positional and not new.positional and not calls.keeps_its_place(old):
            successor = calls.new_at(calls.old_position(old))
            # A `*args` in its place is how libraries go on accepting it, with a warning.
            doubt = calls.loose or (successor is not None and successor.variadic)
            yield Hit(f"`{old.name}` is now keyword-only", old.name, doubt=doubt)
        elif old.keywords and not new.keywords:
            yield Hit(
                f"`{old.name}` is now positional-only",
                old.name,
                doubt=calls.loose or calls.pair.new.reason == "compiled",
            )


@rule(Calls, "breaking", "drops {parameters} from {names}")
def variadic_removed(calls: Calls) -> Iterator[Hit]:
    """`*args` or `**kwargs` is gone. It is only risky where named parameters took its place."""
    use = calls.pair.old.keyword_use
    for kind, stars in (("var_positional", "*"), ("var_keyword", "**")):
        old = variadic(calls.old, kind)
        if old is None or variadic(calls.new, kind):
            continue
        replaced = any(new.positional if stars == "*" else new.keywords for new in calls.added)
        lost = (
            [name for name in use.reads if calls.treatment(name) != "taken"]
            if use and stars == "**"
            else []
        )
        # What was handed on may have been refused further along.
        handed_on = bool(use and use.forwards) or (
            calls.pair.old.kind == "class" and use is None and stars == "*"
        )
        doubt = calls.loose or (not lost and (replaced or handed_on))
        yield Hit(
            f"`{stars}{old.name}` {calls.pair.upgrade.is_gone}", stars + old.name, doubt=doubt
        )


@rule(Calls, "risky", "changes the default of {parameters} in {names}{values}")
def default_changed(calls: Calls) -> Iterator[Hit]:
    """A default comes to another value. A new spelling of the same value is no change."""
    upgrade = calls.pair.upgrade
    for old, new in (*calls.matched, *calls.renamed):
        if old.required or new.required or not _differ(old, new):
            continue
        before, after = (p.value or p.formula or p.default or "" for p in (old, new))
        if before.replace(upgrade.old.package.version, upgrade.new.package.version) != after:
            yield Hit(
                f"the default of `{new.name}` went from `{before}` to `{after}`",
                new.name,
                before,
                after,
            )


def _differ(old: Parameter, new: Parameter) -> bool:
    if old.value is not None and new.value is not None:
        return old.value != new.value and not _equal(old.value, new.value)
    if old.value is not None or new.value is not None:
        return False
    # Without values, only the same expression with other literals in it is known to differ.
    before, after = (p.formula or p.default or "" for p in (old, new))
    return before != after and LITERAL.sub("", before) == LITERAL.sub("", after)


def _equal(before: str, after: str) -> bool:
    try:
        return bool(ast.literal_eval(before) == ast.literal_eval(after))
    except (ValueError, SyntaxError):  # enum members, whose class may have been renamed
        return before.rpartition(".")[2] == after.rpartition(".")[2]
