"""uv.lock, which covers every platform, and so is walked from the project as `uv sync` would."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from packaging.utils import canonicalize_name

from ..models import Table, table_at
from ..origins import FROM_FOLDER, OWN_PROJECT, Index, Origin, anchored
from ..pythons import applies
from ..references import locked_repository, origin_in
from ..tools.uv import is_default_group
from .models import PACKAGE_TABLES, Context, Locked, LockFile, LockFormat, check_version, split


class _Choice(NamedTuple):
    """A member of the workspace, or an extra or a group of one."""

    kind: str
    member: str
    name: str = ""

    @property
    def marker(self) -> str:
        """The made-up extra by which the lock's markers test for it."""
        return f"{self.kind}-{len(self.member)}-{self.member}-{self.name}".rstrip("-")


def _read(data: Table, context: Context) -> LockFile:
    check_version(data.get("version", 1), range(1, 2))
    packages = data.get("package", [])
    members = table_at(data, "manifest").get("members", ())
    roots = [p for p in packages if p["name"] in members or _is_top(p)]
    own = {id(root) for root in roots}
    locked = {id(package): _locked(package, id(package) in own, context) for package in packages}
    choices = dict(_choices(data, sorted(roots, key=_is_top, reverse=True)))
    if not choices:  # nothing says what asks for them
        choices[_Choice("project", "")] = [{"name": package["name"]} for package in packages]

    def reached(chosen: list[_Choice]) -> set[int]:
        edges = [edge for choice in chosen for edge in choices[choice]]
        return _walk(packages, edges, roots, context.python, [choice.marker for choice in chosen])

    def is_optional(choice: _Choice) -> bool:
        return choice.kind == "group" and not is_default_group(choice.name, context.pyproject)

    # Which extras were installed the lock cannot say, so all are taken. In a conflict they yield
    # to what uv installs unasked.
    ordered = sorted(choices, key=lambda choice: (is_optional(choice), choice.kind == "extra"))
    dropped = _in_conflict(data, ordered)
    chosen = [choice for choice in ordered if choice not in dropped and not is_optional(choice)]
    taken = reached(chosen)
    lock = split((package, identity in taken) for identity, package in locked.items())
    lock.requested = {canonicalize_name(e["name"]) for choice in chosen for e in choices[choice]}
    for choice in (choice for choice in ordered if choice not in chosen):
        member = _Choice("project", choice.member)
        found = reached([choice, *([member] if member in choices else [])])
        added = (package for identity, package in locked.items() if identity in found)
        label = f"{choice.kind} '{choice.name or choice.member}'"
        lock.pass_over(label, added, conflicts=choice in dropped)
    return lock


def _is_top(package: Table) -> bool:
    return "." in (table_at(package, "source").get(key) for key in ("editable", "virtual"))


def _choices(data: Table, roots: list[Table]) -> Iterator[tuple[_Choice, list[Table]]]:
    """Each with the edges to what it needs."""
    for root in roots:
        yield _Choice("project", root["name"]), root.get("dependencies", [])
        for kind, key in (("group", "dev-dependencies"), ("extra", "optional-dependencies")):
            for name, edges in table_at(root, key).items():
                yield _Choice(kind, root["name"], name), edges
    # A script, or a root that is no package, keeps its needs in the manifest, as requirements.
    if requirements := table_at(data, "manifest").get("requirements"):
        yield _Choice("project", ""), _as_edges(requirements)
    for group, requirements in table_at(data, "manifest", "dependency-groups").items():
        yield _Choice("group", "", group), _as_edges(requirements)


def _as_edges(requirements: Iterable[Table]) -> list[Table]:
    return [{**requirement, "extra": requirement.get("extras", [])} for requirement in requirements]


def _in_conflict(data: Table, ordered: list[_Choice]) -> set[_Choice]:
    """The choices that an earlier one excludes, and those of a member that is excluded."""
    conflicts = [set(map(_choice_in, items)) for items in data.get("conflicts", [])]
    dropped: set[_Choice] = set()
    for choice in ordered:
        if _Choice("project", choice.member) in dropped:
            dropped.add(choice)
        elif choice not in dropped:
            dropped.update(*(others - {choice} for others in conflicts if choice in others))
    return dropped


def _choice_in(item: Table) -> _Choice:
    kind = next((kind for kind in ("group", "extra") if kind in item), "project")
    return _Choice(kind, item.get("package", ""), item.get(kind, ""))


def _walk(
    packages: list[Table], edges: list[Table], roots: list[Table], python: str, extras: list[str]
) -> set[int]:
    """The identities of the packages that the edges lead to here."""
    by_name: defaultdict[str, list[Table]] = defaultdict(list)
    for package in packages:
        by_name[package["name"]].append(package)
    seen = {(id(root), "") for root in roots}
    for edge in edges:
        if not applies(edge.get("marker"), python, extras):
            continue
        found = [
            package
            for package in by_name[edge["name"]]
            if all(edge.get(k, package.get(k)) == package.get(k) for k in ("version", "source"))
        ]
        for package in found:
            forks = package.get("resolution-markers") if len(found) > 1 else None
            if forks and not any(applies(marker, python, extras) for marker in forks):
                continue
            lists = {"": package.get("dependencies", [])}
            lists |= table_at(package, "optional-dependencies")
            for extra in ("", *edge.get("extra", ())):
                if (id(package), extra) not in seen:
                    seen.add((id(package), extra))
                    edges += lists.get(extra, [])
    return {identity for identity, _ in seen}


def _locked(package: Table, is_own: bool, context: Context) -> Locked:
    source = table_at(package, "source")
    files = [*package.get("wheels", []), package.get("sdist", {})]
    origin: Origin | None = None
    if is_own:
        origin = OWN_PROJECT.at((origin_in(source, context.folder) or OWN_PROJECT).location)
    elif "registry" in source:
        # A flat folder has its files right in it, and a simple index in a folder for each name.
        is_flat = any("/" not in file.get("path", "/") for file in files)
        origin = Index(anchored(source["registry"], context.folder), flat=is_flat, explicit=True)
    elif "git" in source:
        origin = locked_repository(source["git"], context.folder)
    elif source:
        origin = origin_in(source, context.folder) or FROM_FOLDER
    hashes = [file.get("hash", "") for file in files]
    return Locked(package["name"], package.get("version"), origin, hashes)


FORMAT = LockFormat(
    "uv.lock",
    sign=rf"{PACKAGE_TABLES}|\A\s*+version = \d++\n(revision = \d++\n)?requires-python =",
    recognises=lambda data: "package" in data or {"version", "requires-python"} <= data.keys(),
    pythons=lambda data: data.get("requires-python"),
    read=_read,
)
