"""The checker's stubs tell a name that is gone from one that another platform has."""

from apiwitness.analysis.binding.values import OpenName
from apiwitness.analysis.checker.comparing import TypeChecker
from apiwitness.analysis.checker.running import CheckerSetup
from apiwitness.analysis.checker.standard import on_no_platform
from apiwitness.analysis.flow.codebase import link_sources
from apiwitness.analysis.reading.sources import parse_source


def test_only_what_no_platform_has_is_absent(tmp_path):
    paths = ("os.startfile", "time.clock", "sys.frozen", "ctypes.windll", "os.errno")
    said = on_no_platform([OpenName(path, False) for path in paths], "3.12", tmp_path)
    assert {name.path for name in said} == {"time.clock", "os.errno"}


def test_a_python_that_is_newer_than_the_checker(tmp_path):
    assert on_no_platform([OpenName("os.new", False)], "3.16", tmp_path) == {}
    (tmp_path / "site").mkdir()
    (tmp_path / "site/lib.py").write_text("here = 1")
    source = parse_source(tmp_path / "use.py", b"import lib\nlib.here\nlib.gone")
    with TypeChecker(link_sources([source], tmp_path, tmp_path), tmp_path, 60, 1) as checker:
        errors = checker.errors(CheckerSetup("3.16", "linux", (tmp_path / "site",)))
    assert [error.region.line for error in errors] == [3]
