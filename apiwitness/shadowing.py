"""Keep a user's own `reconcile` module apart from ours.

Where that name means something else, ours is loaded under a private one, and only our own modules
are sent there. The user's `import reconcile` still gives theirs. The two witnesses need none of
this, since they are run by their paths.
"""

from __future__ import annotations

import builtins
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from types import ModuleType

JUDGE = "reconcile"
PRIVATE = "_apiwitness_reconcile"
# The four packages are installed side by side.
OURS = os.path.join(os.path.dirname(os.path.dirname(__file__)), JUDGE, "__init__.py")


class OwnModules:
    """Python's finder for our modules, while a user's module has the name of one."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        """The usual spec of one of our modules, with the loader that redirects its imports."""
        if name == PRIVATE:
            from importlib.util import spec_from_file_location

            return spec_from_file_location(name, OURS, loader=_RedirectingLoader(name, OURS))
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


def keep_apart() -> None:
    """Step in if `import reconcile` would not give ours."""
    if JUDGE in sys.modules:
        found = getattr(sys.modules[JUDGE], "__file__", None)
    else:
        spec = PathFinder.find_spec(JUDGE)
        found = spec.origin if spec else OURS
    if found != OURS and os.path.realpath(found or "") != os.path.realpath(OURS):
        sys.meta_path.insert(0, OwnModules())
