"""Recognise the ways in which source marks something as deprecated."""

import ast
import re

from .messages import message_of, variables_in
from .syntax import Function, dotted, keyword_of, last_name, string_of, text_of, walk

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
LONGEST_MESSAGE = 300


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
    return " ".join(message.split())[:LONGEST_MESSAGE] or UNEXPLAINED
