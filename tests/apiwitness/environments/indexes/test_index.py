"""Against an index on loopback, well behaved or not."""

import socket

import pytest

from apiwitness.environments.interpreters import find_interpreter, own_interpreter

pytestmark = pytest.mark.reads_only

PASSWORD = "s3cret-pass"


def states(result):
    return {version: release["state"] for version, release in result.releases.items()}


@pytest.mark.parametrize("html_only", [False, True])
def test_yanked_and_pre_releases_count_only_when_named(project, index, html_only):
    index.html_only = html_only
    index.add("lib", "1.0", "")
    index.add("lib", "1.1", "", yanked=True)
    index.add("lib", "2.0rc1", "")
    assert states(project.ask("run", "lib")) == {"1.0": "ok"}
    assert states(project.ask("run", "lib==1.1")) == {"1.1": "ok"}
    assert states(project.ask("run", "lib", "--release", "2.0rc1")) == {"2.0rc1": "ok"}


def test_one_releases_failure_is_a_row(project, index):
    index.add("lib", "1.0", "def f(): ...")
    index.add("lib", "2.0", "", requires=["absent-everywhere"])
    index.add("lib", "3.0", "", python=">=3.99")
    index.add("lib", "4.0", "", tag="py3-none-no_such_platform")
    index.add("lib", "5.0", "")
    result = project.ask("run", "lib")
    assert list(states(result).values()) == [
        "ok",
        "install-failed",
        "no-interpreter",
        "install-failed",
        "ok",
    ]
    assert "absent-everywhere" in result.releases["2.0"]["error"]
    assert "--allow-builds" in result.releases["4.0"]["error"]
    assert (result.code, result.releases["5.0"]["compared_with"]) == (0, "1.0")
    assert result.package["window"] == ">=1.0,<=5.0,!=2.0,!=3.0,!=4.0"


def test_a_release_that_a_dependency_broke_is_seen_as_of_its_upload_date(project, index):
    index.add("dep", "1.0", "def old(): ...", uploaded="2020-01-01T00:00:00Z")
    index.add(
        "lib",
        "1.0",
        "from dep import old\ndef f(a): ...",
        uploaded="2020-02-01T00:00:00Z",
        requires=["dep"],
    )
    assert states(project.ask("run", "lib")) == {"1.0": "ok"}
    index.add("dep", "2.0", "", uploaded="2021-01-01T00:00:00Z")
    release = project.ask("run", "lib").releases["1.0"]
    assert (release["state"], release["verdict"], release["own_day"]) == (
        "import-failed",
        "unknown",
        True,
    )
    assert "cannot import name 'old' from 'dep'" in release["error"]
    assert release["symbols"] == {"verified": 2, "explained": 0, "conflict": 0, "unverified": 0}
    assert [pin.version for pin in project.snapshot("lib").record.provenance.dependencies] == [
        "1.0"
    ]
    for as_of in ("release", "2020-12-31"):
        assert states(project.ask("run", "lib", "--as-of", as_of)) == {"1.0": "ok"}
    assert "as of 2019-01-01" in project.cli("run", "lib", "--as-of", "2019-01-01").error


def test_a_matrix_over_pythons(project, index):
    older = next(filter(find_interpreter, ["3.8", "3.9", "3.10"]), None)
    if older is None:
        pytest.skip("no older Python is installed")
    own = own_interpreter().minor
    index.add("lib", "1.0", "import sys\nif sys.version_info >= (3, 11):\n    def new(): ...")
    index.add("lib", "2.0", "def new(): ...", python=">=3.11")
    index.add("lib", "3.0", "def new(): ...", python=f"=={older}.*")
    result = project.ask("run", "lib<3", "--python", own, "--python", older)
    rows = [(r["version"], r["python"], r["state"]) for r in result.package["releases"]]
    assert rows == [
        ("1.0", older, "ok"),
        ("1.0", own, "ok"),
        ("2.0", older, "no-interpreter"),
        ("2.0", own, "ok"),
    ]
    assert result.package["window"] == ">=1.0,<=2.0"
    assert project.ask("run", "lib==3.0").releases["3.0"]["python"] == older


def test_an_unreachable_index_is_exit_3(project):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        project.source = [
            "--index-url",
            f"http://me:{PASSWORD}@127.0.0.1:{unused.getsockname()[1]}/simple",
        ]
        result = project.cli("run", "lib")
    assert (result.code, "is unreachable" in result.error, PASSWORD in result.err) == (
        3,
        True,
        False,
    )


@pytest.mark.parametrize("status", [429, 503])
def test_passing_errors_are_retried_and_lasting_ones_are_exit_3(project, index, status):
    index.add("lib", "1.0", "")
    index.faults["/simple/lib"] = [status] * 2
    assert states(project.ask("run", "lib")) == {"1.0": "ok"}
    index.faults["/simple/lib"] = [status] * 50
    result = project.cli("run", "lib")
    assert (result.code, f"answered {status}" in result.error) == (3, True)


@pytest.mark.parametrize("fault", ["truncate", "pad", "corrupt", "hang", [500] * 99])
def test_a_bad_download_is_a_row_and_the_next_run_fixes_it(project, index, fault):
    project.env.update(UV_HTTP_TIMEOUT="1", UV_HTTP_RETRIES="0")
    index.add("lib", "1.0", "")
    index.add("lib", "2.0", "")
    index.faults["lib-2.0"] = fault
    result = project.ask("run", "lib")
    assert (states(result), result.code) == ({"1.0": "ok", "2.0": "install-failed"}, 3)
    assert "127.0.0.1" not in result.out
    index.faults.clear()
    assert states(project.ask("run", "lib")) == {"1.0": "ok", "2.0": "ok"}


def test_as_of_needs_upload_times(project, index):
    index.add("lib", "1.0", "", uploaded=None)
    assert states(project.ask("run", "lib")) == {"1.0": "ok"}
    for as_of in ("release", "2024-01-01"):
        result = project.cli("run", "lib", "--as-of", as_of)
        assert (result.code, "needs upload dates" in result.error) == (3, True)


@pytest.mark.parametrize(
    "where", ["option", "UV_DEFAULT_INDEX", "PIP_INDEX_URL", "uv.toml", "pip.conf"]
)
def test_a_private_index_works_and_its_credentials_appear_nowhere(project, index, where):
    index.credentials = f"me:{PASSWORD}"
    index.add("dep", "1.0", "")
    index.add("lib", "1.0", "import dep", requires=["dep"])
    index.add("lib", "2.0", "", requires=["dep>5"])
    assert "Check your credentials" in project.cli("run", "lib").error
    url = index.url.replace("://", f"://me:{PASSWORD}@")
    project.source = ["--index-url", url] if where == "option" else []
    project.env = {name: value for name, value in project.env.items() if "INDEX" not in name}
    project.env["XDG_CONFIG_HOME"] = str(project.base / "config")
    settings = {
        "uv.toml": f'[[index]]\nurl = "{url}"\ndefault = true',
        "pip.conf": f"[global]\nindex-url = {url}",
    }
    if where in settings:
        project.write(f"../config/{where.partition('.')[0]}/{where}", settings[where])
    elif where != "option":
        project.env[where] = url
    result = project.ask("run", "lib", "--out", "out")
    assert states(result) == {"1.0": "ok", "2.0": "install-failed"}
    files = [
        path
        for folder in (project.store, project.cache, project.folder)
        for path in folder.rglob("*")
        if path.is_file()
    ]
    for content in (
        result.out.encode(),
        result.err.encode(),
        *(path.read_bytes() for path in files),
    ):
        assert PASSWORD.encode() not in content
        assert b"127.0.0.1" not in content


def test_offline_uses_what_is_stored_and_what_is_local(project, index):
    index.add("lib", "1.0", "")
    project.wheel("local", "1.0", "")
    digest = project.ask("run", "lib").releases["1.0"]["digest"]
    index.requests.clear()
    project.env.update(
        UV_CACHE_DIR=str(project.base / "empty"), APIWITNESS_CACHE=str(project.base / "empty too")
    )
    assert project.ask("run", "lib", "--offline").releases["1.0"]["digest"] == digest
    assert states(project.ask("run", "local", "--offline", "--find-links", project.wheels)) == {
        "1.0": "ok"
    }
    assert project.cli("run", "other", "--offline").code == 3
    assert index.requests == []


def test_find_links_adds_to_the_index_and_a_replaced_wheel_is_noticed(project, index):
    index.add("lib", "1.0", "def f(): ...")
    project.wheel("lib", "2.0", "def f(): ...")
    assert (
        project.ask("run", "lib", "--find-links", project.wheels).releases["2.0"]["changes"] == []
    )
    project.wheel("lib", "2.0", "")
    assert (
        project.ask("run", "lib", "--find-links", project.wheels).releases["2.0"]["key_differences"]
        == "Removes `f`."
    )
