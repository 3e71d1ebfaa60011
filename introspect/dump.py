"""Import a release's modules and describe what is in them."""

from __future__ import annotations

import sys
from typing import Any

from .alterations import Alterations
from .expired import expired_attributes
from .failures import describe_failure
from .importing import import_all
from .journal import Journal
from .lazy import LazyNames
from .namespaces import describe_namespace
from .objects import Catalogue


def dump_release(request: dict[str, Any], journal: Journal) -> dict[str, Any]:
    """The live testimony.

    `request["fatal"]` maps the steps that ended an earlier attempt to their failure.
    """
    fatal = request["fatal"]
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
    for name, module in modules.items():
        if f"touch {name}" not in fatal:
            journal.note("touch", name)
            answers[name] = lazy_names.ask(module, alterations.of(module))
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
