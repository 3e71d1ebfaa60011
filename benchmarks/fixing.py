"""What a fix costs in plain test runs: `fixing.py FOLDER…`.

Each folder is a project whose configuration has a `command`, and whose two environments are
`old.txt` and `new.txt`, with the old Python in `.python-version`. The plain run is that command in
the old environment. The fix is `upgrade --fix --rerun` on a copy, with the snapshots stored. Both
are in CPU seconds, and the second of two rounds.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import tomllib
from pathlib import Path

from measuring import APIWITNESS, Measured, measure
from uv import find_uv_bin


def plain_run(project: Path, scratch: Path) -> Measured:
    """The tests on the old side, once they are compiled."""
    python, venv = (project / ".python-version").read_text().strip(), scratch / "venv"
    making = ["venv", "-q", "--no-python-downloads", "-p", python, str(venv)]
    subprocess.run([find_uv_bin(), *making], check=True)
    install = ["pip", "install", "-q", "-p", str(venv), "-r", str(project / "old.txt")]
    subprocess.run([find_uv_bin(), *install], check=True)
    command = tomllib.loads((project / "apiwitness.toml").read_text())["command"]
    copy = shutil.copytree(project, scratch / "plain")
    variables = {**os.environ, "PATH": f"{venv}/bin:{os.defpath}", "PYTHONPATH": f"{copy}:src"}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    # It is somebody else's code, so it gets no network.
    line = ["unshare", "--map-current-user", "--net", "sh", "-c", command]
    return [measure(line, variables, copy, watches_memory=False) for _ in range(2)][-1]


def fix(project: Path, scratch: Path, options: list[str]) -> Measured:
    """One fix, after another that has filled the store."""
    sides = ["--from", "old.txt", "--to", "new.txt", "--format", "json"]
    command = [*APIWITNESS, "upgrade", *sides, "--fix", "--rerun", *options]
    copies = (shutil.copytree(project, scratch / name) for name in ("first", "second"))
    return [measure(command, dict(os.environ), c, (0, 1), watches_memory=False) for c in copies][-1]


def main() -> None:
    """Print a row for each project, and the median. Other options go to `upgrade`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    arguments, options = parser.parse_known_args()
    print("| Project | Certain | Proved | Plain run | Fix | Multiple |\n" + "| --- " * 6 + "|")
    multiples = []
    for project in map(Path.resolve, arguments.folders):
        with tempfile.TemporaryDirectory() as scratch:
            plain, fixed = plain_run(project, Path(scratch)), fix(project, Path(scratch), options)
        edits = [finding["edit"] for finding in json.loads(fixed.output)["findings"]]
        multiples.append(fixed.cpu_seconds / plain.cpu_seconds)
        counts = f"{edits.count('certain')} | {edits.count('proved')}"
        times = f"{plain.cpu_seconds:.1f} | {fixed.cpu_seconds:.1f} | {multiples[-1]:.1f}"
        print(f"| {project.name} | {counts} | {times} |", flush=True)
    print(f"Median multiple: {statistics.median(multiples):.1f}")


if __name__ == "__main__":
    main()
