"""The names that may have taken the place of one that is gone or deprecated."""

import ast
import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconcile.api import Api
from reconcile.suggestions import Suggester
from reconcile.symbols import Symbol

from ...analysis.flow.nodes import last_name
from ...support.installed import PYTHON
from ...support.words import code
from ..certainty.steps import Doubt, Repair
from ..edits.arguments import keywords_for, name_positionals
from ..edits.drafts import Edit
from ..edits.editor import end_of, start_of
from ..edits.imports import imported_path
from ..edits.names import spelling_of
from ..evidence.places import is_private, meanings, module_of
from ..evidence.proofs import can_stand_for, is_in_a_copy
from ..past import Sought
from .files import File
from .models import Break, Candidate, Controls, unit_doubt
from .words import names_in

EXCEPTION = "builtins.BaseException"
OLD_CORNER = re.compile(r"\.(?:deprecated|legacy|compat|obsolete|v\d+)\.")


class Guess(NamedTuple):
    """A path to write for another."""

    old: str
    new: str
    reason: str
    is_backed: bool = True
    """More than a likeness speaks for it."""
    advice: Repair | None = None


def name_candidates(use: Break) -> Iterator[Candidate]:
    """The likeliest first, and the current API before a corner for old names."""
    guesses: dict[str, Guess] = {}
    for guess in _guesses(use):
        guesses.setdefault(guess.new, guess)
    api = use.sides.after
    for guess in sorted(guesses.values(), key=lambda guess: _is_dated(guess.new, api)):
        if not (use.is_deprecation and _is_dated(guess.new, api)):
            with contextlib.suppress(Doubt):
                yield from _candidate(use, guess)
    with contextlib.suppress(Doubt):
        yield from _hoisted(use)
    with contextlib.suppress(Doubt):
        yield from _unwrapped(use)


def _is_dated(path: str, api: Api) -> bool:
    return Sought(path).is_deprecated(api) or OLD_CORNER.search(path) is not None


def _path_of(use: Break) -> str:
    """That of an import is the whole of what it asks for, even if its module is what is gone."""
    alias = _alias(use.nodes[0])
    return imported_path(alias, use.file.editor.parents[alias]) if alias else use.finding.path


def _alias(node: ast.AST) -> ast.alias | None:
    alias = node.names[0] if isinstance(node, ast.ImportFrom) else node
    return alias if isinstance(alias, ast.alias) else None


def _guesses(use: Break) -> Iterator[Guess]:
    api, whole = use.sides.after, _path_of(use)
    if isinstance(advice := use.finding.repair, Repair):
        yield Guess(advice.old, advice.new, advice.evidence, advice=advice)
    parts = whole.split(".")
    prefixes = (".".join(parts[:end]) for end in range(2, len(parts) + 1))
    gone = next((path for path in prefixes if Sought(path).presence(api) != "present"), whole)
    suggester = Suggester(api)
    for old in dict.fromkeys([whole] if _alias(use.nodes[0]) else [gone, whole]):
        name, owner = old.rpartition(".")[2], api.resolve(old.rpartition(".")[0]).symbol
        for written in names_in(use.words):
            for path in meanings(written, old, api):
                if api.resolve(path).symbol:
                    said = f"{use.package} names {code(path)} where it speaks of {code(old)}."
                    yield Guess(old, path, said)
                    break
        if use.is_deprecation:
            continue  # only the package can say what is current
        was = use.sides.symbol_before(old)
        for symbol in suggester.named(name) if not (owner and owner.kind == "class") else ():
            is_same = was is not None and _names(was) <= _names(symbol)
            yield Guess(old, symbol.path, f"{code(symbol.path)} has the same name.", is_same)
        found = api.resolve(old)
        for path in suggester.alike(found) if found.missing == name else ():
            yield Guess(old, path, f"{code(path)} looks like {code(name)}.", is_backed=False)


def _names(symbol: Symbol) -> set[str]:
    return {parameter.name for parameter in symbol.parameters or () if parameter.required}


def _candidate(use: Break, guess: Guess) -> Iterator[Candidate]:
    file, api, alias = use.file, use.sides.after, _alias(use.nodes[0])
    if alias:
        reads = file.reads_of(alias)
    else:
        nodes = (n.func if isinstance(n, ast.Call) else n for n in use.nodes)
        reads = [
            spelling_of(node, use.finding.path, guess.old)
            for node in nodes
            if isinstance(node, ast.expr)
        ]
    calls = [call for call in map(file.with_call, reads) if isinstance(call, ast.Call)]
    old_name, new_name = (path.rpartition(".")[2] for path in (guess.old, guess.new))
    doubt = unit_doubt(old_name, new_name, guess.is_backed)
    if not reads or (doubt and not calls) or not (guess.advice or _fits(use, guess)):
        return
    if _has_other_default(use, guess, calls):
        return
    repair = guess.advice or Repair(
        old=guess.old, new=guess.new, module=module_of(guess.new, api), evidence=guess.reason
    )
    spans = tuple(file.span_of(file.with_call(read)) for read in reads)
    named = {call: edits for call in calls if (edits := _by_keyword(use, guess, call))}
    # An import that only finds the name in another module changes no other line.
    is_move = alias is not None and old_name == new_name
    yield Candidate(
        *(use, guess.new, guess.reason, last_name(reads[0]), spans),
        _controls(file, reads, calls, not guess.is_backed or bool(doubt)),
        (guess.old, guess.new),
        repair,
        tuple(edit for edits in named.values() for edit in edits),
        must_run=tuple(map(file.span_of, named if is_move else calls)),
        unit_doubt=doubt,
    )


def _by_keyword(use: Break, guess: Guess, call: ast.Call) -> list[Edit]:
    """Name the arguments that the new callee does not take in the old positions."""
    sides = use.sides._replace(moved=((guess.new, guess.old),))
    meant = keywords_for(guess.new, len(call.args), sides)
    return name_positionals(use.file.editor, call, [p.name for p in meant]) if meant else []


def _controls(
    file: File, reads: Sequence[ast.expr], calls: Sequence[ast.Call], is_doubtful: bool
) -> Controls:
    given = (call for call in calls if file.takes_data(call))
    values = [v for call in given for v in (*call.args, *(k.value for k in call.keywords if k.arg))]
    return Controls(file.altering(values), file.idling(reads), is_doubtful and bool(values))


def _fits(use: Break, guess: Guess) -> bool:
    before, api = use.sides.before, use.sides.after
    old, new = use.sides.symbol_before(guess.old), api.resolve(guess.new).symbol
    if new is None or not new.exists or guess.new == guess.old or is_private(guess.new):
        return False
    holder = api.resolve(guess.new.rpartition(".")[0]).symbol
    if holder and holder.kind == "class" and new.kind not in ("classmethod", "enum-member"):
        owner = api.resolve(guess.old.rpartition(".")[0]).symbol
        if owner is None or holder.key not in (owner.key, *owner.ancestors):
            return False
    if old is None or before is None:
        return new.kind != "module"
    if (EXCEPTION in old.ancestors) != (EXCEPTION in new.ancestors):
        return False
    is_copy = api.package.name != PYTHON and is_in_a_copy(guess.old, before, guess.new, api)
    return can_stand_for(old, before, new, api) and not is_copy


def _has_other_default(use: Break, guess: Guess, calls: Sequence[ast.Call]) -> bool:
    """Tests may well miss that, and the snapshots show it."""
    old, new = use.sides.symbol_before(guess.old), use.sides.after.resolve(guess.new).symbol
    now = {p.name: p.value for p in new.parameters or ()} if new else {}
    for at, parameter in enumerate(old.parameters or () if old else ()):
        values = {parameter.value, now.get(parameter.name)}
        if len(values) > 1 and values.isdisjoint({None, "None"}):
            for call in calls:
                is_given = any(keyword.arg == parameter.name for keyword in call.keywords)
                if not (is_given or (parameter.positional and at < len(call.args))):
                    return True
    return False


def _hoisted(use: Break) -> Iterator[Candidate]:
    """An imported class that only held functions, which its module now has by themselves."""
    file, alias = use.file, _alias(use.nodes[0])
    reads = file.reads_of(alias) if alias else []
    members = [m for read in reads if isinstance(m := file.editor.parents[read], ast.Attribute)]
    if not (alias and members) or len(members) < len(reads) or use.is_deprecation:
        return
    old, names = _path_of(use), sorted({member.attr for member in members})
    module = old.rpartition(".")[0]
    guesses = [Guess(f"{old}.{name}", f"{module}.{name}", "") for name in names]
    is_free = all(map(file.scopes.is_free, names)) and not file.scopes.stars
    if is_free and use.is_private(alias) and all(_fits(use, guess) for guess in guesses):
        edits = [file.editor.replace(start_of(alias), end_of(alias), ", ".join(names))]
        edits += (file.editor.replace(start_of(m), end_of(m), m.attr) for m in members)
        calls = [call for call in map(file.with_call, members) if isinstance(call, ast.Call)]
        yield Candidate(
            *(use, guesses[0].new, f"{code(module)} has the members of {code(old)} by themselves."),
            members[0].attr,
            tuple(file.span_of(file.with_call(member)) for member in members),
            _controls(file, members, calls, is_doubtful=True),
            (old, module),
            edits=tuple(edits),
            works_before=all(use.sides.symbol_before(guess.new) for guess in guesses),
            must_run=tuple(map(file.span_of, calls)),
        )


def _unwrapped(use: Break) -> Iterator[Candidate]:
    """A field of a class that is gone, since the package may now give the field's value itself."""
    file, node, holder = use.file, use.nodes[0], use.finding.path.rpartition(".")[0]
    was = use.sides.symbol_before(holder)
    is_gone = was and was.kind == "class" and Sought(holder).presence(use.sides.after) == "absent"
    if not (is_gone and isinstance(node, ast.Attribute)) or use.nodes[1:]:
        return
    line, end = end_of(node)
    edit = file.editor.replace_name((line, end - len(node.attr.encode()) - 1), f".{node.attr}", "")
    # Nothing is recorded of a plain variable, so there only the control shows that the line ran.
    spans, is_result = (file.span_of(node),), isinstance(node.value, ast.Call)
    yield Candidate(
        *(use, ast.unparse(node.value), f"{code(holder)}, which held the value, is gone."),
        *(node.attr if is_result else "", spans, Controls(file.altering([node]))),
        (use.finding.path, spans),
        edits=(edit,),
        works_before=False,
    )
