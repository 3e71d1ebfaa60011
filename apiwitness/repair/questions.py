"""A name or keyword that is asked about, and how it stands in one release."""

from dataclasses import dataclass

from reconcile.api import Api, Presence
from reconcile.keywords import treatment_of
from reconcile.symbols import Symbol


@dataclass(frozen=True)
class Sought:
    """A dotted path, or one keyword of what that path names."""

    path: str
    parameter: str | None = None

    def presence(self, api: Api) -> Presence:
        """Whether the release shows it. A name that it only might make at run time is absent."""
        found = api.resolve(self.path)
        symbol = found.symbol
        if found.presence == "unknown" and not (symbol and symbol.exists):
            return "absent" if found.doubt in ("served", "assigned") else "unknown"
        if found.presence == "absent" or (symbol and symbol.says_removed):
            return "absent"
        if self.parameter is None:
            return "present"
        if symbol is None:
            return "unknown"
        treatment = treatment_of(self.parameter, symbol, api, self.owner(api))
        if treatment == "unknown":
            return "unknown"
        return "present" if treatment == "taken" else "absent"

    def owner(self, api: Api) -> Symbol | None:
        """The module or class that it is reached through."""
        return api.resolve(self.path.rpartition(".")[0]).symbol
