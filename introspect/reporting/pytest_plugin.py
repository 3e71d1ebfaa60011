"""A pytest plugin that writes each result to the journal.

With xdist, the workers report what they collect and raise, and the controller reports the workers
that crash. The runner drops what is said twice.
"""

from __future__ import annotations

from . import journal, selection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

# pytest raises these from the exception of the user's module.
WRAPPERS = ("CollectError", "ConftestImportFailure")


def install(config_module: Any) -> None:
    """Join pytest's own plugins, which no option or variable of the user's turns off."""
    config_module.default_plugins = (*config_module.default_plugins, __name__)
    config_module.hookimpl(hookwrapper=True)(pytest_load_initial_conftests)
    config_module.hookimpl(tryfirst=True)(Reporter.pytest_runtest_protocol)


def pytest_load_initial_conftests() -> Generator[None, Any, None]:
    """A conftest.py that does not import ends pytest before there is a session."""
    outcome = yield
    if outcome.excinfo and journal.is_wanted():
        journal.write("uncaught", "", "", **journal.describe(_unwrapped(outcome.excinfo[1])))


def pytest_configure(config: Any) -> None:
    """Report this session, unless a test has started it."""
    if journal.is_wanted():
        root = getattr(config, "rootpath", None) or config.rootdir
        config.pluginmanager.register(Reporter(str(root)))
        selection.apply_to_pytest(config)


class Reporter:
    """Reports one session."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._is_open = False

    def pytest_sessionstart(self, session: Any) -> None:
        self._is_open = True
        journal.open_session(self._root, session.config.args)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            journal.write("failed" if report.failed else "skipped", report.nodeid)

    def pytest_collection_finish(self, session: Any) -> None:
        for item in session.items:
            journal.write("collected", item.nodeid)

    def pytest_runtest_protocol(self) -> None:
        journal.hide()  # not sooner: xdist's controller, which runs no test, must pass it on

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        journal.write("started", nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        test, subtest = report.nodeid, _subtest(report)
        if subtest and journal.is_wanted():
            return  # xdist's controller spells the label otherwise than the worker has
        if report.failed:
            said = report.longrepr if isinstance(report.longrepr, str) else ""
            journal.write("failed", test, subtest, message=said[: journal.LONGEST_TEXT])
        elif report.skipped or hasattr(report, "wasxfail"):
            journal.write("skipped", test, subtest)
        elif report.passed and report.when == "call" and not subtest:
            journal.write("finished", test)

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        if call.excinfo is not None and call.excinfo.typename == "FixtureLookupError":
            # Its traceback has none of the user's code, and its message is a tuple.
            file, line, function = report.location
            message = f"fixture {call.excinfo.value.argname!r} not found"
            frames = [(f"{self._root}/{file}", (line or 0) + 1, function)]
            fields = {"exception": call.excinfo.typename, "message": message, "frames": frames}
            journal.write("raised", report.nodeid, "", **fields)
        elif call.excinfo is not None:
            journal.write_raised(report.nodeid, _subtest(report), _unwrapped(call.excinfo.value))

    def pytest_unconfigure(self) -> None:
        if self._is_open:
            journal.close_session()


def _subtest(report: Any) -> str:
    if type(report).__name__.lower() != "subtestreport":
        return ""
    return str(report.head_line[len(report.location[2]) :].strip())


def _unwrapped(error: BaseException) -> BaseException:
    is_wrapper = type(error).__name__ in WRAPPERS
    return (error.__cause__ or error.__context__ or error) if is_wrapper else error
