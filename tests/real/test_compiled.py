"""Real compiled functions whose signatures say less than they take."""

import pytest

from tests.support.project import Project

pytestmark = pytest.mark.real


def test_one_of_several_forms_is_no_break_and_a_removed_name_is(tmp_path):
    project = Project(tmp_path, real=True)
    project.write("old.txt", "numpy==2.3.2")
    project.write("new.txt", "numpy==2.4.3")
    project.write("use.py", "import numpy\nnumpy.arange(start=1, stop=3)\nnumpy.in1d([], [])")
    options = "--as-of", "2026-12-24", "--no-run", "--no-checker"
    found = project.ask("upgrade", "--from", "old.txt", "--to", "new.txt", *options).json[
        "findings"
    ]
    assert [f["path"] for f in found if f["severity"] == "breaking"] == ["numpy.in1d"]
