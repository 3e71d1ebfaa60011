"""`Project` does what the command line does."""

import inspect
import typing
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from pydantic import BaseModel

import apiwitness
from apiwitness import Project, models
from apiwitness.cli.app import app
from tests.support import library

# The command line's name for a keyword, where Python has a better one.
KEYWORDS = {"every_release": "all_releases", "bases": "event_bases"}
COMMANDS = {command.callback.__name__: command.callback for command in app.registered_commands}


@pytest.fixture(scope="module")
def user(shared_project):
    library.stock(shared_project)
    shared_project.write("src/use.py", "from lib import OldAgent")
    shared_project.write("good.txt", "lib==1.0")
    shared_project.write("bad.txt", "lib==2.0")
    shared_project.cli("run", "lib")
    return shared_project


@pytest.fixture
def api(user, monkeypatch):
    """The working folder is not the project's."""
    monkeypatch.setenv("UV_CACHE_DIR", user.env["UV_CACHE_DIR"])
    return Project(
        user.folder, store=user.store, cache=user.cache, no_index=True, find_links=user.wheels
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_and_option_is_there(name):
    taken = {
        *inspect.signature(Project).parameters,
        *inspect.signature(getattr(Project, name)).parameters,
    }
    options = {KEYWORDS.get(key, key) for key in inspect.signature(COMMANDS[name]).parameters}
    assert options - taken <= {"format"}


def test_every_type_in_a_result_is_in_models():
    waiting = [getattr(models, name) for name in models.__all__]
    for kind in waiting:
        is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
        inner = (
            [f.annotation for f in kind.model_fields.values()]
            if is_model
            else typing.get_args(kind)
        )
        waiting += [other for other in inner if other not in waiting]
        assert not is_model or getattr(models, kind.__name__) is kind


def test_the_answers_are_the_command_lines(user, api):
    checked = api.check("src", against="lib")
    assert [f.file for f in checked.packages[0].findings] == ["src/use.py"]
    assert checked.model_dump(mode="json") == user.ask("check", "src", "--against", "lib").json
    assert (
        api.render(checked, "sarif")
        == user.cli("check", "src", "--against", "lib", "--format", "sarif").out
    )
    assert api.render(api.diff("lib==1.0", "2.0")) == user.cli("diff", "lib==1.0", "2.0").out
    assert (
        api.show("Agent", release="lib==1.0")
        == user.plain("show", "Agent", "--in", "lib==1.0", "--format", "json").json
    )
    assert [(d.a, d.b) for d in api.drift("good.txt", "bad.txt").packages] == [("1.0", "2.0")]


def test_files_are_written_in_the_projects_folder(user, api):
    page = user.write("table.md", "<!-- apiwitness:start -->\n<!-- apiwitness:end -->\n")
    stale = api.run("lib", update="table.md", check=True)
    assert (stale.table.result, stale.standing) == ("stale", "wrong")
    assert api.run("lib", out="out", update="table.md").table.result == "updated"
    assert "| 2.0 " in page.read_text()
    assert (user.folder / "out/report.json").is_file()
    assert api.publish("site").packages[0].releases == api.verify("site").snapshots > 1


def test_a_call_that_fails_does_not_disturb_another(user, api):
    user.wheel("slow", "1.0", "import time; time.sleep(1)")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(api.run, "slow")
        while not running.done():
            with pytest.raises(models.InputError):
                api.run("no-such-package")
            wait([running], 0.05)
    assert running.result().packages[0].releases[0].state == "ok"


def test_mistakes_are_named(tmp_path):
    with pytest.raises(models.InputError, match="not a folder"):
        Project(tmp_path / "nowhere")
    with pytest.raises(models.InputError, match=r"Use 3\.8 or later"):
        Project(tmp_path, python="2.7")
    assert not hasattr(apiwitness, "Projects")
