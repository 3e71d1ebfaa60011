"""setup.cfg and setup.py, which are read and never run."""

import configparser
import os
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from ...support.files import read_python
from ..models import Manifest, Role, role_of_extra
from ..pythons import nearest_python
from ..references import read_setup_cfg
from ..requirement_files import COMMENT
from ..setup_script import Computed, setup_arguments
from .pip import add_file, add_line

KEYWORDS = ("python_requires", "install_requires", "extras_require", "tests_require")
NOT_RUN = "only running the script would tell it"


def read_setuptools(found: Manifest, folder: Path) -> None:
    """Add what the two files give to `setup()`."""
    for file, read in ((folder / "setup.cfg", _from_cfg), (folder / "setup.py", _from_script)):
        if file.is_file():
            with found.reading(file, "the file"):
                _add_arguments(found, read(file, nearest_python(found.requires_python)), file)


def _from_cfg(file: Path, python: str) -> dict[Any, Any]:
    def lines(value: str) -> list[Any]:
        if value.strip().startswith("file:"):
            return [file.parent / name.strip() for name in value.strip()[5:].split(",")]
        return value.split("\n" if "\n" in value else ";")

    try:
        parser = read_setup_cfg(file)
    except configparser.Error as error:
        raise ValueError(error.message) from error
    options, extras = (
        dict(parser[name]) if name in parser else {}
        for name in ("options", "options.extras_require")
    )
    return {
        "python_requires": options.get("python_requires", ""),
        "install_requires": lines(options.get("install_requires", "")),
        "tests_require": lines(options.get("tests_require", "")),
        "extras_require": {extra: lines(value) for extra, value in extras.items()},
    }


def _from_script(file: Path, python: str) -> dict[Any, Any]:
    try:
        arguments = setup_arguments(read_python(file), python)
    except SyntaxError as error:
        where = f"line {error.lineno}" if error.lineno else "it"
        raise ValueError(f"{where} is not Python 3") from error
    if arguments is None:
        raise ValueError("no call of setup() was found in it")
    return arguments


def _add_arguments(found: Manifest, arguments: dict[Any, Any], file: Path) -> None:
    for key in arguments:
        is_about_us = isinstance(key, Computed) and (
            "install_requires" not in arguments or set(KEYWORDS).intersection(key.texts)
        )
        if is_about_us:
            found.cannot_read(file, f"what line {key.line} passes to setup()", NOT_RUN)
    with found.reading(file, "python_requires"):
        if isinstance(allowed := arguments.get("python_requires") or "", Computed):
            raise ValueError(NOT_RUN)
        found.limit_python(allowed)
    _add(found, arguments.get("install_requires"), "shipped", file, "", "install_requires")
    _add(found, arguments.get("tests_require"), "development", file, "test", "tests_require")
    extras = arguments.get("extras_require") or {}
    for key, value in ({extras: None} if isinstance(extras, Computed) else extras).items():
        if isinstance(key, Computed):
            found.cannot_read(file, f"extras_require, line {key.line},", NOT_RUN)
            continue
        extra, _, marker = key.partition(":")  # the old way to give a marker
        role = role_of_extra(extra) if extra else "shipped"
        _add(found, value, role, file, canonicalize_name(extra), f"the extra '{extra}'", marker)


def _add(
    found: Manifest, value: Any, role: Role, file: Path, group: str, what: str, marker: str = ""
) -> None:
    for item in value if isinstance(value, list) else [value or ""]:
        if isinstance(item, Path):
            add_file(found, item, role, group)
        elif isinstance(item, Computed) and (named := _file_behind(item, file.parent)):
            add_file(found, named, role, group)
        elif isinstance(item, Computed):
            found.cannot_read(file, f"{what}, line {item.line},", NOT_RUN)
        elif not isinstance(item, str):
            found.cannot_read(file, f"an item of {what}", "it is not a string")
        else:
            for line in filter(None, (COMMENT.sub("", text).strip() for text in item.split("\n"))):
                add_line(found, f"{line} ; {marker}" if marker else line, role, file, group)


def _file_behind(value: Computed, folder: Path) -> Path | None:
    """The one requirements file that the code which computes a list names, if there is one."""
    texts = [text for text in value.texts if 0 < len(text) < 200 and "\n" not in text]
    folders = [
        folder / text for text in texts if text[0].isalpha() and os.path.isdir(folder / text)
    ]
    for parents in (folders, [folder]):
        named = {
            parent / text
            for parent in parents
            for text in texts
            if text.endswith((".txt", ".in", ".pip")) and os.path.isfile(parent / text)
        }
        if named:
            return named.pop() if len(named) == 1 else None
    return None
