"""Find the attributes of compiled classes that are there only to say that they were removed.

No source shows them, and only an instance does. Making one from a guess may crash or hang, so it
is done in a copy of the process.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import types
from typing import Any, Iterator

from .values import own_attributes

SAYS_REMOVED = re.compile(r"removed|no longer", re.IGNORECASE)
SECONDS_A_CLASS = 2
MOST_COPIES = 4
MOST_SUBCLASSES = 20


def expired_attributes(classes: list[type]) -> Iterator[tuple[type, str, str]]:
    """Each such attribute's class, its name, and the error that reading it gives."""
    waiting = [cls for cls in classes if _suspects(cls)] if hasattr(os, "fork") else []
    for _ in range(MOST_COPIES):
        if not waiting:
            return
        answers = _ask_in_a_copy(waiting)
        for cls, errors in zip(waiting, answers):
            yield from ((cls, name, error) for name, error in errors.items())
        del waiting[: len(answers) + 1]  # with the one that ended the copy


def _suspects(cls: type) -> list[str]:
    return [
        name
        for name, value in own_attributes(cls).items()
        if type(value) is types.GetSetDescriptorType and name[0] != "_" and not value.__doc__
    ]


def _ask_in_a_copy(classes: list[type]) -> list[dict[str, str]]:
    reading, writing = os.pipe()
    try:
        child = os.fork()
    except OSError:
        return []
    if child == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            for cls in classes:
                signal.alarm(SECONDS_A_CLASS)
                os.write(writing, json.dumps(dict(_errors(cls))).encode() + b"\n")
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as stream:
        # No further than the last answer: a process that the copy started may hold the pipe open.
        lines = [line for _, line in zip(classes, stream)]
    with contextlib.suppress(ChildProcessError):
        os.waitpid(child, 0)
    return [json.loads(line) for line in lines if line.endswith(b"\n")]


def _errors(cls: type) -> Iterator[tuple[str, str]]:
    instance = _sample(cls)
    for name in _suspects(cls) if instance is not None else ():
        try:
            cls.__dict__[name].__get__(instance)
        except Exception as error:
            message = str(error)
            if type(error) is AttributeError and name in message and SAYS_REMOVED.search(message):
                yield name, f"AttributeError: {message}"


def _sample(cls: type) -> Any:
    family = [cls]
    for member in family:
        for arguments in ((), (0,)):
            with contextlib.suppress(Exception):
                return member(*arguments)
        family += type.__subclasses__(member)[: MOST_SUBCLASSES - len(family)]
    return None
