"""Load our modules so that their `import reconcile` gives the private copy."""

import builtins
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from types import ModuleType

JUDGE = "reconcile"
PRIVATE = "_apiwitness_reconcile"


class OwnModules:
    """Python's finder for our modules, while a user's module has the name of one."""

    def __init__(self, judge: str) -> None:
        """`judge` is the path of our `reconcile/__init__.py`."""
        self._judge = judge

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        """The usual spec of one of our modules, with the loader that redirects its imports."""
        if name == PRIVATE:
            loader = _RedirectingLoader(name, self._judge)
            return spec_from_file_location(name, self._judge, loader=loader)
        if not name.startswith(("apiwitness.", f"{PRIVATE}.")):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _RedirectingLoader(name, spec.loader.path)
        return spec


class _RedirectingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import}
        super().exec_module(module)


def _import(
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> ModuleType:
    if not level and name.partition(".")[0] == JUDGE:
        name = PRIVATE + name.removeprefix(JUDGE)
    return builtins.__import__(name, globals, locals, fromlist, level)
