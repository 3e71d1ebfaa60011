"""Import every public module, and write down the signature of each name and method."""

import contextlib
import importlib
import inspect
import json
import pkgutil
import sys


def signature_of(value: object) -> str | None:
    with contextlib.suppress(Exception):
        return str(inspect.signature(value))
    return None


def main(root: str, output: str) -> None:
    package = importlib.import_module(root)
    walked = pkgutil.walk_packages(package.__path__, f"{root}.", onerror=lambda _: None)
    found = {}
    for name in [root, *(module.name for module in walked if "._" not in module.name)]:
        with contextlib.suppress(Exception):
            module = importlib.import_module(name)
            for export in getattr(module, "__all__", ()):
                value = getattr(module, export)
                found[f"{name}.{export}"] = signature_of(value)
                for member, attribute in vars(value).items() if inspect.isclass(value) else ():
                    found[f"{name}.{export}.{member}"] = signature_of(attribute)
    with open(output, "w", encoding="utf-8") as stream:
        json.dump(found, stream)


main(*sys.argv[1:])
