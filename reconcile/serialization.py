"""The bytes of a snapshot.

It is one JSON document. The record takes the first line and each symbol a line of its own, so a
reader can skip what it does not need, and a store diffs well under version control. Without its
line breaks, the API part is canonical JSON, and the digest is the SHA-256 of that.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any
from weakref import WeakValueDictionary

from pydantic import BaseModel, ValidationError

from .api import Api
from .partial import PartialApi
from .snapshot import Counts, Record, Snapshot
from .symbols import FORMAT, Package, Symbol

API_KEY = b',"api":\n'
_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False)
# Neighbouring releases have most symbols in common, so one that is in memory is not read again.
_IN_MEMORY: WeakValueDictionary[bytes, Symbol] = WeakValueDictionary()


class DamagedSnapshot(ValueError):
    """The bytes are not a whole snapshot."""


class NewerSnapshot(ValueError):
    """The snapshot has a format that only a later apiwitness reads."""


def canonical(data: Any) -> bytes:
    """JSON with sorted keys, no spaces, and ASCII escapes."""
    return _ENCODER.encode(data).encode()


def encode_api(api: Api) -> bytes:
    """The API part of a snapshot's file."""
    symbols = {key: _plain(symbol) for key, symbol in api.symbols.items()}
    return _lay_out(_plain(api.package), symbols)


def digest_of(encoded_api: bytes) -> str:
    """The SHA-256 of an encoded API, without its line breaks."""
    return hashlib.sha256(encoded_api.replace(b"\n", b"")).hexdigest()


def count_symbols(api: Api) -> Counts:
    """How many public symbols have each status."""
    return Counts(**Counter[str](symbol.status for symbol in api.public))


def encode_snapshot(record: Record, encoded_api: bytes) -> bytes:
    """The whole content of a snapshot's file."""
    fields = record.model_dump(mode="json", exclude=None if record.unexamined else {"unexamined"})
    return canonical(fields)[:-1] + API_KEY + encoded_api + b"}\n"


def decode_record(first_line: bytes) -> Record:
    """The record, from the first line of a snapshot's file."""
    if not first_line.endswith(API_KEY):
        raise DamagedSnapshot("it does not start as a snapshot does")
    try:
        return _record(json.loads(first_line.removesuffix(API_KEY) + b"}"))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise DamagedSnapshot("its first line is not valid JSON") from error


def split_snapshot(content: bytes) -> tuple[Record, bytes]:
    """The record and the encoded API, checked against the digest, however the JSON is laid out."""
    first_line = content[: content.find(b"\n") + 1]
    if first_line.startswith(b"{") and first_line.endswith(API_KEY) and content.endswith(b"}\n"):
        record, encoded_api = decode_record(first_line), content[len(first_line) : -2]
        has_lines = encoded_api.find(b"\n") < encoded_api.rfind(b"\n")
        if has_lines and digest_of(encoded_api) == record.digest:
            return record, encoded_api
    try:
        document = json.loads(content)
        record = _record(document)
        encoded_api = _lay_out(document["api"]["package"], document["api"]["symbols"])
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DamagedSnapshot("it is not valid JSON") from error
    except (KeyError, TypeError) as error:
        raise DamagedSnapshot("it has no API part") from error
    if digest_of(encoded_api) != record.digest:
        raise DamagedSnapshot("its API does not match its digest")
    return record, encoded_api


def decode_snapshot(content: bytes) -> Snapshot:
    """A snapshot, checked against its digest. Each symbol is read when it is first asked for."""
    record, encoded_api = split_snapshot(content)
    first, *lines, _ = encoded_api.split(b"\n")
    try:
        package = Package.model_validate_json(first[len(b'{"package":') : -len(b',"symbols":{')])
    except ValidationError as error:
        raise DamagedSnapshot("its package part is malformed") from error
    if (package.name, package.version) != (record.name, record.version):
        raise DamagedSnapshot(f"it holds the API of {package.name} {package.version}")
    symbols = _LazySymbols(lines)
    api = Api(package, symbols, symbols.may_be_public())
    return Snapshot(record, PartialApi(api) if package.unexamined else api)


def _record(document: Any) -> Record:
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise NewerSnapshot(f"it has format {version}, and this apiwitness reads up to {FORMAT}")
    try:
        return Record.model_validate(document)
    except ValidationError as error:
        raise DamagedSnapshot("it lacks the keys of a snapshot") from error


def _plain(model: BaseModel) -> Any:
    return model.model_dump(exclude_defaults=True)


def _lay_out(package: Any, symbols: dict[str, Any]) -> bytes:
    lines = (canonical(key) + b":" + canonical(symbols[key]) for key in sorted(symbols))
    body = b",\n".join(lines) + (b"\n" if symbols else b"")
    return b'{"package":' + canonical(package) + b',"symbols":{\n' + body + b"}}"


def _read_symbol(key: str, line: bytes) -> Symbol:
    try:
        symbol = Symbol.model_validate_json(line[line.find(b'":{') + 2 :].removesuffix(b","))
    except ValidationError as error:
        raise DamagedSnapshot(f"its entry for {key} is malformed") from error
    _IN_MEMORY[line] = symbol
    return symbol


class _LazySymbols(Mapping[str, Symbol]):
    """Most questions touch a few dozen of many thousand symbols."""

    def __init__(self, lines: list[bytes]) -> None:
        self._entries: dict[str, bytes | Symbol] = {}
        for line in lines:
            quoted = line[: line.find(b'":{') + 1]
            self._entries[json.loads(quoted) if b"\\" in quoted else quoted[1:-1].decode()] = line

    def __getitem__(self, key: str) -> Symbol:
        entry = self._entries[key]
        if isinstance(entry, bytes):
            entry = self._entries[key] = _IN_MEMORY.get(entry) or _read_symbol(key, entry)
        return entry

    def may_be_public(self) -> Iterator[str]:
        for key, entry in self._entries.items():
            if not isinstance(entry, bytes) or b'"public":true' in entry:
                yield key

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self._entries else default

    def __contains__(self, key: object) -> bool:
        return key in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
