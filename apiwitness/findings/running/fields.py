"""Find the fields of the project's own models that were optional, and that a target requires."""

import ast
import contextlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from ...analysis.flow.codebase import Codebase
from ...analysis.hints import Remark
from ...analysis.problems import Place, Problem
from ...analysis.reading.syntax import parse_file
from ...execution.modules import Needs
from ...execution.results import Model
from ...support.files import shown_path
from ..sides import Comparison
from .joining import Found
from .side_import import SideImport

REQUIRED_FIELD = "required-field"


def newly_required(
    comparison: Comparison, own: SideImport, others: Sequence[SideImport], codebase: Codebase
) -> Iterator[Found]:
    """One problem for each line that declares such a field.

    Only the baseline shows that it was meant to be optional. Without one, it is risky.
    """
    baseline = comparison.baseline_of(own.side)
    optional = {
        (model.file, model.name, name)
        for other in others
        if baseline in (None, other.side)
        for model in other.run.models
        for name in model.optional
    }
    classes = _Classes(codebase)
    for model in own.run.models:
        names = [name for name in model.required if (model.file, model.name, name) in optional]
        if not names or (package := _builder(model, own, comparison)) is None:
            continue
        for name, place in classes.declarations(model, names):
            is_given = classes.is_always_given(model.name, model.required[name])
            hint = "Your calls all give it." if is_given else "Give it a default."
            problem = Problem(
                REQUIRED_FIELD,
                "breaking" if baseline and not is_given else "risky",
                package,
                f"{package} makes a field required that was optional",
                "makes optional fields required",
                hints=(Remark(hint),),
                grounds="run",
                before="It can be left out",
                after="It is required",
            )
            yield Found(package, problem, place)


def _builder(model: Model, own: SideImport, comparison: Comparison) -> str | None:
    """Of the compared packages among its bases, the innermost that changes."""
    needs = (Needs(optional=frozenset([module])) for module in reversed(model.bases))
    supplying = [name for one in needs for name in own.side.requirements_for(one)]
    compared = {package.name: package for package in comparison.packages}
    found = [name for name in supplying if name in compared]
    return min(found, key=lambda name: compared[name].stays, default=None)


class _Classes:
    """Where the project declares its classes' fields, and how it calls the classes."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase

    @cached_property
    def _trees(self) -> dict[str, tuple[ast.Module, list[str]]]:
        trees = {}
        for source in self._codebase.sources:
            with contextlib.suppress(SyntaxError, ValueError, RecursionError):
                file = shown_path(source.path, self._codebase.shown_from)
                trees[file] = parse_file(source.text).tree, source.text.split("\n")
        return trees

    @cached_property
    def _calls(self) -> dict[str, list[ast.Call]]:
        """The calls of each name that is only ever called, or written in a function's signature."""
        calls: defaultdict[str, list[ast.Call]] = defaultdict(list)
        others: Counter[str] = Counter()
        for tree, _ in self._trees.values():
            for node in ast.walk(tree):
                others[_last_name(node)] += 1
                if isinstance(node, ast.Call):
                    calls[_last_name(node.func)].append(node)
                    others[_last_name(node.func)] -= 1
                elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                    # A framework may build the parameters of a function that it decorates.
                    parameters = None if node.decorator_list else node.args
                    for part in filter(None, [node.returns, parameters]):
                        others.subtract(map(_last_name, ast.walk(part)))
        return {name: found for name, found in calls.items() if not others[name]}

    def declarations(self, model: Model, names: Collection[str]) -> Iterator[tuple[str, Place]]:
        """Those fields that the class declares itself. Its bases answer for the rest."""
        if model.file not in self._trees:
            return
        tree, lines = self._trees[model.file]
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef) and node.name == model.name:
                for line in node.body:
                    if isinstance(line, ast.AnnAssign) and _last_name(line.target) in names:
                        place = Place(model.file, line.lineno, lines[line.lineno - 1].strip())
                        yield _last_name(line.target), place

    def is_always_given(self, name: str, keywords: Collection[str]) -> bool:
        """Whether the class is only built by calls that give one of those keywords."""
        calls = self._calls.get(name, [])
        return bool(calls) and all(any(k.arg in keywords for k in call.keywords) for call in calls)


def _last_name(node: ast.AST) -> str:
    if isinstance(node, ast.Name):
        return node.id
    return node.attr if isinstance(node, ast.Attribute) else ""
