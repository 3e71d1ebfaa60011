"""The cache of bytecode, which a sandboxed process reads and only a compiler outside it fills."""

import json
from pathlib import Path

from ...environments.interpreters import Interpreter
from ...support.cache import lock_file
from ...support.own_code import OWN_PACKAGES

LIVE_WITNESS = OWN_PACKAGES / "introspect/__main__.py"


def bytecode_folder(cache: Path) -> Path:
    """Its folder, which is made if it is not there."""
    (folder := (cache / "bytecode").resolve()).mkdir(parents=True, exist_ok=True)
    return folder


def compiler_command(interpreter: Interpreter, cache: Path, scratch: Path) -> list[str]:
    """What compiles the sources on its standard input into the cache."""
    places = {"bytecode": str(bytecode_folder(cache)), "turns": str(lock_file(cache, "compile"))}
    (request := scratch / "compile-request.json").write_text(
        json.dumps({"task": "compile", **places})
    )
    return [interpreter.path, "-I", "-S", str(LIVE_WITNESS), str(request)]
