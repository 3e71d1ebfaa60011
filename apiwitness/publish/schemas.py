"""The JSON Schemas of a snapshot and of a manifest, made from the models that read them."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from reconcile.api import Package
from reconcile.snapshot import Record
from reconcile.symbols import Frozen, Symbol

from ..store.manifest import Manifest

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
    # Format 2 only adds keys, so one schema describes both.
    "schemas/snapshot-1.schema.json": _schema(StoredSnapshot),
    "schemas/snapshot-2.schema.json": _schema(StoredSnapshot),
    "schemas/manifest-1.schema.json": _schema(Manifest),
}
