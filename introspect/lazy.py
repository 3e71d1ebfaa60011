"""Find the names that a module serves only on request.

A module's `__getattr__` cannot be listed. It is asked for every name that it could plausibly
know: those it advertises, those in the tables that its code can reach, those that it stores under
a longer name, and, when it forwards to other modules, every name in the release.
"""

from __future__ import annotations

import contextlib
import re
import sys
import types
import warnings
from typing import Any, Iterable, Iterator

from .failures import describe_failure
from .values import ancestors, is_a, own_attributes, peek

NO_SUCH_NAME = "apiwitness_no_such_name"
# Put in every module by the interpreter.
BOILERPLATE = frozenset(
    {
        *vars(types.ModuleType("")),
        *("__all__", "__annotations__", "__builtins__", "__cached__", "__file__", "__path__"),
        *("__warningregistry__", "__conditional_annotations__", "__annotate__"),
    }
)
# Other special names, such as `__version__`, are served on request as any name is.
NOT_ASKED = BOILERPLATE.union(dir(types.ModuleType), ("__getattr__", "__init__", "__main__"))
FORWARDING = frozenset({"getattr", "vars", "__dict__", "import_module", "__import__"})
PATTERNS = frozenset({"match", "fullmatch", "search", "lower", "upper", "casefold", "removeprefix"})
AFFIXES = frozenset({"startswith", "endswith"})
NAME_IN_TEXT = re.compile(r"(?:[\w.]+[.:])?([^\W\d]\w*)")
SLOT = re.compile(r"%s|\{\w*\}")
PLAIN_REFUSAL = re.compile(r".* has no attribute \S+|\S*")
MOST_QUESTIONS = 2_000_000
DEEPEST = 4


class Answers:
    """What a module said when it was asked for names that it does not store."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.warnings: dict[str, str] = {}
        self.failures: dict[str, Any] = {}
        self.advertised: set[str] = set()
        self.mentioned: set[str] = set()  # in the hook's own code and tables
        self.on_request: set[str] = set()  # stored by now, and served if they were not
        self.open = False  # it may serve names that were not asked for


class LazyNames:
    """Questions a release's modules, within one budget for them all."""

    def __init__(self, modules: dict[str, Any]) -> None:
        self._release_names = {
            name for module in modules.values() for name in own_attributes(module)
        }
        self._questions_left = MOST_QUESTIONS

    def ask(self, module: Any, altered: Iterable[str] = (), unasked: Iterable[str] = ()) -> Answers:
        """Ask a module for each name that it may serve, and for those that other imports set."""
        answers = Answers()
        stored = own_attributes(module)
        hook = stored.get("__getattr__") or peek(type(module), "__getattr__")
        if hook is None and is_a(peek(type(module), "__getattribute__"), types.FunctionType):
            hook = peek(type(module), "__getattribute__")
        if hook is None and type(module) is types.ModuleType:
            return answers
        answers.advertised = _advertised(module)
        candidates = set(answers.advertised)
        if hook is not None:
            answers.on_request = _also_served(module, altered)
            candidates |= self._guess(module, hook, answers)
        names = sorted(candidates.difference(stored, unasked))
        waiting = (name for name in names if name in answers.advertised or name not in NOT_ASKED)
        while _touch_some(module, waiting, answers):
            continue
        _drop_stock_refusals(answers)
        return answers

    def _guess(self, module: Any, hook: Any, answers: Answers) -> set[str]:
        _touch_some(module, iter([NO_SUCH_NAME]), answers)
        if NO_SUCH_NAME in answers.values:
            del answers.values[NO_SUCH_NAME]
            answers.open = True
            if is_a(module, types.ModuleType):
                vars(module).pop(NO_SUCH_NAME, None)
            return set()
        if is_a(hook, types.MethodType):
            hook = hook.__func__
        if not is_a(hook, types.FunctionType):
            answers.open = True
            return set()
        candidates = set(_reachable_names(hook, DEEPEST, set()))
        if type(module) is not types.ModuleType:
            candidates.update(_reachable_names(own_attributes(module), 2, set()))
        answers.mentioned = set(candidates)
        answers.open = _matches_patterns(hook.__code__)
        candidates.update(_without_affixes(own_attributes(module), hook.__code__))
        if FORWARDING.intersection(hook.__code__.co_names):
            self._questions_left -= len(self._release_names)
            if self._questions_left < 0:
                answers.open = True
            else:
                candidates |= self._release_names
                candidates.update(_without_affixes(self._release_names, hook.__code__))
        return candidates


def _without_affixes(names: Iterable[str], code: types.CodeType) -> Iterator[str]:
    """What a hook must be asked for, if it looks a name up with a prefix or a suffix added."""
    texts = (text for text in code.co_consts if type(text) is str)
    for affix in {part for text in texts for part in SLOT.split(text) if part.isidentifier()}:
        for name in names:
            if name.startswith(affix) and name != affix:
                yield name[len(affix) :]
            if name.endswith(affix) and name != affix:
                yield name[: -len(affix)]


def _advertised(module: Any) -> set[str]:
    names: list[Any] = []
    for listing in (dir, lambda module: module.__all__):
        try:
            names.extend(listing(module))
        except Exception:
            continue
    # `dir` leaves out what a module has from a class of its own.
    for cls in ancestors(type(module)):
        names.extend(name for name in own_attributes(cls) if not name.startswith("__"))
    boilerplate = dir(types.ModuleType)
    return {n for n in names if type(n) is str and n.isidentifier() and n not in boilerplate}


def _also_served(module: Any, altered: Iterable[str]) -> set[str]:
    """Of the submodules and the names that other imports set, those that the hook would serve."""
    stored = own_attributes(module)
    names = {*altered, *(name for name, value in stored.items() if is_a(value, types.ModuleType))}
    if type(module) is not types.ModuleType:
        return names
    served = set()
    for name in sorted(names.intersection(stored)):
        with contextlib.suppress(BaseException):
            stored["__getattr__"](name)
            served.add(name)
        vars(module)[name] = stored[name]
    return served


def _touch_some(module: Any, names: Iterator[str], answers: Answers) -> bool:
    """Ask for names until one of them loads a module, which may change what becomes of warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        before = len(sys.modules), list(warnings.filters)
        for name in names:
            caught.clear()
            _touch(module, name, answers, caught)
            if before != (len(sys.modules), warnings.filters):
                return True
    return False


def _touch(module: Any, name: str, answers: Answers, caught: list[Any]) -> None:
    try:
        answers.values[name] = getattr(module, name)
    except BaseException as error:
        if name in answers.advertised or _is_telling(error, name, answers):
            answers.failures[name] = describe_failure(error)
        return
    for warning in caught:
        outdated = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
        # Only a warning about this name: importing its module may warn about anything.
        if issubclass(warning.category, outdated) and name in str(warning.message):
            answers.warnings[name] = str(warning.message)


def _is_telling(error: BaseException, name: str, answers: Answers) -> bool:
    """Whether an error says more than that there is no such name."""
    if not isinstance(error, AttributeError):
        return not isinstance(error, KeyError)
    is_known = name in answers.mentioned or name == NO_SUCH_NAME
    return is_known and not PLAIN_REFUSAL.fullmatch(describe_failure(error)["message"])


def _drop_stock_refusals(answers: Answers) -> None:
    """An error that any unknown name gets says nothing about this one."""
    stock = answers.failures.pop(NO_SUCH_NAME, None)
    for name, failure in list(answers.failures.items()):
        is_stock = stock and failure["message"] == stock["message"].replace(NO_SUCH_NAME, name)
        if is_stock and name not in answers.advertised:
            del answers.failures[name]


def _matches_patterns(code: types.CodeType) -> bool:
    """Whether the hook picks names by their shape, so that no list of them is complete."""
    if PATTERNS.intersection(code.co_names):
        return True
    only_guards_underscores = any(text in ("_", "__") for text in code.co_consts)
    return bool(AFFIXES.intersection(code.co_names)) and not only_guards_underscores


def _reachable_names(value: Any, depth: int, seen: set[int]) -> Iterator[str]:
    if type(value) is str:
        if match := NAME_IN_TEXT.fullmatch(value[:200]):
            yield match.group(1)
    elif is_a(value, types.ModuleType):
        if depth >= DEEPEST - 1:
            yield from own_attributes(value)
    elif depth and id(value) not in seen:
        seen.add(id(value))
        for part in _parts(value):
            yield from _reachable_names(part, depth - 1, seen)


def _parts(value: Any) -> list[Any]:
    if is_a(value, dict):
        return [*dict.keys(value), *dict.values(value)]
    if type(value) in (list, tuple, set, frozenset):
        return list(value)
    if not is_a(value, types.FunctionType):
        return []
    code = value.__code__
    parts = [*code.co_consts, *(value.__defaults__ or ())]
    for name in code.co_names:
        parts += [value.__globals__.get(name), sys.modules.get(name)]
    for cell in value.__closure__ or ():
        try:
            parts.append(cell.cell_contents)
        except ValueError:
            continue
    return parts
