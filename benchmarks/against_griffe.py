"""The configured package's upgrades, as apiwitness and as griffe see them, and where they
differ."""

import json
import os
import re
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from measuring import APIWITNESS, measure

GRIFFE = """
import json, sys, griffe
name, *versions = sys.argv[1:]
old, new = (griffe.load_pypi(name, name, f"=={one}", resolve_aliases=True) for one in versions)
breaks = griffe.find_breaking_changes(old, new)
print(json.dumps([[one.obj.path, one.kind.name, one.explain()] for one in breaks]))
"""


def subject(path: str) -> str:
    """The tools file a name under different modules, so they are matched by class and member."""
    parts = path.removesuffix(".__init__").split(".")
    return ".".join(parts[next((at for at, part in enumerate(parts) if part[0].isupper()), -1) :])


def main() -> None:
    package = json.loads(
        measure([*APIWITNESS, "run", "--format", "json"], dict(os.environ)).output
    )["packages"][0]
    seconds = 0.0
    with tempfile.TemporaryDirectory() as cache:
        Path(cache, "griffe").mkdir()
        for old, new in pairwise(package["releases"]):
            command = [
                sys.executable,
                "-c",
                GRIFFE,
                package["name"],
                old["version"],
                new["version"],
            ]
            run = measure(command, {**os.environ, "XDG_CACHE_HOME": cache})
            seconds += run.seconds
            theirs = {
                subject(path): (kind, re.sub(r"\x1b\[\d+m", "", text))
                for path, kind, text in json.loads(run.output.splitlines()[-1])
            }
            ours = {
                subject(path): c
                for c in reversed(new["changes"])
                if c["severity"] != "safe"
                for path in (c["path"], *c["also"])
            }
            breaking = {subject(c["path"]) for c in new["changes"] if c["severity"] == "breaking"}
            print(f"{old['version']} → {new['version']}: both {len(theirs.keys() & ours.keys())}")
            for name in sorted(breaking - theirs.keys()):
                print(f"  only ours    {ours[name]['kind']} {ours[name]['path']}")
            for name in sorted(theirs.keys() - ours.keys()):
                print(f"  only griffe  {theirs[name][0]} {name} {theirs[name][1][-150:]}")
    print(f"griffe took {seconds:.0f} s, with its downloads")


if __name__ == "__main__":
    main()
