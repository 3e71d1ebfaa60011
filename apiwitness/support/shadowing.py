"""Keep a user's own `reconcile` module apart from ours.

Where that name means something else, ours is loaded under a private one, and only our own modules
are sent there. The user's `import reconcile` still gives theirs. The two witnesses need none of
this, since they are run by their paths.
"""

import builtins
import os
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from types import ModuleType

JUDGE = "reconcile"
PRIVATE = "_apiwitness_reconcile"


def keep_apart(package: str) -> None:
    """Step in if `import reconcile` would not give the one beside the `package` folder."""
    ours = os.path.join(os.path.dirname(package), "reconcile", "__init__.py")
    if "reconcile" in sys.modules:
        found = getattr(sys.modules["reconcile"], "__file__", None)
    else:
        specs = (f.find_spec("reconcile", None) for f in sys.meta_path if hasattr(f, "find_spec"))
        found = next((spec.origin for spec in specs if spec), ours)
    if found != ours and os.path.realpath(found or "") != os.path.realpath(ours):
        sys.meta_path.insert(0, OwnModules(ours))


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
