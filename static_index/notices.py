"""Gather what source says of names and keywords that are on their way out.

A notice keeps the words as they are. What they mean is decided by whoever reads the snapshot.
"""

import ast
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence

from .syntax import (
    OMITTED,
    Data,
    Function,
    compact,
    dotted,
    keyword_of,
    last_name,
    literal_key,
    string_of,
    text_of,
    walk,
)

WARNS = re.compile(r"(?i)warn|deprecat")
RETIRES = re.compile(r"(?i)deprecat|obsolet|(?<![a-z])(?:moved|renamed)")
DECORATES = re.compile(r"(?i)deprecat|obsolet|renam|legacy|alias|moved")
OUTDATED = re.compile(
    r"deprecat|obsolete|renamed|futurewarning|removedin|(?:be|been|was) (?:re)?moved"
    r"|(?:been|was) replaced|no longer"
)
MOST_NOTICES = 40
MOST_ARGUMENTS = 40

UNEXPLAINED = "deprecated"
DECORATORS = frozenset({"deprecated", "deprecate", "deprecated_function", "deprecate_func"})
CATEGORY = re.compile(r"Deprecat|^FutureWarning$|^RemovedIn\w+Warning$")
# Not indented: under a parameter's description it speaks of that parameter.
DIRECTIVE = re.compile(r"^\.\. deprecated::(.*(?:\n\n?[ \t]+\S.*)*)", re.MULTILINE)
# What the note's first sentence, after the version, says is on its way out.
SUBJECT = re.compile(
    r"(?:v?\d\S* )?(?P<subject>(?:(?![.,;:] ).){1,200}?) (?:is|are|was|were|has|have|will)"
    r"(?: now| been| be)* (?:deprecated|removed|dropped|no longer)"
)
WHOLE = re.compile(r"(?i)^(?:this|these|it)\b|\b(?:function|method|class|property|alias|api)\b")
USAGE = re.compile(r"^(?:Support for|Passing|Providing|Specifying)\b| with(?:out)? ")
# The first sentence holds only under a condition, or announces another result.
ONE_CASE = re.compile(
    r"(?:v?\d\S* )?(?:For|If|When) |(?:(?![.,;:] ).){1,200}? (?:when|unless|will return) "
)
OPENING_NAME = re.compile(r"(?:v?\d\S* )?(?::\w+:)?[*`]+([^*`]+)")
LONGEST_NOTE = 300

Variables = Mapping[str, ast.expr]

PERCENT_SLOT = re.compile(r"%(?:\((\w+)\))?[srd]")
BRACE_SLOT = re.compile(r"\{(\w*)[^{}]*\}")
KEEP_THE_WORDS = frozenset({"dedent", "cleandoc", "strip", "lstrip", "rstrip"})
MOST_PARTS = 200
LONGEST_MESSAGE = 1000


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
        if (call := _warning_or_error(statement)) is None:
            continue
        known = ChainMap(*map(variables_in, reversed(bodies)), variables)  # type: ignore[arg-type]
        notice = _notice("error" if isinstance(statement, ast.Raise) else "warning", call, known)
        words = [*notice.get("arguments", {}).values(), *notice.get("objects", {}).values()]
        if not OUTDATED.search(" ".join([notice["by"], *words]).lower()):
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
    return isinstance(statement, ast.Expr) and _warning_or_error(statement) is not None


def _warning_or_error(statement: ast.stmt) -> ast.Call | None:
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


def deprecation_of(node: Function | ast.ClassDef, doc: str | None) -> str | None:
    """The notice with which a decorator or the docstring deprecates a definition."""
    for decorator in node.decorator_list:
        if last_name(decorator).lower().lstrip("_") in DECORATORS:
            texts = (string_of(argument) for argument in getattr(decorator, "args", []))
            return _tidy(max(filter(None, texts), key=len, default=""))
    directive = DIRECTIVE.search(doc) if doc and ".. deprecated::" in doc else None
    if directive and not _is_about_a_part(" ".join(directive[1].split()), node.name):
        return _tidy(directive[1])
    return None


def _is_about_a_part(note: str, name: str) -> bool:
    """Whether a note deprecates one input or one way of calling, rather than the whole."""
    if re.search(r"\b(parameter|argument|keyword)s?\b", note) or ONE_CASE.match(note):
        return True
    if (sentence := SUBJECT.match(note)) is None:
        opening = OPENING_NAME.match(note)
        return opening is not None and name not in opening[1] and "instead" not in note
    subject = sentence["subject"]
    return bool(USAGE.search(subject)) or not (WHOLE.search(subject) or name in subject)


def warning_of(body: list[ast.stmt]) -> str | None:
    """The message of a deprecation warning that the body issues whenever it runs."""
    for statement in body:
        if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
            category = keyword_of(call, "category") or next(iter(call.args[1:]), None)
            if last_name(call) == "warn" and CATEGORY.search(last_name(category)):
                return _tidy(message_of(next(iter(call.args), None), variables_in(body)) or "")
        elif hasattr(statement, "orelse") and any(
            isinstance(inner, ast.Return) for inner in walk([statement], into_scopes=False)
        ):
            break
    return None


def deprecated_parameters(node: Function) -> dict[str, str]:
    """Parameters whose use, as in `if old is not None:`, issues a deprecation warning."""
    found = {}
    for statement in node.body:
        if not isinstance(statement, ast.If):
            continue
        test = statement.test
        if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.IsNot):
            is_given = text_of(test.comparators[0]) not in ("True", "False")
            test = test.left if is_given else test
        if (name := dotted(test)) and (message := warning_of(statement.body)):
            found[name] = message
    return found


def _tidy(message: str) -> str:
    return " ".join(message.split())[:LONGEST_NOTE] or UNEXPLAINED


def variables_in(body: list[ast.stmt]) -> dict[str, ast.expr]:
    """What the statements assign to plain names."""
    return {
        statement.targets[0].id: statement.value
        for statement in body
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
    }


def message_of(node: ast.expr | None, variables: Variables) -> str | None:
    """The text on one line, with `…` for each part that is not known; None if none is."""
    text = " ".join(_Speller(variables).spell(node).split())
    return text[:LONGEST_MESSAGE] if text.strip(f"{OMITTED} ") else None


class _Speller:
    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._parts = 0

    def spell(self, node: ast.expr | None) -> str:
        self._parts += 1  # a variable may be built from itself
        return self._text(node)[: 4 * LONGEST_MESSAGE] if self._parts < MOST_PARTS else OMITTED

    def _text(self, node: ast.expr | None) -> str:
        match node:
            case ast.Constant(value=str() | float() | int() as value) if type(value) is not bool:
                return str(value) if type(value) is not int or abs(value) < 10**9 else OMITTED
            case ast.Name(id=name) if name in self._variables:
                return self.spell(self._variables[name])
            case ast.Attribute(value=owner, attr="__name__" | "__qualname__"):
                name = (dotted(owner) or "self").rpartition(".")[2]
                return OMITTED if name in ("self", "cls", "__class__") else name
            case ast.JoinedStr(values=parts):
                return "".join(map(self.spell, parts))
            case ast.FormattedValue(value=inner):
                return self.spell(inner)
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                return ", ".join(map(self.spell, parts))
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self.spell(left) + self.spell(right)
            case ast.BinOp(left=left, op=ast.Mod(), right=ast.Dict(keys=keys, values=values)):
                named = dict(zip(map(string_of, keys), values, strict=True))
                return self._filled(left, PERCENT_SLOT, [], named)
            case ast.BinOp(left=left, op=ast.Mod(), right=right):
                return self._filled(left, PERCENT_SLOT, getattr(right, "elts", [right]), {})
            case ast.Call(func=ast.Attribute(value=template, attr="format")):
                named = {keyword.arg: keyword.value for keyword in node.keywords}
                named.update({str(at): value for at, value in enumerate(node.args)})
                return self._filled(template, BRACE_SLOT, node.args, named)
            case ast.Call(args=[first, *_]) if _keeps_the_words(node):
                return self.spell(first)
            case ast.Call(func=ast.Attribute(value=text)) if _keeps_the_words(node):
                return self.spell(text)
        return OMITTED

    def _filled(
        self,
        template: ast.expr,
        slot: re.Pattern[str],
        in_order: list[ast.expr],
        named: Mapping[str | None, ast.expr],
    ) -> str:
        values = iter(in_order)
        return slot.sub(
            lambda found: self.spell(named.get(found[1]) if found[1] else next(values, None)),
            self.spell(template),
        )


def _keeps_the_words(call: ast.Call) -> bool:
    return last_name(call) in KEEP_THE_WORDS or last_name(call).endswith(("Warning", "Error"))
