"""Spell out the default that a call or a field had, where it now has another or none."""

import ast
import contextlib
from collections.abc import Iterator

from reconcile.api import Api
from reconcile.symbols import Parameter, Symbol

from ...analysis.flow.nodes import last_name
from ...support.words import code
from ..certainty.judging import Sources
from ..certainty.steps import Doubt
from ..edits.arguments import add_keyword
from ..edits.drafts import Edit
from ..edits.editor import end_of
from ..evidence.places import Located, locate
from ..evidence.proofs import has_another_default
from .models import OMITTED, Break, Candidate
from .words import mentions, values_for


def doubtful_defaults(old: Symbol, new: Symbol, call: ast.Call, warned: str) -> list[str]:
    """The keywords that a call leaves out, and whose default changes or is `warned` of."""
    now = {p.name: p for p in new.parameters or () if p.keywords}
    passed = {keyword.arg for keyword in call.keywords}
    if None in passed or any(isinstance(argument, ast.Starred) for argument in call.args):
        return []
    return [
        was.name
        for at, was in enumerate(old.parameters or ())
        if was.name in now and not (was.required or was.name in passed)
        if not (was.positional and at < len(call.args))
        if now[was.name].required
        or _has_changed(was, now[was.name])
        or (mentions(warned, was.name) and any(values_for(was.name, warned)))
    ]


def _has_changed(old: Parameter, new: Parameter) -> bool:
    """A mark for "not given" that replaces a plain value, or gives way to one, is no change."""
    return has_another_default(old, new) and bool(old.value) == bool(new.value)


def default_candidates(use: Break, sources: Sources) -> Iterator[Candidate]:
    """For the keyword of a break's finding, in a call or where the function is handed on."""
    finding, file, before = use.finding, use.file, use.sides.before
    callee, keyword = use.sides.symbol_before(finding.path), finding.parameter or ""
    nodes = [node for node in use.nodes if isinstance(node, ast.expr)]
    parameter = (
        next((p for p in callee.parameters or () if p.name == keyword), None) if callee else None
    )
    if not (before and callee and parameter and nodes):
        return
    spans, name = tuple(map(file.span_of, nodes)), last_name(getattr(nodes[0], "func", nodes[0]))
    reason = f"That was the default in {before.package.name} {before.package.version}."

    def meaning(name: str) -> Located:
        found = locate(f"{callee.defined_in}.{name}", before)
        return found or Located(f"builtins.{name}")

    for value in _old_values(parameter, callee, before, use.words, sources):
        with contextlib.suppress(Doubt):
            spelling = file.respelled(value, meaning, nodes[0], use.sides.after)
            argument = f"{keyword}={spelling.code}"
            edits = (edit for node in nodes for edit in _passing(argument, node, use))
            yield Candidate(
                *(use, argument, reason, name, spans, OMITTED),
                group=(finding.path, argument),
                edits=tuple(dict.fromkeys((*edits, *spelling.edits))),
                must_run=spans,
            )


def _passing(argument: str, node: ast.expr, use: Break) -> Iterator[Edit]:
    file = use.file
    if isinstance(node, ast.Call):
        yield add_keyword(file.editor, node, argument)
    else:
        partial = file.respelled(ast.Name("functools.partial"), Located, node, use.sides.after)
        yield from (*file.around(node, f"{partial.code}(", f", {argument})"), *partial.edits)


def _old_values(
    parameter: Parameter, callee: Symbol, api: Api, words: str, sources: Sources
) -> Iterator[ast.expr]:
    yield from values_for(parameter.name, words)
    if parameter.value == "None":
        with contextlib.suppress(Doubt):
            yield from _fallbacks(parameter.name, callee, api, sources)
    for written in filter(None, (parameter.value, parameter.default)):
        with contextlib.suppress(SyntaxError, ValueError):
            yield ast.parse(written, mode="eval").body


def _fallbacks(name: str, callee: Symbol, api: Api, sources: Sources) -> Iterator[ast.expr]:
    """What the old body put in the place of None, as in `if size is None: size = DEFAULT`."""
    body = api.symbols.get(callee.constructor or callee.key)
    definition = sources(api).definition(body) if body else None
    for test in ast.walk(definition.statements[-1]) if definition else ():
        if isinstance(test, ast.If) and ast.unparse(test.test) == f"{name} is None":
            steps = (step for step in test.body if isinstance(step, ast.Assign))
            values = (step.value for step in steps if last_name(step.targets[0]) == name)
            yield from (v for v in values if isinstance(v, ast.Name | ast.Attribute | ast.Constant))


def lacks_default(field: ast.AnnAssign) -> bool:
    """Whether a field may be None, and has no default of its own."""
    written, value = ast.unparse(field.annotation), field.value
    is_open = any(mentions(written, word) for word in ("Optional", "None", "Any"))
    if isinstance(value, ast.Call) and not value.args:
        return is_open and not any("default" in (k.arg or "default") for k in value.keywords)
    return is_open and value is None


def field_candidates(use: Break) -> Iterator[Candidate]:
    """For a field that the old side let one leave out."""
    field, editor = use.nodes[0], use.file.editor
    assert isinstance(field, ast.AnnAssign)
    if isinstance(field.value, ast.Call):
        edit = add_keyword(editor, field.value, "default=None")
    else:
        edit = editor.replace(end_of(field), end_of(field), " = None")
    reason = f"The old side let {code(last_name(field.target))} be left out."
    spans, group = (use.file.span_of(field),), editor.parents[field]
    yield Candidate(use, "None", reason, "", spans, OMITTED, group, edits=(edit,))
