"""Link the files' summaries into one index, in which names refer to numbered definitions."""

import ast
import builtins
import functools
from collections.abc import Iterator

from .constants import Constants, parse_expression
from .namespaces import STUB, Namespaces, Target
from .reach import Reach
from .syntax import OMITTED, Data, compact, dotted, last_name, string_of

SELF = "self"
# The value is still an instance of the first argument.
TRANSPARENT = frozenset({"Optional", "Annotated", "ClassVar", "Final", "Required", "NotRequired"})
COPIED = (
    *("kind", "name", "line", "first_line", "doc", "decorators", "annotation", "call", "default"),
    *("deprecated", "unassigned", "overload", "returns_awaitable", "assigns_unknown", "dynamic"),
    *("stub", "raises", "filled", "instances_filled", "calls", "keyword_moves", "twins"),
)
DEEPEST_ALIAS = 5

WARNING_OPTIONS = ("category", "stacklevel")


def link(modules: dict[str, Data]) -> Data:
    """The static testimony, from each module's summaries."""
    linker = _Linker(modules)
    reach = Reach(modules, linker.namespaces, linker.class_of)
    linked = {name: {**linker.link_module(name), **reach.of_module(name)} for name in modules}
    linker.finish()
    return {"modules": linked, "definitions": linker.definitions, **reach.of_release()}


def _promised(summaries: dict[str, Data]) -> Iterator[str]:
    """The attributes that a stub gives a class and its source does not: compiled code sets them."""
    written = summaries.get("source", {}).get("bindings", {})
    for name, declared in summaries.get(STUB, {}).get("bindings", {}).items():
        for cls in written.get(name, ()):
            known = {*cls.get("members", ()), *cls.get("assigned", ())}
            for member, bindings in declared[0].get("members", {}).items():
                is_data = bindings[0]["kind"] == "attribute"
                if cls["kind"] == "class" and is_data and member not in known:
                    yield member


class _Linker:
    def __init__(self, modules: dict[str, Data]) -> None:
        self.definitions: list[Data] = []
        self._modules = modules
        self.namespaces = Namespaces(modules)
        self._constants = Constants(self.namespaces)
        self._successors = _SuccessorPaths(self.namespaces)
        self._positions: dict[int, int] = {}
        self._waiting: list[tuple[Data, str, Data]] = []
        self._owners: dict[int, Data] = {}
        for module in modules.values():
            for role, summary in module["summaries"].items():
                self._note_owners(summary.get("bindings", {}), None, is_stub=role == STUB)

    def _note_owners(
        self, bindings: dict[str, list[Data]], owner: Data | None, is_stub: bool
    ) -> None:
        for name, alternatives in bindings.items():
            for binding in alternatives:
                if binding["kind"] != "import":
                    binding.setdefault("name", name)
                    binding["stub"] = is_stub
                if owner:
                    self._owners[id(binding)] = owner
                    binding["owner_bases"] = owner.get("bases")
                self._note_owners(binding.get("members", {}), binding, is_stub)

    def link_module(self, name: str) -> Data:
        files = self._modules[name]
        summary = files["summaries"].get("source") or files["summaries"].get(STUB) or {}
        names = {}
        for bound, bindings in self.namespaces.bindings(name).items():
            kept = [binding for binding in bindings if binding.get("when") != "deleted"]
            if kept:
                first = next((binding for binding in kept if not binding.get("stub")), kept[0])
                names[bound] = {
                    "candidates": [self._refer(t) for t in self.namespaces.lookup(name, bound)],
                    "imported": first["kind"] == "import",
                    "used": first.get("used", False),
                    "explicit": first.get("explicit", False),
                }
        exports, complete = self.namespaces.exports(name)
        return {
            "file": files.get("source") or files.get("stub"),
            "names": names,
            "exports": exports if complete else None,
            "unlisted": self.namespaces.unlisted.get(name),
            "notices": [self._successors.notice(n, name, None) for n in summary.get("notices", ())],
            "stored": sorted({*summary.get("stored", ()), *_promised(files["summaries"])}) or None,
            **{
                key: summary.get(key) for key in ("doc", "deprecated", "error", "removed", "raises")
            },
        }

    def finish(self) -> None:
        while self._waiting:
            definition, module, linked = self._waiting.pop()
            linked.update(compact(self._link_definition(definition, module)))

    def _refer(self, target: Target) -> Data:
        if target.definition is None:
            return compact({target.kind: target.name, "when": target.when})
        return {"definition": self._position(target), **compact({"when": target.when})}

    def _position(self, target: Target) -> int:
        assert target.definition is not None
        if id(target.definition) not in self._positions:
            self._positions[id(target.definition)] = len(self.definitions)
            self.definitions.append({})
            self._waiting.append((target.definition, target.name, self.definitions[-1]))
        return self._positions[id(target.definition)]

    def _link_definition(self, definition: Data, module: str) -> Data:
        owner = self._owners.get(id(definition))
        linked = {key: definition[key] for key in COPIED if key in definition}
        linked.update(
            module=module, file=self._modules[module][STUB if definition.get("stub") else "source"]
        )
        if owner:
            linked["owner"] = owner["name"]
        if notices := definition.get("notices"):
            linked["notices"] = [self._successors.notice(n, module, owner) for n in notices]
        if delegation := definition.get("delegation"):
            linked["delegation"] = self._successors.delegation(delegation, module)
        if definition["kind"] == "class":
            return {**linked, **self._link_class(definition, module)}
        sources = [definition.get("annotation") or definition.get("made_by") or "?"]
        linked["instance_of"] = self._instance_of(sources, module, owner)
        if "default" in definition:
            linked.update(self._constants.describe(definition["default"], module, owner))
        linked["parameters"] = self._link_parameters(definition, module, owner)
        linked["overloads"] = definition.get("overloads")
        if keywords := definition.get("keywords"):
            forwards = [self._link_forward(forward, module) for forward in keywords["forwards"]]
            linked["keywords"] = {**keywords, "forwards": forwards}
        return linked

    def _link_parameters(self, function: Data, module: str, owner: Data | None) -> list[Data]:
        return [
            {**parameter, **self._constants.describe(parameter["default"], module, owner)}
            if "default" in parameter
            else parameter
            for parameter in function.get("parameters", [])
        ]

    def _link_class(self, cls: Data, module: str) -> Data:
        members = {
            name: [
                self._refer(target)
                for binding in reversed(bindings)
                for target in self.namespaces.follow(module, binding, cls)
            ]
            for name, bindings in cls.get("members", {}).items()
            if bindings[-1].get("when") != "deleted"
        }
        assigned = {
            name: {
                **found,
                "instance_of": self._instance_of(
                    [found["annotation"]] if "annotation" in found else found.get("sources", []),
                    module,
                    cls,
                ),
            }
            for name, found in cls.get("assigned", {}).items()
        }
        bases = []
        for base in cls.get("bases", []):
            resolved = self.namespaces.resolve(module, base, self._owners.get(id(cls)))
            targets = [target for target in resolved if target.definition is not cls]
            bases.append(self._refer(targets[0]) if targets else {"foreign": base})
        return {"members": members, "assigned": assigned, "bases": bases}

    def _link_forward(self, forward: Data, module: str) -> Data:
        callee = forward.get("callee", "")
        receiver, _, method = callee.partition(".")
        linked = {"always": forward.get("always", False)}
        if receiver in ("super", "self", "cls"):
            through = "super" if receiver == "super" else SELF
            return {**linked, through: method} if method.isidentifier() else linked
        targets = self.namespaces.resolve(module, callee) if callee else []
        if targets and targets[0].definition and not targets[0].when:
            return {**linked, "definition": self._position(targets[0])}
        return linked

    def _instance_of(self, sources: list[str], module: str, owner: Data | None) -> Data | None:
        if (target := self.class_of(sources, module, owner)) is None:
            return None
        return {SELF: True} if target.kind == SELF else {"definition": self._position(target)}

    def class_of(
        self, sources: list[str], module: str, owner: Data | None, depth: int = DEEPEST_ALIAS
    ) -> Target | None:
        """The release's one class that all of these type expressions name, None aside."""
        names = {name for text in sources for name in _named_classes(text)}
        if len(names) != 1 or (name := names.pop()) is None:
            return None
        if name.rpartition(".")[2] == "Self":
            return Target(SELF, module)
        # A field may share its type's name, so the module is asked before the class.
        targets = self.namespaces.resolve(module, name) or self.namespaces.resolve(
            module, name, owner
        )
        if not targets or (definition := targets[0].definition) is None:
            return None
        if definition["kind"] == "class":
            return targets[0]
        is_alias = definition.get("annotation", "TypeAlias").endswith("TypeAlias")
        if is_alias and depth and len(targets) == 1 and "default" in definition:
            return self.class_of([definition["default"]], targets[0].name, None, depth - 1)
        return None


@functools.lru_cache(maxsize=20_000)
def _named_classes(text: str) -> list[str | None]:
    return _class_names(parse_expression(text))


def _class_names(node: ast.expr | None) -> list[str | None]:
    if (quoted := string_of(node)) is not None:
        return _class_names(parse_expression(quoted))
    if isinstance(node, ast.Constant) and node.value is None:
        return []
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        return _class_names(node.left) + _class_names(node.right)
    if not isinstance(node, ast.Subscript):
        return [dotted(node)]
    arguments = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if last_name(node) == "Union":
        return [name for argument in arguments for name in _class_names(argument)]
    return _class_names(
        arguments[0] if last_name(node) in TRANSPARENT and arguments else node.value
    )


class _SuccessorPaths:
    """Turns the names in notices and delegations into paths that mean the same from anywhere."""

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
                "arguments": {k: v for k, v in arguments.items() if k not in WARNING_OPTIONS},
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
