"""Answer a look-up without importing typer, which alone takes longer than a look-up may."""

import json
import sys
from typing import Any, NoReturn

from ..lookup import Lookup
from ..lookup.text import describe
from ..support.errors import ApiwitnessError, InputError
from ..support.redaction import redacted

LOOKUPS = {
    "show": "get_method_signature",
    "history": "history",
    "events": "events",
    "search": "query_api",
    "examples": "search_examples",
}
OPTIONS = {"--in": "release", "--format": "format", "--store": "store", "--config": "config"}
SEARCH_OPTIONS = {"--kind": "kind", "--module": "module", "--limit": "limit"}
MORE_OPTIONS = {"search": SEARCH_OPTIONS, "examples": {"--limit": "limit"}}


class _NotIndexed(Exception):
    """The answer needs heavy work, for which the full command line has progress and Ctrl-C."""


def _refuse() -> NoReturn:
    raise _NotIndexed


def try_quickly(arguments: list[str]) -> int | None:
    """The exit code, or None for anything but a plain look-up that the indexes can answer."""
    command, *rest = arguments or [""]
    words: list[str] = []
    options: dict[str, Any] = {}
    remaining, flags = iter(rest), OPTIONS | MORE_OPTIONS.get(command, {})
    for argument in remaining:
        flag, equals, value = argument.partition("=")
        if not argument.startswith("-"):
            words.append(argument)
        elif argument == "--offline":
            options["offline"] = True
        elif flag in flags and (value := value if equals else next(remaining, "")):
            options[flags[flag]] = value
        else:
            return None
    is_complete = len(words) == (command != "events") or (
        bool(words) and command in ("search", "examples")
    )
    chosen = options.pop("format", "text")
    if command not in LOOKUPS or not is_complete or chosen not in ("text", "json"):
        return None
    more = {key: options.pop(key) for key in SEARCH_OPTIONS.values() if key in options}
    if not more.get("limit", "1").isdecimal() or not more.get("kind", "a").islower():
        return None
    if "limit" in more:
        more["limit"] = int(more["limit"][:9])
    try:
        ask = getattr(Lookup(**options, builder=_refuse), LOOKUPS[command])
        return print_answer(ask(" ".join(words), **more), chosen)
    except ApiwitnessError as error:
        from .output import complain

        complain(str(error))
        return 2 if isinstance(error, InputError) else 3
    except KeyboardInterrupt:
        return 130
    except (_NotIndexed, OSError):
        return None


def print_answer(answer: Any, chosen: str) -> int:
    """Print a look-up's answer in the chosen format, and return the exit code."""
    answer = redacted(answer, by_shape=False)
    output = json.dumps(answer, indent=2) + "\n" if chosen == "json" else describe(answer)
    sys.stdout.buffer.write(output.encode(sys.stdout.encoding, "backslashreplace"))
    sys.stdout.flush()
    if "found" in answer:
        return 0 if answer["found"] else 1 if answer["certain"] else 3
    if "changes" in answer:
        return 0 if answer["present"] else 3 if answer["unverified"] else 1
    return 0
