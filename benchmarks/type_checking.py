"""`check` on two stored releases, with its type checker, beside basedpyright on one of them.

The project is alembic, some 27,000 lines that lean on SQLAlchemy.
"""

import json
import sys
import tempfile
from pathlib import Path

from measuring import APIWITNESS, environment, measure

from apiwitness.environments.uv import uv_program

PROJECT = "alembic==1.16.4"
LIBRARY, RELEASES = "sqlalchemy", ("2.0.30", "2.0.42")
AS_OF = "2025-07-31T23:59:00Z"
ROUNDS = 3


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env, project, venv = environment(folder), folder / "project", folder / "peer"
        install = [uv_program(), "pip", "install", "--exclude-newer", AS_OF, "--python", str(venv)]
        measure([uv_program(), "venv", str(venv), "--python", sys.executable], env, folder)
        measure([*install, f"{LIBRARY}=={RELEASES[-1]}"], env, folder)
        measure([*install, PROJECT, "--no-deps", "--target", str(project)], env, folder)
        settings = {"typeCheckingMode": "standard", "venvPath": name, "venv": venv.name}
        (project / "pyrightconfig.json").write_text(json.dumps(settings))
        check = [*APIWITNESS, "check", "--against", LIBRARY, "--as-of", AS_OF, "--format", "json"]
        check += [f"--release={release}" for release in RELEASES]
        commands = {
            "basedpyright": [sys.executable, "-m", "basedpyright", "--outputjson"],
            "check": check,
            "check --no-checker": [*check, "--no-checker"],
        }
        checker = json.loads(measure(check, env, project, (0, 1)).output)["packages"][0]["checker"]
        if tuple(checker["ran_on"]) != RELEASES:
            raise SystemExit(f"The type checker did not run on both releases: {checker}")
        rounds = [
            {
                label: measure(command, env, project, (0, 1)).cpu_seconds
                for label, command in commands.items()
            }
            for _ in range(ROUNDS)
        ]
        lines = sum(len(path.read_bytes().splitlines()) for path in project.rglob("*.py"))
    print(f"{PROJECT}, {lines:,} lines; the least CPU time of {ROUNDS} rounds")
    least = {label: min(times[label] for times in rounds) for label in commands}
    for label, seconds in least.items():
        print(f"{label:20}{seconds:6.1f} s  {seconds / least['basedpyright']:.2f} of basedpyright")


if __name__ == "__main__":
    main()
