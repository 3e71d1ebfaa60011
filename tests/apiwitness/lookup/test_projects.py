"""Look-ups answer for the project's own releases, and take the snapshots that they need."""

import asyncio
import shutil
import subprocess
import sys
import zipfile

import pytest
from mcp import Client, StdioServerParameters

from tests.support.project import Project

WEB = '''
class Client:
    """Sends requests."""
    def get(self, url{more}): ...
def fetch(): ...
'''
OWN_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
MANIFEST = '[project]\nname = "app"\nversion = "1"\ndependencies = ["web", "pyconf"]\n'
PINS = {"web": "1.0", "pyconf": "1.0"}


def tables(head, row):
    return head + "".join(row.format(name=name, version=version) for name, version in PINS.items())


PACKAGE = '[[package]]\nname = "{name}"\nversion = "{version}"\n'
LOCKS = {
    "requirements.txt": tables("", "{name}=={version}\n"),
    "uv.lock": tables(
        'version = 1\n[[package]]\nname = "app"\nversion = "1"\nsource = {virtual = "."}\n'
        'dependencies = [{name = "web"}, {name = "pyconf"}]\n',
        PACKAGE,
    ),
    "poetry.lock": tables('[metadata]\nlock-version = "2.0"\ncontent-hash = ""\n', PACKAGE),
    "pdm.lock": tables('[metadata]\nlock_version = "4.5.0"\ngroups = ["default"]\n', PACKAGE),
    "pylock.toml": tables(
        'lock-version = "1.0"\ncreated-by = "pip"\n',
        PACKAGE.replace("package", "packages") + 'wheels = [{{name = "{name}-{version}-py3-none-'
        'any.whl", url = "https://a.invalid/packages/py3/x/x.whl", hashes = {{sha256 = "00"}}}}]\n',
    ),
    "Pipfile.lock": '{"_meta": {"pipfile-spec": 6}, "default": {"web": {"version": "==1.0"}}}',
}


@pytest.fixture(scope="module")
def shelf(shared_project):
    """Wheels, and a store that has only a stranger with the same names as `web`."""
    wheel = shared_project.wheel
    wheel("web", "1.0", WEB.format(more="") + "get_one = fetch")
    wheel("web", "2.0", WEB.format(more=", timeout=5"))
    wheel("web", "3.0", WEB.format(more=", *, timeout=5"))
    wheel("pyconf", "1.0", {"conf.py": 'def load():\n    """Read the settings."""'})
    wheel("stranger", "1.0", WEB.format(more=", other=1") + "class Odd: ...")
    shared_project.cli("run", "stranger")
    return shared_project


@pytest.fixture(scope="module")
def stocked(shelf, tmp_path_factory):
    """A store with every release."""
    store = tmp_path_factory.mktemp("stocked")
    for name in ("web", "pyconf", "stranger"):
        shelf.cli("run", name, "--store", store)
    return store


def new_user(folder, shelf, store):
    user = Project(folder)
    shutil.copytree(store, user.store)
    user.env |= {"APIWITNESS_CACHE": str(shelf.cache), "UV_FIND_LINKS": str(shelf.wheels)}
    user.env.pop("VIRTUAL_ENV", None)
    user.source = shelf.source
    return user


@pytest.fixture
def user(tmp_path, shelf):
    return new_user(tmp_path, shelf, shelf.store)


@pytest.fixture
def veteran(tmp_path, shelf, stocked):
    user = new_user(tmp_path, shelf, stocked)
    user.source = ["--offline"]
    return user


def install(user, shelf, *releases):
    site = user.folder / f".venv/lib/python{OWN_PYTHON}/site-packages"
    shutil.rmtree(site, ignore_errors=True)
    for release in releases:
        with zipfile.ZipFile(shelf.wheels / f"{release}-py3-none-any.whl") as wheel:
            wheel.extractall(site)


def stored(user):
    return sorted(
        f"{path.parent.parent.name} {path.parent.name}" for path in user.store.glob("*/*/py*")
    )


def whence(result):
    return [result.json[key] for key in ("package", "version", "basis")]


def test_only_the_installed_release_with_the_name_is_taken(user, shelf):
    install(user, shelf, "web-2.0", "pyconf-1.0")
    refusal = user.cli("show", "Client.get", "--offline")
    assert (refusal.code, "No snapshot of web==2.0" in refusal.error) == (3, True)
    shown = user.ask("show", "Client.get")
    assert (whence(shown), shown.json["notes"]) == (["web", "2.0", "installed"], [])
    assert stored(user) == ["stranger 1.0", "web 2.0"]
    assert whence(user.ask("show", "conf.load")) == ["pyconf", "1.0", "installed"]


def test_with_only_a_lock_a_module_and_a_short_name_find_their_package(user):
    user.write("pyproject.toml", MANIFEST)
    user.write("requirements.txt", LOCKS["requirements.txt"])
    assert whence(user.ask("show", "conf.load")) == ["pyconf", "1.0", "locked"]
    assert whence(user.ask("show", "Client")) == ["web", "1.0", "locked"]


@pytest.mark.parametrize("name", LOCKS)
def test_every_lock_format_chooses_the_release(veteran, name):
    veteran.write("pyproject.toml", MANIFEST)
    veteran.write(name, LOCKS[name])
    shown = veteran.ask("show", "web.Client")
    assert (whence(shown), shown.json["notes"]) == (["web", "1.0", "locked"], [])


def test_the_environment_beats_the_lock_and_a_change_to_it_is_noticed(veteran, shelf):
    veteran.write("uv.lock", LOCKS["uv.lock"])
    for version in ("2.0", "3.0"):
        install(veteran, shelf, f"web-{version}")
        assert whence(veteran.ask("show", "Client", "--in", "web")) == ["web", version, "installed"]


def test_a_range_takes_the_newest_release_in_it(veteran):
    veteran.write("requirements.txt", "web<3")
    assert whence(veteran.ask("search", "send", "requests")) == ["web", "2.0", "declared"]


def test_a_range_with_extras_is_no_bare_name(veteran):
    assert whence(veteran.ask("show", "Client", "--in", "web[a]<2")) == ["web", "1.0", "asked"]


def test_a_lock_that_cannot_be_read_is_named(veteran):
    veteran.write("uv.lock", "version = 1\n[[package]]\nname = ")
    assert "uv.lock" in veteran.ask("show", "web.Client").json["notes"][0]


def test_another_release_or_package_than_the_projects_is_named_as_such(veteran, shelf):
    install(veteran, shelf, "web-2.0")
    asked = veteran.ask("show", "Client", "--in", "web==3").json
    assert (asked["installed"], asked["notes"]) == (
        "2.0",
        ["This project's environment has web 2.0, not 3.0."],
    )
    for name in ("Odd", "stranger.Client"):
        assert veteran.ask("show", name).json["notes"] == ["This project does not use stranger."]
    shutil.rmtree(veteran.store / "web/2.0")
    instead = veteran.ask("history", "Client")
    assert (whence(instead), instead.json["project_release"]) == (["web", "1.0", "stored"], "2.0")
    assert "web 1.0 stands in for the project's release" in veteran.cli("show", "Client").words
    unknown = veteran.ask("show", "flask.Flask")
    assert (unknown.code, "has a module flask" in unknown.json["notes"][-1]) == (3, True)


def test_a_search_covers_the_projects_packages_and_no_others(veteran):
    veteran.write("requirements.txt", LOCKS["requirements.txt"])
    found = veteran.ask("search", "read", "settings", "and", "send", "requests").json
    assert sorted(hit["path"] for hit in found["results"]) == ["conf.load", "web.Client"]
    assert found["searched"] == ["web==1.0", "pyconf==1.0"]


def test_in_takes_one_release(user):
    assert whence(user.ask("show", "Client", "--in", "web")) == ["web", "3.0", "asked"]
    assert whence(user.ask("show", "Client", "--in", "web==1")) == ["web", "1.0", "asked"]
    assert stored(user) == ["stranger 1.0", "web 1.0", "web 3.0"]
    assert user.cli("show", "Client", "--in", "web==9").code == 3
    assert user.cli("show", "Client", "--in", "web 1").code == 2


def test_a_public_namesake_is_not_taken_for_a_package_from_elsewhere(user, shelf):
    del user.env["UV_FIND_LINKS"]
    assert "not from the public index" in user.plain("show", "a", "--in", "stranger==2").error
    install(user, shelf, "web-2.0")
    (info,) = user.folder.glob(".venv/lib/*/site-packages/*.dist-info")
    (info / "direct_url.json").write_text('{"url": "file:///src/web", "dir_info": {}}')
    assert "web is installed from a folder" in user.cli("show", "web.Client").error


def test_a_name_that_is_gone_gets_its_replacement_and_a_typo_installs_nothing(user):
    user.write("requirements.txt", "web==3.0")
    typo = user.ask("show", "web.Cliend").json
    assert (typo["suggestions"], typo["replacement"]) == (["web.Client"], None)
    assert stored(user) == ["stranger 1.0", "web 3.0"]
    for command in ("show", "history"):
        gone = user.ask(command, "web.get_one").json
        assert [gone[key] for key in ("present", "replacement", "removed_in")] == [
            ["1.0"],
            "web.fetch",
            "2.0",
        ]
    assert "Use instead: web.fetch Evidence: " in user.cli("show", "get_one").words


def test_a_damaged_snapshot_is_left_out_or_taken_again(veteran, shelf):
    veteran.write("requirements.txt", "web==2.0")
    veteran.env["APIWITNESS_CACHE"] = str(veteran.cache)
    for path in (*veteran.store.glob("web/[12].0/*"), *veteran.store.glob("stranger/*/py*")):
        path.write_bytes(path.read_bytes()[:-99])
    shown = veteran.ask("show", "Client").json
    assert (shown["stored"], "web 1.0 is left out" in str(shown["notes"])) == (["3.0"], True)
    assert veteran.cli("show", "Odd").code == 1
    veteran.source = shelf.source
    assert veteran.ask("show", "Client").json["stored"] == ["2.0", "3.0"]


def test_an_indexed_answer_in_a_locked_project_imports_nothing_slow(veteran):
    veteran.write("pyproject.toml", MANIFEST)
    veteran.write("uv.lock", LOCKS["uv.lock"])
    questions = [["show", "Client.get"], ["show", "web.Cliend"], ["search", "send", "--limit=2"]]
    for question in questions:
        veteran.plain(*question)
    program = f"""
import sys
from apiwitness.cli.quick import try_quickly
codes = [try_quickly(question) for question in {questions}]
print(codes, sorted({{"pydantic", "typer"}} & set(sys.modules)))
"""
    command = [sys.executable, "-c", program]
    said = subprocess.check_output(command, cwd=veteran.folder, env=veteran.env, text=True)
    assert said.splitlines()[-1] == "[0, 1, 0] []"


def test_the_mcp_server_takes_the_projects_release(user):
    user.write("requirements.txt", "web==2.0")
    command, *arguments = user.command("mcp")
    server = StdioServerParameters(command=command, args=arguments, env=user.env, cwd=user.folder)

    async def talk():
        async with Client(server) as client:
            shown = await client.call_tool("get_method_signature", {"name": "Client.get"})
            code = "import web\nimport nowhere\nweb.Client().get('a', 1)"
            return shown, await client.call_tool("check_snippet", {"code": code})

    shown, checked = (answer.content[0].text for answer in asyncio.run(talk()))
    assert shown.startswith("web 2.0 (locked by this project)\n\nweb.Client.get")
    assert checked.startswith("web 2.0: compatible") and "Not checked: nowhere" in checked
