"""Conflicts, repeatability, memory and look-ups on awkward libraries: `libraries.py [NAME…]`."""

import json
import sys
import tempfile
from pathlib import Path

from measuring import APIWITNESS, environment, measure

RELEASES = """
    requests==2.34.2 httpx==0.29.0 click==8.5.1 attrs==26.1.0 pydantic==2.14.4 rich==15.0.0
    sqlalchemy==2.1.10 numpy==2.5.5 openai==3.76.1 PyYAML==6.0.5 django==6.1.4
    pillow==10.0.0 setuptools==84.2.1 protobuf==7.37.1 pandas==3.1.2 lxml==6.2.1 six==1.17.0
    cryptography==51.0.1 pytest==8.0.0 orjson==3.13.0 tqdm==4.70.2
"""


def main(requirements: list[str]) -> None:
    print(
        "| Release | Symbols | Verified | Explained | Conflict | Unverified | Same digest | "
        "Peak MB | Look-ups |"
    )
    print("| --- " * 9 + "|")
    for requirement in requirements:
        runs = []
        for is_last in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                command = [*APIWITNESS, "run", requirement, "--format", "json"]
                runs.append(measure(command, environment(Path(folder)), Path(folder)))
                if is_last:  # a search builds each of the indexes that `show` reads
                    command = [*APIWITNESS, "search", "a", "--in", requirement, "--offline"]
                    asked = measure(command, environment(Path(folder)), Path(folder), (0, 3))
        first, second = (json.loads(run.output)["packages"][0]["releases"][0] for run in runs)
        counts = [sum(first["symbols"].values()), *first["symbols"].values()]
        same = "yes" if first["digest"] and first["digest"] == second["digest"] else "NO"
        cells = [
            requirement.replace("==", " "),
            *(f"{n:,}" for n in counts),
            same,
            f"{max(run.largest_mb for run in runs):.0f}",
            "yes" if asked.output else "NO",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or RELEASES.split())
