"""Fields of the project's own models that a release makes required."""

from tests.support import cases
from tests.support.sandboxes import needs_linux

pytestmark = needs_linux
MODELS = """import lib
class Loaded(lib.Model):
    id: int
    kept: int = 0
class Child(Loaded):
    pass
class Given(lib.Model):
    id: int
    name: str
class Served(lib.Model):
    id: int
class Ignored(lib.Model):
    id: int  # apiwitness: ignore
"""
VIEWS = """import functools, models
def show(given: models.Given) -> models.Given:
    return models.Given(id=1), models.Served(id=1)
@functools.lru_cache
def serve(served: models.Served): ...
"""


def severities(findings):
    return {f["line"]: f["severity"] for f in findings if f["kind"] == "required-field"}


def test_a_field_breaks_if_it_was_optional_on_the_baseline_and_may_be_left_out(project):
    case = cases.load(cases.KIND_CASES)["required-field"]
    for side, version in (("old", "1.0"), ("new", "2.0")):
        project.wheel("lib", version, case[side])
        project.write(f"{side}.txt", f"lib=={version}")
    project.write("models.py", MODELS)
    project.write("views.py", VIEWS)
    moved = project.ask("upgrade", "--from", "old.txt", "--to", "new.txt", "--no-checker").json
    assert severities(moved["findings"]) == {
        3: "breaking",
        8: "risky",
        9: "breaking",
        11: "breaking",
    }
    assert {f["package"] for f in moved["findings"]} == {"lib"}

    check = ("check", "--against", "lib", "--no-checker")
    assert set(severities(project.ask(*check).package["findings"]).values()) == {"risky"}
    project.write("requirements.txt", "lib==2.0")
    assert severities(project.ask(*check).package["findings"]) == {}
