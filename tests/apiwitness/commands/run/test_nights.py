"""Night after night against one index."""

import codecs
import os

import pytest

from apiwitness.support.errors import InputError
from apiwitness.support.marked import END, START, MarkedFile

pytestmark = pytest.mark.reads_only

LIB = "from helper import tool\ndef connect(): ...\n"
CONFIG = 'requirement = "lib"\nsupports = ">=1"\nclaims = ["lib.connect"]\n'


def night(project, *arguments):
    result = project.ask("run", *arguments)
    package = result.package
    news = [(item["kind"], item["version"], item["verdict"]) for item in package["news"]]
    return (
        result.code,
        news,
        package["run"]["built"],
        " ".join(item["message"] for item in package["news"]),
    )


def yank(index, version, yanked=True):
    file = f"lib-{version}-py3-none-any.whl"
    index.uploads[file] = index.uploads[file]._replace(yanked=yanked)


@pytest.mark.slow
def test_each_night_has_its_news_and_exit_code(project, index):
    window = ("window", None, None)
    project.write("apiwitness.toml", CONFIG)
    index.add("helper", "1.0", "def tool(): ...")
    index.add("lib", "1.0", LIB, requires=["helper"])
    first = project.ask("run")
    assert (first.code, first.package["news"], first.package["run"]["previous"]) == (0, [], None)
    assert first.package["run"]["parameters"]["claims"] == ["lib.connect"]

    assert night(project) == (0, [], [], "")
    quiet = project.cli("run").out.splitlines()
    assert quiet[0].startswith("Nothing new since 20") and quiet[1:3] == ["", "lib: 1 release"]

    index.add("lib", "1.1", LIB + "def close(): ...", requires=["helper<2"])
    code, news, built, words = night(project)
    assert (code, news, built) == (0, [("new-release", "1.1", "compatible"), window], ["1.1"])
    assert "was `==1.0`, and is now `>=1.0,<=1.1`" in words

    index.add("lib", "2.0", "def close(): ...")
    loud = project.cli("run", "--format", "markdown")
    assert (loud.code, loud.out.split()[:3]) == (1, ["##", "News", "since"])
    assert "2.0 is new, and is incompatible. Lacks `connect`." in loud.out
    assert night(project)[:3] == (1, [], [])  # no longer news, and still red

    yank(index, "2.0")
    assert night(project) == (0, [("yanked", "2.0", None)], [], "2.0 was yanked.")
    assert night(project)[:2] == (0, [])

    index.add("helper", "1.1", "def tool(): ...")
    assert night(project) == (0, [], ["1.0", "1.1"], "")  # built again, with nothing to tell

    index.add("helper", "2.0", "", uploaded="2021-01-01T00:00:00Z")
    index.faults["/simple/lib"] = [503] * 50
    down = project.ask("run")
    assert (down.code, "answered 503" in down.error) == (3, True)

    index.faults.clear()
    code, news, built, words = night(project)
    assert (code, news, built) == (3, [("broken", "1.0", "unknown"), window], ["1.0"])
    assert "A dependency has broken 1.0" in words and "helper 1.1 → 2.0" in words

    index.add("helper", "2.1", "def tool(): ...", uploaded="2022-01-01T00:00:00Z")
    yank(index, "2.0", False)
    assert night(project)[:2] == (
        1,
        [("mended", "1.0", "compatible"), ("restored", "2.0", None), window],
    )
    assert index.url not in "".join(
        path.read_text() for path in project.store.glob("lib/run-*.json")
    )


def test_a_failed_download_is_never_quiet_and_loses_no_news(project, index):
    index.add("lib", "1.0", "def connect(): ...")
    night(project, "lib")
    index.add("lib", "1.1", "def connect(): ...")
    index.faults["lib-1.1"] = [404] * 50
    assert night(project, "lib")[:2] == (3, [("not-tried", "1.1", "unknown")])
    index.faults.clear()
    assert night(project, "lib")[:2] == (
        0,
        [("new-release", "1.1", "compatible"), ("window", None, None)],
    )


def test_a_dependency_is_not_blamed_for_the_users_own_change(project):
    project.wheel("helper", "1.0", "def tool(): ...")
    project.wheel("lib", "1.0", LIB, requires=["helper"])
    project.write("apiwitness.toml", CONFIG + 'paths = ["app.py"]')
    project.write("app.py", "from lib import connect")
    night(project)
    project.wheel("helper", "1.1", "def tool(): ...")
    project.write("app.py", "from lib import gone")
    code, news, _, words = night(project)
    assert (code, news[0]) == (1, ("changed", "1.0", "incompatible"))
    assert "helper 1.0 → 1.1. Your code changed too." in words
    project.write("apiwitness.toml", CONFIG)
    assert [kind for kind, *_ in night(project)[1]] == ["parameters", "changed", "window"]


def test_a_dependency_that_breaks_only_a_submodule_is_news(project):
    project.wheel("helper", "1.0", "def tool(): ...")
    project.wheel("lib", "1.0", {"lib/__init__.py": "", "lib/net.py": LIB}, requires=["helper"])
    night(project, "lib")
    project.wheel("helper", "2.0", "")
    assert night(project, "lib")[:2] == (0, [("broken", "1.0", "compatible")])


def test_another_run_in_between_does_not_take_the_nights_news(project):
    project.wheel("lib", "1.0", "")
    night(project, "lib")
    project.wheel("lib", "2.0", "")
    assert night(project, "lib==2.0")[1] == []
    assert night(project, "lib")[1][0] == ("new-release", "2.0", "compatible")


def test_the_table_in_the_users_docs(project):
    project.wheel("lib", "1.0", "def connect(): ...")
    before, after = f"# Ours \n\n```\n{START}\n{END}\n```\n\n{START}\n", f"{END}\nThe end"
    page = project.write("COMPAT.md", (before + "By hand\n" + after).encode())
    update = ("run", "lib", "--update", page)
    stale = project.cli(*update, "--check")
    assert (stale.code, "is stale" in stale.err, "By hand" in page.read_text()) == (1, True, True)
    assert project.cli(*update).code == 0
    text = page.read_text()
    assert text.startswith(before) and text.endswith(after) and "| 1.0 | compatible |" in text
    assert project.cli(*update, "--check").code == 0
    project.wheel("lib", "2.0", "")
    assert (project.cli(*update, "--check").code, page.read_text()) == (1, text)
    assert night(project, "lib")[1][0][0] == "new-release"  # --check used up no news


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_no_other_byte_of_the_file_changes(tmp_path, mark, encoding, ending):
    def saved(inside):
        return mark + f"<!--APIWITNESS:Start Lib-->\n{inside}{END}  \ncafé\n\n".replace(
            "\n", ending
        ).encode(encoding)

    real, link = tmp_path / "real.md", tmp_path / "link.md"
    real.write_bytes(saved("old\n"))
    real.chmod(0o640)
    link.symlink_to(real)
    assert MarkedFile(link).update(lambda name: f"{name} é\n", write=True)
    assert (real.read_bytes(), os.stat(real).st_mode & 0o777) == (saved("\nlib é\n\n"), 0o640)
    assert not MarkedFile(link).update(lambda name: f"{name} é\n", write=True)


def test_a_formatted_table_is_not_stale(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"{START}\n| a   | b |\n| :-- | - |\n\nsome\nwords\n{END}\n")
    assert not MarkedFile(page).update(
        lambda _: "| a | b |\n| --- | --- |\n\nsome words\n", write=False
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("words", "no place for the table"),
        (START, "line 1: add"),
        (f"{END}\n{START}", "line 1: this marker is out of turn"),
        (f"{START}\n{START}\n{END}", "line 2"),
    ],
)
def test_bad_markers(tmp_path, text, message):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(InputError, match=message):
        MarkedFile(tmp_path / "page.md")


def test_what_a_run_wrote_is_not_taken_for_the_users_own_words(project):
    project.wheel("lib", "1.0", "class OldThing: ...")
    project.wheel("lib", "2.0", "")
    project.write("apiwitness.toml", 'requirement = "lib"\nsupports = ">=1"\npaths = ["."]')
    project.write("README.md", f"# lib\n{START}\n{END}")
    night(project, "--update", "README.md", "--out", "report")
    assert "`OldThing`" in (project.folder / "README.md").read_text()
    assert night(project, "--update", "README.md", "--check")[:2] == (0, [])


def test_projects_that_share_a_store_keep_their_own_news_and_verdicts(project):
    project.wheel("lib", "1.0", "def old(): ...")
    for name, code in (("a", "from lib import gone"), ("b", "from lib import old")):
        project.write(f"{name}/apiwitness.toml", 'requirement = "lib"\npaths = ["."]')
        project.write(f"{name}/app.py", code)
        assert night(project, "--config", f"{name}/apiwitness.toml")[1] == []
    published = [
        project.plain(
            "publish", f"site-{n}", "--config", f"{n}/apiwitness.toml", "--format", "json"
        )
        for n in "ab"
    ]
    assert [result.package["window"] for result in published] == [None, "==1.0"]
