"""Finding the releases that hold the evidence, and what the commands then say."""

import pytest

from apiwitness.snapshots import histories
from apiwitness.snapshots.store.folder import Store

pytestmark = pytest.mark.reads_only
PLAIN = "def old(a): return a + 1\ndef new(a): return a + 1\ndef escape(text): ..."
DEPRECATED = """
    import warnings
    from helper import escape
    def new(a): return a + 1
    def old(a):
        warnings.warn("old is deprecated since 1.3. Use new instead.", DeprecationWarning)
        return new(a)
"""
GONE = "def new(a): return a + 1"
RELEASES = {
    **dict.fromkeys(["1.0", "1.1", "1.2", "1.2.1"], PLAIN),
    **dict.fromkeys(["1.3", "1.4", "1.5", "1.5.1"], DEPRECATED),
    **dict.fromkeys(["2.0", "2.1", "2.2", "2.3"], GONE),
}


@pytest.fixture(scope="module")
def stocked(shared_project):
    for version, text in RELEASES.items():
        shared_project.wheel("lib", version, text, requires=["helper"])
    shared_project.wheel("helper", "1.0", "def escape(text): ...")
    shared_project.write("old.txt", "lib==1.0\nhelper==1.0")
    shared_project.write("new.txt", "lib==2.3\nhelper==1.0")
    shared_project.write("fine.py", "import lib\nlib.new(1)")
    shared_project.write("app.py", "import lib\nlib.old(1)\nlib.escape('<')")
    return shared_project


def upgrade(project, file, *more):
    return project.ask(
        "upgrade", file, "--from", "old.txt", "--to", "new.txt", "--no-checker", *more
    )


def stored(project):
    return {summary.version for summary in Store(project.store).summaries("lib")}


@pytest.fixture(scope="module")
def upgraded(stocked):
    """What an upgrade that breaks nothing installs besides its ends, and one that breaks."""
    assert upgrade(stocked, "fine.py").code == 0
    return stored(stocked), upgrade(stocked, "app.py").json["findings"], stored(stocked)


def test_only_a_break_installs_other_releases_and_only_those_beside_each_step(upgraded):
    idle, _, needed = upgraded
    assert (idle, needed) == (set(), {"1.2.1", "1.3", "1.5.1", "2.0"})


def test_upgrade_gives_the_evidence_of_the_last_release_that_had_the_name(upgraded):
    old, escape = upgraded[1]
    assert (old["replacement"], old["deprecated_in"], old["removed_in"]) == (
        "lib.new",
        "1.3",
        "2.0",
    )
    assert old["hint"] == (
        'Use `lib.new`. In 1.5.1 the old name only calls `lib.new`. 1.5.1 says: "old is deprecated since '
        '1.3. Use new instead." It was deprecated in 1.3 and removed in 2.0.'
    )
    assert escape["replacement"] == "helper.escape"


def test_check_gives_the_replacement_of_what_is_gone_or_deprecated(stocked, upgraded):
    result = stocked.ask("check", "app.py", "--against", "lib>=1.5.1,<=2.0", "--no-checker")
    found = {(f["kind"], f["path"]): f["replacement"] for f in result.package["findings"]}
    assert found == {
        ("deprecated", "lib.old"): "lib.new",
        ("missing-name", "lib.old"): "lib.new",
        ("missing-name", "lib.escape"): "helper.escape",
    }


def test_diff_uses_the_stored_releases_in_between(stocked, upgraded):
    words = stocked.cli("diff", "lib==1.2.1", "2.0").words
    assert "lib.old: the function is gone. Use lib.new. In 1.5.1 the old name only calls" in words


def test_nothing_is_installed_for_a_break_that_the_newest_release_does_not_have(project):
    texts = {"1.0": "a", "2.0": "**options", "2.1": "", "2.2": "a=0"}
    for version, parameters in texts.items():
        project.wheel("lib", version, f"def make({parameters}): return locals()")
    project.write("app.py", "import lib\nlib.make(a=1)")
    result = project.ask("check", "app.py", "--against", "lib>=2", "--no-checker")
    breaks = [f["releases"] for f in result.package["findings"] if f["severity"] == "breaking"]
    assert (breaks, stored(project)) == ([["2.1"]], {"2.0", "2.1", "2.2"})


def test_a_release_is_not_called_the_last_to_have_a_name_if_the_next_was_not_seen(project):
    for version, text in {"1.0": "old = 1", "2.0": "old = 1", "3.0": ""}.items():
        project.wheel("lib", version, text)
    project.write("app.py", "import lib\nlib.old")
    asked = "check", "--against", "lib", "--release", "1.0", "--release", "3.0", "--no-checker"

    def hint(budget):
        project.write("apiwitness.toml", f"limits.history_snapshots = {budget}")
        return project.ask(*asked).package["findings"][0]["hint"]

    assert hint(0) == "Of the releases that were seen, 1.0 is the last to have it."
    assert hint(2) == "It was removed in 3.0."


def test_without_a_budget_nothing_is_installed_or_overstated(project):
    for version in ("1.0", "1.5", "2.3"):
        project.wheel("lib", version, RELEASES[version].replace("from helper import escape", ""))
    project.write("apiwitness.toml", "limits.history_snapshots = 0")
    project.write("old.txt", "lib==1.0")
    project.write("new.txt", "lib==2.3")
    project.write("app.py", "import lib\nlib.old(1)")
    (finding,) = upgrade(project, "app.py").json["findings"]
    assert (finding["replacement"], finding["removed_in"], stored(project)) == (None, None, set())


def test_a_search_that_runs_out_of_time_says_so(project):
    for version in ("1.0", "1.5", "2.3"):
        project.wheel("lib", version, RELEASES[version].replace("from helper import escape", ""))
    project.write("apiwitness.toml", "limits.history_seconds = 0.001")
    project.write("old.txt", "lib==1.0")
    project.write("new.txt", "lib==2.3")
    project.write("app.py", "import lib\nlib.old(1)")
    (finding,) = upgrade(project, "app.py").json["findings"]
    assert (finding["severity"], finding["replacement"]) == ("breaking", None)
    assert "stopped at `limits.history_seconds`" in finding["hint"]


def test_a_date_of_deprecation_that_there_was_no_time_for_is_said_to_be_missing(
    project, monkeypatch
):
    monkeypatch.setattr(histories, "SPARE_SHARE", 0)
    for version in ("1.0", "1.3", "1.5", "2.0"):
        project.wheel("lib", version, RELEASES[version].replace("from helper import escape", ""))
    project.write("old.txt", "lib==1.0")
    project.write("new.txt", "lib==2.0")
    project.write("app.py", "import lib\nlib.old(1)")
    (finding,) = upgrade(project, "app.py").json["findings"]
    assert (finding["replacement"], finding["deprecated_in"]) == ("lib.new", None)
    assert finding["hint"].endswith("`limits.history_seconds` to learn when it was deprecated.")


@pytest.mark.slow
def test_reading_the_wheels_leaves_two_releases_to_install(project):
    for patch in range(16):
        project.wheel("lib", f"1.0.{patch}", "def old(): ..." if patch < 3 else "")
    project.write("old.txt", "lib==1.0.0")
    project.write("new.txt", "lib==1.0.15")
    project.write("app.py", "import lib\nlib.old()")
    (finding,) = upgrade(project, "app.py").json["findings"]
    assert (finding["removed_in"], stored(project)) == ("1.0.3", {"1.0.2", "1.0.3"})


def test_an_attribute_that_is_now_set_elsewhere_is_not_said_to_be_removed(project):
    model = 'class Model:\n    """Attributes:\n        size (int): Its rows.\n    """\n'
    fit = "    def fit(self): self.size = self.rank = 1"
    project.wheel("lib", "1.0", model + fit)
    project.wheel("lib", "2.3", model + "def fit(model): model.size = model.rank = 1")
    project.write("old.txt", "lib==1.0")
    project.write("new.txt", "lib==2.3")
    project.write("app.py", "import lib\nlib.Model().size\nlib.Model().rank")
    (found,) = upgrade(project, "app.py").json["findings"]
    assert (found["line"], found["severity"], found["removed_in"]) == (3, "risky", None)
    assert "removed" not in (found["hint"] or "")
