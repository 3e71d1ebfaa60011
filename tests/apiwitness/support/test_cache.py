import os

from apiwitness.support.cache import AREAS, DOWNLOADS, trim, workspace
from tests.support.sites import contents


def cached(project):
    return sum(
        len(content)
        for path, content in contents(project.cache).items()
        if path.split("/")[0] in AREAS
    )


def test_clean_frees_the_cache_and_nothing_else(project):
    project.store = project.cache / "store"
    project.env.update(
        APIWITNESS_STORE=str(project.store), UV_CACHE_DIR=str(project.cache / DOWNLOADS)
    )
    project.wheel("lib", "1.0", "def f(): ...")
    project.cli("run", "lib")
    project.source = []
    project.cli("show", "f")
    stored, held = contents(project.store), cached(project)
    shown = project.ask("clean", "--dry-run").json["areas"]
    assert {"bytecode", "lookup", DOWNLOADS} <= {area["name"] for area in shown}
    assert (cached(project), sum(area["freed"] for area in shown)) == (held, 0)

    mine = [project.cache / name / "notes/mine.txt" for name in ("work", "sites", "documents")]
    for path in mine:
        path.parent.mkdir(parents=True)
        path.write_text("")
    assert "Freed" in project.cli("clean").out
    assert (cached(project), contents(project.store)) == (0, stored)
    assert all(path.exists() for path in mine)
    assert project.cli("show", "f").code == 0


def test_clean_spares_what_a_run_is_using(project):
    project.source = []
    for area in ("local", "derived"):
        (project.cache / area).mkdir(parents=True)
        (project.cache / area / ("a" * 32)).write_text("x")
    with workspace(project.cache) as folder:
        result = project.ask("clean").json
        assert (result["busy"], folder.exists()) == (True, True)
    assert {area["name"]: area["freed"] for area in result["areas"] if area["bytes"]} == {
        "derived": 1,
        "local": 0,
    }


def test_past_its_limit_the_cache_loses_what_was_used_longest_ago(project):
    project.write("apiwitness.toml", 'requirement = "lib"\nlimits.cache_mb = 5')
    project.wheel("lib", "1.0", "def f(): ...")
    (project.cache / "bytecode").mkdir(parents=True)
    old = [project.cache / "bytecode" / f"{day:064x}" for day in range(1, 9)]
    for day, path in enumerate(old, 1):
        path.write_bytes(bytes(1 << 20))
        os.utime(path, (day * 86_400, day * 86_400))
    assert project.cli("run").code == 0
    kept = [path.exists() for path in old]
    assert cached(project) <= 5 << 20
    assert kept == sorted(kept) and kept[-1]
    assert project.snapshot("lib").record.state == "ok"


def test_a_run_that_adds_nothing_does_not_measure_the_cache(project, index):
    index.add("lib", "1.0", "")
    project.use_index(index)

    def measured_at():
        assert project.cli("run", "lib").code == 0
        return (project.cache / "trimmed").stat().st_mtime_ns

    assert measured_at() == measured_at()


def test_a_cache_with_much_room_is_not_measured_after_every_command(tmp_path):
    def grow(name, megabytes):
        with (tmp_path / "derived" / (name * 32)).open("wb") as sparse:
            sparse.truncate(megabytes << 20)
        trim(tmp_path, tmp_path / "store", 600)
        return sorted(path.name[0] for path in (tmp_path / "derived").iterdir())

    (tmp_path / "derived").mkdir()
    assert (grow("a", 1), grow("b", 700)) == (["a"], ["a", "b"])
    os.utime(tmp_path / "trimmed", (0, 0))
    assert grow("c", 0) in ([], ["c"])
