"""Describe the names in one imported module."""

from __future__ import annotations

import types
from typing import Any

from .lazy import BOILERPLATE, Answers
from .objects import Catalogue
from .values import is_a


def describe_namespace(
    module: Any, answers: Answers | None, catalogue: Catalogue
) -> dict[str, Any]:
    """A module's names, with the position of each one's object.

    `answers` is None when asking the module for its lazy names ended the process.
    """
    if answers is None:
        answers = Answers()
        answers.open = True
    stored = catalogue.alterations.attributes(module)
    values = {**stored, **answers.values}
    exports = _exports(module, stored)
    for name in exports or (values if "__path__" in stored else ()):
        if is_a(values.get(name), type):
            catalogue.describe_exported(values[name])
    names = [name for name in sorted(values) if name not in BOILERPLATE]
    origins = {name: catalogue.origin_of(values[name], name) for name in names}
    return {
        "names": {name: catalogue.refer(values[name]) for name in names},
        "origins": {name: origin for name, origin in origins.items() if origin},
        "all": exports,
        "lazy": sorted(answers.values),
        "warnings": answers.warnings,
        "failures": answers.failures,
        "advertised": sorted(answers.advertised.intersection(answers.failures)),
        "open": answers.open,
        "on_request": sorted(answers.on_request),
        "altered": catalogue.alterations.of(module),
        "callable": callable(module),
    }


def _exports(module: Any, stored: dict[str, Any]) -> list[str] | None:
    try:
        listed = stored["__all__"] if type(module) is types.ModuleType else module.__all__
        entries = [listed] if type(listed) is str else list(listed)
    except Exception:
        return None
    # Some packages list the objects themselves.
    objects = {id(entry) for entry in entries if not is_a(entry, str)}
    names = {str.__str__(entry) for entry in entries if is_a(entry, str)}
    return sorted(names.union(name for name, value in stored.items() if id(value) in objects))
