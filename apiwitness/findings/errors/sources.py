"""What the source of a package's releases shows, where snapshots cannot: the calls that it makes.

It answers two questions. Since which release does a package call the user's function in a way that
the function does not take? And which release of a package stops using a name that is gone?
"""

import ast
import builtins
import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from packaging.version import Version

from reconcile.snapshot import Snapshot

from ...analysis.snippets import check_snippets
from ...execution.tracebacks import Frame
from ...support.errors import ApiwitnessError
from ...support.search import far_apart, find_boundary
from ...support.words import code
from .models import Dependent
from .releases import Releases
from .requirements import ApiRequirement
from .symptoms import Symptom

MOST_FILES = 30

Function = ast.FunctionDef | ast.AsyncFunctionDef
Sources = Mapping[str, str]


@dataclass(frozen=True)
class CallSite:
    """The call in a package whose arguments the callee refused."""

    symptom: Symptom
    call: ast.Call
    function: tuple[str, str]
    """The module and the qualified name of the function that makes the call."""
    entry: tuple[str, str]
    """The function through which the traceback enters the package."""
    sources: Sources
    """Those of the release that failed."""

    @property
    def is_by_name(self) -> bool:
        """Whether the call names the callee, as that of an overridden method does."""
        return _callee(self.call) == self.symptom.function

    def is_absent(self, other: Sources) -> bool | None:
        """Whether another release calls in a way that cannot give this error; None if unclear."""
        body, keyword = _function(other, *self.function), self.symptom.name
        if body and self._fitting(body) > self._fitting(_function(self.sources, *self.function)):
            return True  # it may also make the failing call, after a look at the callee
        if self.symptom.kind != "keyword":
            return False if body and any(self._like_calls(body)) else None
        if body and _passes(body, keyword):
            return False
        has_moved = _passing(other, keyword) - _passing(self.sources, keyword)
        return True if _function(other, *self.entry) and not has_moved else None

    def _like_calls(self, body: Function | None) -> Iterator[ast.Call]:
        return (call for call in _calls(body) if _callee(call) == _callee(self.call))

    def _fitting(self, body: Function | None) -> int:
        """How many of a function's calls to the same callee would not give this error."""
        return sum(map(self._fits, self._like_calls(body)))

    def _fits(self, call: ast.Call) -> bool:
        symptom, keywords = self.symptom, [keyword.arg for keyword in call.keywords]
        if _is_starred(call):
            return False
        if symptom.kind == "keyword":
            return symptom.name not in keywords and None not in keywords
        if symptom.kind == "positional":
            return len(call.args) <= len(self.call.args) - (symptom.given - symptom.taken)
        return symptom.name in keywords or len(call.args) > len(self.call.args)


def find_call_site(symptom: Symptom, frames: Sequence[Frame], sources: Sources) -> CallSite | None:
    """The package's call that gave the refused arguments, if they are not its caller's.

    A keyword is followed outwards through the calls that only hand on their `**kwargs`.
    """
    inside = takewhile(lambda frame: frame.installed in sources, reversed(frames))
    located = [(frame, found) for frame in inside if (found := _function_at(frame, sources))]
    for frame, (name, body) in located:
        here = [c for c in _calls(body) if c.lineno <= (frame.line or 0) <= (c.end_lineno or 0)]
        here = [call for call in here if not hasattr(builtins, _callee(call))] or here
        here.sort(key=lambda call: _callee(call) != symptom.function)
        if call := next((call for call in here if _may_give(symptom, call, body)), None):
            return CallSite(symptom, call, name, located[-1][1][0], sources)
        if symptom.kind != "keyword" or not any(map(_has_double_star, here)):
            break
    return None


def _may_give(symptom: Symptom, call: ast.Call, body: Function) -> bool:
    if symptom.kind == "keyword":
        is_written = any(keyword.arg == symptom.name for keyword in call.keywords)
        return is_written or (_has_double_star(call) and _passes(body, symptom.name))
    if symptom.kind == "positional":  # Python counts a method's `self` too
        return not _is_starred(call) and symptom.given - len(call.args) in (0, 1)
    return not (_is_starred(call) or _has_double_star(call))


def _passes(body: Function, keyword: str) -> bool:
    """Whether a function passes the keyword, or puts it into a dictionary."""
    for node in ast.walk(body):
        match node:
            case ast.keyword(arg=key) if key == keyword:
                return True
            case ast.Subscript(slice=ast.Constant(value=key), ctx=ast.Store()) if key == keyword:
                return True
            case ast.Dict(keys=keys) if keyword in (getattr(k, "value", None) for k in keys):
                return True
    return False


def _passing(sources: Sources, keyword: str) -> set[tuple[str, str]]:
    return {
        (module, name)
        for module, text in sources.items()
        if keyword in text
        for name, body in _functions(text)
        if _passes(body, keyword)
    }


def _function_at(frame: Frame, sources: Sources) -> tuple[tuple[str, str], Function] | None:
    """The innermost function around a frame's line, if the source is the one that the log shows."""
    module, line = frame.installed or "", frame.line or 0
    shown = frame.source.partition("\n")[0]
    if shown not in "".join(sources[module].split("\n")[line - 1 : line]):
        return None
    functions = _functions(sources[module])
    around = [(name, f) for name, f in functions if f.lineno <= line <= (f.end_lineno or 0)]
    return ((module, around[-1][0]), around[-1][1]) if around else None


def _function(sources: Sources, module: str, name: str) -> Function | None:
    """The last definition counts, since any before it are overloads."""
    return dict(_functions(sources.get(module, ""))).get(name)


def _functions(text: str) -> list[tuple[str, Function]]:
    def inside(node: ast.AST, prefix: str) -> Iterator[tuple[str, Function]]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, Function):
                yield prefix + child.name, child
            if isinstance(child, Function | ast.ClassDef):
                yield from inside(child, f"{prefix}{child.name}.")
            elif not isinstance(child, ast.expr):
                yield from inside(child, prefix)

    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return list(inside(ast.parse(text), ""))
    return []


def _calls(body: Function | None) -> list[ast.Call]:
    return [node for node in ast.walk(body) if isinstance(node, ast.Call)] if body else []


def _callee(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def _is_starred(call: ast.Call) -> bool:
    return any(isinstance(argument, ast.Starred) for argument in call.args)


def _has_double_star(call: ast.Call) -> bool:
    return any(keyword.arg is None for keyword in call.keywords)


def dependent_of(
    name: str, requirement: ApiRequirement, bad: Snapshot | None, releases: Releases
) -> Dependent:
    """The package that holds the failing line, with its first release that works with `bad`."""
    dependent = Dependent(name=name, version=releases.pins.get(name))
    with contextlib.suppress(ApiwitnessError):  # the cause stands without it
        if bad and requirement.kind in ("name", "keyword"):
            return _with_release_that_copes(dependent, requirement.word, bad, releases)
    return dependent


def _with_release_that_copes(
    dependent: Dependent, word: str, bad: Snapshot, releases: Releases
) -> Dependent:
    def is_fine(has_fault: Callable[[list[str]], bool], version: Version) -> bool | None:
        with contextlib.suppress(ApiwitnessError):
            return not has_fault(releases.mentions(dependent.name, version, word))
        return None

    def breaks(texts: list[str]) -> bool:
        """Unlike a mention, this leaves out the uses that have a fallback or a version test."""
        results = check_snippets([("", text) for text in texts[:MOST_FILES]], bad)
        found = (f for result in results for f in result.findings if f.severity == "breaking")
        return len(texts) > MOST_FILES or any(
            word in (f.parameter, *f.path.split(".")) for f in found
        )

    versions = releases.versions(dependent.name, releases.environment.python)
    newest = versions[-1]
    suspects = [Version(dependent.version)] if dependent.version else [newest, *far_apart(versions)]
    against = f"{bad.record.name} {bad.record.version}"
    for test, evidence in (
        (
            partial(is_fine, breaks),
            f"Its source has no use of {code(word)} that breaks on {against}.",
        ),
        (partial(is_fine, bool), f"Its source does not mention {code(word)}."),
    ):
        # A test that finds no fault says something only if it finds one in a failing release.
        if failing := next((version for version in suspects if test(version) is False), None):
            if newest <= failing or not test(newest):
                break
            copes = find_boundary(versions, newest, failing, test).good
            return dependent.model_copy(update={"copes": str(copes), "evidence": evidence})
    return dependent
