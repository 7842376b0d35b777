import shutil

import pytest

import somics as som
from support import reports

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def analysed():
    """Shared by the tests, which must not change it."""
    return reports.analyse(reports.small())


@pytest.fixture(scope="session")
def report(analysed, tmp_path_factory):
    return som.io.write_report(analysed, tmp_path_factory.mktemp("report") / "report.html")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="the browser tests need Playwright")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("the browser tests need chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a file from disk. The test fails on any console message, error, dialog or request."""
    context = browser.new_context(viewport={"width": 1280, "height": 900}, offline=True)
    context.set_default_timeout(20_000)
    opened = set()
    problems = []
    context.on("console", lambda message: problems.append(message.text))
    context.on("weberror", lambda error: problems.append(error.error.stack))
    context.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    context.on("request", lambda request: request.url.partition("#")[0] in opened or problems.append(request.url))

    def open_file(path, address=""):
        opened.add(path.as_uri())
        page = context.new_page()
        page.goto(path.as_uri() + address)
        return page

    open_file.problems = problems
    yield open_file
    context.close()
    assert problems == []


@pytest.fixture
def open_page(visit, report):
    """Open the shared report at an address."""

    def open_at(address=""):
        page = visit(report.path, address)
        page.locator("h1").wait_for()
        return page

    return open_at
