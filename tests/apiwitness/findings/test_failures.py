"""Failed tests as findings: with their cause, their culprit and the pins that mend them."""

import pytest

from tests.support.sandboxes import needs_bubblewrap

COMMAND = ("--command", "python -m unittest")
MOVE = ("--from", "old.txt", "--to", "new.txt", "--no-checker")
TESTS = "import app, unittest\nclass T(unittest.TestCase):\n"


def move(project, old, new):
    project.write("old.txt", old.replace(" ", "\n"))
    project.write("new.txt", new.replace(" ", "\n"))


def write_tests(project, **bodies):
    lines = (f"    def test_{name}(self): {body}\n" for name, body in bodies.items())
    project.write("test_app.py", TESTS + "".join(lines))


def breaks(findings, *keys):
    return {tuple(f[key] for key in keys) for f in findings if f["severity"] == "breaking"}


@pytest.mark.slow
def test_each_cause_has_its_line_its_package_and_its_release(project):
    for minor in range(5):
        version = f"1.{minor}"
        project.wheel(
            "deep", version, f"def parse(text): return {'int' if minor < 2 else 'str'}(text)"
        )
        project.wheel("calm", version, "")
        web = "import deep\ndef add(text): return deep.parse(text) + 1\n"
        web += "def upload(): import helper\n" + "def old(): ...\n" * (minor < 4)
        project.wheel("web", version, web, requires=["deep", *["helper"] * (minor < 3)])
    project.wheel("helper", "1.0", "")
    move(project, "web==1.0 deep==1.0 calm==1.0 helper==1.0", "web==1.4 deep==1.4 calm==1.4")
    project.write(
        "app.py",
        """\
        import calm, web
        def add(text):
            return web.add(text)
        def start():
            web.old()
        def upload():
            web.upload()
        """,
    )
    write_tests(
        project, one="app.add('1')", two="app.add('2')", start="app.start()", up="app.upload()"
    )
    result = project.ask("upgrade", *MOVE, *COMMAND)
    report = result.json
    keys = "line", "kind", "package", "last_good", "first_bad"
    assert breaks(report["findings"], "file", *keys) == {
        ("app.py", 3, "test-failed", "deep", "1.1", "1.2"),
        ("app.py", 5, "missing-name", "web", "1.3", "1.4"),
        ("app.py", 7, "test-failed", "web", "1.2", "1.3"),
    }
    deep, joined, dropped = report["findings"]
    assert deep["tests"] == ["test_app.T.test_one", "test_app.T.test_two"]
    assert "TypeError" in deep["after"] and "It broke in deep 1.2" in deep["hint"]
    assert (joined["before"], joined["after"][:15]) == ("The test passes", "AttributeError:")
    assert (joined["grounds"], joined["tests"]) == ("direct", ["test_app.T.test_start"])
    assert "stopped requiring helper" in dropped["hint"]
    rows = {row["name"]: row["verdict"] for row in report["packages"]}
    assert rows == {"deep": "incompatible", "web": "incompatible", "calm": "compatible"}
    assert (sorted(report["pins"]), report["pins_verified"]) == (["deep==1.1", "web==1.2"], True)
    assert (result.code, report["not_checked"]) == (1, [])

    project.write("apiwitness.toml", "limits.search_trials = 1")
    write_tests(project, one="app.add('1')")
    report = project.ask("upgrade", *MOVE, *COMMAND).json
    (untraced,) = (finding for finding in report["findings"] if finding["tests"])
    assert (untraced["package"], "limits.search_trials" in untraced["hint"]) == ("", True)
    assert "compatible" not in {row["verdict"] for row in report["packages"]}


@pytest.mark.slow
def test_a_range_names_the_dependency_that_a_release_brings(project):
    for major in (1, 2, 3):
        project.wheel("deep", f"{major}.0", f"ANSWER = {min(major, 2)}")
        source = f"from deep import ANSWER\nOWN = {max(major, 2)}"
        project.wheel("web", f"{major}.0", source, requires=["deep<2" if major == 1 else "deep"])
    project.write("app.py", "from web import *")
    write_tests(project, deep="assert app.ANSWER == 1", own="assert app.OWN == 2")
    result = project.ask("check", "--against", "web", "--no-checker", *COMMAND)
    assert {
        (f["line"], *f["releases"], f["culprit"], f["last_good"], f["first_bad"])
        for f in result.package["findings"]
    } == {(3, "2.0", "3.0", "deep", "1.0", "2.0"), (4, "3.0", "web", "2.0", "3.0")}


@pytest.mark.slow
def test_findings_keep_their_lines_from_before_a_fix(project):
    source = "class Redis:\n    def ping(self, times=1): return times"
    project.wheel("lib", "1.0", f"A = B = 1\nC = [1]\n{source}")
    project.wheel("lib", "2.0", {"lib/__init__.py": "A = 1\nC = []", "lib/tools.py": source})
    for major in (1, 2):
        project.wheel("other", f"{major}.0", f"def get(): return [1, 2][:{3 - major}]")
    move(project, "lib==1.0 other==1.0", "lib==2.0 other==2.0")
    project.write(
        "app.py",
        """\
        from lib import A, Redis
        import lib, other
        def second():
            return other.get()[1]
        def gone():
            return lib.B
        def first():
            return lib.C[0]
        """,
    )
    write_tests(project, second="app.second()", gone="app.gone()", first="app.first()")
    report = project.ask("upgrade", *MOVE, *COMMAND, "--fix").json
    assert (project.folder / "app.py").read_text().split("\n")[4].endswith("other.get()[1]")
    assert {
        (f["line"], f["kind"], f["package"], f["fixed"], *f["tests"]) for f in report["findings"]
    } == {
        (1, "missing-name", "lib", True),
        (4, "test-failed", "other", False, "test_app.T.test_second"),
        (6, "missing-name", "lib", False, "test_app.T.test_gone"),
        (8, "test-failed", "lib", False, "test_app.T.test_first"),
    }
    # The fixed code does not run on the old lib.
    assert (report["pins"], report["pins_verified"]) == (["other==1.0"], False)


@needs_bubblewrap
def test_an_import_that_fails_without_a_clue_is_traced(project):
    for major in (1, 2):
        project.wheel("calm", f"{major}.0", "")
    for version, sizes in {"1.0": 2, "1.1": 2, "1.2": 1, "2.0": 1}.items():
        project.wheel("sizes", version, f"ALL = [1, 2][:{sizes}]")
    move(project, "calm==1.0 sizes==1.0", "calm==2.0 sizes==2.0")
    project.write("app.py", "import calm, sizes\nLARGE = sizes.ALL[1]")
    report = project.ask("upgrade", *MOVE).json
    assert breaks(report["findings"], "kind", "line", "culprit", "last_good", "first_bad") == {
        ("import-failed", 2, "sizes", "1.1", "1.2")
    }
    assert [row["verdict"] for row in report["packages"]] == ["incompatible", "compatible"]
    assert (report["pins"], report["pins_verified"]) == (["sizes==1.1"], True)
    assert project.ask("drift", "old.txt", "new.txt").json["pins"] == ["sizes==1.1"]
