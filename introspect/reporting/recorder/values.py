"""Describe a value as JSON, within a budget, and without running any Python code of its class.

| Description | Stands for |
| --- | --- |
| `null`, `true`, `1`, `1.5`, `"text"` | That value, or an instance of a subclass |
| `["bytes", text]` | Bytes, decoded as Latin-1 |
| `["list", length, items]` | A list; likewise `tuple` and `set`, and `dict` with pairs |
| `["array", shape, items]` | A buffer, with its first items in one list |
| `["enum", name, value]` | A member, with its value if it is also a string or a number |
| `["value", type, text]` | A date, a decimal, a path or the like |
| `["own", type, pairs]` | An instance of the project's class, with its public fields |
| `["own", type, pairs, length]` | A named tuple |
| `["error", types, message]` | An exception, with the names of its class and its bases |
| `["object", type]` | Anything else. A subclass of `dict`, `list` or `set` adds that name |
| `["more"]` | What the budget left out |
"""

from __future__ import annotations

import sys
from _json import encode_basestring_ascii as quoted
from itertools import chain, islice

from .owners import OWN, annotated, bases, class_of, classes, members, module_owner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    Budget = list[int]
    """How many more values may be described. A list, so that the parts share it."""

globals()["__builtins__"] = dict(sys.modules["builtins"].__dict__)  # tests patch them

MORE = '["more"]'
OBJECT = '["object",'
# An input is only compared, and the project's own objects are not looked into for that.
INPUT_BUDGET = 16
RESULT_BUDGET = 120
MOST_ITEMS = 100
MOST_FIELDS = 12
MOST_LISTED = 10_000
DEEPEST = 8
SCALARS = frozenset(map(id, (str, int, float, bool, bytes, type(None))))
CHARACTERS_PER_VALUE = 60
# A subclass that overrides one of these may keep its data in a form of its own.
ACCESSORS = ("__getitem__", "__iter__", "items")


def describe(value: Any, budget: int) -> str:
    """The description of a value, in about `budget` parts at most."""
    kind = type(value)
    if kind is str and len(value) <= CHARACTERS_PER_VALUE:
        return quoted(value)
    if value is None or kind is bool:
        return "null" if value is None else "true" if value else "false"
    known = classes.get(id(kind))
    if known is not None and known.describe is _object:
        return known.opaque
    try:
        return _describe(value, [budget], 0)
    except Exception:  # another thread changed it, or the stack is nearly full
        return MORE


def describe_holder(value: Any, budget: int) -> str:
    """As `describe`, for what is only looked into. The rest of a package's mapping is its own."""
    known = class_of(type(value))
    is_mapping = known.package and issubclass(type(value), dict)
    return _container(value, [budget], 0) if is_mapping else describe(value, budget)


def _describe(value: Any, budget: Budget, depth: int) -> str:
    budget[0] -= 1
    kind = type(value)
    if budget[0] < 0 or depth > DEEPEST:
        return MORE
    if kind is str and len(value) <= CHARACTERS_PER_VALUE:
        return quoted(value)
    if value is None:
        return "null"
    known = classes.get(id(kind)) or class_of(kind)
    if known.describe is None:
        known.describe = _choose(kind)
    text: str = known.describe(value, budget, depth + 1)
    return text


def _choose(kind: type) -> Callable[[Any, Budget, int], str]:
    lineage = bases(kind)
    if any(base[:2] == ("enum", "Enum") for base in lineage):
        return _member
    for index, (module, name, _) in enumerate(lineage):
        chosen = DESCRIBERS.get(f"{module.partition('.')[0]}.{name}")
        if chosen is None or module_owner(module):
            continue
        overrides = (each in names for _, _, names in lineage[:index] for each in ACCESSORS)
        if issubclass(kind, (dict, list, set)) and any(overrides):
            return _container
        if name == "tuple" and any("_fields" in names for _, _, names in lineage[:index]):
            return _named_tuple
        return chosen
    known = class_of(kind)
    if known.is_own and known.package:  # its other attributes are the package's business
        own = (names for module, _, names in lineage if module_owner(module) == OWN)
        known.fields = {name for names in own for name in annotated(names)}
    if known.is_own:
        return _object if known.fields == set() or known.is_type else _own
    is_hooked = any(type(names.get("__buffer__")) is type(_choose) for _, _, names in lineage)
    return _buffer if known.package and not is_hooked else _object


def _object(value: Any, budget: Budget, depth: int) -> str:
    return class_of(type(value)).opaque


def _container(value: Any, budget: Budget, depth: int) -> str:
    base = next(each for each in (dict, list, set) if issubclass(type(value), each))
    return f'{_object(value, budget, depth)[:-1]},"{base.__name__}"]'


def _named_tuple(value: Any, budget: Budget, depth: int) -> str:
    names = next(each["_fields"] for _, _, each in bases(type(value)) if "_fields" in each)
    pairs = _pairs(zip(tuple.__iter__(names), tuple.__iter__(value)), budget, depth)
    return f'["own",{quoted(class_of(type(value)).name)},[{pairs}],{tuple.__len__(value)}]'


def _constant(value: Any, budget: Budget, depth: int) -> str:
    return "null" if value is None else "true" if value else "false"


def _int(value: Any, budget: Budget, depth: int) -> str:
    return int.__repr__(value) if int.bit_length(value) < 1000 else MORE


def _float(value: Any, budget: Budget, depth: int) -> str:
    return float.__repr__(value).replace("inf", "Infinity").replace("nan", "NaN")


def _str(value: Any, budget: Budget, depth: int) -> str:
    length = str.__len__(value)
    if length > CHARACTERS_PER_VALUE:
        half = (budget[0] + 4) * CHARACTERS_PER_VALUE // 2
        if length > 2 * half:
            ends = (str.__getitem__(value, end) for end in (slice(half), slice(-half, None)))
            value = "…".join(ends)
        budget[0] -= min(length, 2 * half) // CHARACTERS_PER_VALUE // 2
    return quoted(value)


def _bytes(value: Any, budget: Budget, depth: int) -> str:
    base: Any = bytes if issubclass(type(value), bytes) else bytearray
    start = base.__getitem__(value, slice((budget[0] + 4) * CHARACTERS_PER_VALUE))
    return f'["bytes",{_str(start.decode("latin-1"), budget, depth)}]'


def _items(items: Iterable[Any], budget: Budget, depth: int) -> list[str]:
    return [_describe(item, budget, depth) for item in islice(items, _room(budget))]


def _pairs(pairs: Iterable[Any], budget: Budget, depth: int) -> str:
    described = []
    for key, value in islice(pairs, _room(budget)):
        if budget[0] < 2:
            break
        name = quoted(key) if type(key) is str and len(key) < 99 else _describe(key, budget, depth)
        described.append(f"[{name},{_describe(value, budget, depth)}]")
    return ",".join(described)


def _room(budget: Budget) -> int:
    return max(0, min(budget[0], MOST_ITEMS))


def _sequence(base: Any, name: str) -> Callable[[Any, Budget, int], str]:
    def described(value: Any, budget: Budget, depth: int) -> str:
        items = _items(base.__iter__(value), budget, depth)
        return f'["{name}",{base.__len__(value)},[{",".join(items)}]]'

    return described


def _set(value: Any, budget: Budget, depth: int) -> str:
    base: Any = set if issubclass(type(value), set) else frozenset
    length = base.__len__(value)
    # Which members come first depends on the order of insertion, so it is all or none.
    fits = length <= _room(budget)
    items = sorted(_items(base.__iter__(value), budget, depth)) if fits else []
    return f'["set",{length},[{",".join(items if budget[0] >= 0 else [])}]]'


def _dict(value: Any, budget: Budget, depth: int) -> str:
    return f'["dict",{dict.__len__(value)},[{_pairs(dict.items(value), budget, depth)}]]'


def _view(value: Any, budget: Budget, depth: int) -> str:
    return f'["list",{len(value)},[{",".join(_items(value, budget, depth))}]]'


def _member(value: Any, budget: Budget, depth: int) -> str:
    name = members(value).get("_name_")
    plain = "null"
    if issubclass(type(value), (str, int)):
        plain = (_str if issubclass(type(value), str) else _int)(value, budget, depth)
    return f'["enum",{quoted(name) if type(name) is str else plain},{plain}]'


def _text_of(value: Any, budget: Budget, depth: int) -> str:
    """Only for classes of the standard library, whose `str` is Python's own code."""
    if class_of(type(value)).package or class_of(type(value)).is_own:
        return _object(value, budget, depth)
    return f'["value",{quoted(class_of(type(value)).name)},{_str(str(value), budget, depth)}]'


def _moment(value: Any, budget: Budget, depth: int) -> str:
    base: Any = next(each for each in type.mro(type(value)) if each.__module__ == "datetime")
    zone = base.tzinfo.__get__(value) if base.__name__ != "date" else None
    if zone is None or class_of(type(zone)).path in ("datetime.timezone", "zoneinfo.ZoneInfo"):
        text = base.isoformat(value)
    else:  # to ask a package's time zone for its offset would run its code
        fields = [getattr(base, name).__get__(value) for name in _FIELDS if hasattr(base, name)]
        text = f"{base(*fields).isoformat()}+zone"
    return f'["value","{base.__name__}","{text}"]'


_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")


def _error(value: Any, budget: Budget, depth: int) -> str:
    names = [quoted(name.rpartition(".")[2]) for _, name, _ in bases(type(value))[:-2]]
    arguments = BaseException.args.__get__(value)  # type: ignore[attr-defined]
    message = next((each for each in arguments if type(each) is str), "")
    names = names or ['"BaseException"']
    return f'["error",[{",".join(names)}],{_str(message, [6], depth)}]'


def _own(value: Any, budget: Budget, depth: int) -> str:
    """An object with many attributes is machinery and no data, so only its plain ones count."""
    known, fields = class_of(type(value)), members(value)
    is_large = len(known.fields or fields) > MOST_FIELDS
    if budget[0] < INPUT_BUDGET or depth > (1 if is_large else 4):
        return known.opaque
    pairs = islice(fields.items(), MOST_ITEMS)
    public = [(name, field) for name, field in pairs if _is_public(name, known.fields)]
    if is_large:
        public = [pair for pair in public if id(type(pair[1])) in SCALARS]
    if not public:
        return known.opaque
    return f'["own",{quoted(known.name)},[{_pairs(public, budget, depth)}]]'


def _is_public(name: Any, wanted: set[str] | None) -> bool:
    return type(name) is str and not name.startswith("_") and (wanted is None or name in wanted)


def _buffer(value: Any, budget: Budget, depth: int) -> str:
    try:
        view = memoryview(value)
    except TypeError:
        class_of(type(value)).describe = _object
        return _object(value, budget, depth)
    except (ValueError, BufferError):  # not this one, as with an array of dates
        return _object(value, budget, depth)
    with view:
        shape = list(view.shape or ())
        count = view.nbytes // (view.itemsize or 1)
        items: Iterable[Any]
        if len(view.format.lstrip("@")) == 1 and view.format not in "OPe":
            items = (view[_index(shape, at)] for at in range(count))
        elif type(tolist := bases(type(value))[0][2].get("tolist")) is type(list.copy):
            # A view cannot read texts, objects or another byte order. A compiled `tolist` can.
            items = [tolist(value)] if count <= MOST_LISTED else []
            for _ in shape:
                items = chain.from_iterable(items)
        else:
            return _object(value, budget, depth)
        described = ",".join(_items(items, budget, depth))
        return f'["array",{shape},[{described}]]' if shape else described or MORE


def _index(shape: list[int], position: int) -> tuple[int, ...]:
    index = []
    for length in reversed(shape):
        position, rest = divmod(position, length)
        index.append(rest)
    return tuple(reversed(index))


def _deque(value: Any, budget: Budget, depth: int) -> str:
    base = sys.modules["_collections"].deque
    return _sequence(base, "list")(value, budget, depth)


DESCRIBERS: dict[str, Callable[[Any, Budget, int], str]] = {
    "builtins.NoneType": _constant,
    "builtins.bool": _constant,
    "builtins.int": _int,
    "builtins.float": _float,
    "builtins.str": _str,
    "builtins.bytes": _bytes,
    "builtins.bytearray": _bytes,
    "builtins.list": _sequence(list, "list"),
    "builtins.tuple": _sequence(tuple, "tuple"),
    "builtins.set": _set,
    "builtins.frozenset": _set,
    "builtins.dict": _dict,
    "builtins.dict_keys": _view,
    "builtins.dict_values": _view,
    "builtins.dict_items": _view,
    "builtins.BaseException": _error,
    "builtins.complex": _text_of,
    "builtins.range": _text_of,
    "collections.OrderedDict": _dict,
    "collections.deque": _deque,
    "datetime.date": _moment,
    "datetime.time": _moment,
    "datetime.timedelta": _text_of,
    "decimal.Decimal": _text_of,
    "fractions.Fraction": _text_of,
    "ipaddress._IPAddressBase": _text_of,
    "pathlib.PurePath": _text_of,
    "uuid.UUID": _text_of,
}
