"""Rewrite a call's arguments: rename a keyword, or give a positional one its keyword."""

import ast
from collections.abc import Sequence

from reconcile.symbols import Parameter, Symbol

from ...analysis.hints import ByKeyword, Remark, spell_hints
from ...support.words import code, listing
from ..advice import AnyFinding
from ..certainty.steps import Doubt, Repair
from .drafts import Edit
from .editor import Editor, NeedsJudgement, Point, end_of, start_of
from .names import Sides


def rename_keyword(editor: Editor, call: ast.Call, old: str, new: str) -> list[Edit]:
    """`old=` becomes `new=`."""
    keywords = {keyword.arg: keyword for keyword in call.keywords}
    if new in keywords:
        raise Doubt(f"the call already passes {code(f'{new}=')}")
    if old not in keywords:
        raise NeedsJudgement
    return [editor.replace_name(start_of(keywords[old]), old, new)]


def name_positionals(editor: Editor, call: ast.Call, names: Sequence[str]) -> list[Edit]:
    """Pass the last positional arguments by these keywords."""
    first = len(call.args) - len(names)
    is_taken = any(keyword.arg in names for keyword in call.keywords)
    is_bare = any(isinstance(a, ast.NamedExpr | ast.GeneratorExp) for a in call.args[first:])
    if first < 0 or is_taken or is_bare or any(isinstance(a, ast.Starred) for a in call.args):
        raise NeedsJudgement
    before = [call.func, *call.args]
    starts = (_argument_after(editor, node) for node in before[first:-1])
    return [editor.replace(at, at, f"{name}=") for at, name in zip(starts, names, strict=True)]


def add_keyword(editor: Editor, call: ast.Call, argument: str) -> Edit:
    """Give a call one more keyword, on a line of its own if its last argument has one."""
    line, column = end_of(call)
    closing = line, column - 1
    given: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    last = max(given, key=end_of, default=None)
    if last is None:
        return editor.replace(closing, closing, argument)
    if (end := end_of(last)) > closing:  # a generator, whose parentheses are the call's
        raise NeedsJudgement
    while (found := editor.next_token(end))[1] == ")" and found[0] < closing:
        end = found[0][0], found[0][1] + 1
    indent = editor.line(last.lineno)[: last.col_offset]
    if found[1] == "," and found[0][0] < line and not indent.strip():
        return editor.add_line(found[0][0], f"{indent.decode()}{argument},")
    return editor.replace(end, end, f", {argument}")


def _argument_after(editor: Editor, node: ast.expr) -> Point:
    """`ast` leaves out the parentheses around a value, and a keyword has to go before them."""
    (line, column), character = editor.next_token(end_of(node))
    while character == ")":
        (line, column), character = editor.next_token((line, column + 1))
    if character not in (",", "("):
        raise NeedsJudgement
    return editor.next_token((line, column + 1))[0]


def keywords_for(path: str, positional: int, sides: Sides) -> list[Parameter]:
    """The old parameters that a call's last positional arguments have to name; none if in doubt."""
    if not positional or not (callees := _callees(path, sides)):
        return []
    old, new = callees
    meant, first = _slots(old)[:positional], _kept_positions(old, new)
    taken = _slots(new)[:first]
    free = {keyword for p in new.parameters or () if p not in taken for keyword in p.keywords}
    is_whole = len(meant) == positional and all(p.name in free for p in meant[first:])
    return meant[first:] if is_whole else []


def with_keywords(finding: AnyFinding, sides: Sides) -> AnyFinding:
    """The finding with its replacement, if a keyword would take an argument where it was meant."""
    names = tuple(
        parameter.name for parameter in keywords_for(finding.path, finding.positional, sides)
    )
    if not names or sides.before is None:
        return finding
    new, version = finding.parameter or names[0], sides.before.package.version
    evidence = f"In {version}, this call gives {listing(map(code, names), 8)} by position."
    repair = Repair(old=finding.path, new=new, evidence=evidence, drop_in=True)
    hints = ByKeyword(names), Remark(evidence)
    told = {"replacement": new, "evidence": evidence, "repair": repair}
    return finding.model_copy(update={**told, "hints": hints, "hint": spell_hints(hints)})


def keeps_positions(path: str, given: int, sides: Sides) -> bool:
    """False if that many positional arguments are seen to mean something else than they did."""
    callees = _callees(path, sides) if given else None
    return callees is None or _kept_positions(*callees) >= min(
        given, *(len(_slots(callee)) for callee in callees)
    )


def _callees(path: str, sides: Sides) -> tuple[Symbol, Symbol] | None:
    old, new = sides.symbol_before(path), sides.after.resolve(path).symbol
    return (old, new) if old and new and old.parameters and new.parameters else None


def _kept_positions(old: Symbol, new: Symbol) -> int:
    """How many leading positions mean what they did. A parameter may have a new name."""
    had, has = ({p.name for p in callee.parameters or ()} for callee in (old, new))
    pairs = list(zip(_slots(old), (p for p in new.parameters or () if p.positional), strict=False))
    moved = (
        at
        for at, (was, now) in enumerate(pairs)
        if was.name != now.name and (was.name in has or now.name in had)
    )
    return next(moved, len(pairs))


def _slots(callee: Symbol) -> list[Parameter]:
    """A decorator that deprecates passing by position shows those parameters as keyword-only."""
    parameters = callee.parameters or ()
    is_lenient = callee.loose and not any(p.kind == "var_positional" for p in parameters)
    return [p for p in parameters if p.positional or (is_lenient and p.kind == "keyword_only")]
