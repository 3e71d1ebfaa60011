"""Put a change of behaviour into words. Only the hints, `before` and `after` hold values."""

import builtins
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from reconcile.behaviour.causes import Cause
from reconcile.behaviour.differences import Difference
from reconcile.behaviour.recording import Event, Value
from reconcile.behaviour.values import spell

from ...analysis.hints import Remark
from ...analysis.problems import Problem
from ...execution.comparison import shown_command
from ...execution.results import Failure
from ...support.redaction import HIDDEN, printable, redact
from ...support.words import code, count, sentence, short_name, shorten

KIND = "behaviour-changed"
CONTEXT = 30
LONGEST_VALUE = 160
LONGEST_INPUT = 60
WHY_ONLY_RISKY = {
    "": "No function of yours was seen to pass the change on.",
    "version": "It may only hold a version number, which this test also met in plain text.",
    "order": "Only the order differs, as that of a set does from one Python to another.",
}
# A key or a digest, whatever it is called.
RANDOM_LOOKING = re.compile(r"(?<![\w+=-])(?=[\w+=-]*\d)(?=[\w+=-]*[A-Za-z])[\w+=-]{24,}")


def problem_of(cause: Cause, package: str, release: str = "") -> Problem:
    """`release` is given where the package is not the one that the problem is filed under."""
    difference = cause.difference
    event = difference.new
    path = path_of(cause) or package
    message = _what_changed(difference, path, package)
    if release:
        message += f" with {package} {release}"
    effect = cause.effect if cause.effect is not difference and not cause.failed else None
    if effect and effect.kind != "result":
        message += f", and {_what_changed(effect, path, package)}"
    secrets = _secrets([difference.old, difference.new])
    before, after = _outcomes(difference, secrets)
    hints = [f"Before: {code(before)}. After: {code(after)}."]
    if difference.kind == "result" and (given := _given(event, secrets)):
        hints.append(f"It was given {code(given)}.")
    if cause.place[:2] != difference.site[:2] and difference.kind != "return":
        hints.append(f"That showed at {difference.site.file}:{difference.site.line}.")
    if skipped := cause.skipped:
        where = f"{skipped.file}:{skipped.line}"
        hints.append(f"It used to call your {code(skipped.function)} ({where}); now nothing does.")
    if not cause.is_breaking:
        hints.append(WHY_ONLY_RISKY[difference.excuse])
    return Problem(
        KIND,
        "breaking",
        path,
        message,
        f"changes what {code(short_name(path))} does",
        hints=tuple(map(Remark, hints)),
        grounds="run",
        before=before,
        after=after,
    )


def path_of(cause: Cause) -> str:
    """The package's function, attribute or class, by which the change can be accepted."""
    event = cause.difference.new
    return (event.path or event.module).partition(".<locals>")[0]


def as_failure(change: Problem, failures: Sequence[Failure], command: str) -> Problem:
    """The problem of the tests, or else the command, that fail by a change."""
    names = sorted({failure.test for failure in failures} - {""})
    kind, path = ("test-failed", names[0]) if names else ("command-failed", command)
    subject = code(path) if names else shown_command(command)
    fails = f"and {count(len(names) - 1, 'more test')} fail" if names[1:] else "fails"
    is_said = (change.after or "").startswith(f"raises {failures[0].exception.rpartition('.')[2]}(")
    error = Remark(sentence(shorten(failures[0].summary, LONGEST_VALUE)))
    return replace(
        change,
        kind=kind,
        path=path,
        message=f"{subject} {fails}: {change.message}",
        brief=f"fails {code(path.rpartition('::')[2]) if names else 'the command'}",
        hints=change.hints if is_said else (*change.hints, error),
        tests=tuple(sorted({*change.tests, *names})),
    )


def _what_changed(difference: Difference, path: str, package: str) -> str:
    old, new, site = difference.old, difference.new, difference.site
    if difference.kind == "arguments":
        return f"{package} calls {code(site.function or site.name)} with other arguments"
    if difference.kind == "calls":
        if difference.is_not_called:
            return f"{package} no longer calls {code(site.function or site.name)}"
        how = "more" if difference.mismatch.after > difference.mismatch.before else "less"
        return f"{package} calls {code(site.function or site.name)} {how} often"
    subject = code(site.function if difference.kind == "return" else path)
    is_applied = site.kind in ("call", "operate") and not path.endswith(f".{site.name}")
    if is_applied and new.inputs and (site.kind == "operate" or site.name in dir(builtins)):
        subject = f"{code(site.name)} of {subject}"
    if site.kind == "read" and not path.endswith(f".{site.name}"):
        subject = f"{code(site.name)} of your {subject}"
    if _raises(new):
        return f"{subject} now raises {code(_error_name(new.outcome))}"
    if _raises(old):
        return f"{subject} no longer raises {code(_error_name(old.outcome))}"
    verbs = {
        "read": "has another value",
        "import": "has another value",
        "iterate": "has other items",
    }
    return f"{subject} {verbs.get(site.kind, 'returns something else')}"


def _raises(event: Event) -> bool:
    return event.kind in ("raise", "throw")


def _error_name(error: Value) -> str:
    return spell(error).partition("(")[0]


def _outcomes(difference: Difference, secrets: Iterable[str]) -> tuple[str, str]:
    """What happened on each side, cut down to the part that differs."""
    values = difference.mismatch.before, difference.mismatch.after
    if difference.kind == "calls":
        before, after = (f"called {count(n, 'time')}" if n else "not called" for n in values)
        return before, after
    name = difference.site.name if difference.kind != "arguments" else ""
    before, after = _narrowed(*(_shown(name, value, secrets) for value in values))
    if before == after:
        before, after = f"{before} (it differs in what is hidden)", after
    if difference.kind == "arguments":
        return f"called with {before}", f"called with {after}"
    if difference.old.inputs[:1] == [["count", None]]:
        return f"{before} items", f"{after} items"
    old, new = ("raises " * _raises(event) for event in (difference.old, difference.new))
    return old + before, new + after


def _shown(name: str, value: Value, secrets: Iterable[str]) -> str:
    """The whole value is redacted before it is cut, and under its name, which may give it away."""
    text = spell(_hidden(value, _is_secret(name)))
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    return printable(RANDOM_LOOKING.sub(_hidden_if_random, redact(text)))


def _hidden(value: Value, is_secret: bool) -> Value:
    """The value without the texts that stand under a secret's name, however deep."""
    match value:
        case str() if is_secret and value:
            return HIDDEN
        case ["bytes", _] if is_secret:
            return ["bytes", HIDDEN]
        case ["list" | "tuple" | "set" | "array" as tag, length, items]:
            return [tag, length, [_hidden(item, is_secret) for item in items]]
        case ["dict" | "own" as tag, about, pairs, *_]:
            is_named = (isinstance(key, str) and _is_secret(key) for key, _ in pairs)
            both = zip(pairs, is_named, strict=True)
            return [tag, about, [[k, _hidden(v, is_secret or is_own)] for (k, v), is_own in both]]
    return value


def _hidden_if_random(match: re.Match[str]) -> str:
    """A long name has digits too, but no long run of characters that mixes them with letters."""
    runs = re.findall(r"[A-Za-z0-9]{12,}", match[0])
    return HIDDEN if any(re.search(r"\d[A-Za-z]|^\d", run) for run in runs) else match[0]


def _is_secret(name: str) -> bool:
    """As a variable's name, for which the rules are the widest."""
    variable = re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", name.lstrip("*")[:100]).upper()
    variable = re.sub(r"(PASSWORD|SECRET|_KEY)S\b", r"\1", variable)
    return bool(variable) and HIDDEN in redact(f"{variable}=x7Qp2Lr9Zk")


def _texts(value: Value) -> list[str]:
    if isinstance(value, list):
        return [value[1]] if value[:1] == ["bytes"] else []
    return [value] if isinstance(value, str) else []


def _secrets(events: Iterable[Event]) -> list[str]:
    """What was passed under a secret's name, which may turn up in a result under none."""
    named = (value for event in events for name, value in event.inputs if _is_secret(name))
    return [repr(text)[1:-1] for value in named for text in _texts(value) if len(text) > 3]


def _narrowed(before: str, after: str) -> tuple[str, str]:
    if max(len(before), len(after)) <= LONGEST_VALUE // 2:
        return before, after
    head = _common(before, after)
    tail = _common(before[head:][::-1], after[head:][::-1])
    head, tail = (size - CONTEXT if size > CONTEXT + 5 else 0 for size in (head, tail))
    one, other = (
        shorten("…" * bool(head) + text[head : len(text) - tail] + "…" * bool(tail), LONGEST_VALUE)
        for text in (before, after)
    )
    return one, other


def _common(one: str, other: str) -> int:
    differing = (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))


def _given(event: Event, secrets: Iterable[str]) -> str:
    """The arguments of a call, or the operands of an operator."""
    parts = [
        f"{name}=" * (not name.startswith("*"))
        + shorten(_shown(name, value, secrets), LONGEST_INPUT)
        for name, value in event.inputs
        if name != "*self" and event.site.kind in ("call", "operate")
    ]
    return shorten(", ".join(parts), LONGEST_VALUE)
