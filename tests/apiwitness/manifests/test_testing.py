"""Finding a project's test command, and what it needs."""

import random
import shlex
import textwrap

import pytest
from packaging.requirements import Requirement

from apiwitness.manifests.project import read_project_manifest
from apiwitness.manifests.testing.commands import find_command
from apiwitness.manifests.testing.pytest_options import tools_for
from apiwitness.manifests.testing.requirements import lines_for_testing, lines_to_add

PLAIN = "def test_it(): ..."
CASE = "import unittest\nclass A(unittest.TestCase):\n    def test_it(self): ..."
DJANGO = "from django.test import TestCase\nclass A(TestCase):\n    def test_it(self): ..."
CI = ".github/workflows/ci.yml"
PYPROJECT = """
    [project]
    name = "app"
    requires-python = "==3.11.*"
    dependencies = ["lib"]
    optional-dependencies = { fast = ["speed"], web = ["server>=2"], docs = ["pages"] }
    [dependency-groups]
    checks = ["checker"]
    """
TOX = """
    [base]
    deps = shared
    [testenv]
    deps =
        {[base]deps}
        poetry
        -r needs/unit.txt
        -c constraints.txt
        py{27,38}: backport
        py{310,311}: modern>=1  # a comment
        !mysql: lite
        mysql: driver
        web42: framework>=4.2,<5
        webmain: https://example.invalid/main.zip
    extras = fast, missing
    dependency_groups = checks
    setenv =
        PYTHONDEVMODE = 1
        SETTINGS = {env:SETTINGS:tests.settings}
        DATA = {envtmpdir}/data
    commands =
        lint: flake8
        {envpython} -W error -m coverage run \\
            -m pytest --basetemp={envtmpdir} {posargs:{toxinidir}/tests}
    """
RECIPES = [
    ({"tox.ini": TOX}, "SETTINGS=tests.settings python -m pytest ./tests"),
    ({"tox.ini": "[testenv:lint]\ncommands = pytest --flake8\n[testenv:unit]\ncommands = py.test -x tests []"}, "pytest tests"),
    ({"tox.toml": '[env_run_base]\ncommands = [["pytest", {replace = "posargs", default = ["-m", "not e2e"]}]]'}, "pytest -m 'not e2e'"),
    ({"pyproject.toml": '[tool.tox]\nlegacy_tox_ini = "[testenv]\\nchangedir = tests\\ncommands = pytest"'}, "cd tests && pytest"),
    ({"noxfile.py": '@nox.session\ndef tests(s):\n    a = s.posargs or ["--cov", "src", "-k", "fast"]\n    s.run("pytest", *a, f"--junitxml={s.name}")'}, "pytest -k fast"),
    ({"pyproject.toml": '[tool.hatch.envs.test.scripts]\nrun = "pytest -n auto {args:tests}"'}, "pytest tests"),
    ({"pyproject.toml": '[tool.pdm.scripts]\ntest = {cmd = ["python", "-m", "unittest", "discover", "-v", "-s", "tests"]}'}, "python -m unittest discover -s tests"),
    ({"pyproject.toml": '[tool.poe.tasks]\ntest-e2e = "pytest e2e"\ntest = ["test-unit"]\ntest-unit = "pytest --ignore=tests/e2e"'}, "pytest --ignore=tests/e2e"),
    ({"Pipfile": '[scripts]\ntest = "pytest --doctest-modules src"'}, "pytest --doctest-modules src"),
    ({"Makefile": "RUN ?= uv run --with pytest\nall: test\ntest: lint\n\t@$(RUN) pytest \\\n\t  --cov src tests > log"}, "pytest tests"),
    ({"Makefile": "test:\n\t$(PYTHON) manage.py test tests --parallel 4 --settings=a.b", "manage.py": ""}, "python manage.py test tests --settings=a.b"),
    ({"justfile": "test *args:\n    .venv/bin/pytest {{args}}"}, "pytest"),
    ({CI: "jobs:\n  build:\n    steps:\n    - run: pip install pytest\n    - run: poetry run pytest -m ${{ matrix.m }} tests\n      env: {MODE: a b, TOKEN: '${{ secrets.T }}'}"}, "MODE='a b' pytest tests"),
    ({CI: "jobs:\n  test:\n    services: {db: {}}\n    env: {DB: postgres}\n    steps:\n    - run: uv run bash scripts/test", "scripts/test": "#!/bin/sh\n${PREFIX}coverage run -m pytest \"$@\""}, "python -m pytest"),
    ({"tox.ini": "[testenv]\ncommands = coverage run ./runtests.py --xml out", "runtests.py": ""}, "python runtests.py"),
]  # fmt: skip
LAYOUTS = [
    ({"tests/test_a.py": PLAIN, "examples/test_b.py": PLAIN}, "python -m pytest tests"),
    ({"app/a_test.py": CASE}, "python -m pytest"),
    ({"tests.py": PLAIN}, "python -m pytest tests.py"),
    ({"tests.py": CASE}, "python -m unittest"),
    ({"tests/test_a.py": CASE}, "python -m unittest discover -s tests"),
    ({"tests/test_a.py": CASE, "tests/__init__.py": ""}, "python -m unittest"),
    ({"tests/a/test_a.py": CASE, "tests/b/test_b.py": CASE}, "python -m pytest tests"),
    ({"site/manage.py": "", "site/shop/tests.py": DJANGO}, "cd site && python manage.py test"),
    ({"manage.py": "", "shop/tests.py": "# Create your tests here."}, None),
    ({"t/test_a.py": CASE, "pytest.ini": "[pytest]\ntestpaths = t\naddopts = -x --cov=a"}, "python -m pytest --maxfail=0 --no-cov"),
    ({"env/pyvenv.cfg": "", "env/test_a.py": PLAIN, "test_data.py": "A = 1"}, None),
    ({"Makefile": "test:\n\tdocker compose run app pytest\n\ttox -e pytest\n\tuv run nox -s pytest\n\tcd .. && pytest"}, None),
    ({"tox.ini": "[testenv\n", "noxfile.py": "def (", CI: "a: [", "test_a.py": CASE}, "python -m unittest"),
]  # fmt: skip


def manifest(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    return read_project_manifest(folder)


@pytest.mark.parametrize(("files", "command"), RECIPES)
def test_a_recipe_gives_the_command_without_the_tools_around_it(tmp_path, files, command):
    found = find_command(manifest(tmp_path, {"tests/test_a.py": PLAIN, "src/a.py": "", **files}))
    assert (found.text, found.recipe.file) == (command, next(iter(files)))


@pytest.mark.parametrize(("files", "command"), LAYOUTS)
def test_without_a_recipe_the_tests_say_how_they_are_run(tmp_path, files, command):
    assert find_command(manifest(tmp_path, files)) == (command and (command, None))


def test_only_the_job_of_this_project_counts_in_a_repository_of_several(tmp_path):
    job = "  {0}:\n    defaults: {{run: {{working-directory: {0}}}}}\n    steps: [run: pytest -k {0}]\n"
    files = {".git/HEAD": "", "a/x": "", "b/x": "", CI: "jobs:\n" + "".join(map(job.format, "ab"))}
    manifest(tmp_path, files)
    assert find_command(read_project_manifest(tmp_path / "b")).text == "pytest -k b"


def test_what_tox_installs_for_the_plain_tests_needs_no_configuration(tmp_path):
    files = {
        "pyproject.toml": PYPROJECT,
        "tox.ini": TOX,
        "needs/unit.txt": "# This file is autogenerated by pip-compile\nlib==1\nclock==2",
        "tests/requirements.txt": "-e .[web]\nmocker<3\n./private",
        "tests/private/pyproject.toml": '[project]\nname = "private"',
    }
    found = manifest(tmp_path, files)
    expected = "checker clock framework lib lite mocker<3 modern>=1 server>=2 shared speed"
    assert " ".join(sorted(lines_for_testing(found))) == expected
    assert lines_to_add(found, find_command(found).recipe) == []


@pytest.mark.parametrize(
    ("install", "added"),
    [
        (
            "python -m pip install -U pip tox lib==1 mocker 'web~=${{ matrix.v }}'",
            ["mocker", "web"],
        ),
        ("pip install --upgrade-strategy eager -e '.[fast,none]' dist/a.whl", ["app[fast]"]),
        ("uv sync --locked --all-extras --group checks", ["app[fast,web]", "checker"]),
        ("poetry install --with checks -E web", ["checker", "app[web]"]),
        ("pip install --extra-index-url https://example.invalid private", []),
        ("pip install -r private.txt", []),
        ("""pip install "a; os_name == 'none'" "b; os_name != ''" "c; os_name ~= 'x'" """, ["b"]),
        ("echo 'pip install more'", []),
    ],
)
def test_what_only_ci_installs_is_to_be_added(tmp_path, install, added):
    files = {
        "pyproject.toml": PYPROJECT,
        "Makefile": "test:\n\tpytest",
        "private.txt": "-i https://example.invalid\nprivate",
        CI: f"jobs:\n  a:\n    steps:\n    - run: |\n        {install}\n        make test\n"
        "    - {if: matrix.big, run: pip install big}",
    }
    found = manifest(tmp_path, files)
    assert lines_to_add(found, find_command(found).recipe) == added
    assert not any(line.startswith("app") for line in lines_for_testing(found, added))


def test_pytests_options_bring_their_plugins(tmp_path):
    assert tools_for("pytest -n2 --no-cov; ls --html", tmp_path)[1:] == [
        "pytest-cov",
        "pytest-xdist",
    ]
    options = 'asyncio_mode = "auto"\naddopts = ["--cov=a"]\nrequired_plugins = ["more>=1,<2", "?"]'
    manifest(tmp_path, {"pyproject.toml": f"[tool.pytest.ini_options]\n{options}"})
    assert tools_for("pytest", tmp_path) == ["pytest", "pytest-asyncio", "pytest-cov", "more>=1,<2"]
    assert tools_for("coverage run -m unittest", tmp_path) == ["coverage[toml]"]


def test_a_damaged_recipe_gives_a_sound_command_or_none(tmp_path):
    chance = random.Random(0)
    pieces = [*"{}[]'\"$:=\\\n\t -,!\0/", "..", "{[testenv]deps}", "pip install ", " -r ", "cd "]
    for at in range(150):
        files = dict(chance.choice(RECIPES)[0])
        name = next(name for name in files if name)
        text = list(textwrap.dedent(files[name]))
        for _ in range(chance.randint(1, 4)):
            text.insert(chance.randrange(len(text)), chance.choice(pieces))
        if name in ("pyproject.toml", "Pipfile"):  # the project itself is refused if not TOML
            continue
        found = manifest(tmp_path / str(at), files | {name: "".join(text)})
        command = find_command(found)
        assert command is None or ("$" not in command.text and shlex.split(command.text))
        lines = [*lines_for_testing(found), *lines_to_add(found, command and command.recipe)]
        assert not any(Requirement(line).url for line in lines)
