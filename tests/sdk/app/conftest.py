import time
from contextlib import AsyncExitStack

import pytest_asyncio

from deckg.api.serving import serve
from deckg.api.site import Site
from deckg.store import connections
from harness.folders import opened
from tests.browser import PHONE, chromium, expect, watched_page


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="module")
async def app(browser, device):
    """Serves a device, and gives a page that has followed its link. The page closes before `device` does."""
    async with AsyncExitStack() as stack:

        async def connected(device, screen=PHONE, **options):
            url = await stack.enter_async_context(serve(device, Site(port=0)))
            page = await stack.enter_async_context(watched_page(browser, **{**screen, **options}))
            await page.goto(f"{url}#{connections.add(opened(device).store, 'phone', time.time())}")
            await expect(page.locator(".row").first).to_be_visible()
            return page

        yield connected
