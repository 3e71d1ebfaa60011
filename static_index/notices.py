"""Gather what source says of names and keywords that are on their way out.

A notice keeps the words as they are. What they mean is decided by whoever reads the snapshot.
"""

import ast
import re
from collections import ChainMap
from collections.abc import Iterator, Sequence

from .keywords import literal_key
from .messages import Variables, message_of, variables_in
from .syntax import OMITTED, Data, Function, compact, dotted, last_name, string_of, walk

WARNS = re.compile(r"(?i)warn|deprecat")
RETIRES = re.compile(r"(?i)deprecat|obsolet|(?<![a-z])(?:moved|renamed)")
DECORATES = re.compile(r"(?i)deprecat|obsolet|renam|legacy|alias|moved")
OUTDATED = re.compile(
    r"(?i)deprecat|obsolete|renamed|FutureWarning|RemovedIn|(?:be|been|was) (?:re)?moved"
    r"|(?:been|was) replaced|no longer"
)
MOST_NOTICES = 40
MOST_ARGUMENTS = 40


def decorator_notices(node: Function | ast.ClassDef, variables: Variables) -> list[Data]:
    """What the decorators that deprecate or rename are given."""
    return [
        _notice("decorator", decorator, variables)
        for decorator in node.decorator_list
        if DECORATES.search(last_name(decorator))
    ]


def value_notices(value: ast.expr, variables: Variables) -> list[Data]:
    """The notice of an assignment such as `old = deprecated_alias(new)`."""
    is_retired = isinstance(value, ast.Call) and RETIRES.search(last_name(value))
    return [_notice("decorator", value, variables)] if is_retired else []


def body_notices(node: Function | ast.Module, variables: Variables) -> list[Data]:
    """The body's deprecation warnings and errors, each with the keywords that bring it about."""
    notices = []
    for statement, tests, bodies in statements_in(node.body):
        if (call := _telling_call(statement)) is None:
            continue
        known = ChainMap(*map(variables_in, reversed(bodies)), variables)  # type: ignore[arg-type]
        notice = _notice("error" if isinstance(statement, ast.Raise) else "warning", call, known)
        words = [*notice.get("arguments", {}).values(), *notice.get("objects", {}).values()]
        if not OUTDATED.search(" ".join([notice["by"], *words])):
            continue
        # A helper may be handed the keyword's value, to test it itself.
        causes = tests or [value for value in call.args if isinstance(value, ast.Name)]
        about = [] if isinstance(node, ast.Module) else _keywords_in(causes, node, known)
        if not (isinstance(node, ast.Module) and isinstance(statement, ast.Assign)):
            notices.append(compact({**notice, "about": about, "conditional": bool(tests)}))
    return notices[:MOST_NOTICES]


def statements_in(
    body: list[ast.stmt], tests: tuple[ast.expr, ...] = (), outer: tuple[list[ast.stmt], ...] = ()
) -> Iterator[tuple[ast.stmt, tuple[ast.expr, ...], tuple[list[ast.stmt], ...]]]:
    """Each simple statement, with the tests that it stands under and the blocks that hold it."""
    bodies = (*outer, body)
    for statement in body:
        if isinstance(statement, ast.If):
            yield from statements_in(statement.body, (*tests, statement.test), bodies)
            is_chain = len(statement.orelse) == 1 and isinstance(statement.orelse[0], ast.If)
            otherwise = tests if is_chain else (*tests, statement.test)
            yield from statements_in(statement.orelse, otherwise, bodies)
        elif isinstance(statement, ast.For):
            yield from statements_in(statement.body, (*tests, statement.iter), bodies)
        elif isinstance(statement, ast.With):
            yield from statements_in(statement.body, tests, bodies)
        elif isinstance(statement, ast.Try):
            attempt = ast.Tuple([s.value for s in statement.body if isinstance(s, ast.Assign)])
            yield from statements_in(
                [*statement.body, *statement.orelse], (*tests, attempt), bodies
            )
        else:
            yield statement, tests, bodies


def is_warning(statement: ast.stmt) -> bool:
    """Whether a statement does nothing but warn, by the name of what it calls."""
    return isinstance(statement, ast.Expr) and _telling_call(statement) is not None


def _telling_call(statement: ast.stmt) -> ast.Call | None:
    if isinstance(statement, ast.Raise):
        return statement.exc if isinstance(statement.exc, ast.Call) else None
    if isinstance(statement, ast.Expr | ast.Assign) and isinstance(statement.value, ast.Call):
        name, pattern = last_name(statement.value), WARNS
        if isinstance(statement, ast.Assign):
            pattern = RETIRES
        if pattern.search(name) and name not in ("filterwarnings", "catch_warnings"):
            return statement.value
    return None


def _keywords_in(
    expressions: Sequence[ast.expr], function: Function, variables: Variables
) -> list[str]:
    """The parameters, and the keys of `**kwargs`, that the expressions read."""
    arguments = function.args
    named = {argument.arg for argument in (*arguments.args, *arguments.kwonlyargs)}
    nodes = walk(list(expressions))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    if arguments.kwarg is None:
        return sorted(names & named - {"self", "cls"})
    nodes += [variables[name] for name in names - named if name in variables]
    keys = filter(None, (literal_key(node, arguments.kwarg.arg) for node in nodes))
    return sorted({*(names & named), *keys} - {"self", "cls"})


def _notice(source: str, node: ast.expr, variables: Variables) -> Data:
    """Arguments are filed by keyword or position: text under `arguments`, names under `objects`."""
    given: dict[str, ast.expr] = {}
    if isinstance(node, ast.Call):
        given.update({str(at): argument for at, argument in enumerate(node.args)})
        given.update({keyword.arg or "**": keyword.value for keyword in node.keywords})
    for table in [value for value in given.values() if isinstance(value, ast.Dict)]:
        pairs = zip(map(string_of, table.keys), table.values, strict=True)
        given.update({key: value for key, value in pairs if key and key not in given})
    texts, objects = {}, {}
    for key, value in list(given.items())[:MOST_ARGUMENTS]:
        if text := message_of(value, variables):
            texts[key] = text
        elif name := dotted(value):
            objects[key] = name
        elif not isinstance(value, ast.Constant):
            texts[key] = OMITTED
        if isinstance(value, ast.Call) and last_name(value).endswith("Warning"):
            objects["category"] = last_name(value)
    callee = dotted(node.func if isinstance(node, ast.Call) else node) or last_name(node)
    return {"by": callee, **compact({"source": source, "arguments": texts, "objects": objects})}
