"""Answer a look-up without importing typer, which takes several times as long as the answer."""

from __future__ import annotations

import json
import sys

from ..errors import ApiwitnessError, InputError
from ..lookup import Lookup
from ..lookup.text import describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LOOKUPS = ("show", "history", "events", "search", "examples")
OPTIONS = {"--in": "release", "--format": "format", "--store": "store", "--config": "config"}


def try_quickly(arguments: list[str]) -> int | None:
    """The exit code, or None for anything but a plain, valid look-up, which is left to typer."""
    command, *rest = arguments or [""]
    words: list[str] = []
    options: dict[str, Any] = {}
    remaining = iter(rest)
    for argument in remaining:
        flag, equals, value = argument.partition("=")
        if not argument.startswith("-"):
            words.append(argument)
        elif flag in OPTIONS and (value := value if equals else next(remaining, "")):
            options[OPTIONS[flag]] = value
        else:
            return None
    is_complete = len(words) == (command != "events") or (
        bool(words) and command in ("search", "examples")
    )
    if (
        command not in LOOKUPS
        or not is_complete
        or options.get("format", "text") not in ("text", "json")
    ):
        return None
    try:
        return answer(command, " ".join(words), **options)
    except ApiwitnessError as error:
        from .output import complain

        complain(str(error))
        return 2 if isinstance(error, InputError) else 3
    except KeyboardInterrupt:
        return 130
    except OSError:
        return None


def answer(
    command: str,
    text: str,
    release: str | None = None,
    store: str | None = None,
    config: str | None = None,
    format: str = "text",
    **more: Any,
) -> int:
    """Print the answer, and return the exit code."""
    lookup = Lookup(release, store, config)
    result: Any
    code = 0
    if command == "show":
        result = lookup.get_method_signature(text)
        code = 0 if result["found"] else 1 if result["certain"] else 3
    elif command == "history":
        result = lookup.history(text)
        code = 0 if result["present"] else 3 if result["unverified"] else 1
    elif command == "events":
        result = lookup.events(**more)
    elif command == "search":
        result = lookup.query_api(text, **more)
    else:
        result = lookup.search_examples(text, **more)
    output = json.dumps(result, indent=2) + "\n" if format == "json" else describe(result)
    sys.stdout.buffer.write(output.encode(sys.stdout.encoding, "backslashreplace"))
    sys.stdout.flush()
    return code
