"""Whose table `--update` writes."""

import pytest

from apiwitness import Project
from apiwitness.commands.run.outputs import Outputs
from apiwitness.findings.models import PackageReport, Report
from apiwitness.support.errors import InputError
from apiwitness.support.marked import END, START

REPORT = Report(
    packages=tuple(
        PackageReport(
            name=name, requirement=name, supports=None, window=window, asked=True, releases=()
        )
        for name, window in (("my-lib", "==1.0"), ("other", "==7.0"))
    )
)


@pytest.mark.parametrize("opening", ["<!-- apiwitness:start my-lib -->", f"{START}\n## my-lib"])
def test_no_other_packages_table_is_written(tmp_path, opening):
    page = tmp_path / "page.md"
    page.write_text(f"{opening}\n{END}\n")
    results = [Outputs(update=page).write(REPORT).table.result for _ in range(2)]
    assert results == ["updated", "up to date"]
    assert ("==1.0" in page.read_text(), "==7.0" in page.read_text()) == (True, False)


def test_a_marker_without_a_name_is_refused_before_several_packages_are_tried(tmp_path):
    (tmp_path / "page.md").write_text(f"{START}\n{END}\n")
    (tmp_path / "apiwitness.toml").write_text(
        '[[packages]]\nrequirement = "a"\n[[packages]]\nrequirement = "b"'
    )
    with pytest.raises(InputError, match="apiwitness:start a -->"):
        Project(tmp_path, offline=True).run(update="page.md")
