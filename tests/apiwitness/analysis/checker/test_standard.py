"""The checker's stubs tell a name that is gone from one that another platform has."""

from apiwitness.analysis.binding.values import OpenName
from apiwitness.analysis.checker.standard import on_no_platform


def test_only_what_no_platform_has_is_absent(tmp_path):
    paths = ("os.startfile", "time.clock", "sys.frozen", "ctypes.windll", "os.errno")
    said = on_no_platform([OpenName(path, False) for path in paths], "3.12", tmp_path)
    assert {name.path for name in said} == {"time.clock", "os.errno"}
