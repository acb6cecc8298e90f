import os
import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.people import HANDS
from tests.support.waiting import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture
def chromium():
    if not (found := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("CI"), "CI must have chromium on its PATH"
        pytest.skip("there is no chromium on the PATH; on Debian, apt-get install chromium")
    return found


@pytest.fixture
async def new_page(chromium):
    """This fixture opens pages of a real browser, each with its own cookies and storage.

    A script's error or a breach of the security policy fails the test.
    """
    problems = []

    async def opened(**options):
        context = await browser.new_context(**options)
        context.set_default_timeout(PATIENCE * 1000)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
        return await context.new_page()

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        yield opened
        await browser.close()
    assert not problems


@pytest.fixture
async def page(new_page):
    return await new_page()


@pytest.fixture(params=HANDS)
async def person(request, new_page):
    """This fixture is someone with a mouse, with a phone, or with a keyboard alone."""
    kind = HANDS[request.param]
    return kind(await new_page(**kind.options))
