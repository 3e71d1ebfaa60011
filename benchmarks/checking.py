"""`check` on generated code beside `ast.parse` of the same files, with the snapshots stored."""

import ast
import json
import os
import random
import tempfile
import time
from pathlib import Path

from measuring import APIWITNESS, ROOT, measure

from apiwitness.snapshots.store.folder import Store
from apiwitness.support.folders import locate_store
from reconcile.symbols import Symbol

LINES_PER_FILE = 250
FUNCTION = """
def work_{number}(items, options=None):
    subject = {name}({arguments})
    totals = {{}}
    for item in items:
        if item.get("size", 0) > {number} and not item["name"].startswith("_"):
            totals[item["name"]] = totals.get(item["name"], 0) + len(item["parts"])
    print(subject.{member}, sorted(totals, key=lambda name: totals[name]))
    return [f"{{name}}: {{count}}" for name, count in totals.items() if count]
"""


def write_project(folder: Path, lines: int, classes: list[Symbol]) -> None:
    chance = random.Random(0)
    for number in range(lines // LINES_PER_FILE):
        used = chance.sample(classes, 5)
        text = "".join(f"from {cls.parent} import {cls.name}\n" for cls in used)
        while text.count("\n") < LINES_PER_FILE:
            cls = chance.choice(used)
            names = [
                p.name
                for p in cls.parameters or ()
                if p.keywords and (p.required or chance.random() < 0.3)
            ]
            member = chance.choice([name for name in cls.members if name[0] != "_"])
            arguments = ", ".join(f"{name}=options" for name in names)
            text += FUNCTION.format(
                number=len(text), name=cls.name, arguments=arguments, member=member
            )
        (folder / f"module_{number}.py").write_text(text)


def main() -> None:
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    report = json.loads(measure([*APIWITNESS, "run", "--format", "json"], env).output)["packages"][
        0
    ]
    store = Store(Path(locate_store()[0]))
    middle = report["releases"][len(report["releases"]) // 2]
    slot = next(
        s
        for s, record in store.records(report["name"]).items()
        if record.digest == middle["digest"]
    )
    public = store.load(slot).api.public
    classes = [
        c
        for c in public
        if c.kind == "class"
        and c.parameters
        and c.status != "unverified"
        and not c.abstract
        and c.parent.islower()
        and any(name[0] != "_" for name in c.members)
    ]
    for lines in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            write_project(Path(folder), lines, classes)
            began = time.perf_counter()
            for path in Path(folder).iterdir():
                ast.parse(path.read_bytes())
            parsing = time.perf_counter() - began
            command = [
                *APIWITNESS,
                "check",
                "--no-checker",
                "--no-run",
                "--config",
                str(ROOT / "apiwitness.toml"),
                ".",
                "--format",
                "json",
            ]
            # The first run installs each release, to look up the names that are in doubt.
            first, checked = (measure(command, env, Path(folder), codes=(0, 1)) for _ in range(2))
        package = json.loads(checked.output)["packages"][0]
        print(
            f"{lines:>9,} lines, {package['uses']['checked']:,} uses, "
            f"{len(package['findings']):,} findings, "
            f"{len(package['releases'])} releases: "
            f"{first.seconds:.1f} s, then {checked.seconds:.1f} s, and {first.own_mb:.0f} MB; "
            f"ast.parse {parsing:.1f} s; {checked.seconds / (3 * parsing + 1):.2f} of three "
            "parses and a second"
        )


if __name__ == "__main__":
    main()
