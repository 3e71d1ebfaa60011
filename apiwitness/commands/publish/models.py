"""The answer of `publish`."""

from reconcile.symbols import Frozen


class PublishedPackage(Frozen):
    """One package on a site."""

    name: str
    window: str | None
    judged: bool
    """Whether a run has given its releases verdicts."""
    releases: int
    snapshots: int
    new: int
    """Snapshots that the site did not have."""
    page: str
    badge: str


class Publication(Frozen):
    """A site as `publish` left it."""

    folder: str
    packages: tuple[PublishedPackage, ...]
    files: int
    bytes: int
    manifest_sha256: str
