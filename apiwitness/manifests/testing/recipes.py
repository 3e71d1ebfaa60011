"""The places where a project writes down how its tests are run."""

import ast
import configparser
import contextlib
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...support.errors import InputError
from ...support.files import read_python, read_text, read_toml, repository_of, shown_path
from ..models import MALFORMED, Manifest, table_at
from ..pythons import nearest_python
from ..tools.uv import read_pyproject
from .steps import LARGEST_SCRIPT, UNKNOWN, Step, steps_of
from .tox import tox_scripts

UNREADABLE = (InputError, OSError, SyntaxError, MemoryError, configparser.Error, *MALFORMED)
RECIPE_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
LONGEST_TARGET, MOST_IN_A_WORKFLOW = 10_000, 200
# Names of tasks and jobs, from the likeliest to be the plain tests.
LIKELY_NAMES = (r"^(py)?tests?$", r"unit", r"test|^py", r"cov|check|^ci$")
OTHER_SUITES = re.compile(
    r"e2e|end.to.end|integ|bench|perf|codspeed|slow|live|docs?\b|doctest|fuzz|smoke|lint|typ(e|ing)"
    r"|mypy|release|publish|deploy|downstream|watch|\bmin|lowest|oldest|nightly|apiwitness"
)


@dataclass(frozen=True)
class Recipe:
    """A tox environment, nox session, task, make target or CI job."""

    file: str
    name: str
    steps: list[Step]
    has_services: bool = False
    """Its CI job starts a database or the like."""


Reader = Callable[[Manifest], Iterable[Recipe]]


def declared_recipes(found: Manifest) -> Iterator[Recipe]:
    """Those of tox and Hatch, whose environments are declarations, the likeliest first."""
    return _read(found, (_tox, _hatch))


def all_recipes(found: Manifest) -> Iterator[Recipe]:
    """All that may run the plain tests, the likeliest first."""
    return _read(found, (_tox, _hatch, _nox, _tasks, _targets, _jobs))


def _read(found: Manifest, readers: Iterable[Reader]) -> Iterator[Recipe]:
    for reader in readers:
        recipes = []
        with contextlib.suppress(*UNREADABLE):  # its own tool will say what is wrong with it
            for recipe in reader(found):
                recipes.append(recipe)
        ranked = [(_rank(recipe, reader is _jobs), at) for at, recipe in enumerate(recipes)]
        yield from (recipes[at] for rank, at in sorted(ranked) if rank <= len(LIKELY_NAMES))


def _rank(recipe: Recipe, any_name: bool) -> int:
    name, last = recipe.name.lower().replace("_", "-"), len(LIKELY_NAMES)
    if OTHER_SUITES.search(name):
        return last + 1
    ranks = (at for at, pattern in enumerate(LIKELY_NAMES) if re.search(pattern, name))
    return next(ranks, last if any_name else last + 1)


def _tox(found: Manifest) -> Iterator[Recipe]:
    python = ".".join(nearest_python(found.requires_python).split(".")[:2])
    for file, name, script in tox_scripts(found.folder, read_pyproject(found.folder), python):
        yield Recipe(file, name, steps_of(script, found.folder))


def _hatch(found: Manifest) -> Iterator[Recipe]:
    file, data = "pyproject.toml", table_at(read_pyproject(found.folder), "tool", "hatch")
    if (found.folder / "hatch.toml").is_file():
        file, data = "hatch.toml", data | read_toml(found.folder / "hatch.toml")
    environments = table_at(data, "envs")
    for name in sorted(environments, key=lambda name: "test" not in name):
        own = table_at(environments, name)
        scripts = table_at(own, "scripts")
        if name == "hatch-test":  # that of `hatch test`, which extends no other
            scripts = {"run": shlex.join(["pytest", *own.get("default-args", ["tests"])])} | scripts
        elif not own.get("detached"):
            own = table_at(environments, own.get("template", "default")) | own
        wanted = [*own.get("dependencies", []), *own.get("extra-dependencies", [])]
        wanted += [f"--extra={extra}" for extra in own.get("features", [])]
        wanted += [f"--group={group}" for group in own.get("dependency-groups", [])]
        variables = {key: str(value) for key, value in table_at(own, "env-vars").items()}
        for task, lines in scripts.items() if not OTHER_SUITES.search(name) else ():
            script = f"pip install {shlex.join(wanted)}\n{_task_script(lines)}"
            label = "test" if "test" in name and task in ("run", "all") else task
            yield Recipe(file, label, steps_of(script, found.folder, variables))


def _tasks(found: Manifest) -> Iterator[Recipe]:
    tools = table_at(read_pyproject(found.folder), "tool")
    keys = {"poe": "tasks", "pdm": "scripts", "taskipy": "tasks", "rye": "scripts", "pixi": "tasks"}
    tables = [("pyproject.toml", table_at(tools, tool, key)) for tool, key in keys.items()]
    for file, key in (("Pipfile", "scripts"), ("pixi.toml", "tasks"), ("poe_tasks.toml", "tasks")):
        if (found.folder / file).is_file():
            tables.append((file, table_at(read_toml(found.folder / file), key)))
    for file, tasks in tables:
        for name, task in tasks.items():
            variables = {key: str(value) for key, value in table_at(task, "env").items()}
            yield Recipe(file, name, steps_of(_task_script(task), found.folder, variables))


def _task_script(task: Any) -> str:
    """A task is a line, a list of tasks, or a table with one of those."""
    if isinstance(task, list):
        return "\n".join(map(_task_script, task))
    if isinstance(task, dict):
        if isinstance(command := task.get("cmd"), list):
            return shlex.join(command)
        keys = ("shell", "sequence", "composite", "chain")
        lines = [(command or "").replace("\n", " "), *(task.get(key, "") for key in keys)]
        return _task_script(lines)
    return re.sub(r"\{args:?([^{}]*)\}", r"\1", str(task))


def _nox(found: Manifest) -> Iterator[Recipe]:
    if not (path := found.folder / "noxfile.py").is_file():
        return
    for function in ast.parse(read_python(path, LARGEST_SCRIPT)).body:
        if isinstance(function, ast.FunctionDef) and function.decorator_list:
            yield Recipe(path.name, function.name, steps_of(_session(function), found.folder))


def _session(function: ast.FunctionDef) -> str:
    """What a nox session installs and runs when it is given no arguments."""
    assigned = {
        node.targets[0].id: node.value
        for node in function.body
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    }

    def words(node: ast.expr) -> list[str]:
        match node:
            case ast.Constant(value=str(text)):
                return [text]
            case ast.JoinedStr(values=parts):
                return ["".join(word for part in parts for word in words(part))]
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [word for item in items for word in words(item)]
            case ast.Starred(value=inner) | ast.BoolOp(values=[*_, inner]):
                return words(inner)
            case ast.Name(id=name) if name in assigned:
                return words(assigned.pop(name))  # once, since it may refer to itself
        return [UNKNOWN]

    lines = []
    calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
    for call in sorted(calls, key=lambda call: call.lineno):
        method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
        if method in ("install", "run", "run_install", "run_always", "chdir"):
            start = {"install": "pip install ", "chdir": "cd "}.get(method, "")
            lines.append(start + shlex.join(word for node in call.args for word in words(node)))
    return "\n".join(lines)


def _targets(found: Manifest) -> Iterator[Recipe]:
    """Those of a makefile or a justfile, with the variables that it sets."""
    names = set(os.listdir(found.folder))
    for file in (name for group in RECIPE_FILES.values() for name in group if name in names):
        text = read_text(found.folder / file, LARGEST_SCRIPT).replace("\\\n", " ")
        values = dict(re.findall(r"(?m)^(?:export +)?(\w+) *[:?]?= *(.{0,500})$", text))
        for name, body in re.findall(r"(?m)^@?([\w-]++)[^:\n]*+:(?!=).*((?:\n[ \t].*)+)", text):
            for _ in range(2):
                body = _expanded(body[:LONGEST_TARGET], values)
            lines = (line.strip().lstrip("@-+") for line in body.split("\n"))
            steps = [step for line in lines for step in steps_of(line, found.folder)]
            yield Recipe(file, name, steps)


def _expanded(text: str, values: dict[str, str]) -> str:
    return re.sub(r"\$[({](\w+)[)}]", lambda match: values.get(match[1], f"${{{match[1]}}}"), text)


def _jobs(found: Manifest) -> Iterator[Recipe]:
    """Those of GitHub's workflows."""
    import yaml  # slow to import

    top = repository_of(found.folder) or found.folder
    for path in sorted(top.glob(".github/workflows/*.y*ml"), key=lambda p: "test" not in p.name):
        with contextlib.suppress(yaml.YAMLError, *UNREADABLE):
            workflow = yaml.load(read_text(path, LARGEST_SCRIPT), yaml.BaseLoader)
            jobs = {} if OTHER_SUITES.search(path.stem.lower()) else table_at(workflow, "jobs")
            for name, job in list(jobs.items())[:MOST_IN_A_WORKFLOW]:
                steps = list(_job_steps(workflow, job, top))
                has_services = "services" in job or any("docker" in s.words[0] for s in steps)
                yield Recipe(shown_path(path, found.folder), name, steps, has_services)


def _job_steps(workflow: Any, job: Any, top: Path) -> Iterator[Step]:
    usual = table_at(workflow, "defaults", "run") | table_at(job, "defaults", "run")
    for step in job.get("steps", [])[:MOST_IN_A_WORKFLOW]:
        script = step.get("run", "")
        if not isinstance(script, str) or ("if" in step and "install" in script):
            continue  # what only some of the matrix installs is not needed
        levels = (workflow, job, step)
        variables = {
            k: v for at in levels for k, v in table_at(at, "env").items() if type(v) is str
        }
        folder = Path(os.path.normpath(top / (usual | step).get("working-directory", "")))
        # The variables of a job with services point at them, and the sandbox has none.
        yield from steps_of(script, folder, {} if "services" in job else variables)
