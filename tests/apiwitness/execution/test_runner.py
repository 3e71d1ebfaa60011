"""Running the user's command, with real pytest and unittest."""

import tracemalloc

import pytest

from apiwitness.environments.distribution import site_packages
from apiwitness.environments.indexes import find_sources
from apiwitness.environments.installer import Resolver
from apiwitness.environments.interpreters import find_interpreter, own_interpreter
from apiwitness.environments.project import UserProject
from apiwitness.environments.virtual import Installation
from apiwitness.execution.comparison import regression
from apiwitness.execution.runner import Runner, compare_sides
from apiwitness.execution.trials import SELECTION
from apiwitness.manifests.config.settings import Command, load_settings
from tests.support.wheels import build_wheel, repack

USES_LIB = "import lib\ndef test_f():\n    assert lib.f() == 1\n"
CASE = "import lib, os, unittest\nclass T(unittest.TestCase):\n"


def settings_of(project):
    return load_settings(folder=project.folder, cache=project.cache, store=str(project.store))


def installation_of(settings, interpreter, needs, folder):
    sources = find_sources(settings)
    lock = Resolver(interpreter, sources, folder, 300).lock(needs)
    return Installation(interpreter, sources, settings.options.limits, lock, lambda: folder)


@pytest.fixture(scope="module")
def sides(shared_project):
    """`lib.f` returns 1 in the first environment, and 2 in the second, which lacks `lib.old`."""
    base = shared_project
    repack(base.wheels, "pytest-xdist")
    base.wheel("lib", "1.0", "def f(): return 1\ndef old(): ...")
    base.wheel("lib", "2.0", "def f(): return 2")
    base.write("apiwitness.toml", f"no_index = true\nfind_links = ['{base.wheels}']")
    settings = settings_of(base)
    environments = []
    for version in ("1.0", "2.0"):
        folder = base.base / version
        folder.mkdir()
        needs = [f"lib=={version}", "pytest-xdist"]
        environments.append(installation_of(settings, own_interpreter(), needs, folder))
    return environments


@pytest.fixture
def runner(project, sides):
    def make(command, side=0, wheel=None, drafts=None):
        user = UserProject(settings_of(project), wheel, (), drafts)
        return Runner(Command(command, is_trusted=True), user, sides[side], ("old", "new")[side])

    return make


@pytest.fixture
def compared(runner):
    return lambda command: compare_sides(runner(command), runner(command, 1))


def kinds(result):
    blamed = ["test-failed" if failure.test else "command-failed" for failure in result.failures]
    return blamed + [p.kind if p.decisive else "note" for p, _ in result.problems]


def failed(run):
    return {f"{f.test} {f.subtest}".strip(): f.exception for f in run.failures}


@pytest.mark.parametrize(
    "command",
    [
        "python -m pytest -q --tb=no -p no:cacheprovider >/dev/null",
        "PYTHONPATH=. PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 sh run.sh",
        "cd tests && pytest --rootdir . -n 2 || true",
    ],
)
def test_results_come_from_inside_pytest_however_it_is_started(project, runner, command):
    project.write("run.sh", "exec pytest")
    project.write("app.py", "import json\ndef parse():\n    return json.loads('{')\n")
    project.write(
        "tests/test_a.py",
        """
        import app, pytest, unittest
        def test_fine(): print("FAILED tests/test_a.py::test_fine - 3 passed")
        def test_parse(): app.parse()
        @pytest.mark.skip
        def test_skipped(): ...
        @pytest.mark.xfail
        def test_known(): assert False
        @pytest.fixture
        def untidy():
            yield
            raise OSError
        def test_teardown(untidy): ...
        class T(unittest.TestCase):
            def test_sub(self):
                for i in range(2):
                    with self.subTest(i=i): self.assertFalse(i)
        """,
    )
    run = runner(command).first
    assert run.passed == {"tests/test_a.py::test_fine"}
    assert run.skipped == {"tests/test_a.py::test_skipped", "tests/test_a.py::test_known"}
    assert failed(run) == {
        "tests/test_a.py::T::test_sub (i=1)": "AssertionError",
        "tests/test_a.py::test_parse": "json.decoder.JSONDecodeError",
        "tests/test_a.py::test_teardown": "OSError",
    }
    parse = run.failures[1]
    assert (parse.place.file, parse.place.line, parse.frames[-1].standard) == (
        "app.py",
        3,
        "json.decoder",
    )
    assert parse.message.startswith("Expecting") and not run.unfinished


@pytest.mark.parametrize("python", ["3.8", "3.13", own_interpreter().minor])
def test_results_come_from_inside_unittest(project, python):
    interpreter = find_interpreter(python) or pytest.skip(f"needs Python {python}")
    project.write("lib.py", "")
    project.write("test_gone.py", "\nfrom lib import gone")
    project.write(
        "test_a.py",
        CASE
        + """
    def test_fine(self):
        class Inner(unittest.TestCase):
            def runTest(self): 1 / 0
        unittest.TestSuite([Inner()])(unittest.TestResult())
    def test_error(self): {}["key"]
    def test_sub(self):
        for i in range(2):
            with self.subTest(i=i): self.assertFalse(i)
    @unittest.skip("no")
    def test_skipped(self): ...
class U(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError
    def test_never(self): ...
""",
    )
    settings = settings_of(project)
    installation = installation_of(settings, interpreter, [], project.base)
    command = Command("python -m unittest", is_trusted=True)
    run = Runner(command, UserProject(settings, None, ()), installation, "").first
    assert (run.passed, run.skipped) == ({"test_a.T.test_fine"}, {"test_a.T.test_skipped"})
    assert failed(run) == {
        "test_a.T.test_error": "KeyError",
        "test_a.T.test_sub (i=1)": "AssertionError",
        "test_a.U": "OSError",
        "test_gone": "ImportError",
    }
    assert (run.failures[-1].place.line, run.unfinished) == (2, set())


@pytest.mark.parametrize(
    ("command", "chosen", "ran"),
    [
        (
            "pytest -x tests/test_none.py && cd tests && pytest -x -n 1",
            ["tests/test_a.py::T::test_one", "tests/test_a.py::T::test_bad", "tests/test_b.py"],
            {"tests/test_a.py::T::test_one", "tests/test_b.py::T::test_b"},
        ),
        (
            "python -m unittest discover -s tests",
            ["test_a.T.test_one", "test_a.T.test_bad", "test_b"],
            {"test_a.T.test_one", "test_b.T.test_b"},
        ),
    ],
)
def test_only_the_chosen_tests_run_whatever_starts_them(project, runner, command, chosen, ran):
    own = " def test_bad(s): 1/0\n def test_one(s): ...\n def test_one_more(s): ..."
    project.write("tests/test_a.py", CASE + own)
    project.write("tests/test_b.py", CASE + " def test_b(s): ...")
    project.write("tests/test_none.py", CASE + " def test_none(s): ...")
    project.write("tests/test_broken.py", "raise OSError")
    run = runner(command).varied({SELECTION: "\n".join(chosen)}).first
    assert (run.passed, list(failed(run))) == (ran, [chosen[1]]), run.output


def test_a_failure_is_placed_in_shipped_code_and_at_what_caused_it(project, runner):
    project.write(
        "app.py",
        """
        def call(f):
            try:
                f()
            except KeyError as error:
                raise ValueError from error
        """,
    )
    project.write("test_a.py", f"import app\n{CASE} def test_a(s): app.call(lambda: {{}}[1])")
    (failure,) = runner("python -m unittest").first.failures
    assert (failure.exception, failure.place.file, failure.place.line) == (
        "ValueError",
        "app.py",
        4,
    )


def test_tests_do_not_notice_the_reporting(project, runner):
    project.write("sitecustomize.py", "MINE = True")
    project.write(
        "test_a.py",
        """
        import os, subprocess, sys, sitecustomize, pytest, unittest.suite
        def test_surroundings(monkeypatch):
            assert sitecustomize.MINE and sys.excepthook is sys.__excepthook__
            assert type(unittest.suite.__loader__) is type(subprocess.__loader__)
            monkeypatch.setattr("builtins.open", None)
            monkeypatch.setattr("io.FileIO", None)
        def test_nested(tmp_path):
            (tmp_path / "test_inner.py").write_text("def test_meant_to_fail(): assert False")
            assert pytest.main([str(tmp_path)]) == 1
            assert subprocess.run(["pytest"], cwd=tmp_path).returncode == 1
        """,
    )
    run = runner("pytest -W error").first
    assert run.is_clean and len(run.passed) == 2, run.output


def test_a_new_failure_is_believed_after_a_second_run_on_both_sides(project, runner):
    project.write("test_a.py", USES_LIB + "def test_known(): assert False")
    project.write("test_b.py", "from lib import old\ndef test_old(): ...")
    command = "pytest --continue-on-collection-errors"
    old, new = runner(command), runner(command, 1)
    result = compare_sides(old, new)
    assert (len(old.runs), len(new.runs)) == (2, 2)
    assert kinds(result) == ["test-failed", "test-failed", "note"]
    assert [(f.test, f.exception, f.place.line) for f in result.failures] == [
        ("test_a.py::test_f", "AssertionError", 3),
        ("test_b.py", "ImportError", 1),
    ]


@pytest.mark.parametrize(
    ("files", "command", "expected", "said"),
    [
        (
            {"test_a.py": USES_LIB, "test_b.py": "raise RuntimeError('needs a database')"},
            "pytest",
            ["not-checked"],
            "RuntimeError: needs a database",
        ),
        (
            {"test_a.py": "def test_known(): assert False\n" + USES_LIB},
            "pytest -x",
            ["not-checked"],
            "shows nothing",
        ),
        (
            {"test_a.py": CASE + " def test_a(s): ...\n def test_b(s): 1/0\n def test_c(s): ..."},
            "python -m unittest -f",
            ["not-checked"],
            "stops in old before 1 test",
        ),
        (
            {"test_a.py": CASE + " def test_a(s): ...\n def test_b(s): 1/0"},
            "python -m unittest && python -c 'import lib; lib.old'",
            ["not-checked"],
            "before its later steps",
        ),
        ({}, "python -m unittest", ["not-checked"], "ran no test"),
        (
            {"test_a.py": CASE + " @unittest.skipIf(lib.f() == 2, '')\n def test_a(s): ..."},
            "python -m unittest",
            ["not-checked"],
            "1 test passed in old and did not run",
        ),
        (
            {"test_a.py": CASE + " def test_a(s): lib.f() == 1 or os._exit(0)"},
            "python -m unittest",
            ["test-failed"],
            "The process ended during this test",
        ),
        (
            {"test_a.py": CASE + " def test_a(s): ..."},
            "python -m unittest; python -c 'import lib; lib.old'",
            ["command-failed"],
            "AttributeError: module 'lib' has no attribute 'old'",
        ),
        (
            {"test_a.py": "def test_a(): ...", "conftest.py": "from lib import old"},
            "pytest",
            ["command-failed"],
            "ImportError: cannot import name 'old'",
        ),
    ],
)
def test_what_hides_tests_is_no_pass(project, compared, files, command, expected, said):
    for name, text in files.items():
        project.write(name, text)
    result = compared(command)
    text = str([result.problems, [failure.summary for failure in result.failures]])
    assert (kinds(result), said in text) == (expected, True), text


def test_a_flaky_test_blames_nobody(project, compared):
    mark = project.base / "mark"
    test = f" def test_a(s): lib.f() == 1 or os.path.exists('{mark}') or os.mkdir('{mark}') or 1/0"
    project.write("test_a.py", CASE + test)
    result = compared("python -m unittest")
    assert (kinds(result), "flaky" in str(result.problems)) == (["note"], True)


def test_a_fix_after_which_fewer_unittest_tests_pass_is_refused(project, runner):
    text = CASE + " def test_a(s): pass\n def test_known(s): 1/0"
    drafts = {project.write("test_a.py", text): text.replace("pass", "1/0").encode()}
    unfixed, fixed = (runner("python -m unittest", drafts=d).first for d in (None, drafts))
    assert regression(unfixed, fixed) == "fewer tests pass with them than without"
    assert regression(fixed, unfixed) == ""


def test_a_frame_in_the_installed_project_is_placed_in_its_source(project, runner):
    source = "def go():\n    raise KeyError(7)\n"
    project.write("src/mine/__init__.py", source)
    wheel = build_wheel(project.wheels, "mine", "1.0", source)
    whole = runner("python -c 'import mine; mine.go()'", wheel=wheel).first.as_a_whole
    assert (whole.summary, whole.place.file, whole.place.line) == (
        "KeyError: 7",
        "src/mine/__init__.py",
        2,
    )


def test_a_script_that_runs_another_python_shows_nothing(project, runner):
    project.write("mine.py", "")
    project.write("run.sh", f"PYTHONDONTWRITEBYTECODE= {own_interpreter().path} -c 'import mine'")
    assert "outside the environment" in runner("sh run.sh").first.obstacle


def test_paths_into_the_project_lead_into_the_copy(project, runner, sides, monkeypatch):
    project.write("inner/mine.py", "open(__file__ + '.litter', 'w')")
    monkeypatch.setenv("REPORT", f"{project.folder}/report.txt")
    editable = site_packages(sides[0].environment().location)[0] / "_mine.pth"
    editable.write_text(f"{project.folder}/inner\n")
    run = runner(f"python -c 'import mine' && touch $REPORT {project.folder}/typed").first
    assert editable.read_text() == f"{project.folder}/inner\n"
    editable.unlink()
    assert (run.code, [path.name for path in project.folder.rglob("*")]) == (
        0,
        ["inner", "mine.py"],
    )


def test_a_flood_of_output_costs_little_memory(runner):
    tracemalloc.start()
    run = runner("yes | head -c 100000000; echo last; exit 1").first
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (run.as_a_whole.summary, peak < 20 << 20) == ("last", True)


def test_pytest_is_installed_for_a_makefile_that_calls_it(project):
    project.write("Makefile", "test:\n\t@pytest -n 2\n")
    needs = UserProject(settings_of(project), None, ()).requirements_beside("lib", "make test")
    assert needs == ["pytest", "pytest-xdist"]


def test_a_program_that_starts_pytest_on_a_scratch_folder_is_one_test(project, compared):
    start = "pytest.main(['-p', 'no:cacheprovider', tempfile.mkdtemp()])"
    project.write("try.py", f"import lib, pytest, tempfile\n{start}\nassert lib.f() == 1")
    assert kinds(compared("python try.py")) == ["command-failed"]
