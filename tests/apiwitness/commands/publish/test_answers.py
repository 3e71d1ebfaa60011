"""Whether a visitor learns if they can move to a release, and what to change, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import group, route_of, turn_to, view

PHONE = {"width": 375, "height": 600}
PROMPT = "You are a careful helper. " * 8
LONG_DOC = "\n\n".join(["It does a great deal."] * 60)
REDIS = "class Redis:\n    'Keeps things.'\n    def get(self, key): ...\n    def ping(self): ...\n"
EVENTS = "class Event: ...\n" + "".join(
    f"class ToolCallHasEnded{n}Event(Event): ...\n" for n in range(6)
)


def kit(prompt, tool, glob, parameter, rest):
    return (
        f"{EVENTS}class Tool:\n    {tool}\nclass Glob(Tool):\n    {glob}\nFinder = Glob\n"
        f"def ask(prompt={PROMPT + prompt!r}):\n"
        "    '''Ask.\n\n    .. note:: Slow.\n\n    :param prompt: What to say.\n    '''\n"
        f"def create_app(name, *, {parameter}=None): ...\n{rest}"
    )


RELEASES = {
    "1.0": {
        "kit/__init__.py": kit(
            "one",
            "def match(self): ...",
            "def walk(self): ...",
            "knowledge_chunker",
            f"{REDIS}class Lengthy:\n    {LONG_DOC!r}\ndef load_config(path): ...\n"
            "def second(): return 1\ndef first(): return second()\ndef steady(): return 1\n",
        )
    },
    "2.0": {
        "kit/__init__.py": kit(
            "two",
            "def match(self): ...",
            "pass",
            "splitter",
            "def load_configs(*paths): ...\ndef third(): return 1\n"
            "def second(): return third()\ndef steady(): return 2\n",
        ),
        "kit/storage.py": REDIS,
    },
    "3.0": {
        "kit/__init__.py": kit(
            "two",
            "async def match(self): ...",
            "pass",
            "splitter",
            "def load_configs(*paths): ...\ndef third(): return 1\ndef steady(): return 2\n",
        ),
        "kit/storage.py": REDIS,
        "kit/screen.py": "import not_installed\ndef draw(): ...",
    },
}
TESTS = """\
import unittest
import kit
class Kit(unittest.TestCase):
    def test_asks(self):
        kit.ask()
    def test_steady(self):
        self.assertEqual(kit.steady(), 1)
"""


@pytest.fixture(scope="module")
def site(shared_project):
    for version, files in RELEASES.items():
        shared_project.wheel("kit", version, files)
    shared_project.wheel("plain", "1.0", "def f(): ...")
    shared_project.wheel("plain", "2.0", "")
    shared_project.cli("run", "plain", "--no-run")
    shared_project.write("apiwitness.toml", 'requirement = "kit"\nevent_bases = ["kit.Event"]')
    shared_project.write("test_kit.py", TESTS)
    shared_project.cli("run", "--command", "python -m unittest")
    shared_project.plain("publish", "site")
    return shared_project.folder / "site"


@pytest.fixture
def visit_kit(visit, site):
    return lambda route="", **options: visit(route, f"{site.as_uri()}/packages/kit", **options)


def go_to(page, route):
    page.evaluate("route => location.hash = route", route)


def test_the_front_page_leads_to_why_the_newest_release_fails(visit):
    page = visit()
    expect(page.locator(".packages li")).to_contain_text(
        ["3.0 incompatible by the publisher's tests", "2.0 compatible by installing and importing"]
    )
    page.get_by_role("link", name="kit").click()
    page.get_by_role("link", name="What to change, coming from 1.0").click()
    answer = view(page, ".answer")
    expect(answer).to_contain_text("3.0 incompatible for the publisher. Tests passed: 1 of 2.")
    expect(answer.locator("li")).to_be_visible()
    expect(answer.locator("li")).to_contain_text("test_steady: AssertionError at test_kit.py:7")
    page.get_by_role("link", name="All packages").click()
    page.get_by_role("link", name="plain").click()
    page.click("nav >> text=Compare")
    expect(answer).to_have_text("2.0 compatible Only whether it installs and imports was checked.")


def test_the_chart_adds_up_and_leads_to_each_verdict(visit_kit):
    page = visit_kit(viewport=PHONE)
    public, added, removed, other = (
        [int(text) for text in page.locator(f".{row} .value").all_inner_texts() if text != "–"]
        for row in ("public", "added", "removed", "other")
    )
    assert other[1] == 2  # the module that does not import, and its function
    assert [public[at] + added[at] - removed[at] + other[at] for at in (0, 1)] == public[1:]
    page.locator(".picture thead").get_by_role("link", name="2.0").click()
    expect(view(page, ".answer")).to_contain_text("Kit.test_steady (AssertionError)")
    page.go_back()
    page.get_by_role("link", name="2.0: incompatible").click()
    expect(page.locator("tr:focus .failures li")).to_be_in_viewport()
    expect(page.locator("tr:focus th")).to_contain_text("2.0")


def test_a_removed_name_is_answered_on_the_first_screen_of_a_phone(shared_project, visit_kit):
    page = visit_kit(viewport=PHONE)
    for name, advice in {
        "Lengthy": "No replacement is known.",
        "load_config": "No replacement is known. Did you mean kit.load_configs?",
        "Redis": "Use kit.storage.Redis. ",
        "Redis.get": "Use kit.storage.Redis.get. ",
        "first/2.0": "Use kit.second. ",
        "first": "Use kit.third. ",  # the replacement went too
    }.items():
        go_to(page, f"#name/kit.{name}")
        expect(page.locator("#name-title")).to_have_text(f"kit.{name.partition('/')[0]}")
        expect(view(page, ".answer")).to_contain_text(f"It is in 1.0, and gone in 2.0.{advice}")
        expect(view(page, ".answer .advice")).to_be_in_viewport(ratio=1)
    shown = shared_project.plain("show", "kit.load_config", "--in", "kit==3.0", "--format", "json")
    assert shown.json["suggestions"] == ["kit.load_configs"]
    go_to(page, "#name/kit.Redis.get")
    expect(view(page, ".history .advice")).to_contain_text(["Use kit.storage.Redis.get. "])
    assert view(page, ".history .advice").count() == 1
    go_to(page, "#name/kit.third/1.0")
    expect(view(page, ".answer")).to_have_text("It is first seen in 2.0.")
    go_to(page, "#search/Lengthy")
    expect(view(page, ".advice")).to_be_in_viewport()


def test_a_comparison_says_what_replaces_each_removal_or_that_nothing_is_known(visit_kit):
    page = visit_kit("#compare/1.0/2.0")
    breaks = group(page, "Breaks")
    expect(breaks).to_contain_text("the class is goneNo replacement is known.")
    expect(breaks).to_contain_text("Did you mean kit.load_configs?")
    expect(breaks).to_contain_text("No replacement is known for knowledge_chunker.")


def test_a_class_has_the_breaks_of_its_members(visit_kit):
    page = visit_kit()
    for name in ("kit.Glob", "kit.Finder"):
        go_to(page, f"#name/{name}")
        expect(page.locator("#name-title")).to_have_text(name)
        expect(view(page, ".answer")).to_contain_text("may break in 2.0, 3.0.")
        expect(view(page, ".history .event")).to_contain_text(
            ["matchnow needs await", "walkthe method is gone"]
        )
    view(page, ".answer").get_by_role("link", name="2.0").click()
    expect(group(page, "Breaks").locator(".subject")).to_have_text(["kit.Glob.walk"])


def test_the_filter_knows_parameters_and_says_what_an_empty_list_means(visit_kit):
    page = visit_kit("#compare/1.0/2.0")
    for text, subjects in {
        "knowledge_chunker": ["kit.create_app"],
        "kit.Redis.ping()": ["kit.Redis"],
        "kit.Finder.walk": ["kit.Glob.walk"],
        "from kit import Lengthy, create_app": ["kit.Lengthy", "kit.create_app"],
    }.items():
        page.fill("#filter", text)
        expect(group(page, "Breaks").locator(".subject")).to_have_text(subjects)
    for text, said in {
        "steady": "No change is listed for steady. What it does may still have changed.",
        "zebra": "Neither release was seen to have a name or parameter like zebra. Search all",
        "knowlege_chunker": "Did you mean knowledge_chunker?",
    }.items():
        page.fill("#filter", text)
        expect(page.locator("#filtering")).to_contain_text(said)


def test_the_search_takes_parameters_code_and_slips(visit_kit):
    page = visit_kit("#search/knowledge_chunker")
    expect(view(page, "li")).to_contain_text(["Parameter knowledge_chunker, last seen in 1.0."])
    expect(view(page, ".event")).to_contain_text("In 2.0knowledge_chunker is gone")
    for text, first in {
        "Tool()": ["kit.Tool"],
        "app = await kit.create_app('a', splitter=f(1))": ["kit.create_app"],
        "from kit import (Tool as T, steady) # both": ["kit.Tool", "kit.steady"],
        "import kit.storage as s": ["kit.storage"],
        "splitter=": ["kit.create_app"],
        "craete_app": ["kit.create_app"],
        "from kit.storage import Glob": ["kit.Glob"],
    }.items():
        page.fill("#query", text)
        expect(page).to_have_title(f"Search for {text} · kit · apiwitness")
        assert view(page, "li > a").all_inner_texts()[: len(first)] == first, text
    expect(view(page, ".status")).to_contain_text("No public name matches kit.storage.Glob")


def test_docstrings_and_long_defaults_are_readable(visit_kit):
    page = visit_kit("#name/kit.ask/2.0")
    expect(view(page, ".doc p")).to_have_text(["Ask.", "Note: Slow.", "prompt: What to say."])
    expect(view(page, ".history")).to_contain_text("is cut short, and may differ further on")
    assert "#" not in view(page).text_content()
    assert "… #" not in page.locator(".releases").text_content()


def test_an_events_name_takes_one_line_on_a_desktop(visit_kit):
    page = visit_kit()
    page.click("text=events, by release")
    lines = "link => new Set([...link.getClientRects()].map(box => box.top)).size"
    assert page.locator(".matrix a").first.evaluate(lines) == 1


def test_focus_does_not_hide_under_a_sticky_cell(visit_kit):
    page = visit_kit(viewport={"width": 240, "height": 600})
    page.click("text=events, by release")
    page.locator(".scroll.tall").evaluate("box => box.style.maxHeight = '9em'")
    page.locator(".matrix a").last.focus()
    is_seen = """() => {
        const link = document.activeElement, box = link.getClientRects()[0];
        const middle = box.top + box.height / 2;
        return link.contains(document.elementFromPoint(box.left + 2, middle));
    }"""
    seen = []
    while len(seen) < 5 + 6:  # the other events, then the chart's verdicts and releases
        page.keyboard.press("Shift+Tab")
        if page.locator("a:focus").count():
            seen.append(page.evaluate(is_seen))
    assert all(seen), seen


def test_arrow_keys_in_a_list_are_one_step_and_the_tab_stays_marked(visit_kit):
    page = visit_kit("#compare/2.0/3.0")
    for choice, keys, end in [
        ("#to", ["ArrowDown"] * 2, "2.0 → 1.0"),
        ("#from", ["ArrowUp", "ArrowDown", "ArrowUp"], "3.0 → 1.0"),
    ]:
        expect(view(page, ".status")).to_contain_text("→")
        before = page.evaluate("history.length")
        page.focus(choice)
        for key in keys:
            page.keyboard.press(key)
        expect(view(page, ".status")).to_contain_text(end)
        assert page.evaluate("history.length") == before + 1
        expect(page.locator("nav [aria-current]")).to_have_text("Compare")
    page.go_back()
    assert route_of(page) == "#compare/2.0/1.0"
    turn_to(page, "#name/kit.Lengthy/3.0", "It is not in 3.0")
    before = page.evaluate("history.length")
    page.focus("#release")
    for version in ("2.0", "1.0"):
        page.keyboard.press("ArrowDown")
        expect(page).to_have_title(f"kit.Lengthy in {version} · kit · apiwitness")
    assert page.evaluate("history.length") == before + 1
