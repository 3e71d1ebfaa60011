"""Calls that reach a name through a string, or look at a library rather than use it."""

import ast
import re

from .conditions import works
from .nodes import is_one_of, string_of
from .recording import Recorder
from .references import (
    Either,
    Imported,
    Lost,
    Member,
    Opaque,
    Reference,
    Super,
    VersionOf,
    bounded,
    dotted,
    settled,
)
from .scopes import UNSET
from .versions import platform_test, version_in

BY_NAME = frozenset(
    {
        "signature",
        "getfullargspec",
        "version",
        "get_distribution",
        "import_module",
        "find_spec",
        "importorskip",
        "patch",
        "object",
        "setattr",
        "delattr",
        "startswith",
    }
)
# With no callee known, the last four may be methods of pytest's fixtures.
BUILTINS_BY_NAME = frozenset(
    {"super", "hasattr", "getattr", "vars", "dir", "setattr", "delattr", "patch", "object"}
)
DOTTED = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")


def called_by_name(
    recorder: Recorder,
    name: str,
    node: ast.Call,
    callee: Reference | None,
    values: list[Reference | None],
) -> Reference | None:
    """UNSET for a call that is none of them."""
    texts = [string_of(argument) for argument in node.args] + [None, None]
    subject, origin = next(iter(values), None), dotted(callee) or ""
    member = Member(subject, texts[1]) if subject and texts[1] else None
    path = texts[0] if texts[0] and DOTTED.fullmatch(texts[0]) else None
    is_builtin = callee is None and isinstance(node.func, ast.Name)
    if name == "super" and is_builtin:
        return Super(recorder.scope.cls) if recorder.scope.cls else None
    if name in ("hasattr", "getattr") and texts[1] and (name == "hasattr" or len(values) > 2):
        recorder.facts.probed.add(texts[1])
    if name == "startswith":
        test = (
            platform_test(callee.base, node.args[0])
            if type(callee) is Member and node.args
            else None
        )
        return test or UNSET
    if name == "hasattr":
        is_filter = any(is_one_of(argument, recorder.scope.looped) for argument in node.args)
        return works(member) or (Opaque(subject) if subject and not is_filter else None)
    if name == "getattr":
        if member is None:
            return Lost(settled(subject)) if subject else None
        if len(values) == 2:
            recorder.note(member, node, node.args[1])
            return member
        found = works(member)
        return version_in(member) or (
            Either(found, member and settled(member), values[-1]) if found else None
        )
    if name == "setattr" and is_builtin and texts[1]:
        recorder.assign_attribute(subject, texts[1], None, node)
    elif name == "setattr" and is_builtin and subject:
        recorder.facts.opened.append(subject)
    elif name == "vars" and is_builtin and subject:
        return Member(subject, "__dict__")
    elif (
        name in ("signature", "getfullargspec", "dir")
        and subject
        and (is_builtin or origin.startswith("inspect"))
    ):
        return Opaque(subject)
    elif (
        name in ("version", "get_distribution")
        and texts[0]
        and re.match("importlib|pkg_resources", origin)
    ):
        return VersionOf(Imported(texts[0]))
    elif name in ("import_module", "find_spec", "importorskip") and path:
        recorder.facts.imports.add(path)
        return _dynamic_import(recorder, name, Imported(path), node)
    elif name in ("patch", "object", "setattr", "delattr") and _is_patching(node, origin):
        if path:  # the patch imports as much of it as is a module
            recorder.facts.imports.add(path)
        target = _from_path(path) if path else member
        if any(keyword.arg in ("create", "raising") for keyword in node.keywords):
            if type(target) is Member and name != "delattr":
                recorder.assign_attribute(target.base, target.name, None, node)
        elif target:
            recorder.note(target, node, node.args[0 if path else 1])
        return None
    return UNSET


def _dynamic_import(
    recorder: Recorder, name: str, module: Reference, node: ast.Call
) -> Reference | None:
    if name == "find_spec":
        return works(module)
    if name == "importorskip":
        recorder.assume(works(module))
    else:
        recorder.note(module, node, node.args[0], is_import=True)
    return settled(module)


def _is_patching(node: ast.Call, origin: str) -> bool:
    """Whether it is mock's or pytest's way to replace a name, which by default must be there."""
    written = ast.unparse(node.func) if isinstance(node.func, ast.Attribute) else ""
    return bool(re.search(r"mock(er)?\.patch(\.object)?$|^monkeypatch\.", origin or written))


def _from_path(path: str) -> Reference | None:
    first, *rest = path.split(".")
    reference: Reference = Imported(first)
    for name in rest:
        reference = Member(reference, name)
    return bounded(reference)
