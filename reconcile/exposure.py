"""Symbols as a reader of the package's manual would know them."""

from .api import Api
from .symbols import Symbol


def as_users_see_them(api: Api) -> dict[str, Symbol]:
    """By key, with a private base's members filed under the first public class that has them."""
    symbols = dict(api.symbols)
    for cls in sorted(
        (s for s in api.public if s.kind == "class"), key=lambda cls: len(cls.ancestors)
    ):
        for name, member in api.members(cls).items():
            if not symbols[member.key].public and name[0] != "_" and member.kind != "class":
                symbols[member.key] = member.model_copy(
                    update={"key": f"{cls.key}.{name}", "public": True}
                )
    return symbols
