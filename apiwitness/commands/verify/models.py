"""The answer of `verify`."""

from typing import Literal

from reconcile.symbols import Frozen

from ...findings.models import Standing


class Rebuilt(Frozen):
    """A published snapshot, beside the one taken again from its provenance."""

    file: str
    name: str
    version: str
    result: Literal["same", "differs", "unknown"]
    digest: str
    rebuilt_digest: str | None = None
    reason: str = ""
    setup: str = ""
    """The publisher's own code, which ran before the imports, here too."""


class Mismatch(Frozen):
    """A file that is not what the manifest says."""

    file: str
    message: str


class Verification(Frozen):
    """What `verify` found of a site."""

    site: str
    manifest_sha256: str | None = None
    files: int = 0
    snapshots: int = 0
    problems: tuple[Mismatch, ...] = ()
    unlisted: tuple[str, ...] = ()
    """Files in a site's folder of which its manifest says nothing."""
    rebuilt: tuple[Rebuilt, ...] | None = None

    @property
    def standing(self) -> Standing:
        """A snapshot that could not be rebuilt makes it unknown, never fine."""
        results = {rebuilt.result for rebuilt in self.rebuilt or ()}
        if self.problems or "differs" in results:
            return "wrong"
        return "unknown" if "unknown" in results else "fine"
