"""The copy of a project in which the user's command runs."""

from apiwitness.environments.copies import copy_project
from apiwitness.manifests.config.settings import load_settings
from tests.support.sites import contents


def test_environments_in_the_project_are_not_copied(project):
    for name in ("app.py", "env/pyvenv.cfg", "tools/conda/conda-meta/history"):
        project.write(name, "")
    copy = copy_project(project.folder, project.base / "copy", load_settings(None, project.folder))
    assert list(contents(copy)) == ["app.py"]
