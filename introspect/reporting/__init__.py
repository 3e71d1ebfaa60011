"""Report test results from inside the process of the user's command.

The runner copies this package into the environment under a private name, and a `.pth` file calls
`start` in each Python process of the command. It imports nothing that the user's code could mean
another module by, and touches pytest, unittest and `warnings` only once they are imported.
"""

from __future__ import annotations

import atexit
import os
import sys

from . import deprecations, journal, pytest_plugin, unittest_observer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

RECORDING = "APIWITNESS_RECORDING"


class AfterImport:
    """A finder that lets the others find a module, and calls a function once it is loaded."""

    def __init__(self, callbacks: dict[str, Callable[[Any], None]]) -> None:
        self._callbacks = callbacks

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._callbacks or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None:
                    spec.loader = _Loader(spec.loader, self._callbacks[name])  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, loader: Any, callback: Callable[[Any], None]) -> None:
        self._loader = loader
        self._callback = callback

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._callback(module)


def start() -> None:
    """Watch for pytest, unittest and an exception that ends the process."""
    if any(isinstance(finder, AfterImport) for finder in sys.meta_path):
        return  # Python reads a virtual environment's `.pth` files twice
    callbacks: dict[str, Callable[[Any], None]] = {}
    if journal.is_wanted():
        journal.mark_started()
        atexit.register(_report_uncaught)
        callbacks["_pytest.config"] = pytest_plugin.install
        callbacks["unittest.loader"] = unittest_observer.watch_imports
        callbacks["unittest.suite"] = unittest_observer.watch_suites
    if deprecations.VARIABLE in os.environ:
        callbacks["warnings"] = deprecations.start
    if RECORDING in os.environ:
        from . import recorder

        callbacks.update(recorder.start())
        if os.path.exists(os.path.join(os.environ[RECORDING], "controls")):
            from . import controls

            controls.install()
    sys.meta_path.insert(0, AfterImport(callbacks))
    for name in callbacks.keys() & sys.modules.keys():
        callbacks[name](sys.modules[name])


def _report_uncaught() -> None:
    error = getattr(sys, "last_value", None)
    if error is not None and not journal.had_session:
        journal.write("uncaught", "", "", **journal.describe(error))
