"""The API's reference page in Chromium."""

import pytest

from tests.support.browser import look

pytestmark = pytest.mark.integration


def test_the_api_docs_render(page):
    page.goto("/docs")
    page.click("[data-path='/v1/evaluations']")
    page.wait_for_selector("text=cultivation_rate")
    look(page, "docs")
