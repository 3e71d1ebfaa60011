"""The sources, in the forms that uv reads."""

from collections.abc import Iterable
from typing import Any

from .sources import PackageIndex, Sources


def uv_configuration(sources: Sources) -> dict[str, Any]:
    """A uv.toml. It holds no credentials, which `uv_variables` has."""
    names = _names(sources)
    tables = [
        _table(index, name)
        | {"explicit": index not in sources.searched}
        | {"default": sources.searched[-1:] == (index,)}
        for index, name in names.items()
        if index.url or sources.searched[-1:] != (index,)
    ]
    return {"index": tables} if sources.searched else {"no-index": True}


def uv_project(
    sources: Sources, requirements: Iterable[str], names: Iterable[str]
) -> dict[str, Any]:
    """A pyproject.toml, the one file in which uv lets a requirement be assigned to an index."""
    indexes = _names(sources)
    chosen = {name: index for name in names if (index := sources.index_of(name))}
    return {
        "project": {"name": "apiwitness-request", "version": "0", "dependencies": [*requirements]},
        "tool": {
            "uv": {
                "workspace": {"members": []},
                "sources": {name: {"index": indexes[index]} for name, index in chosen.items()},
                "index": [
                    _table(index, indexes[index]) | {"explicit": True}
                    for index in dict.fromkeys(chosen.values())
                ],
            }
        },
    }


def uv_variables(sources: Sources) -> dict[str, str]:
    """The environment variables that go with `uv_configuration`."""
    variables = {
        "UV_FIND_LINKS": ",".join(link.url for link in sources.find_links),
        "UV_OFFLINE": "1" if sources.offline else "",
    }
    for index, name in _names(sources).items():
        for part, value in zip(("USERNAME", "PASSWORD"), index.credentials, strict=True):
            variables[f"UV_INDEX_{name.upper()}_{part}"] = value
    return {**sources.uv_settings, **{name: value for name, value in variables.items() if value}}


def _names(sources: Sources) -> dict[PackageIndex, str]:
    indexes = dict.fromkeys((*sources.searched, *sources.assigned.values()))
    return {index: f"i{at}" for at, index in enumerate(indexes)}


def _table(index: PackageIndex, name: str) -> dict[str, Any]:
    table: dict[str, Any] = {"name": name, "url": index.address}
    table |= {"format": "flat"} if index.flat else {"authenticate": index.authenticate}
    return table | ({"ignore-error-codes": index.ignored_codes} if index.ignored_codes else {})
