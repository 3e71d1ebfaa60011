"""The report in a real browser, for a package whose every text is markup."""

import itertools
import re
import shlex
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from apiwitness.output.site import comparisons
from tests.support.pages import group, route_of, turn_to, view
from tests.support.sites import served

pytestmark = pytest.mark.reads_only

MARKUP = "</script><img src=x onerror=alert(1)>]]>[a](b)"
COMMON = f"""
class Event: ...
class Started(Event): ...
class Failure(KeyError): ...
def greet():
    'Say {MARKUP} \\x00\\uffff to a :class:`~lib.Disk`.'
class Disk(Store): ...
"""
STORE = "class Store:\n    def put(self, {}):\n        'Keep it, says {}.'\n"
CONNECT = "def connect(host, mode={!r}): return mode\n"
RELEASES = {
    "1.0": {
        "lib/__init__.py": STORE.format("key, value", "one")
        + COMMON
        + CONNECT.format("<b>")
        + "def old(): ...\ndef back(): ...\nclass Cache: ...\nclass Pool: ...\nPond = Pool",
        "lib/net.py": "def dial(): ...",
    },
    "1.1": {
        "lib/__init__.py": STORE.format("key, value", "two")
        + COMMON
        + CONNECT.format(MARKUP)
        + "class Pool: ...\ndef old():\n    import warnings\n"
        + "    warnings.warn('``old`` is deprecated; use :func:`greet` instead', DeprecationWarning)",
        "lib/net.py": f"if __name__: raise ImportError({MARKUP!r})",
    },
    "1.2": {"lib/__init__.py": f"raise RuntimeError({MARKUP!r})"},
    "2.0": {
        "lib/__init__.py": STORE.format("value, key", "three")
        + COMMON
        + CONNECT.format("<b>")
        + "class Ended(Event): ...\ndef back(): ...\nclass Pool: ...\n"
        + "".join(f"def f{n}(): ...\n" for n in range(60)),
        "lib/net.py": "def dial(): ...\nclass Cache: ...",
    },
}
RELEASES["2.1+local"] = RELEASES["2.0"]
SEEN = ["1.0", "1.1", "2.0", "2.1+local"]
CONFIG = """
requirement = "lib"
supports = ">=2"
event_bases = ["lib.Event"]
[[probes]]
name = "the <b>mode</b>"
code = "import lib\\nlen(lib.connect('a'))"
"""


@pytest.fixture(scope="module")
def site(shared_project):
    for version, files in RELEASES.items():
        shared_project.wheel("lib", version, files)
    shared_project.write("apiwitness.toml", CONFIG)
    shared_project.cli("run", "--out", "report")
    shared_project.plain("publish", "site")
    return shared_project.folder / "site"


@pytest.fixture(scope="module")
def server(site):
    with served(site) as running:
        yield running


def test_the_table_and_the_picture(visit):
    page = visit()
    verdicts = page.locator(".releases .pill").all_inner_texts()
    assert verdicts == ["compatible", "compatible", "unknown", "compatible", "compatible"]
    assert MARKUP in page.locator(".releases").inner_text()
    counts = {
        name: page.locator(f".picture .{name} .value").all_inner_texts()
        for name in ("added", "changed", "removed", "events")
    }
    assert counts == {
        "added": ["–", "0", "62", "0"],
        "changed": ["–", "1", "2", "0"],
        "removed": ["–", "2", "1", "0"],
        "events": ["1", "1", "2", "2"],
    }
    with page.expect_download() as started:
        page.get_by_role("link", name="Download the snapshot of 1.1").click()
    assert started.value.suggested_filename.startswith("lib-1.1-py3.")
    page.get_by_role("link", name="terms", exact=True).click()
    assert {"Supported", "explained"} <= set(view(page, "dt").all_inner_texts())


def test_every_pair_has_the_changes_that_diff_gives(shared_project, site, visit):
    page = visit()
    for old, new in itertools.permutations(SEEN, 2):
        said = shared_project.plain(
            "diff", f"lib=={old}", f"lib=={new}", "--store", site, "--format", "json"
        )
        turn_to(page, f"#compare/{old}/{new}", f"{old} → {new}")
        page.evaluate("""() => {
            for (const group of document.querySelectorAll('#compare .group')) {
                group.open = true;
                group.ontoggle();
                group.querySelector('button:not([hidden])')?.click();
            }
        }""")
        shown = page.locator("#compare .message").evaluate_all("""lines => lines.map(line => [
            line.closest('.group').querySelector('.pill').classList[1],
            line.parentNode.querySelector('.subject').textContent,
            line.textContent,
            line.nextSibling?.matches('.advice') ? line.nextSibling.textContent.match(/^Use (\\S+?)\\.? /)?.[1] ?? null : null,
        ])""")
        assert sorted(shown, key=str) == sorted(
            (
                [c["severity"], c["path"], re.sub("`|:func:", "", c["message"]), c["replacement"]]
                for c in said.json["changes"]
            ),
            key=str,
        )
        assert ("This is a downgrade" in view(page).inner_text()) == (old > new)
        if old > new:  # what has yet to arrive was not removed, and nothing replaced it
            assert view(page, ".advice").count() == 0
            assert not any(change["evidence"] for change in said.json["changes"])


def test_a_comparison_names_subclasses_probes_and_what_was_not_checked(visit):
    page = visit("#compare/1.1/2.0")
    expect(group(page, "Breaks")).to_contain_text("Also affects lib.Disk.put")
    expect(group(page, "Probes that differ")).to_contain_text(
        f"the <b>mode</b>{len(MARKUP)} in 1.1, 3 in 2.0"
    )
    for title, text in {
        "Changed": MARKUP,
        "Names not checked": "lib.net.dialIn 1.1, its module did not import",
        "Modules not checked": "lib.net did not import in 1.1",
    }.items():
        group(page, title).locator("summary").click()
        expect(group(page, title)).to_contain_text(text)
    page.select_option("#from", "1.0")
    expect(view(page, ".status")).to_contain_text("1.0 → 2.0")
    assert "lib.back" not in view(page).text_content()  # it left, and came back
    assert group(page, "Probes that differ").count() == 0
    # Neither of the two says so: the evidence is in the release between them.
    assert "the function is goneUse lib.greet. " in group(page, "Breaks").text_content()
    page.fill("#filter", "disk")
    expect(group(page, "Breaks").locator(".subject")).to_have_text(["lib.Store.put"])


def test_a_long_history_says_which_pairs_were_left_out(shared_project, visit, monkeypatch):
    monkeypatch.setattr(comparisons, "NAMES_TO_COMPARE", 1)
    folder = shared_project.folder / "long history"
    shared_project.plain("publish", folder)
    page = visit("#compare/2.0/1.0", folder.as_uri())
    expect(view(page, ".status")).to_contain_text("the breaks were not worked out for this pair")
    assert group(page, "Removed").count() == 1
    command = shlex.split(view(page, ".notice pre").inner_text())
    assert "lib.f0: the function is still missing" in shared_project.plain(*command[1:]).words
    view(page, ".notice a").click()
    expect(view(page, ".status")).to_contain_text("2.1+local → 1.0: 6")
    turn_to(page, "#compare/2.0/1.1", "breaking")
    shared_project.plain("publish", folder, "--all-pairs")
    page.reload()
    turn_to(page, "#compare/2.0/1.0", "2.0 → 1.0: 6")


def test_every_view_survives_a_reload_back_and_forward(visit):
    page = visit()
    steps = {
        "#compare/2.0/2.1%2Blocal": lambda: page.click("nav >> text=Compare"),
        "#compare/1.0/2.1%2Blocal": lambda: page.select_option("#from", "1.0"),
        "#compare/2.1%2Blocal/1.0": lambda: page.click("#swap"),
        "#compare/2.1%2Blocal/1.0/put": lambda: page.fill("#filter", "put"),
        "#name/lib.Store.put/1.0": lambda: (
            view(page).get_by_role("link", name="lib.Store.put").click()
        ),
        "#name/lib.Store.put/2.0": lambda: page.select_option("#release", "2.0"),
        "#search/say%20%3C%2Fscript": lambda: page.keyboard.type("/say </script"),
        "#releases": lambda: page.click("nav >> text=Releases"),
        "#compare/2.1%2Blocal/1.0/": lambda: page.click("nav >> text=Compare"),
    }
    pictures = []

    def picture():
        fields = view(page, ":is(input, select)").evaluate_all("all => all.map(f => f.value)")
        return route_of(page), page.title(), fields, view(page).inner_text()

    def wait_for(route):
        page.wait_for_url(f"**/index.html{route}")
        expect(view(page, "[aria-busy]")).to_have_count(0)

    for route, step in steps.items():
        step()
        wait_for(route.rstrip("/"))
        if route.endswith("/put"):  # typing is no step of its own
            pictures.pop()
        pictures.append(picture())
    assert MARKUP in pictures[5][3]
    for expected in reversed(pictures):
        page.reload()
        wait_for(expected[0])
        assert picture() == expected
        page.go_back()
    assert route_of(page) == ""
    for expected in pictures:
        page.go_forward()
        wait_for(expected[0])
        assert picture() == expected


def test_back_and_a_reload_return_to_the_same_place(visit):
    page = visit("#compare/1.1/2.0")
    group(page, "Added").locator("summary").click()
    page.get_by_role("button", name="Show more").click()
    last = group(page, "Added").locator("a").last
    last.focus()
    height = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    expect(page.locator("#name pre").first).to_have_text("f9()")
    for step in (page.go_back, page.reload):
        step()
        expect(last).to_be_focused()
        assert page.evaluate("scrollY") == height > 1000


def test_old_and_wrong_addresses_over_http(server, visit):
    page = visit("#compare/1.0/2.1+local", f"{server.url}/packages/lib")
    expect(view(page, ".status")).to_contain_text("1.0 → 2.1+local")
    for link in page.locator("a:not([href^='#'])").evaluate_all("links => links.map(a => a.href)"):
        assert page.request.get(link).ok, link
    turn_to(page, "#compare/1.0/9.9", "This site has no release 9.9 of lib")
    turn_to(page, "#compare/1.2/2.0", "lib 1.2 did not install or import")
    turn_to(page, "#compare/8.8", "This site has no release 8.8 of lib")
    turn_to(page, "#compare/2.0", "1.1 → 2.0")
    turn_to(page, "#name/lib.old", "1.1 is the last release in which it was seen")
    turn_to(page, "#name/lib.old/7.7", "This site has no release 7.7 of lib")
    turn_to(page, "#name/lib.old/2.0", "It is not in 2.0")
    turn_to(page, "#name/%3Cimg%20src=x%3E%E0", "No public name matches")
    turn_to(page, "#search/__proto__", "No public name matches")
    page.evaluate("location.hash = '#constructor'")
    expect(page.locator(".releases")).to_be_visible()


def test_any_name_can_be_read_in_any_release(visit):
    page = visit("#name/lib.Disk/1.1")
    group(page, "Inherited members").get_by_role("link", name="put").click()
    expect(view(page, ".doc")).to_have_text("Keep it, says two.")
    assert view(page, "pre").first.inner_text().strip() == "put(key, value)"
    assert "Inherited fromlib.Store" in view(page, ".about").text_content()
    expect(view(page, ".history li").first).to_contain_text("breakingThrough lib.Store.put")
    page.select_option("#release", "2.0")
    expect(view(page, ".doc")).to_have_text("Keep it, says three.")
    assert view(page, "pre").first.inner_text().strip() == "put(value, key)"
    for route, text in {
        "lib.Failure.add_note": "It is inherited from another package",
        "lib.Pond/1.0": "Another path to",
        "lib.Pool/1.0": "Also atlib.Pond",
        "lib.net.dial/1.1": "It could not be checked in 1.1: its module did not import",
        "Cache": "lib.net.Cache",  # the living class, not the shorter path that is gone
        "lib.Disk.__init__/1.0": "Inherited members",
        "lib.greet": "to a Disk.",
    }.items():
        page.evaluate("route => location.hash = `#name/${route}`", route)
        expect(view(page)).to_contain_text(text)


def test_search_by_keyboard_alone(visit):
    page = visit()
    page.keyboard.type("/cache")
    expect(view(page, "li > a")).to_have_text(["lib.net.Cache", "lib.Cache"])
    page.keyboard.press("ArrowDown")
    expect(page.locator(":focus")).to_have_text("lib.net.Cache")
    page.keyboard.press("Escape")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("put")
    expect(view(page, "li > a")).to_have_text(["lib.Store.put", "lib.Disk.put"])
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("back")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(view(page, ".history li > .pill")).to_have_text(["added", "removed", "present"])
    expect(page.locator("#name-title")).to_be_focused()


def test_slow_and_failed_data_is_told_of(server, visit):
    page = visit(top=server.url)
    held = []
    page.route("**/names-*", lambda route: held.append(route))
    page.clock.install()
    page.keyboard.type("/old")
    page.clock.run_for(1000)
    expect(view(page, ".status")).to_have_text("Loading…")
    page.clock.run_for(10_000)
    expect(view(page, ".status")).to_contain_text("Still loading")
    held.pop().abort()
    expect(view(page, ".status")).to_contain_text("Could not load packages/lib/data/names-")
    assert "ERR_FAILED" in visit.troubles.pop()
    page.unroute("**/names-*")
    page.route("**/names-*", lambda route: route.fulfill(body=""), times=1)
    for _ in range(2):
        with page.expect_event("load"):
            page.get_by_role("button", name="Try again").click()
    expect(view(page, "li > a")).to_have_text(["lib.old"])


def test_on_a_phone_and_in_the_dark(visit):
    page = visit(viewport={"width": 320, "height": 120}, color_scheme="dark")
    expect(page.locator(".scroll-hint").first).to_be_visible()
    page.click("text=events, by release")
    table = page.locator(".scroll.tall")
    table.evaluate("box => { box.style.maxHeight = '3em'; box.scrollTop = 99 }")
    assert table.evaluate("box => box.scrollTop") > 0
    assert table.locator("thead").bounding_box()["y"] == pytest.approx(
        table.bounding_box()["y"], abs=1
    )
    colours = page.evaluate(
        "['backgroundColor', 'color'].map(key => +getComputedStyle(document.body)[key].match(/\\d+/)[0])"
    )
    assert colours[0] < 60 and colours[1] > 200
    for route in ("#compare/1.0/1.1", "#name/lib.connect/1.1", "#search/lib", "#terms"):
        page.evaluate("route => location.hash = route", route)
        page.wait_for_selector(f"{route.partition('/')[0]}:not([hidden]) :is(li, dd)")
        assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_without_javascript_the_table_stands_and_the_rest_says_why(browser, site):
    page = browser.new_page(java_script_enabled=False)
    page.goto((site / "index.html").as_uri())
    expect(page.locator(".releases")).to_be_visible()
    expect(page.locator("#compare")).to_contain_text("This needs JavaScript")
    page.close()


def test_markup_stays_text_in_the_feed_and_in_markdown(site):
    feed = ElementTree.parse(site / "feed.xml").getroot()
    assert MARKUP in "".join(feed.itertext())
    assert not [
        element for element in feed.iter() if element.tag.endswith(("img", "script", "}b", "}a"))
    ]
    html = (
        MarkdownIt("commonmark")
        .enable("table")
        .render((site.parent / "report/report.md").read_text())
    )
    assert "&lt;img src=x" in html and not any(
        tag in html for tag in ("<img", "</script", "<b>", "<a ")
    )
