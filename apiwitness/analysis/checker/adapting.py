"""Notice code that adapts to the release by a test which our own inference could not read."""

import ast
import functools
import math
import re
from collections.abc import Iterator
from itertools import pairwise

from ..flow.references import Guard
from .suspects import Suspect

PROBES = re.compile(r"(?i)^(?:hasattr|getattr|dir|signature|getfullargspec|parameters)$|version")
FALLEN_BACK_FROM = frozenset({"AttributeError", "TypeError", "Exception", "BaseException"})
LEAVING = (ast.Return, ast.Raise, ast.Continue, ast.Break)


def may_be_adapting(suspect: Suspect, guard: Guard) -> bool:
    """Whether the use may run only on other releases, for all that its statement's guard says."""
    for inner, outer in pairwise((suspect.node, *suspect.above)):
        if isinstance(outer, ast.IfExp) and inner is not outer.test:
            if _probes(outer.test, flags=True):
                return True
        elif isinstance(outer, ast.BoolOp):
            earlier = outer.values[: outer.values.index(inner)]  # type: ignore[arg-type]
            if any(_probes(test, flags=True) for test in earlier):
                return True
        elif not guard.conditions and (_is_fallback(outer) or _is_after_probe(inner, outer)):
            return True
    return False


def _is_after_probe(inner: ast.AST, outer: ast.AST) -> bool:
    """Whether a probing test in `outer` decides if `inner` is reached."""
    if isinstance(outer, ast.If) and inner is not outer.test and _probes(outer.test):
        return True
    return isinstance(inner, ast.stmt) and _first_way_out(outer) < inner.lineno


@functools.lru_cache(maxsize=64)
def _first_way_out(block: ast.AST) -> float:
    """The line of the first `if` that probes, and then leaves the block."""
    tests = (node for node in ast.iter_child_nodes(block) if isinstance(node, ast.If))
    ways = (n.lineno for n in tests if isinstance(n.body[-1], LEAVING) and _probes(n.test))
    return next(ways, math.inf)


def _is_fallback(node: ast.AST) -> bool:
    if not isinstance(node, ast.ExceptHandler):
        return False
    return node.type is None or not FALLEN_BACK_FROM.isdisjoint(_names(node.type))


def _probes(test: ast.expr, flags: bool = False) -> bool:
    """With `flags`, a constant such as `HAS_POOLS` counts too."""
    return any(PROBES.search(name) or (flags and name.isupper()) for name in _names(test))


def _names(node: ast.AST) -> Iterator[str]:
    for part in ast.walk(node):
        if isinstance(part, ast.Name | ast.Attribute):
            yield part.id if isinstance(part, ast.Name) else part.attr
