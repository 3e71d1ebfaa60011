"""Script entry: ``python introspect/__main__.py REQUEST.json``."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys

# A private name, since the release may have a package called `introspect` of its own.
PACKAGE = "_apiwitness_introspect"


def main() -> None:
    """Load this package under a private name, and carry out the request."""
    folder = os.path.dirname(os.path.abspath(__file__))
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    sys.path[:] = [
        entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)
    ]
    importlib.import_module(PACKAGE + ".tasks").perform(sys.argv.pop(1))


if __name__ == "__main__":
    main()
