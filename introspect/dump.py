"""Import a release's modules in one process, and describe the names in each."""

from __future__ import annotations

import importlib
import sys
import types
from typing import Any

from .alterations import Alterations
from .expired import expired_attributes
from .failures import Journal, describe_failure
from .lazy import BOILERPLATE, Answers, LazyNames
from .objects import Catalogue
from .values import is_a


def dump_release(request: dict[str, Any], journal: Journal) -> dict[str, Any]:
    """The live testimony.

    `request["fatal"]` maps the steps that ended an earlier attempt to their failure.
    `request["left_out"]` are those of its own modules that a partial snapshot does without.
    """
    fatal, left_out = request["fatal"], set(request.get("left_out", ()))
    if request["setup"]:
        journal.note("setup", "")
        try:
            exec(compile(request["setup"], "<setup>", "exec"), {"__name__": "__main__"})
        except BaseException as error:
            failure = describe_failure(error)
            fatal = {f"import {name}": failure for name in request["modules"]}
    alterations = Alterations(request["own_modules"])
    modules, failures = import_all(request["modules"], fatal, journal, alterations)
    alterations.settle()
    catalogue = Catalogue(request["own_modules"], alterations)
    lazy_names = LazyNames(modules)
    described: dict[str, dict[str, Any]] = {
        name: {"failure": failure} for name, failure in failures.items()
    }
    # Touching a lazy name can bind names in any module, so all of that comes before describing.
    answers = {}
    unasked: dict[str, list[str]] = {}
    for parent, _, submodule in (name.rpartition(".") for name in left_out):
        unasked.setdefault(parent, []).append(submodule)
    for name, module in modules.items():
        if f"touch {name}" not in fatal:
            journal.note("touch", name)
            answers[name] = lazy_names.ask(module, alterations.of(module), unasked.get(name, ()))
    if loaded := sorted(left_out.intersection(sys.modules)):
        return {"modules": {}, "objects": [], "virtual_modules": [], "also_loaded": loaded}
    for name, module in modules.items():
        if f"describe {name}" in fatal:
            described[name] = {"failure": fatal[f"describe {name}"]}
        else:
            journal.note("describe", name)
            described[name] = describe_namespace(module, answers.get(name), catalogue)
            described[name]["loads"] = alterations.loads.get(name, [])
    for cls, name, refusal in expired_attributes(catalogue.own_classes()):
        catalogue.objects[catalogue.refer(cls)]["members"][name]["raises"] = refusal
    return {
        "modules": described,
        "objects": catalogue.objects,
        "virtual_modules": _virtual_modules(request["own_modules"]),
    }


def _virtual_modules(own_modules: list[str]) -> list[str]:
    """Modules without a file that the release registered under its own, as `six.moves` is."""
    own = set(own_modules)
    return sorted(
        name
        for name in list(sys.modules)
        if type(name) is str and name not in own and name.rpartition(".")[0] in own
    )


def import_all(
    names: list[str], fatal: dict[str, Any], journal: Journal, alterations: Alterations
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The modules that imported, and the failures of the rest, as in a fresh process for each.

    Parents come first in `names`.
    """
    modules: dict[str, Any] = {}
    failures: dict[str, Any] = {}
    for name in names:
        known = fatal.get(f"import {name}") or failures.get(name.rpartition(".")[0])
        if known:
            failures[name] = known
            continue
        if name not in sys.modules:
            journal.note("import", name)
        count = len(sys.modules)
        try:
            modules[name] = importlib.import_module(name)
        except BaseException as error:
            failures[name] = describe_failure(error)
        journal.leave_if_forked()
        if len(sys.modules) != count and name in failures:
            _forget_orphans(list(sys.modules)[count:])
        alterations.after_import(name)
    return modules, failures


def _forget_orphans(names: list[str]) -> None:
    """Drop submodules of a package that failed: they would go on to import without it."""
    for name in sorted(name for name in names if type(name) is str):
        parent = name.rpartition(".")[0]
        if parent and parent not in sys.modules:
            del sys.modules[name]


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
