import pytest
from playwright.sync_api import sync_playwright

from tests.picture.pages import OpenPage
from tests.services import require_program


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it must not outlive a module."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require_program("chromium"))


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens a page, and fails the test if it logged a fault or asked for anything else."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    context.set_default_timeout(20_000)
    file, faults, requests = tmp_path / "page.html", [], []
    context.on("console", lambda message: faults.append(message.text))
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda request: requests.append(request.url))

    def open_(html):
        file.write_bytes(html)
        page = context.new_page()
        page.goto(file.as_uri())
        return OpenPage(page, faults)

    yield open_
    context.close()
    assert faults == []
    assert set(requests) == {file.as_uri()}
