"""Follow references through the user's own modules and classes, until only libraries are left."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..reading.sources import read_source
from .conditions import as_condition
from .definitions import read_facts
from .references import CONDITIONS, FileFacts, Guard, Reference, UserClass
from .scopes import UNSET

OWN = frozenset({"file", "class", "super", "function", "constant"})
MOST_ANCESTORS = 100


class Linker:
    def __init__(self, project: Path, files: dict[Path, FileFacts]) -> None:
        """Modules that the files import are read too, for their names only."""
        self._project = project
        self._files = dict(files)
        self._homes = {cls: facts.path for facts in files.values() for cls in facts.classes}
        self._linked: dict[tuple[Reference, Path], Reference | None] = {}
        self._roots: dict[Path, Path] = {}
        self._exists: dict[Path, bool] = {}
        self._below: defaultdict[UserClass, set[str]] | None = None
        self._lineages: dict[UserClass, list[UserClass | Reference | None]] = {}

    def root_of(self, file: Path) -> Path:
        """The folder that absolute imports in a file start from."""
        if file not in self._roots:
            folder = file.parent
            while self._is_file(folder / "__init__.py") and folder.parent != folder:
                folder = folder.parent
            self._roots[file] = folder
        return self._roots[file]

    def link(self, reference: Reference | None, root: Path) -> Reference | None:
        if reference is None or reference is UNSET:
            return None
        key = reference, root
        if key not in self._linked:
            self._linked[key] = None  # a name that is defined by itself is unknown
            self._linked[key] = self._link(reference, root)
        return self._linked[key]

    def link_guard(self, guard: Guard, root: Path) -> Guard:
        if not guard.conditions:
            return guard
        return guard._replace(
            conditions=tuple(filter(None, (self._condition(c, root) for c in guard.conditions)))
        )

    def lineage(self, cls: UserClass) -> list[UserClass | Reference | None]:
        """The class and its bases in order: the user's, libraries', and None for unknown ones."""
        if cls not in self._lineages:
            lineage = self._lineages[cls] = [cls]
            for base in cls.bases:
                linked = _bare(self.link(base, self.root_of(self._homes[cls])))
                is_own = linked is not None and linked.op == "class"
                lineage += (
                    self.lineage(linked.arg)[:MOST_ANCESTORS]
                    if linked and is_own
                    else [linked if is_library(linked) else None]
                )
        return self._lineages[cls]

    def constructor(self, cls: UserClass) -> Reference | None:
        """The library's `__init__` that a user's class inherits as it is."""
        own = [base for base in self.lineage(cls) if isinstance(base, UserClass)]
        if any(base.decorated or "__new__" in base.members for base in own):
            return None
        inherited = self._member(self.lineage(cls), "__init__", on_instance=True)
        is_inherited = (
            inherited
            and inherited.op == "attribute"
            and inherited.base
            and inherited.base.op == "inherited"
        )
        return (
            inherited.base.then("constructor")
            if inherited and inherited.base and is_inherited
            else None
        )

    def _link(self, reference: Reference, root: Path) -> Reference | None:
        op = reference.op
        if op == "module":
            return self._module(reference, root)
        if op in OWN:
            return reference
        if op == "unbound":
            return self._unbound(reference.arg[0], reference.arg[1], root)
        if op in CONDITIONS:
            return self._condition(reference, root)
        if op == "either":
            first, second = (self.link(choice, root) for choice in reference.arg)
            condition = self._condition(reference.base, root)
            return condition.then("either", (first, second)) if condition else None
        base = self.link(reference.base, root)
        own = _bare(base)
        if base is None or own is None:
            return None
        if op == "settled":
            return base.settled()
        if own.op in OWN or (own.op == "instance" and own.base and own.base.op == "class"):
            return self._step(own, reference)
        return base.then(op, reference.arg)

    def _step(self, own: Reference, step: Reference) -> Reference | None:
        """One step from something that the user defined."""
        if own.op == "file":
            return self._in_module(own.arg, step.arg) if step.op == "attribute" else None
        if own.op == "function":
            result = (
                self.link(own.arg.result, self.root_of(own.arg.path)) if step.op == "call" else None
            )
            return (
                result if not own.arg.is_async else Reference("constant", arg=("awaitable", result))
            )
        if own.op == "constant":
            is_awaited = step.op == "await" and isinstance(own.arg, tuple)
            return own.arg[1] if is_awaited else None
        if own.op == "class" and step.op in ("call", "instance"):
            return own.then("instance")
        cls = own.base.arg if own.base else own.arg
        if step.op != "attribute":
            return None
        if (
            own.op == "instance"
            and step.arg not in cls.members
            and step.arg in self._added_below(cls)
        ):
            return None
        return self._member(
            self.lineage(cls)[own.op == "super" :], step.arg, on_instance=own.op != "class"
        )

    def _added_below(self, cls: UserClass) -> set[str]:
        """What only the user's subclasses of a class define, which its own methods may rely on."""
        if self._below is None:
            self._below = defaultdict(set)
            for subclass in list(self._homes):
                for base in self.lineage(subclass)[1:]:
                    if isinstance(base, UserClass):
                        self._below[base].update(subclass.members)
        return self._below[cls]

    def _member(
        self, lineage: list[UserClass | Reference | None], name: str, on_instance: bool
    ) -> Reference | None:
        own = [base for base in lineage if isinstance(base, UserClass)]
        others = [base for base in lineage if not isinstance(base, UserClass)]
        for base in lineage:
            if isinstance(base, UserClass) and name in base.members:
                value = self.link(base.members[name], self.root_of(self._homes[base]))
                if value and value.op == "function" and value.arg.is_property:
                    return self._step(value, Reference("call"))
                return value
            if not isinstance(base, UserClass):
                if base is None or not on_instance:
                    return None
                is_open = len(others) > 1 or any(
                    {name, "__getattr__"} & cls.members.keys() for cls in own
                )
                inherited = base.settled().then("inherited", is_open)
                return inherited and inherited.then("attribute", name)
        return None

    def _module(self, reference: Reference, root: Path) -> Reference | None:
        parts = reference.arg.split(".")
        for folder in (root, self._project, self._project / "src"):
            top = folder / parts[0]
            # A plain folder counts only if it has the module, or any data folder would shadow a
            # library.
            if self._file_of(top) or (len(parts) > 1 and self._file_of(folder.joinpath(*parts))):
                return Reference("file", arg=folder.joinpath(*parts))
        return reference

    def _file_of(self, module: Path) -> Path | None:
        return next(filter(self._is_file, (module / "__init__.py", Path(f"{module}.py"))), None)

    def _is_file(self, path: Path) -> bool:
        if path not in self._exists:
            self._exists[path] = os.path.isfile(path)
        return self._exists[path]

    def _in_module(self, module: Path, name: str) -> Reference | None:
        file = self._file_of(module)
        facts = self._facts(file) if file else FileFacts(module)
        root = self.root_of(file or module)
        if name in facts.names and (value := self.link(facts.names[name], root)):
            return value
        if self._file_of(module / name) or os.path.isdir(module / name):
            return Reference("file", arg=module / name)
        if name in facts.names or not facts.stars:
            return None
        return self.link(Reference("unbound", arg=(name, tuple(facts.stars))), root)

    def _facts(self, file: Path) -> FileFacts:
        if file not in self._files:
            try:
                self._files[file] = read_facts(read_source(file))
            except RecursionError:
                self._files[file] = FileFacts(file)
            self._homes.update(dict.fromkeys(self._files[file].classes, file))
        return self._files[file]

    def _unbound(self, name: str, stars: tuple[Reference, ...], root: Path) -> Reference | None:
        origins = [origin for star in reversed(stars) if (origin := _bare(self.link(star, root)))]
        for origin in origins:
            if origin.op == "file" and (value := self._in_module(origin.arg, name)):
                return value
        libraries = tuple(origin.arg for origin in origins if origin.op == "module")
        return Reference("unbound", arg=(name, libraries)) if libraries or not stars else None

    def _condition(self, condition: Reference | None, root: Path) -> Reference | None:
        """None for a condition that turns out to have nothing to do with any library's release."""
        if condition is None:
            return None
        if condition.op == "works":
            linked = (
                (self.link(reference, root), arguments) for reference, arguments in condition.arg
            )
            tried = tuple(pair for pair in linked if is_library(pair[0]))
            return condition._replace(arg=tried) if tried else None
        if condition.op in ("and", "or"):
            parts = tuple(self._condition(part, root) for part in condition.arg)
            return condition._replace(arg=parts) if any(parts) else None
        if condition.op == "not":
            inner = self._condition(condition.base, root)
            return inner and inner.then("not")
        if condition.op in ("compare", "opaque"):
            subject = self.link(condition.base, root)
            return condition._replace(base=subject) if is_library(subject) else None
        flag = as_condition(_bare(self.link(condition, root)))
        return flag if flag and flag.op in CONDITIONS else None


def is_library(reference: Reference | None) -> bool:
    return reference is not None and any(True for _ in origins_of(reference))


def origins_of(reference: Reference) -> Iterator[str]:
    """The modules that a linked reference starts from; "" for a bare name in an example."""
    while reference.base is not None and reference.op != "either":
        reference = reference.base
    if reference.op == "module":
        yield reference.arg
    elif reference.op == "unbound":
        yield from reference.arg[1] or [""]
    elif reference.op == "either":
        for choice in filter(None, reference.arg):
            yield from origins_of(choice)


def _bare(reference: Reference | None) -> Reference | None:
    while reference is not None and reference.op == "settled":
        reference = reference.base
    return reference
