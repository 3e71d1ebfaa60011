"""A name or keyword that is asked about, and how it stands in one release."""

from dataclasses import dataclass

from reconcile.api import Api, Presence
from reconcile.keywords import bodies_of, treatment_of
from reconcile.symbols import Symbol

from .evidence import statements
from .evidence.statements import Statement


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
        if treatment == "taken":
            return "absent" if self._only_raises(symbol, api) else "present"
        if treatment != "unknown":
            return "absent"
        # A decorator may take the keyword before the function sees it.
        is_handled = any(statement.deprecates for statement in self.statements(api))
        return "present" if is_handled else "unknown" if symbol.parameters is None else "absent"

    def is_in(self, api: Api) -> bool | None:
        """`presence`, as a search asks for it: None where it is unknown."""
        presence = self.presence(api)
        return None if presence == "unknown" else presence == "present"

    def owner(self, api: Api) -> Symbol | None:
        """The module or class that it is reached through."""
        return api.resolve(self.path.rpartition(".")[0]).symbol

    def statements(self, api: Api) -> list[Statement]:
        """What the release says of it."""
        if self.parameter is None:
            return statements.of_name(self.path, api)
        callee = api.resolve(self.path).symbol
        return statements.of_keyword(self.parameter, callee, api, self.owner(api)) if callee else []

    def is_deprecated(self, api: Api) -> bool:
        """Whether the release has it, and marks it as on its way out."""
        symbol = api.resolve(self.path).symbol
        is_marked = self.parameter is None and symbol is not None and bool(symbol.deprecation)
        return self.presence(api) == "present" and (
            is_marked or any(statement.deprecates for statement in self.statements(api))
        )

    def _only_raises(self, callee: Symbol, api: Api) -> bool:
        bodies = bodies_of(callee, api, self.owner(api))
        sources = {n.source for b in bodies for n in b.notices if n.about == (self.parameter,)}
        is_named = any(self.parameter in p.keywords for p in callee.parameters or ())
        return not is_named and sources - {"docstring"} == {"error"}
