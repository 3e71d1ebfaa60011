"""False alarms on published packages: `published.py FOLDER [BATCH or PACKAGE…] [-- OPTION…]`.

Each package in published.toml is installed from wheels under FOLDER, and its code is checked
against the releases of its direct dependencies that came with it. A breaking finding counts as real
only if published_breaks.toml has code for it that fails there; that code runs outside the sandbox.
The peer is the type checker alone, in the same environment. The options go to `apiwitness check`.
"""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from ty import find_ty_bin

from apiwitness.environments.interpreters import find_interpreter
from apiwitness.environments.uv import uv_program

HERE = Path(__file__).resolve().parent
PYTHON = "3.12"
PEER_SECONDS = 120
BATCHES = tomllib.loads((HERE / "published.toml").read_text(encoding="utf-8"))
BREAKS = tomllib.loads((HERE / "published_breaks.toml").read_text(encoding="utf-8"))
COLUMNS = ("lines", "dependencies", "unknown", "uses", "risky", "breaking", "false", "peer")
# The peer's errors that say what our breaking findings say: no such name, or a call does not bind.
PEER_RULES = re.compile(
    r"\[(?:unresolved-(?:attribute|import)|(?:unknown|missing)-argument|call-non-callable"
    r"|too-many-positional-arguments|parameter-already-assigned)\]"
)


def install(package: str, batch: dict[str, Any], folder: Path) -> dict[str, Distribution]:
    """Install a package and all that it needs, unless an earlier run did."""
    venv, done = folder / "venv", folder / "installed"
    if not done.exists():
        if (interpreter := find_interpreter(PYTHON)) is None:
            raise SystemExit(f"Install Python {PYTHON} first.")
        uv = [uv_program(), "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", interpreter.path, venv], check=True)
        (folder / "without.txt").write_text("\n".join(batch.get("without", ())), encoding="utf-8")
        options = ["--python", str(venv), "--only-binary", ":all:"]
        options += ["--exclude-newer", batch["resolved_on"], f"--excludes={folder}/without.txt"]
        subprocess.run([*uv, "pip", "install", *options, package], check=True)
        done.touch()
    found = distributions(path=[str(venv / f"lib/python{PYTHON}/site-packages")])
    return {canonicalize_name(each.name): each for each in found}


def copy_code(distribution: Distribution, project: Path) -> int:
    """Copy a package's Python files to where nothing else is, and count their lines."""
    lines = 0
    for file in distribution.files or ():
        if file.suffix == ".py" and ".." not in file.parts:
            (project / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(str(file.locate()), project / file)
            lines += file.read_binary().count(b"\n")
    return lines


def dependency_pins(own: Distribution, installed: dict[str, Distribution]) -> Iterator[str]:
    """The installed release of each dependency that the package declares, outside its extras."""
    for needed in map(Requirement, own.requires or ()):
        if not needed.marker or needed.marker.evaluate({"extra": "", "python_version": PYTHON}):
            extras = f"[{','.join(sorted(needed.extras))}]" if needed.extras else ""
            if found := installed.get(canonicalize_name(needed.name)):
                yield f"{needed.name}{extras}=={found.version}"


def check(pins: list[str], folder: Path, options: list[str]) -> list[dict[str, Any]]:
    """The report on each dependency. The whole of it is left in the folder, to be read."""
    command = [sys.executable, "-P", "-m", "apiwitness", "check", "--format", "json"]
    command += ["--python", PYTHON, *options, *(f"--against={pin}" for pin in pins)]
    done = subprocess.run(command, cwd=folder / "project", capture_output=True, text=True)
    if not done.stdout:
        raise SystemExit(f"`check` gave no report in {folder}:\n{done.stderr[-2000:]}")
    (folder / "report.json").write_text(done.stdout, encoding="utf-8")
    packages: list[dict[str, Any]] = json.loads(done.stdout)["packages"]
    return packages


def count_peer_errors(folder: Path) -> int:
    """How often the type checker alone says that a name is missing or a call does not bind."""
    command = [find_ty_bin(), "check", "--output-format", "concise", "--exit-zero"]
    command += ["--python", str(folder / "venv"), "--project", str(folder / "project")]
    try:
        errors = subprocess.check_output(command, cwd=folder, text=True, timeout=PEER_SECONDS)
    except subprocess.TimeoutExpired:
        print(f"  The peer gave no answer on {folder.name} in {PEER_SECONDS} s, and counts as 0.")
        return 0
    return len(PEER_RULES.findall(errors))


def confirmed_breaks(package: str, folder: Path) -> set[tuple[str, str]]:
    """The file and path of each labelled break whose code fails with the error that is expected."""
    confirmed = set()
    for label in BREAKS.get(package, ()):
        command = [str(folder / "venv/bin/python"), "-I", "-c", label["code"]]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
        if done.returncode and label["error"] in done.stderr.strip().splitlines()[-1]:
            confirmed.add((label["file"], label["path"]))
        else:
            print(f"  NOT CONFIRMED {package}: {label['path']}: {done.stderr[-200:]}")
    return confirmed


def measure(package: str, batch: dict[str, Any], folder: Path, options: list[str]) -> Counter[str]:
    """Print a package's breaking findings, and count what the table shows."""
    installed = install(package, batch, folder)
    own = installed[canonicalize_name(Requirement(package).name)]
    counts = Counter(lines=copy_code(own, folder / "project"), packages=1)
    real = confirmed_breaks(package, folder)
    missed = set(real)
    for report in check(list(dict.fromkeys(dependency_pins(own, installed))), folder, options):
        counts.update(dependencies=1, uses=report["uses"]["checked"])
        counts.update(unknown=any(row["verdict"] == "unknown" for row in report["releases"]))
        for finding in report["findings"]:
            counts[finding["severity"]] += 1
            if finding["severity"] == "breaking":
                key = finding["file"], finding["path"]
                missed.discard(key)
                counts["false"] += key not in real
                label = "real" if key in real else "FALSE"
                print(f"  {label} {package} {key[0]}:{finding['line']}: {finding['message']}")
    for file, path in sorted(missed):
        print(f"  MISSED {package} {file}: {path}")
    counts["peer"] = count_peer_errors(folder)
    return counts


def print_row(name: str, counts: Counter[str]) -> None:
    """One row of the table."""
    print(f"| {name} | {' | '.join(f'{counts[column]:,}' for column in COLUMNS)} |", flush=True)


def main(arguments: list[str]) -> None:
    """Measure the batches and packages that are named, or all."""
    split = arguments.index("--") if "--" in arguments else len(arguments)
    if not split:
        raise SystemExit(__doc__)
    (place, *chosen), options = arguments[:split], arguments[split + 1 :]
    print(f"| Package | {' | '.join(map(str.title, COLUMNS))} |\n{'| --- ' * (len(COLUMNS) + 1)}|")
    for name, batch in BATCHES.items():
        total: Counter[str] = Counter()
        for package in batch["packages"]:
            if not chosen or name in chosen or Requirement(package).name in chosen:
                folder = Path(place, Requirement(package).name).resolve()
                counts = measure(package, batch, folder, options)
                print_row(package, counts)
                total.update(counts)
        if total:
            print_row(f"**{name}**, {total['packages']} packages", total)


if __name__ == "__main__":
    main(sys.argv[1:])
