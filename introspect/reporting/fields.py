"""Report which fields the project's own model classes require.

A package builds these classes, so the same class body may mean something else in another release.
"""

from __future__ import annotations

import contextlib
import sys
from importlib import import_module

from . import journal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def report(names: Iterable[str], files: dict[str, str]) -> None:
    """Describe the classes of those modules that are in `files`, which has each path's name."""
    for name in names:
        try:
            members = dict(object.__getattribute__(sys.modules[name], "__dict__"))
        except (AttributeError, KeyError):
            continue
        if file := files.get(str(members.get("__file__"))):
            for value in members.values():
                if issubclass(type(value), type) and vars(value).get("__module__") == name:
                    # The project's modules may hide those that the witness imports.
                    with contextlib.suppress(Exception):
                        _describe(value, file)


def _describe(cls: type, file: str) -> None:
    if cls.__mro__[1:] == (object,) or not getattr(cls, "__annotations__", None):
        return
    # The runner puts the live witness beside this module.
    if model := import_module(f"{__package__}.witness.models").read_model(cls):
        journal.write(
            "model",
            model={
                "file": file,
                "name": cls.__qualname__,
                "bases": [str(base.__module__) for base in cls.__mro__[1:-1]],
                "optional": [field.name for field in model.fields if not field.required],
                "required": {
                    field.name: field.keywords for field in model.fields if field.required
                },
            },
        )
