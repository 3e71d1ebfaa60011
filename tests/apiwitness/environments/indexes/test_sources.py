"""A package comes from where the project says, though the public index has one of its name."""

import json
import os
import subprocess
from unittest import mock

import pytest

from apiwitness.environments.indexes import find_sources
from apiwitness.environments.installer import Resolver
from apiwitness.environments.interpreters import own_interpreter, python_in
from apiwitness.environments.releases import find_releases
from apiwitness.environments.uv import InstallError
from apiwitness.manifests.config.settings import load_settings
from tests.support.index import Index
from tests.support.wheels import write_buildable

pytestmark = pytest.mark.reads_only
PROJECT = '[project]\nname = "app"\nversion = "1"\ndependencies = ["priv"]\n'
EXPLICIT = (
    '[tool.uv.sources]\npriv = {index = "own"}\n[[tool.uv.index]]\nname = "own"\nexplicit = true\n'
)
WAYS = {
    "uv's explicit index": {"pyproject.toml": PROJECT + EXPLICIT + 'url = "URL"'},
    "uv's index": {"pyproject.toml": PROJECT + '[[tool.uv.index]]\nurl = "URL"'},
    "uv's flat index": {"pyproject.toml": PROJECT + EXPLICIT + 'url = "FOLDER"\nformat = "flat"'},
    "the workspace's root": {
        "pyproject.toml": PROJECT,
        "../pyproject.toml": '[tool.uv.workspace]\nmembers = ["project"]\n'
        + EXPLICIT
        + 'url = "URL"',
    },
    "--index-url": {"requirements.txt": "--index-url URL\npriv"},
    "--extra-index-url": {"requirements.txt": "--extra-index-url URL\npriv"},
    "Poetry": {
        "pyproject.toml": '[tool.poetry.dependencies]\npriv = {version = "*", source = "own"}\n'
        '[[tool.poetry.source]]\nname = "own"\nurl = "URL"\npriority = "explicit"'
    },
    "PDM": {
        "pyproject.toml": PROJECT
        + '[[tool.pdm.source]]\nname = "own"\nurl = "URL"\ninclude_packages = ["pri*"]'
    },
    "Pipenv": {
        "Pipfile": '[[source]]\nname = "public"\nurl = "PUBLIC"\n[[source]]\nname = "own"\nurl = "URL"\n'
        '[packages]\npriv = {version = "*", index = "own"}'
    },
    "a lock file": {
        "pyproject.toml": PROJECT,
        "uv.lock": 'version = 1\n[[package]]\nname = "app"\nversion = "1"\nsource = {virtual = "."}\n'
        'dependencies = [{name = "priv"}]\n[[package]]\nname = "priv"\nversion = "1.0"\nsource = {registry = "URL"}',
    },
}
FIRST = "uv's explicit index"


@pytest.fixture
def indexes(project, tmp_path):
    public, private = Index(tmp_path / "public"), Index(tmp_path / "private")
    for version in ("1.0", "2.0", "9.0"):
        public.add("priv", version, "def stranger(): ...")
    public.add("user", "1.0", "import priv", requires=["priv"])
    private.add("priv", "1.0", "def ours(): ...")
    private.add("priv", "2.0", "")
    project.source = []
    project.env["UV_DEFAULT_INDEX"] = public.url
    yield public, private
    public.close()
    private.close()


def declare(project, way, public, private):
    for name, text in WAYS[way].items():
        text = text.replace("URL", private.url).replace("PUBLIC", public.url)
        project.write(name, text.replace("FOLDER", private.folder.as_posix()))


def asked_for(index, name="priv"):
    return [path for path in index.requests if name in path]


def resolve(project, requirement):
    """The releases of `priv` that are listed, and the versions that a requirement comes to."""
    with mock.patch.dict(os.environ, project.env, clear=True):
        settings = load_settings(folder=project.folder)
        lock = Resolver(own_interpreter(), find_sources(settings), project.wheels, 60).lock(
            [requirement]
        )
        return [str(release.version) for release in find_releases("priv", settings)], lock.versions


@pytest.mark.parametrize("way", WAYS)
def test_it_is_listed_and_resolved_there_alone(project, indexes, way):
    public, private = indexes
    declare(project, way, *indexes)
    assert resolve(project, "priv") == (["1.0", "2.0"], {"priv": "2.0"})
    private.add("user", "1.0", "", requires=["priv"]) if way == "--index-url" else None
    assert resolve(project, "user")[1] == {"priv": "2.0", "user": "1.0"}
    assert asked_for(public) == []


@pytest.mark.parametrize(
    "way", [pytest.param(way, marks=() if way == FIRST else pytest.mark.slow) for way in WAYS]
)
def test_every_command_takes_the_private_package(project, indexes, way):
    declare(project, way, *indexes)
    project.write("use.py", "from priv import ours")
    project.write("good.txt", "priv==1.0")
    project.write("bad.txt", "priv==2.0")
    assert project.ask("run", "priv").releases["2.0"]["key_differences"] == "Removes `ours`."
    assert project.ask("check", "use.py").package["window"] == "==1.0"
    tested = project.ask("check", "use.py", "--against", "priv==1.0", "--command", "python use.py")
    assert (tested.code, tested.package["findings"]) == (0, [])
    assert project.cli("reproduce", "good.txt", "--into", "../env").code == 0
    subprocess.run([python_in(project.base / "env"), "-c", "from priv import ours"], check=True)
    ends = ("--good", "good.txt", "--bad", "bad.txt")
    (culprit,) = project.ask("bisect", "priv", *ends, "--command", "python use.py").json["culprits"]
    assert (culprit["last_good"], culprit["first_bad"]) == ("1.0", "2.0")
    assert asked_for(indexes[0]) == []


def test_an_option_or_a_missing_package_does_not_send_it_to_the_public_index(project, indexes):
    public, private = indexes
    declare(project, FIRST, *indexes)
    private.uploads.clear()
    assert (
        "that the project assigns it to"
        in project.cli("run", "priv", "--index-url", public.url).error
    )
    with pytest.raises(InstallError, match="priv was not found"):
        resolve(project, "user")
    assert asked_for(public) == []


def test_a_named_indexs_credentials_come_from_its_variables(project, indexes):
    declare(project, FIRST, *indexes)
    indexes[1].credentials = "me:s3cret/pass"
    project.env.update(UV_INDEX_OWN_USERNAME="me", UV_INDEX_OWN_PASSWORD="s3cret/pass")
    assert project.ask("run", "user").releases["1.0"]["state"] == "ok"
    assert asked_for(indexes[0]) == []


def test_a_listing_brings_its_own_index(project, indexes):
    public, private = indexes
    project.write("../elsewhere/ci.txt", f"--extra-index-url {private.url}\npriv==1.0")
    assert project.cli("reproduce", "../elsewhere/ci.txt", "--into", "../env").code == 0
    subprocess.run([python_in(project.base / "env"), "-c", "from priv import ours"], check=True)
    assert asked_for(public) == []


@pytest.mark.parametrize("source", ['path = "vendor/priv"', 'git = "file:///nowhere/priv.git"'])
def test_a_package_from_a_path_or_a_repository_is_never_looked_up(project, indexes, source):
    project.write("pyproject.toml", PROJECT + f"[tool.uv.sources]\npriv = {{{source}}}")
    refused = project.cli("run", "priv")
    assert (refused.code, "so no index was asked for it" in refused.error) == (3, True)
    with pytest.raises(InstallError, match=r"It needs priv\. priv is installed from a"):
        resolve(project, "user")
    assert asked_for(indexes[0]) == []


def test_a_command_gets_a_dependency_from_its_folder(project, indexes):
    indexes[0].add("lib", "1.0", "")
    project.write("pyproject.toml", PROJECT + '[tool.uv.sources]\npriv = {path = "vendor/priv"}')
    write_buildable(project.folder / "vendor/priv", "priv", "5.0", "def ours(): ...")
    project.write("use.py", "import lib\nfrom priv import ours")
    result = project.ask("check", "use.py", "--against", "lib", "--command", "python use.py")
    assert (result.code, result.package["findings"], asked_for(indexes[0])) == (0, [], [])


def test_one_name_from_two_indexes_never_mixes_in_a_store(project, indexes):
    def shown(name):
        return project.ask("show", name, "--in", "priv==1.0", "--offline").code

    project.write("use.py", "from priv import ours")
    check = ("check", "use.py", "--against", "priv==1.0")
    assert project.ask("run", "priv<2").package["run"]["built"] == ["1.0"]
    assert (project.cli(*check).code, shown("stranger")) == (1, 0)
    declare(project, FIRST, *indexes)
    assert (project.cli(*check, "--offline").code, shown("stranger")) == (3, 3)
    second = project.ask("run", "priv<2").package["run"]
    assert (second["built"], second["previous"]) == (["1.0"], None)
    assert (project.cli(*check).code, shown("ours"), shown("stranger")) == (0, 0, 1)
    project.cli("publish", "../site")
    manifest = json.loads((project.base / "site/manifest.json").read_text())
    assert [s["origin"] != "public" for s in manifest["packages"][0]["snapshots"]] == [True]
    (project.folder / "pyproject.toml").unlink()
    assert (project.cli(*check).code, shown("ours")) == (1, 1)
    assert project.ask("run", "priv<2").package["run"]["built"] == []
