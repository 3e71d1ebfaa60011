"""Turn the names in notices and delegations into paths that mean the same from anywhere."""

import builtins

from .namespaces import Namespaces
from .syntax import OMITTED, Data, compact

UNTELLING = ("category", "stacklevel")


class Pointers:
    """Links what points from a name to its successor."""

    def __init__(self, namespaces: Namespaces) -> None:
        self._namespaces = namespaces

    def notice(self, notice: Data, module: str, owner: Data | None) -> Data:
        """The notice, with each argument under the name of the parameter that takes it."""
        given = dict(notice.get("arguments", {}))
        for key, name in notice.get("objects", {}).items():
            is_category = name.endswith("Warning")
            given.update({} if is_category else {key: self._path(name, module, owner) or OMITTED})
        names = dict(enumerate(self._positional_names(notice["by"], module)))
        arguments = {
            names.get(int(key), key) if key.isdecimal() and len(key) < 3 else key: value
            for key, value in given.items()
        }
        return compact(
            {
                **{key: notice.get(key) for key in ("source", "about", "conditional")},
                "by": notice["by"].rpartition(".")[2],
                "arguments": {k: v for k, v in arguments.items() if k not in UNTELLING},
            }
        )

    def delegation(self, delegation: Data, module: str) -> Data | None:
        """The delegation with its target's path; None if that is not known."""
        first, dot, rest = delegation["target"].partition(".")
        if first in ("self", "cls", "super"):
            target = f"{'super' if first == 'super' else 'self'}.{rest}" if rest else None
        elif imported := delegation.get("import"):
            parts = self._namespaces.absolute(module, imported), imported.get("name")
            target = ".".join(filter(None, parts)) + dot + rest
        else:
            target = self._path(delegation["target"], module, None)
        return {"target": target, "arguments": delegation["arguments"]} if target else None

    def _path(self, name: str, module: str, owner: Data | None) -> str | None:
        first = name.partition(".")[0]
        if owner and first in owner.get("members", ()):
            return f"{module}.{owner['name']}.{name}"
        if first in self._namespaces.bindings(module):
            return f"{module}.{name}"
        if hasattr(builtins, first):
            return None if first.startswith("_") else f"builtins.{name}"
        return f"{module}.{name}" if module in self._namespaces.unlisted else None

    def _positional_names(self, callee: str, module: str) -> list[str]:
        targets = self._namespaces.resolve(module, callee) if callee else []
        definition = (targets[0].definition if targets else None) or {}
        is_class = definition.get("kind") == "class"
        function = (
            definition.get("members", {}).get("__init__", [{}])[-1] if is_class else definition
        )
        names = [p["name"] for p in function.get("parameters", ()) if p["kind"].startswith("pos")]
        return names[1:] if names[:1] in (["self"], ["cls"]) else names
