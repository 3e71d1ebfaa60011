"""publish, verify, and a site as a store."""

import gzip
import json
import shutil
from xml.etree import ElementTree

import jsonschema
import pytest

from apiwitness.output.site import comparisons
from tests.support.sites import contents, forge_snapshot, forging, served, snapshot_file

pytestmark = pytest.mark.reads_only
RELEASES = {
    "1.0": "import helper\ndef connect(host): ...\ndef old(): ...",
    "1.1+local": "import helper\ndef connect(host, port=1): ...\ndef old(): ...",
    "2.0": "import helper\ndef connect(host, port=1): ...",
}
ATOM = {"": "http://www.w3.org/2005/Atom"}


@pytest.fixture(scope="module")
def publisher(shared_project):
    shared_project.wheel("helper", "1.0", "")
    for version, text in RELEASES.items():
        shared_project.wheel("lib", version, text, requires=["helper"])
    shared_project.write("apiwitness.toml", 'requirement = "lib"\nclaims = ["lib.old"]')
    shared_project.write("use.py", "import lib\nlib.old()\nlib.connect('a', port=2)")
    shared_project.cli("run")
    assert shared_project.plain("publish", "site").code == 0
    return shared_project


@pytest.fixture
def site(publisher, tmp_path):
    return shutil.copytree(publisher.folder / "site", tmp_path / "host/site")


def problems(project, place, *more):
    result = project.ask("verify", place, *more)
    return result.code, [problem["file"] for problem in result.json["problems"]]


def test_the_same_store_gives_the_same_bytes(publisher, project, site):
    publisher.cli("run")  # a quiet night
    shutil.copytree(publisher.store, project.store)
    for _ in range(2):
        project.plain("publish", "elsewhere")
        assert contents(project.folder / "elsewhere") == contents(site)


def test_the_files_fit_the_published_schemas(site):
    def schema(name):
        return json.loads((site / f"schemas/{name}-1.schema.json").read_bytes())

    jsonschema.validate(json.loads((site / "manifest.json").read_bytes()), schema("manifest"))
    snapshot = json.loads(gzip.decompress(snapshot_file(site, "1.0").read_bytes()))
    jsonschema.validate(snapshot, schema("snapshot"))
    snapshot["api"]["symbols"]["lib.old"]["status"] = "fine"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(snapshot, schema("snapshot"))


def test_the_feed_and_the_badge(site):
    entries = ElementTree.parse(site / "feed.xml").findall("entry", ATOM)
    by_title = {
        entry.findtext("title", "", ATOM): "".join(entry.find("content", ATOM).itertext())
        for entry in entries
    }
    assert set(by_title) == {
        "lib 1.0: compatible",
        "lib 1.1+local: compatible, 0 breaks",
        "lib 2.0: incompatible, 1 break",
    }
    assert "lib.old: the function is gone" in by_title["lib 2.0: incompatible, 1 break"]
    assert ">=1.0,<=1.1" in "".join(
        ElementTree.parse(site / "packages/lib/badge.svg").getroot().itertext()
    )


def test_publishing_from_another_store_adds_without_losing(publisher, project, site):
    before = {path: content for path, content in contents(site).items() if path.endswith(".gz")}
    (site / "CNAME").write_text("mine")
    shutil.copy(publisher.folder / "apiwitness.toml", project.folder)
    project.wheel("lib", "1.0", "def old(another): ...")
    project.wheel("lib", "3.0", "def old(): ...")
    project.wheel("other", "1.0", "")
    project.cli("run")
    project.cli("run", "other")
    result = project.plain("publish", site, "--format", "json").json
    assert [(p["name"], p["releases"], p["new"], p["window"]) for p in result["packages"]] == [
        ("lib", 4, 2, ">=1.0,<=3.0,!=2.0"),
        ("other", 1, 1, "==1.0"),
    ]
    assert before.items() <= contents(site).items() and (site / "CNAME").exists()
    assert problems(project, site) == (0, [])
    assert "another" in project.plain("show", "old", "--in", "lib==1.0", "--store", site).out


def test_a_snapshot_taken_again_with_the_same_api_replaces_its_file(publisher, project, site):
    shutil.copytree(publisher.wheels, project.wheels, dirs_exist_ok=True)
    project.wheel("helper", "1.1", "")
    project.cli("run", "lib==2.0")
    before = snapshot_file(site, "2.0")
    project.plain("publish", site)
    assert snapshot_file(site, "2.0") != before
    assert problems(project, site) == (0, [])


def test_snapshots_that_no_run_judged_get_no_verdict(publisher, project):
    shutil.copytree(publisher.store, project.store, ignore=shutil.ignore_patterns("run-*"))
    assert project.plain("publish", "site", "--format", "json").package["window"] is None
    assert "not judged" in (project.folder / "site/packages/lib/badge.svg").read_text()


@pytest.mark.parametrize("name", ["index.html", "manifest.json"])
def test_a_users_own_page_is_not_overwritten(publisher, tmp_path, name):
    (tmp_path / name).write_text("{}")
    assert (publisher.plain("publish", tmp_path).code, contents(tmp_path)) == (2, {name: b"{}"})


def test_publishing_repairs_what_the_store_can_and_refuses_to_drop_the_rest(
    publisher, project, site
):
    whole, lost = contents(site), snapshot_file(site, "1.0")
    lost.unlink()
    project.wheel("other", "1.0", "")
    project.cli("run", "other")
    assert lost.name in project.plain("publish", site).error
    shutil.rmtree(site / "packages/other")
    assert (publisher.plain("publish", site).code, contents(site)) == (0, whole)


def test_one_changed_byte_in_any_file_is_named(project, site):
    for name, content in contents(site).items():
        if content:
            at = content.index(b"Lacks") if name == "manifest.json" else len(content) // 2
            (site / name).write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
    assert problems(project, site) == (
        1,
        ["manifest.json", *sorted(set(contents(site)) - {"manifest.json", ".nojekyll"})],
    )


@pytest.mark.parametrize("over_http", [False, True])
def test_a_missing_and_a_swapped_file_are_named(project, site, over_http):
    first, second = (snapshot_file(site, version) for version in ("1.0", "2.0"))
    names = [path.relative_to(site).as_posix() for path in (first, second)]
    with served(site) as server:
        place = server.url if over_http else site
        assert problems(project, place) == (0, [])
        with forging(site) as manifest:  # only the snapshot itself can tell
            first.write_bytes(second.read_bytes())
            manifest["packages"][0]["snapshots"][0]["expanded"] += 10_000
        second.unlink()
        assert problems(project, place) == (1, names)
        said = project.cli("verify", place).out
        assert f"{names[0]}: it holds lib 2.0" in said and f"{names[1]}: it is missing" in said
        (site / "manifest.json").unlink()
        assert problems(project, place) == (1, ["manifest.json"])
    assert project.cli("verify", server.url if over_http else site.parent).code == (
        3 if over_http else 2
    )


def test_the_address_of_a_packages_page_stands_for_its_site(project, site):
    with served(site) as server:
        page = f"{server.url}/packages/lib/index.html#compare/1.0/2.0"
        for place in (page, f"{server.url}/packages/lib", site / "packages/lib/index.html"):
            assert project.ask("verify", place).json["snapshots"] == 3
        assert project.plain("diff", "lib==1.0", "2.0", "--store", page).code == 1
    elsewhere = shutil.copytree(site, site.parent / "packages/site")
    assert problems(project, elsewhere) == (0, [])


def test_a_new_release_is_compared_with_the_others_and_they_are_not_compared_again(
    publisher, project, site, monkeypatch
):
    shutil.copytree(publisher.store, project.store)
    project.wheel("lib", "3.0", "def old(): ...")
    project.cli("run", "lib==3.0")
    pairs, compare = [], comparisons.compare_snapshots

    def noting(old, new, bases):
        pairs.append({old.record.version, new.record.version})
        return compare(old, new, bases)

    monkeypatch.setattr(comparisons, "compare_snapshots", noting)
    project.plain("publish", site)
    assert len(pairs) == 6 and all("3.0" in pair for pair in pairs)
    project.plain("publish", "afresh")
    assert len(pairs) == 12  # the cache has the new release's, and the old site had the others


def test_a_symbol_that_breaks_the_schema_is_found(project, site):
    forge_snapshot(
        site, "1.0", lambda snapshot: snapshot["api"]["symbols"]["lib.old"].update(kind="gadget")
    )
    assert problems(project, site) == (1, [snapshot_file(site, "1.0").relative_to(site).as_posix()])


def test_only_rebuilding_shows_a_careful_forgery(publisher, project, site):
    shutil.copytree(publisher.wheels, project.wheels, dirs_exist_ok=True)
    project.wheel("helper", "2.0", "raise ImportError")  # the provenance's pins must hold
    forge_snapshot(
        site,
        "1.0",
        lambda snapshot: snapshot["api"]["symbols"]["lib.connect"].update(parameters=[]),
    )
    assert problems(project, site) == (0, [])
    result = project.ask("verify", site, "--rebuild")
    assert (result.code, [rebuilt["result"] for rebuilt in result.json["rebuilt"]]) == (
        1,
        ["differs", "same", "same"],
    )
    assert not project.store.exists()


def test_what_cannot_be_rebuilt_is_not_called_the_same(project, site):
    forge_snapshot(
        site,
        "1.0",
        lambda s: s["provenance"]["dependencies"][0].update(
            name="a\n--index-url http://127.0.0.1:9"
        ),
    )
    result = project.ask("verify", site, "--rebuild")
    assert (result.code, {rebuilt["result"] for rebuilt in result.json["rebuilt"]}) == (
        3,
        {"unknown"},
    )
    assert "not a name and a version" in result.json["rebuilt"][0]["reason"]


def test_a_site_answers_as_its_store_does_and_installs_nothing(publisher, project, site):
    shutil.copy(publisher.folder / "use.py", project.folder)
    questions = [
        ("show", "connect", "--in", "lib==1.0"),
        ("history", "connect", "--in", "lib==2.0"),
        ("search", "connect", "--in", "lib==2.0"),
    ]
    diff = ("diff", "lib==1.0", "2.0", "--format", "json")
    check = ("check", "use.py", "--against", "lib", "--format", "json")
    project.env["UV_DEFAULT_INDEX"] = "http://127.0.0.1:9/simple"
    with served(site, calls_gzip_an_encoding=True) as server:
        project.env["APIWITNESS_STORE"] = server.url
        for question in questions:
            assert (
                project.plain(*question, "--format", "json")[:2]
                == publisher.plain(*question, "--format", "json")[:2]
            )
        # Only an index shows that no release lies between two others, and so dates a removal.
        changes = publisher.plain(*diff).json["changes"]
        assert project.plain(*diff).json["changes"] == [{**c, "removed_in": None} for c in changes]
        here, there = project.plain(*check), publisher.cli(*check)
        assert (here.code, here.package["window"]) == (1, "==1.1")
        apart = {"releases": [], "checker": None}
        mine, theirs = here.package, there.as_from_a_site("1.1+local", "2.0")["packages"][0]
        assert {**mine, **apart} == {**theirs, **apart}
        assert "nothing is installed" in here.package["checker"]["gaps"][0]["reason"]
        assert [{**release, "notes": []} for release in here.package["releases"]] == there.package[
            "releases"
        ]
        assert project.plain("diff", "lib==1.0", "9.0").code == 3
        assert (
            "can only be read"
            in project.plain("check", "--against", "lib", "--command", "true").error
        )
    fetched = [path for path in server.requests if path.endswith(".gz")]
    assert len(fetched) == len(set(fetched)) == 3
    assert not (project.base / "uv").exists() and not (project.cache / "bytecode").exists()
    assert project.plain("show", "connect").code == 0  # from the cache
    assert "was not reached" in project.plain(*check).releases["2.0"]["notes"][1]


def test_a_changed_snapshot_is_refused_as_a_store(project, site):
    path = snapshot_file(site, "2.0")
    path.write_bytes(path.read_bytes()[:-1] + b"!")
    for question in (("show", "connect"), ("diff", "lib==1.0", "2.0")):
        result = project.plain(*question, "--store", site)
        assert (result.code, path.name in result.error, "SHA-256" in result.error) == (
            3,
            True,
            True,
        )


@pytest.mark.parametrize(
    "path",
    [
        "../secret",
        "/etc/passwd",
        "packages/../../secret",
        "a\\..\\..\\secret",
        "%2e%2e/secret",
        "http://127.0.0.1:9/secret",
        "C:/secret",
    ],
)
def test_a_manifests_path_cannot_leave_the_site(project, site, path):
    with forging(site) as manifest:
        manifest["files"].append({"path": path, "sha256": "0" * 64, "size": 1})
    with served(site) as server:
        assert problems(project, server.url) == (1, ["manifest.json"])
        assert (
            "does not stay in the site's folder"
            in project.plain("diff", "lib==1.0", "2.0", "--store", server.url).error
        )
    assert set(server.requests) == {"/site/manifest.json"}


def test_nor_can_a_link(project, site):
    (site / "feed.xml").rename(site.parent / "feed.xml")
    (site / "feed.xml").symlink_to(site.parent / "feed.xml")
    assert problems(project, site) == (1, ["feed.xml"])


@pytest.mark.parametrize(
    ("stated", "message"), [(1000, "expands past the 1,000 bytes"), (1 << 40, "limit of 512 MB")]
)
def test_a_file_that_expands_too_far_is_refused(project, site, stated, message):
    with forging(site) as manifest:
        snapshot_file(site, "2.0").write_bytes(gzip.compress(bytes(16 << 20)) * 200)
        manifest["packages"][0]["snapshots"][-1]["expanded"] = stated
    assert message in project.plain("show", "connect", "--store", site).error
    assert message in project.cli("verify", site).out
