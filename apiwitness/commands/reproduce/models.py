"""The answer of `reproduce`."""

from reconcile.symbols import Frozen

from ...environments.specs import Side
from ...findings.models import Standing


class Reproduction(Frozen):
    """An environment that was built again here."""

    environment: Side
    folder: str
    python: str
    packages: dict[str, str]
    added: tuple[str, ...]
    """Dependencies that the spec left out."""
    mismatches: tuple[str, ...]
    activate: str

    @property
    def standing(self) -> Standing:
        """Wrong if the environment is not all as asked."""
        return "wrong" if self.mismatches else "fine"
