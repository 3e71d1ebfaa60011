"""Write out what an old function's body was, as `box.item()` for `lib.as_scalar(box)`."""

import ast
import contextlib
import re
from collections.abc import Iterator
from itertools import pairwise

from reconcile.api import Api

from ...analysis.flow.nodes import last_name
from ...support.words import code
from ..certainty.files import is_docstring
from ..certainty.judging import Sources
from ..certainty.steps import Doubt, Repair
from ..edits.drafts import Edit
from ..edits.editor import NeedsJudgement, end_of, start_of
from .models import Break, Candidate, Controls

ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.List, ast.Dict, ast.Set)
ABOUT_WARNINGS = re.compile(r"(?i)warn|deprecat")
MARK = re.compile(r"_apiwitness_(\d+)_")
LONGEST = 120


def inlined_candidates(use: Break, sources: Sources) -> Iterator[Candidate]:
    """From the last release that had the function, and from the old side."""
    call, repair = use.nodes[0], use.finding.repair
    if use.nodes[1:] or not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
        return
    last = repair.steps[0].before if isinstance(repair, Repair) and repair.steps else None
    written = set()
    for api in dict.fromkeys(filter(None, (use.sides.after, last, use.sides.before))):
        with contextlib.suppress(Doubt):
            if (candidate := _inlined(use, call, api, sources)).replacement not in written:
                written.add(candidate.replacement)
                yield candidate


def _inlined(use: Break, call: ast.Call, api: Api, sources: Sources) -> Candidate:
    file, path, release = use.file, use.finding.path, sources(api)
    symbol = api.resolve(path).symbol
    is_plain = symbol is not None and symbol.kind in ("function", "method")
    definition = release.definition(symbol) if symbol and is_plain else None
    function = definition.statements[-1] if definition else None
    if not (symbol and definition and isinstance(function, ast.FunctionDef)):
        raise NeedsJudgement
    assert isinstance(call.func, ast.Attribute)
    receiver = [call.func.value] if symbol.kind == "method" else []
    given = [*receiver, *call.args, *(keyword.value for keyword in call.keywords)]
    body = _substituted(_result_of(function), _bound(function.args, call, len(receiver)), given)
    called = body.func if isinstance(body, ast.Call) else None
    if isinstance(called, ast.Name) and not release.look_up(called.id, definition.module).symbol:
        raise NeedsJudgement  # that would copy the function, and not call its successor
    spelling = file.respelled(
        body,
        lambda name: None if MARK.search(name) else release.look_up(name, definition.module),
        call,
        use.sides.after,
    )
    parts = MARK.split(text := spelling.code)
    # Each argument stays where it is, so it is worked out once, and in the same order.
    if parts[1::2] != [str(at) for at in range(len(given))] or len(text) > LONGEST:
        raise NeedsJudgement
    ends = [start_of(call), *(end for v in given for end in (start_of(v), end_of(v))), end_of(call)]
    edits: list[Edit] = []
    for (start, end), part in zip(list(pairwise(ends))[::2], parts[::2], strict=True):
        if "#" in file.editor.written(start, end):
            raise NeedsJudgement
        edits.append(file.editor.replace(start, end, part))
    spans, where = (file.span_of(call),), f"{api.package.name} {api.package.version}"
    shown = MARK.sub(lambda mark: ast.unparse(given[int(mark[1])]), text)
    data = given[len(receiver) :] if file.takes_data(call) else []
    return Candidate(
        *(use, shown, f"That is all that {code(path)} does in {where}.", call.func.attr, spans),
        Controls(file.altering(data), file.idling([call])),
        (path, text),
        edits=(*edits, *spelling.edits),
        must_run=spans,
        works_before=api is use.sides.before,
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
    is_odd = any(isinstance(each, ast.Starred | ast.GeneratorExp) for each in call.args)
    if is_odd or parameters.vararg or parameters.kwarg or first + len(call.args) > len(names):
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
