"""Put a call's arguments into other code, as in `box.item()` for `lib.as_scalar(box)`.

The code is what the old function's body was, or what the package shows in its place.
"""

import ast
import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

from reconcile.api import Api
from reconcile.symbols import Symbol

from ...analysis.flow.nodes import last_name
from ...support.words import code
from ..certainty.files import is_docstring
from ..certainty.judging import Sources
from ..certainty.steps import Doubt, Repair
from ..edits.drafts import Edit
from ..edits.editor import NeedsJudgement, end_of, start_of
from ..evidence.places import Located, abbreviated, locate, meanings
from .models import Break, Candidate, Controls
from .words import LONGEST_CODE, code_in

ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.List, ast.Dict, ast.Set)
ABOUT_WARNINGS = re.compile(r"(?i)warn|deprecat")
MARK = re.compile(r"_apiwitness_(\d+)_")


def inlined_candidates(use: Break, sources: Sources) -> Iterator[Candidate]:
    """From the releases that have the function, and then from the package's words."""
    call, repair = use.nodes[0], use.finding.repair
    if use.nodes[1:] or not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
        return
    last = repair.steps[0].before if isinstance(repair, Repair) and repair.steps else None
    for api in dict.fromkeys(filter(None, (use.sides.after, last, use.sides.before))):
        with contextlib.suppress(Doubt):
            yield _inlined(use, call, api, sources)
    for shown in code_in(use.words):
        with contextlib.suppress(Doubt):
            yield _shown(use, call, shown)


def _inlined(use: Break, call: ast.Call, api: Api, sources: Sources) -> Candidate:
    path, release = use.finding.path, sources(api)
    symbol = api.resolve(path).symbol
    is_plain = symbol is not None and symbol.kind in ("function", "method")
    definition = release.definition(symbol) if symbol and is_plain else None
    function = definition.statements[-1] if definition else None
    if not (symbol and definition and isinstance(function, ast.FunctionDef)):
        raise NeedsJudgement
    given = _given(call, symbol)
    bound = _bound(function.args, call, symbol.kind == "method")
    body = _substituted(_result_of(function), bound, given)
    called = body.func if isinstance(body, ast.Call) else None
    if isinstance(called, ast.Name) and not release.look_up(called.id, definition.module).symbol:
        raise NeedsJudgement  # that would copy the function, and not call its successor
    reason = f"That is all that {code(path)} does in {api.package.name} {api.package.version}."
    candidate = _written(
        use, call, given, body, lambda name: release.look_up(name, definition.module), reason
    )
    return replace(candidate, works_before=api is use.sides.before)


def _shown(use: Break, call: ast.Call, shown: ast.expr) -> Candidate:
    """A name in it is an old parameter, the package's or Python's, or stands for an argument."""
    path, api = use.finding.path, use.sides.after
    symbol = use.sides.symbol_before(path)
    names = sorted((n for n in ast.walk(shown) if isinstance(n, ast.Name)), key=start_of)
    callees = [node.func for node in ast.walk(shown) if isinstance(node, ast.Call)]
    if symbol is None or last_name(call.func) in map(last_name, callees):
        raise NeedsJudgement

    def meaning(name: str) -> Located | None:
        paths = (*meanings(name, path, api), abbreviated(name, api) or "")
        known = (p for p in paths if p.startswith("builtins.") or api.resolve(p).symbol)
        return locate(found, api) if (found := next(known, None)) else None

    given, first = _given(call, symbol), int(symbol.kind == "method")
    slots = [p.name for p in symbol.parameters or () if p.positional][: len(call.args)]
    passed = {name: first + at for at, name in enumerate(slots)}
    passed |= {k.arg or "": first + len(call.args) + at for at, k in enumerate(call.keywords)}
    bound: dict[str, int | ast.expr] = {n.id: passed[n.id] for n in names if n.id in passed}
    free = [name for name in names if name.id not in bound and not meaning(name.id)]
    left = [at for at in range(len(given)) if at not in bound.values()]
    if len(free) != len(left) or any(name in callees for name in free):
        raise NeedsJudgement
    bound |= {name.id: at for name, at in zip(free, left, strict=True)}
    reason = f"{use.package} shows {code(ast.unparse(shown))} where it speaks of {code(path)}."
    body = _substituted(shown, bound, given)
    return replace(_written(use, call, given, body, meaning, reason), works_before=False)


def _given(call: ast.Call, callee: Symbol) -> list[ast.expr]:
    """The arguments, after the object that a method is called on."""
    assert isinstance(call.func, ast.Attribute)
    is_spread = any(keyword.arg is None for keyword in call.keywords)
    if is_spread or any(isinstance(each, ast.Starred | ast.GeneratorExp) for each in call.args):
        raise NeedsJudgement
    receiver = [call.func.value] if callee.kind == "method" else []
    return [*receiver, *call.args, *(keyword.value for keyword in call.keywords)]


def _written(
    use: Break,
    call: ast.Call,
    given: list[ast.expr],
    body: ast.expr,
    meaning: Callable[[str], Located | None],
    reason: str,
) -> Candidate:
    """The edit that writes `body`, which has a mark for each argument, around the arguments."""
    file = use.file
    spelling = file.respelled(
        body, lambda name: None if MARK.search(name) else meaning(name), call, use.sides.after
    )
    parts = MARK.split(text := spelling.code)
    # Each argument stays where it is, so it is worked out once, and in the same order.
    if parts[1::2] != [str(at) for at in range(len(given))] or len(text) > LONGEST_CODE:
        raise NeedsJudgement
    ends = [start_of(call), *(end for v in given for end in (start_of(v), end_of(v))), end_of(call)]
    edits: list[Edit] = []
    for (start, end), part in zip(list(pairwise(ends))[::2], parts[::2], strict=True):
        if "#" in file.editor.written(start, end):
            raise NeedsJudgement
        edits.append(file.editor.replace(start, end, part))
    spans = (file.span_of(call),)
    shown = MARK.sub(lambda mark: ast.unparse(given[int(mark[1])]), text)
    data = [*call.args, *(k.value for k in call.keywords)] * file.takes_data(call)
    return Candidate(
        *(use, shown, reason, last_name(call.func), spans),
        Controls(file.altering(data), file.idling([call])),
        (use.finding.path, text),
        edits=(*edits, *spelling.edits),
        must_run=spans,
    )


def _result_of(function: ast.FunctionDef) -> ast.expr:
    """The call, attribute or item that a function returns, if it otherwise only warns."""

    def is_warning(node: ast.AST) -> bool:
        called = node.func if isinstance(node, ast.Call) else node
        return ABOUT_WARNINGS.search(last_name(called)) is not None

    body = [
        statement
        for statement in function.body
        if not (is_docstring(statement) or isinstance(statement, ast.Import | ast.ImportFrom))
        if not (isinstance(statement, ast.Expr) and is_warning(statement.value))
    ]
    match body:
        case [ast.Return(value=ast.Call() | ast.Attribute() | ast.Subscript() as result)] if all(
            map(is_warning, function.decorator_list)
        ):
            return result
    raise NeedsJudgement


def _bound(parameters: ast.arguments, call: ast.Call, first: int) -> dict[str, int | ast.expr]:
    """For each parameter, the number of its argument or else its default."""
    names = [each.arg for each in (*parameters.posonlyargs, *parameters.args)]
    defaults = [
        *zip(reversed(names), reversed(parameters.defaults), strict=False),
        *zip((each.arg for each in parameters.kwonlyargs), parameters.kw_defaults, strict=True),
    ]
    taken = [*names[: first + len(call.args)], *(keyword.arg or "" for keyword in call.keywords)]
    known = {*names, *(each.arg for each in parameters.kwonlyargs)}
    if parameters.vararg or parameters.kwarg or first + len(call.args) > len(names):
        raise NeedsJudgement
    bound: dict[str, int | ast.expr] = {name: value for name, value in defaults if value}
    bound |= {name: at for at, name in enumerate(taken)}
    if bound.keys() != known:
        raise NeedsJudgement
    return bound


def _substituted(
    result: ast.expr, bound: dict[str, int | ast.expr], given: list[ast.expr]
) -> ast.expr:
    """A copy with a mark for each argument, in parentheses where it could need them."""
    result = ast.parse(ast.unparse(result), mode="eval").body
    calls = (node for node in ast.walk(result) if isinstance(node, ast.Call))
    enclosed = [v for call in calls for v in (*call.args, *(k.value for k in call.keywords))]
    enclosed += (node.slice for node in ast.walk(result) if isinstance(node, ast.Subscript))

    class Marker(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            if not isinstance(value := bound.get(node.id, node), int):
                return value
            argument, mark = given[value], f"_apiwitness_{value}_"
            is_bare = isinstance(argument, ATOMS) and argument.lineno == argument.end_lineno
            is_safe = node in enclosed and not isinstance(argument, ast.NamedExpr | ast.Yield)
            return ast.Name(mark if is_bare or is_safe else f"({mark})")

    marked: ast.expr = Marker().visit(result)
    return marked
