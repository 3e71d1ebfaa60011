"""The report in a real browser, for a package whose every text is markup."""

import shutil
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect, sync_playwright

from tests.support.sites import served

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "</script><img src=x onerror=alert(1)>]]>[a](b)"
COMMON = f"class Event: ...\nclass Started(Event): ...\ndef greet():\n    '''Say {MARKUP} \\x00\\uffff'''\n"
RELEASES = {
    "1.0": {
        "lib/__init__.py": COMMON
        + "def connect(host, mode='<b>'): ...\ndef old(): ...\ndef back(): ...",
        "lib/net.py": "def dial(): ...",
    },
    "1.1": {
        "lib/__init__.py": COMMON + f"def connect(host, mode={MARKUP!r}): ...",
        "lib/net.py": f"if __name__: raise ImportError({MARKUP!r})",
    },
    "1.2": {"lib/__init__.py": f"raise RuntimeError({MARKUP!r})"},
    "2.0": {
        "lib/__init__.py": COMMON
        + "class Ended(Event): ...\ndef connect(host, mode='<b>'): ...\ndef back(): ...\n"
        + "".join(f"def f{n}(): ...\n" for n in range(60)),
        "lib/net.py": "def dial(): ...",
    },
}


@pytest.fixture(scope="module")
def site(shared_project):
    for version, files in RELEASES.items():
        shared_project.wheel("lib", version, files)
    shared_project.cli("run", "lib", "--event-base", "lib.Event", "--out", "report")
    shared_project.plain("publish", "site")
    return shared_project.folder / "site"


@pytest.fixture(scope="module")
def server(site):
    with served(site) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser, site):
    troubles, pages = [], []

    def open_page(address=None, **options):
        address = address or (site / "index.html").as_uri()
        page = browser.new_page(**options)
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on(
            "request",
            lambda request: (
                request.url.startswith(address.partition("/site/")[0])
                or troubles.append(request.url)
            ),
        )
        page.goto(address)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        assert page.locator("img, b").count() == 0
        page.close()
    assert troubles == []


def group(page, title):
    return page.locator("#comparison details", has=page.locator("summary", has_text=title)).first


def test_the_table_and_the_picture(visit):
    page = visit()
    assert page.locator(".releases .pill").all_inner_texts() == [
        "compatible",
        "unknown",
        "compatible",
        "compatible",
    ]
    assert MARKUP in page.locator(".releases").inner_text()
    counts = {
        name: page.locator(f".picture .{name} .value").all_inner_texts()
        for name in ("added", "changed", "removed", "events")
    }
    assert counts == {
        "added": ["–", "0", "62"],
        "changed": ["–", "1", "1"],
        "removed": ["–", "2", "0"],
        "events": ["1", "1", "2"],
    }


def test_any_two_releases_compare(visit):
    page = visit()
    expect(page.locator("#tally")).to_have_text(
        "1.1 → 2.0: 62 names added, 1 changed and 0 removed."
    )
    assert MARKUP in group(page, "Changed").text_content()
    assert "lib.net.dial in 1.1" in group(page, "Names not checked").text_content()
    page.select_option("#from", "1.0")
    expect(page.locator("#tally")).to_contain_text(
        "1.0 → 2.0: 61 names added, 0 changed and 1 removed."
    )
    assert "lib.back" in group(page, "Breaks on the way").text_content()
    assert "lib.back" not in group(page, "Removed").text_content()
    group(page, "Added").locator("summary").click()
    page.get_by_role("button", name="Show more").click()
    assert group(page, "Added").locator("li").count() == 61


def test_search_by_keyboard_alone(visit):
    page = visit()
    page.keyboard.press("/")
    page.keyboard.type("say")
    page.keyboard.press("ArrowDown")
    expect(page.locator(":focus")).to_contain_text(MARKUP)
    page.keyboard.press("Escape")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("back")
    history = page.locator(".result li")
    assert [text.split()[:2] for text in history.all_inner_texts()] == [
        ["2.0", "added"],
        ["1.1", "removed"],
        ["1.0", "present"],
    ]
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(history.first).to_be_hidden()


def test_links_open_a_comparison_or_a_name_over_http_too(server, visit):
    page = visit(f"{server.url}/packages/lib/index.html#compare/1.0/1.1")
    group(page, "Breaks").get_by_role("link", name="lib.old").click()
    expect(page.locator(".result")).to_contain_text("not in 2.0")
    for link in page.locator("a:not([href^='#'])").evaluate_all("links => links.map(a => a.href)"):
        assert page.request.get(link).ok, link
    visit(f"{server.url}/index.html#name/%3Cimg%20src=x%3E%E0")


def test_on_a_phone_and_in_the_dark(visit):
    page = visit(viewport={"width": 340, "height": 700}, color_scheme="dark")
    page.fill("#query", "connect")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    colours = page.evaluate(
        "['backgroundColor', 'color'].map(key => +getComputedStyle(document.body)[key].match(/\\d+/)[0])"
    )
    assert colours[0] < 60 and colours[1] > 200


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
