"""The standard tables of pyproject.toml, and the build back ends' ways to fill them."""

from pathlib import Path

from packaging.dependency_groups import DependencyGroupResolver
from packaging.utils import canonicalize_name

from ..models import Manifest, Table, role_of_extra, table_at
from .pip import add_file, add_line, add_lines


def read_standard(found: Manifest, data: Table, file: Path) -> None:
    """Add `[project]` and `[dependency-groups]`."""
    project, flit = table_at(data, "project"), table_at(data, "tool", "flit", "metadata")
    with found.reading(file, "'requires-python'"):
        found.limit_python((flit | project).get("requires-python", ""))
    add_lines(found, project.get("dependencies", flit.get("requires", [])), "shipped", file)
    extras = table_at(project, "optional-dependencies") or table_at(flit, "requires-extra")
    for extra, lines in extras.items():
        add_lines(found, lines, role_of_extra(extra), file, canonicalize_name(extra))
    with found.reading(file, "the table of dynamic dependencies"):
        _read_dynamic(found, table_at(data, "tool"), file)
    groups = table_at(data, "dependency-groups")
    with found.reading(file, "[dependency-groups]"):
        resolver = DependencyGroupResolver(groups)
        for group, entries in groups.items():
            lines = [entry for entry in entries if isinstance(entry, str)]
            # PDM writes `-e` lines here, which the standard refuses.
            if len(lines) < len(entries):
                with found.reading(file, f"what the group '{group}' includes"):
                    lines = list(map(str, resolver.resolve(group)))
            for line in lines:
                add_line(found, line, "development", file, canonicalize_name(group))
    for name, environment in table_at(data, "tool", "hatch", "envs").items():
        for key in ("dependencies", "extra-dependencies"):
            with found.reading(file, f"the Hatch environment '{name}'"):
                add_lines(found, environment.get(key, []), "development", file, f"hatch-{name}")


def _read_dynamic(found: Manifest, tools: Table, file: Path) -> None:
    setuptools = table_at(tools, "setuptools", "dynamic")
    hooks = table_at(tools, "hatch", "metadata", "hooks")
    hatch = table_at(hooks, "requirements_txt")
    files = {
        "": table_at(setuptools, "dependencies").get("file", hatch.get("files", [])),
        **{k: entry["file"] for k, entry in table_at(setuptools, "optional-dependencies").items()},
        **table_at(hatch, "optional-dependencies"),
    }
    for extra, names in files.items():
        for name in [names] if isinstance(names, str) else names:
            role = role_of_extra(extra) if extra else "shipped"
            add_file(found, file.parent / name, role, canonicalize_name(extra))
    # Other hooks keep the standard lists, with the project's own version left to fill in.
    for hook in (table_at(hooks, name) for name in hooks if name != "requirements_txt"):
        lists = {"": hook.get("dependencies", []), **table_at(hook, "optional-dependencies")}
        for extra, lines in lists.items():
            for line in lines:
                text = line.partition("{{")[0].rstrip("=<>~! ") if "{{" in line else line
                role = role_of_extra(extra) if extra else "shipped"
                add_line(found, text, role, file, canonicalize_name(extra))
