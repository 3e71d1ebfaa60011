"""The configured run beside a plain serial nox matrix. Linux only; run it on an idle machine."""

import json
import sys
import tempfile
from pathlib import Path

from measuring import APIWITNESS, ROOT, environment, measure


def main() -> None:
    run = [*APIWITNESS, "run", "--format", "json"]
    with tempfile.TemporaryDirectory() as scratch:
        warm_up = measure(run, environment(Path(scratch, "warm-up")))  # fills uv's download cache
        first = measure(run, environment(Path(scratch, "timed")))
        again = measure(run, environment(Path(scratch, "timed")))
        package, repeated = (
            json.loads(result.output)["packages"][0] for result in (warm_up, first)
        )
        stem = package["requirement"].partition(">")[0]
        requirements = " ".join(f"{stem}=={release['version']}" for release in package["releases"])
        plain = measure(
            [
                sys.executable,
                "-m",
                "nox",
                "-f",
                str(ROOT / "benchmarks/plain/noxfile.py"),
                "--envdir",
                f"{scratch}/nox",
            ],
            environment(Path(scratch), REQUIREMENTS=requirements, MODULE=package["name"]),
        )
    digests = [[release["digest"] for release in side["releases"]] for side in (package, repeated)]
    print(f"{len(digests[0])} releases; two runs gave the same digests: {digests[0] == digests[1]}")
    print(f"plain serial nox matrix  {plain.seconds:6.1f} s")
    print(
        f"apiwitness, empty store  {first.seconds:6.1f} s  "
        f"{first.seconds / plain.seconds:.2f} of the plain matrix"
    )
    print(
        f"apiwitness, nothing new  {again.seconds:6.1f} s  "
        f"{again.seconds / first.seconds:.2f} of its first run"
    )
    print(
        f"coordinator's peak       {first.own_mb:6.0f} MB; "
        f"largest process {first.largest_mb:.0f} MB"
    )


if __name__ == "__main__":
    main()
