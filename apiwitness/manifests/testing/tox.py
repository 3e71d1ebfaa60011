"""tox's environments, in its INI and TOML forms, as shell scripts."""

import configparser
import itertools
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...support.files import read_text, read_toml
from ..models import Table, table_at
from ..references import read_setup_cfg
from ..requirement_files import COMMENT
from .steps import ASSIGNMENT, UNKNOWN

CONDITION = re.compile(r"([\w{}.,!-][\w{}.,! -]{0,300}):(?:\s+|$)(.*)")
PYTHON_FACTOR = re.compile(r"(?:py|cpython|python)?(\d)\.?(\d*t?)|pypy.*")
REFERENCE = re.compile(r"\{\[([^\]\[]+)\](\w+)\}")
TEST_FACTORS = ("py", "test", "tests", "unit", "pytest")
MOST_ALTERNATIVES = 200
LONGEST_VALUE = 20_000
KEYS = ("deps", "extras", "dependency_groups", "set_env", "change_dir", "commands")


def tox_scripts(folder: Path, data: Table, python: str) -> Iterator[tuple[str, str, str]]:
    """The file, name and script of each environment. The one that all others extend is `test`."""
    native, file = table_at(data, "tool", "tox"), "pyproject.toml"
    if (folder / "tox.toml").is_file():
        native, file = read_toml(folder / "tox.toml"), "tox.toml"
    texts = {file: native.get("legacy_tox_ini", "")}
    for name in ("setup.cfg", "tox.ini"):
        if (folder / name).is_file() and "[testenv" in (text := read_text(folder / name)):
            texts = {name: text}
    ((name, text),) = texts.items()
    if text:
        environments, file = _from_ini(read_setup_cfg(folder / name, text), python), name
    else:
        base = _from_toml(table_at(native, "env_run_base"))
        named = table_at(native, "env").items()
        environments = [("test", base), *((name, base | _from_toml(env)) for name, env in named)]
    for name, values in environments[:MOST_ALTERNATIVES]:
        yield file, name, _script(values)


def _script(values: dict[str, list[str]]) -> str:
    def lines(key: str) -> list[str]:
        return list(map(_substituted, values.get(key, [])))

    def names(key: str) -> list[str]:
        return re.findall(r"[\w.-]+", " ".join(lines(key)))

    settings = (ASSIGNMENT.match(re.sub(r"\s*=\s*", "=", s, count=1)) for s in lines("set_env"))
    wanted = [
        *(line if line.startswith("-") else shlex.quote(line) for line in lines("deps")),
        *(f"--extra {name}" for name in names("extras")),
        *(f"--group {name}" for name in names("dependency_groups")),
    ]
    return "\n".join(
        [
            *(f"export {found[1]}={shlex.quote(found[2])}" for found in settings if found),
            f"pip install {' '.join(wanted)}",
            *(f"cd {place}" for place in lines("change_dir")),
            *(line.lstrip("-! ") for line in lines("commands")),
        ]
    )


def _substituted(line: str) -> str:
    """With the values that tox gives where the user sets nothing."""
    line = line.replace("{/}", "/").replace("{:}", ":")
    line = re.sub(r"\{(toxinidir|tox_root)\}", ".", line)
    line = re.sub(r"\{env_?bin_?dir\}/|\[\]", "", line)
    line = re.sub(r"\{env_?python\}", "python", line)
    for _ in range(3):  # from the innermost
        line = re.sub(r"\{(?:posargs:?|env:\w+:)([^{}]*)\}", r"\1", line)
        line = re.sub(r"\{(?!posargs|env:\w+:)[^{}]*\}", UNKNOWN, line)
    return line


def _from_toml(table: Table) -> dict[str, list[str]]:
    def words(items: list[Any]) -> list[str]:
        """A table in a list is a replacement, which may have a default."""
        parts = (item.get("default", []) if isinstance(item, dict) else item for item in items)
        return [word for part in parts for word in ([part] if isinstance(part, str) else part)]

    values = {key: words(table[key]) for key in KEYS[:3] if key in table}
    if "set_env" in table:
        values["set_env"] = [f"{key}={value}" for key, value in table_at(table, "set_env").items()]
    if "change_dir" in table:
        values["change_dir"] = [table["change_dir"]]
    if "commands" in table:
        commands = (words(command) for command in table["commands"] if isinstance(command, list))
        values["commands"] = [shlex.join(map(_substituted, command)) for command in commands]
    return values


def _from_ini(
    parser: configparser.ConfigParser, python: str
) -> list[tuple[str, dict[str, list[str]]]]:
    def referred(match: re.Match[str]) -> str:
        return parser.get(match[1], match[2], fallback="")[:LONGEST_VALUE]

    def lines(key: str, value: str) -> Iterator[str]:
        for _ in range(3):
            value = REFERENCE.sub(referred, value, count=MOST_ALTERNATIVES)[:LONGEST_VALUE]
        for line in value.replace("\\\n", " ").split("\n"):
            line = COMMENT.sub("", line).strip()
            if conditional := CONDITION.fullmatch(line):
                line = _under(conditional[1], conditional[2], python, key)
            if line:
                yield line

    def values(section: str) -> dict[str, list[str]]:
        given = {k.replace("_", ""): v for k, v in parser[section].items()}
        return {k: list(lines(k, given[s])) for k in KEYS if (s := k.replace("_", "")) in given}

    base = values("testenv") if "testenv" in parser else {}
    named = [name for name in parser if name.startswith("testenv:")][:MOST_ALTERNATIVES]
    return [("test", base), *((name.partition(":")[2], base | values(name)) for name in named)]


def _under(condition: str, line: str, python: str, key: str) -> str:
    """The line if it is for the plain tests on that Python.

    A factor such as `django52` picks one release of a package, so that package is taken without
    its version.
    """

    def holds(factor: str) -> bool:
        if factor.startswith("!"):
            return not holds(factor[1:])
        if version := PYTHON_FACTOR.fullmatch(factor):
            return python in (
                f"{version[1]}.{version[2]}",
                f"{version[1]}{version[2] or python[1:]}",
            )
        return factor in TEST_FACTORS

    parts = re.split(r"\{(.*?)\}", condition.replace(" ", ""))
    choices = (part.split(",") if at % 2 else [part] for at, part in enumerate(parts))
    spelled = map("".join, itertools.islice(itertools.product(*choices), MOST_ALTERNATIVES))
    alternatives = [one.split("-") for text in spelled for one in text.split(",")]
    lacking = [[factor for factor in factors if not holds(factor)] for factors in alternatives]
    if not all(lacking):
        return line
    is_release = re.compile(r"(?!py\d|pypy|python)[a-z_]+\d[\d.]*").fullmatch
    package = re.match(r"[A-Za-z][\w.-]*(?=\s*[<>=~])", line)
    is_picked = any(all(map(is_release, factors)) for factors in lacking)
    return package[0] if package and is_picked and key == "deps" else ""
