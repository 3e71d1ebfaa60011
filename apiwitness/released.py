"""Import paths that were released and have since moved. Programs that use them keep working."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# Each module, with those that now hold its names.
MOVED = {
    "bisect.bisecting": ("bisect.pipeline",),
    "cache": ("clean.models", "clean.pipeline"),
    "check.checking": ("check.pipeline",),
    "diff.comparing": ("diff.models", "diff.pipeline"),
    "drift.comparing": ("drift.pipeline",),
    "drift.reproducing": ("reproduce.pipeline",),
    "init.initializing": ("init.models", "init.pipeline"),
    "lookup.wording": ("lookup.text",),
    "publish.publishing": ("publish.models", "publish.pipeline"),
    "publish.rebuilding": ("verify.models",),
    "publish.verifying": ("verify.models", "verify.pipeline"),
    "report": (),
    "report.models": ("findings.models",),
    "table": ("run.pipeline",),
}
RENAMED = {"diff.comparing": {"Side": "ComparedRelease"}}
PREFIX = "apiwitness."


class MovedModules:
    """Python's finder and loader for the modules in `MOVED`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """The spec of a moved module, and None for any other."""
        if not name.startswith(PREFIX) or name.removeprefix(PREFIX) not in MOVED:
            return None
        from importlib.machinery import ModuleSpec

        is_package = not MOVED[name.removeprefix(PREFIX)]
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave that to Python."""
        return

    def exec_module(self, module: ModuleType) -> None:
        """Fill the module with the public names of those that took its place."""
        from importlib import import_module

        old = module.__name__.removeprefix(PREFIX)
        for new in MOVED[old]:
            names = vars(import_module(PREFIX + new))
            vars(module).update({name: names[name] for name in names if name[0] != "_"})
        for name, current in RENAMED.get(old, {}).items():
            setattr(module, name, getattr(module, current))


def keep_importable() -> None:
    """Let Python find the moved modules, once it has looked everywhere else."""
    sys.meta_path.append(MovedModules())
