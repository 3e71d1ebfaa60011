"""A real browser, which fails a test on any error, dialog or request that leaves the site."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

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
expect.set_options(timeout=30_000)  # for a busy machine


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser, site):
    troubles, pages = [], []

    def open_page(route="", top=None, **options):
        top = top or site.as_uri()
        page = browser.new_page(**options)
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error.stack))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        within = top.partition("/packages/")[0]
        page.on("request", lambda asked: asked.url.startswith(within) or troubles.append(asked.url))
        page.goto(f"{top}/index.html{route}")
        pages.append(page)
        return page

    open_page.troubles = troubles
    yield open_page
    for page in pages:
        assert page.locator("img, b").count() == 0
        page.close()
    assert troubles == []
