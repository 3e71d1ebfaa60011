"""Find things on a published page that is open in a browser."""

from playwright.sync_api import expect


def view(page, inside=""):
    return page.locator(f".view:not([hidden]) {inside}")


def group(page, title):
    return view(page, f"details[data-key='{title}']")


def route_of(page):
    return page.evaluate("location.hash")


def turn_to(page, route, status):
    page.evaluate("route => location.hash = route", route)
    expect(view(page, ".status")).to_contain_text(status)
