"""Keep a user's own `reconcile` module apart from ours.

Where that name means something else, ours is loaded under a private one, and only our own modules
are sent there. The user's `import reconcile` still gives theirs. The two witnesses need none of
this, since they are run by their paths.
"""

import os
import sys


def keep_apart(package: str) -> None:
    """Step in if `import reconcile` would not give the one beside the `package` folder."""
    ours = os.path.join(os.path.dirname(package), "reconcile", "__init__.py")
    if "reconcile" in sys.modules:
        found = getattr(sys.modules["reconcile"], "__file__", None)
    else:
        specs = (f.find_spec("reconcile", None) for f in sys.meta_path if hasattr(f, "find_spec"))
        found = next((spec.origin for spec in specs if spec), ours)
    if found != ours and os.path.realpath(found or "") != os.path.realpath(ours):
        from .finder import OwnModules

        sys.meta_path.insert(0, OwnModules(ours))
