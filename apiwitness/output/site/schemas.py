"""The JSON Schemas of a snapshot and of a manifest, made from the models that read them."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from reconcile.snapshot import Record
from reconcile.symbols import FORMAT, Frozen, Package, Symbol

from ...snapshots.store.manifest import Manifest

DIALECT = "https://json-schema.org/draft/2020-12/schema"


class StoredApi(Frozen):
    """A release's metadata and symbols."""

    package: Package
    symbols: dict[str, Symbol]


class StoredSnapshot(Record):
    """One release's API, how it was obtained, and what was seen while it ran.

    `digest` is the SHA-256 of `api` as JSON with sorted keys, no spaces and ASCII escapes.
    """

    api: StoredApi


def _schema(model: type[BaseModel]) -> Callable[[], dict[str, Any]]:
    return lambda: {"$schema": DIALECT, **model.model_json_schema()}


SCHEMAS = {
    # Each format only adds keys, so one schema describes them all.
    **{f"schemas/snapshot-{n}.schema.json": _schema(StoredSnapshot) for n in range(1, FORMAT + 1)},
    "schemas/manifest-1.schema.json": _schema(Manifest),
}
