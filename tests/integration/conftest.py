"""A server and a browser for the tests of pages."""

import pytest

from tests.support.places import program
from tests.support.service import Server, running


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(Server(tmp_path_factory.mktemp("server"), api_keys="page-key")) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser, server):
    context = browser.new_context(
        base_url=server.url,
        viewport={"width": 1280, "height": 1000},
        permissions=["clipboard-read", "clipboard-write"],
    )
    page, errors, addresses = context.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: addresses.append(request.url))
    yield page
    context.close()
    assert not errors
    assert all(address.startswith((server.url, "blob:", "data:")) for address in addresses)
    assert not any("page-key" in address for address in addresses)
