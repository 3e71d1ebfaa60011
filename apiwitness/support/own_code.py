"""Where apiwitness's own code is, and a hash of the part that decides what a snapshot says."""

import functools
import hashlib
from pathlib import Path

# The four packages are installed side by side.
OWN_PACKAGES = Path(__file__).resolve().parents[2]
MAKERS = (
    "introspect/*.py",  # not reporting/, which runs in the user's tests and makes no snapshot
    "static_index/**/*.py",
    "reconcile/join/**/*.py",
    "reconcile/api.py",
    "reconcile/hierarchy.py",
    "reconcile/outlines.py",
    "reconcile/partial.py",
    "reconcile/paths.py",
    "reconcile/serialization.py",
    "reconcile/signatures.py",
    "reconcile/snapshot.py",
    "reconcile/symbols.py",
    "reconcile/versions.py",
    "apiwitness/environments/distribution.py",
    "apiwitness/environments/standard.py",
    "apiwitness/snapshots/sandbox/witnesses.py",
    "apiwitness/snapshots/any_build.py",
    "apiwitness/snapshots/partial.py",
)


@functools.cache
def maker() -> str:
    """A hash of the code that decides what a snapshot says."""
    return hash_of(*MAKERS)[:16]


@functools.cache
def hash_of(*patterns: str) -> str:
    """A hash of our own source files that match."""
    files = [path for pattern in patterns for path in sorted(OWN_PACKAGES.glob(pattern))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
