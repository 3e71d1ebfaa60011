"""uv.lock, which covers every platform, and so is walked from the project as `uv sync` would."""

from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import parse_qsl, urlsplit

from packaging.utils import canonicalize_name

from ..markers import applies
from ..models import Table, table_at
from ..origins import FROM_FOLDER, OWN_PROJECT, Index, Origin, anchored
from ..references import origin_in
from .models import Context, Locked, LockFile, LockFormat, split

# An extra or a group of a member: its kind, the member's name, and its own.
Choice = tuple[str, str, str]
KINDS = ("group", "extra")


def _read(data: Table, context: Context) -> LockFile:
    packages = data.get("package", [])
    members = table_at(data, "manifest").get("members", ())
    roots = [
        package
        for package in packages
        if package["name"] in members
        or "." in (table_at(package, "source").get(key) for key in ("editable", "virtual"))
    ]
    choices = dict(_choices(roots, context))
    dropped = _in_conflict(data, choices)
    edges = [edge for root in roots for edge in root.get("dependencies", [])]
    edges += [
        edge for choice, listed in choices.items() if choice not in dropped for edge in listed
    ]
    # A root that is no package keeps its groups in the manifest, as requirements.
    for group, listed in table_at(data, "manifest", "dependency-groups").items():
        if _is_default(group, context):
            edges += [{**edge, "extra": edge.get("extras", [])} for edge in listed]
    requested = {str(canonicalize_name(edge["name"])) for edge in edges}
    active = [
        f"{kind}-{len(member)}-{member}-{name}" for kind, member, name in choices.keys() - dropped
    ]
    edges = edges if roots or edges else [{"name": package["name"]} for package in packages]
    reached = _walk(packages, edges, roots, context.python, active)
    own = {id(root) for root in roots}
    lock = split((_locked(p, id(p) in own, context), id(p) in reached) for p in packages)
    lock.requested = requested
    lock.notes = [
        f"The {kind} '{name}' conflicts with another, and was left out."
        for kind, name in sorted({(kind, name) for kind, _, name in dropped})
    ]
    return lock


def _choices(roots: list[Table], context: Context) -> Iterator[tuple[Choice, list[Table]]]:
    """Which extras were installed the lock cannot say, so all are taken."""
    for root in roots:
        for group, edges in table_at(root, "dev-dependencies").items():
            if _is_default(group, context):
                yield ("group", root["name"], group), edges
        for extra, edges in table_at(root, "optional-dependencies").items():
            yield ("extra", root["name"], extra), edges


def _is_default(group: str, context: Context) -> bool:
    defaults = table_at(context.pyproject, "tool", "uv").get("default-groups", ["dev"])
    return defaults == "all" or any(canonicalize_name(name) == group for name in defaults)


def _in_conflict(data: Table, choices: dict[Choice, list[Table]]) -> set[Choice]:
    """The choices that an earlier one excludes. Groups go first, as uv installs them unasked."""
    conflicts = [
        {(kind, item["package"], item[kind]) for item in items for kind in KINDS if kind in item}
        for items in data.get("conflicts", [])
    ]
    dropped: set[Choice] = set()
    for choice in sorted(choices, key=lambda choice: KINDS.index(choice[0])):
        if choice not in dropped:
            dropped.update(*(others - {choice} for others in conflicts if choice in others))
    return dropped.intersection(choices)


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
        url = urlsplit(source["git"])
        query = dict(parse_qsl(url.query))
        place = {"git": url._replace(query="", fragment="").geturl(), "revision": url.fragment}
        origin = origin_in({**query, **place, "branch": None}, context.folder)
    elif source:
        origin = origin_in(source, context.folder) or FROM_FOLDER
    hashes = [file.get("hash", "") for file in files]
    return Locked(package["name"], package.get("version"), origin, hashes)


FORMAT = LockFormat(
    "uv.lock",
    recognises=lambda data: "package" in data or {"version", "requires-python"} <= data.keys(),
    pythons=lambda data: data.get("requires-python"),
    read=_read,
)
