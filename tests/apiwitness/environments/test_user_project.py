"""What the user's project needs beside its own wheel."""

from apiwitness.environments.project import user_project
from apiwitness.manifests.config.settings import load_settings


def test_a_pipfile_may_list_the_project_itself_under_a_hash(project, monkeypatch):
    project.write("setup.py", "from setuptools import setup\nsetup(name='app')")
    project.write("Pipfile", '[dev-packages]\n"e1839a8" = {path = ".", editable = true}\nlib = "*"')
    monkeypatch.chdir(project.folder)
    wheel = project.wheel("app", "1.0", "")
    assert user_project(load_settings(), lambda _: wheel).requirements == ("lib",)
