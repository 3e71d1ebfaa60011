"""Read `conda list` in its four forms, and environment.yml."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from ...manifests.conda import SAME_NAMES, CondaPackage
from ...manifests.requirement_files import Opener
from ...support.errors import InputError
from ...support.words import count
from ...support.words import listing as in_words
from ..interpreters import full_version
from .lists import read_requirements
from .models import EnvironmentSpec

HEADER = re.compile(r"(?mi)^[ \t#]*+name[ \t]++version[ \t]++build\b.*$")
ROW = re.compile(
    r"\s*+([\w.+-]++)\s++(\d\S*+)\s++(\w*_\d++\w*+|\d++|\w++(?=\s))(?:\s++(\S++))?\s*+$"
)
EXPORTED = re.compile(r"\s*+([\w.+-]++)=(\d[^=\s]*+)=(\w[\w.]*+)\s*+$")
DEPENDENCIES = re.compile(r"(?m)^dependencies[ \t]*+:")
BOUND = r"[=<>!~]*+\s*+[\d*][\w.*+!]*+"
SPEC = re.compile(
    rf"(?:(\S+)::)?([\w.+-]++)\s*+((?:{BOUND}(?:\s*+[,|]\s*+{BOUND})*+)?)(?:[=\s]++(\S++))?"
)
# What conda's own Python needs, so that every export has them.
SYSTEM_PACKAGES = {"ca-certificates", "openssl", "libffi"}


def read_conda_json(entries: list[Any]) -> EnvironmentSpec:
    """The output of `conda list --json`."""
    keys = ("name", "version", "build_string", "channel")
    return _listed(CondaPackage(*(entry.get(key, "") for key in keys)) for entry in entries)


def read_conda_list(text: str) -> EnvironmentSpec | None:
    """The output of `conda list`: plain, with `--export`, or with `--explicit`."""
    header = HEADER.search(text)
    lines = [
        line
        for line in text[header.end() if header else 0 :].split("\n")
        if line.strip(" \t─-") and not line.lstrip().startswith(("#", "@"))
    ]
    if header:
        cells = [line.split() for line in lines]
        return _listed(CondaPackage(*row[:4]) for row in cells if len(row) > 2)
    rows = [row for line in lines if (row := _row(line[:1000]))]
    return _listed(rows) if 2 * len(rows) > len(lines) else None


def _row(line: str) -> CondaPackage | None:
    if ".conda" in line or ".tar.bz2" in line:
        return CondaPackage.at(line)
    match = EXPORTED.match(line) or ROW.match(line)
    return CondaPackage(*match.groups("")) if match else None


def read_environment_file(
    text: str, path: Path, python: str, opener: Opener
) -> EnvironmentSpec | None:
    """An environment.yml, exported or written by hand, with its `pip:` list."""
    if not DEPENDENCIES.search(text):
        return None
    import yaml  # few specs need it

    try:
        # This loader gives only text, so that 3.10 stays 3.10, and builds no objects.
        entries = yaml.load(text, yaml.BaseLoader)["dependencies"]
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise InputError(f"{path} is not valid YAML: {problem[:200]}. Correct it.") from error
    specs = {entry: SPEC.fullmatch(entry.strip()) for entry in entries if isinstance(entry, str)}
    rows = [CondaPackage(m[2], m[3].strip(), m[4] or "", m[1] or "") for m in specs.values() if m]
    if {row.name for row in rows if not row.build} >= SYSTEM_PACKAGES:
        raise InputError(
            f"{path} was exported without builds, so its Python packages cannot be told from "
            "system libraries. Export it without --no-builds, or give the output of `conda list`."
        )
    own = next(
        (re.match(r"=*(3\.\d+(\.\d+)?)", r.version) for r in rows if r.name == "python"), None
    )
    lines = [line for entry in entries if isinstance(entry, dict) for line in entry.get("pip", [])]
    spec = read_requirements(
        "\n".join(lines), path, full_version(own[1]) if own else python, opener
    )
    spec.kind, spec.python = "a conda environment file", own[1] if own else None
    for entry in (entry for entry, match in specs.items() if not match):
        spec.leave_out_line(entry, "not a conda package and its version")
    from_pip = {*spec.pins, *spec.requested}
    _add(
        spec,
        (r for r in rows if r.name != "python" and canonicalize_name(r.name) not in from_pip),
    )
    return spec


def _listed(rows: Iterable[CondaPackage]) -> EnvironmentSpec:
    # conda bundles packages in its own way, so the same ones may need more from an index.
    spec = EnvironmentSpec("conda list", complete=False)
    _add(spec, rows)
    return spec


def _add(spec: EnvironmentSpec, rows: Iterable[CondaPackage]) -> None:
    others, renamed = [], False
    for row in rows:
        name, version, build, _ = row
        if name == "python":
            spec.python = version
        elif not row.is_for_python:
            others.append(name)
            spec.leave_out(name, version, "not built for Python", "library")
        elif row.origin:
            spec.unfollow(name, version.lstrip("="), row.origin)
        else:
            renamed = renamed or not build.startswith(("pypi", "<pip>"))
            _add_version(spec, name, version, is_exact=bool(build) or version.count(".") > 1)
    if renamed:
        spec.notes.append(SAME_NAMES)
    if others:
        spec.notes.append(
            f"{count(len(others), 'package')} not built for Python "
            f"{'was' if len(others) == 1 else 'were'} left out: {in_words(others, 3)}."
        )


def _add_version(spec: EnvironmentSpec, name: str, version: str, is_exact: bool) -> None:
    """To conda, `=1.2` is any release of the series 1.2."""
    bare = version.lstrip("= ")
    is_plain = bool(re.fullmatch(r"\d[\w.+!]*", bare))
    if is_plain and (is_exact or version.startswith("==")):
        spec.pin(name, bare)
    elif "|" in version:
        spec.leave_out(name, version, "a choice of versions, which only conda can resolve")
    else:
        wanted = f"=={bare.rstrip('.*')}.*" if bare[:1].isdigit() else version
        spec.open_requirements.append(name + ("" if bare == "*" else wanted))
        spec.requested.add(canonicalize_name(name))
