"""Write unittest's results to the journal, whichever runner and result class the project uses.

Runners call the outermost suite with their result object, so that is where we listen. Django's
parallel suite replays its workers' events on the same object.
"""

from __future__ import annotations

import sys

from . import journal, selection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

EVENTS = {
    "startTest": "started",
    "stopTest": "finished",
    "addError": "failed",
    "addFailure": "failed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}
_import_errors: dict[str, dict[str, object]] = {}


def watch_imports(loader: Any) -> None:
    """Keep the exception of a test module that does not import. The loader keeps only its text."""
    original = loader._make_failed_import_test

    def failed_import(name: str, *arguments: object) -> object:
        if (error := sys.exc_info()[1]) is not None:
            _import_errors[name] = journal.describe(error)
        return original(name, *arguments)

    loader._make_failed_import_test = failed_import


def watch_suites(suite: Any) -> None:
    """Observe the result of each outermost suite."""
    original = suite.BaseTestSuite.__call__

    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        result = arguments[0] if arguments else options.get("result")
        if not (journal.is_wanted() and hasattr(result, "__dict__")):
            return original(self, *arguments, **options)
        selection.apply_to_suite(self, lambda test: _names(test)[0])
        journal.open_session()
        journal.hide()
        for test in _tests(self):
            journal.write("collected", _names(test)[0])
        own = {name: vars(result)[name] for name in EVENTS if name in vars(result)}
        observed = [name for name in EVENTS if hasattr(result, name)]
        vars(result).update({name: _observing(name, getattr(result, name)) for name in observed})
        suite.BaseTestSuite.__call__ = original
        try:
            return original(self, *arguments, **options)
        finally:
            suite.BaseTestSuite.__call__ = call
            for name in observed:
                vars(result).pop(name, None)
            vars(result).update(own)
            journal.close_session()

    suite.BaseTestSuite.__call__ = call


def _tests(suite: Any) -> Iterator[Any]:
    """Read from the lists, since a suite that makes its tests on demand can be iterated once."""
    members = getattr(suite, "subsuites", None) or getattr(suite, "_tests", None)
    if isinstance(members, list):
        for member in members:
            yield from _tests(member)
    elif callable(getattr(suite, "id", None)):
        yield suite


def _observing(name: str, method: Callable[..., object]) -> Callable[..., object]:
    def observed(test: Any, *arguments: Any, **options: Any) -> object:
        _report(name, test, [*arguments, *options.values()])
        return method(test, *arguments, **options)

    return observed


def _report(name: str, test: Any, arguments: list[Any]) -> None:
    if name == "addSubTest":
        test, *arguments = arguments
        if arguments[0] is None:
            return
    event, (identity, subtest) = EVENTS[name], _names(test)
    if name == "addUnexpectedSuccess":
        journal.write(event, identity, message="It was expected to fail, and passed")
        return
    journal.write(event, identity, subtest)
    if event == "failed" and identity in _import_errors:
        journal.write("raised", identity, "", **_import_errors[identity])
    elif event == "failed" and isinstance(arguments[0], tuple):
        error, traceback = arguments[0][1:]
        if isinstance(error, BaseException):
            journal.write_raised(identity, subtest, error, traceback)


def _names(test: Any) -> tuple[str, str]:
    """The id of the test, class or module, and the label of the subtest."""
    kind = type(test).__name__
    try:
        identity = str(test.id())
    except Exception:  # a subtest's id holds the repr of the user's values
        identity = kind
    if kind == "_SubTest":
        parent = _names(test.test_case)[0]
        return parent, identity[len(parent) :].strip() or "(<subtest>)"
    if kind in ("_FailedTest", "ModuleSkipped"):
        return test._testMethodName, ""
    if kind == "_ErrorHolder":  # "setUpClass (tests.Case)"
        return identity.partition("(")[2][:-1] or identity, ""
    return identity, ""
