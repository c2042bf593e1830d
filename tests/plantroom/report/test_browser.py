"""The page as Chromium shows it."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.conftest import missing
from tests.plantroom.report.plants import HEADERS, HOSTILE_TARGET
from tests.plantroom.waiting import PATIENCE_SECONDS

PATIENCE = 1000 * PATIENCE_SECONDS
NO_NETWORK = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", *NO_NETWORK]
#: Each visible text of a chart, with its height on the screen and whether it is on the page.
CHART_TEXTS = """() => [...document.querySelectorAll("svg text")]
    .map(text => [text.textContent, text.getBoundingClientRect()])
    .filter(([, box]) => box.width)
    .map(([text, box]) => [text, box.height, box.left >= 0 && box.right <= innerWidth])"""


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        missing("Chromium is absent: put chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS, timeout=PATIENCE)


@pytest.fixture(params=[1280, 360], ids=["desktop", "phone"])
def tab(request, browser, page):
    """The page, with all that it logged or asked for in `tab.events`."""
    with browser.new_page(viewport={"width": request.param, "height": 800}) as tab:
        tab.set_default_timeout(PATIENCE)
        tab.events = []
        for kind in "console", "pageerror", "dialog":
            tab.on(kind, lambda event: tab.events.append(str(event)))
        tab.on("request", lambda request: tab.events.append(request.url))
        tab.goto(page.as_uri())
        yield tab


def test_page_fits_the_screen_logs_nothing_and_fetches_nothing(tab, page):
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert tab.evaluate("document.documentElement.scrollWidth") == tab.viewport_size["width"]
    assert tab.events == [page.as_uri()]


def test_headers_stay_legible_text_in_tables_and_charts(tab):
    assert tab.locator("script, img").count() == 0
    assert HOSTILE_TARGET in tab.inner_text("#chillers h4:has-text('Models of')")
    texts = tab.evaluate(CHART_TEXTS)
    assert {HOSTILE_TARGET, HEADERS["Cooling Load (RT)"], "_تدفق الماء"} <= {t[0] for t in texts}
    assert [text for text, height, inside in texts if height < 10 or not inside] == []


def test_branches_fold(tab):
    leaf = tab.locator(".tree p").first
    was_visible = leaf.is_visible()
    tab.locator(".tree summary").first.click()
    assert leaf.is_visible() != was_visible
