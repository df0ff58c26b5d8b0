"""Pages in the system's Chromium, for the tests of the app and of the demo."""

import shutil
from contextlib import asynccontextmanager

import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import async_playwright, expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = 60_000  # milliseconds
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
DESKTOP = {"viewport": {"width": 1400, "height": 860}}

expect.set_options(timeout=PATIENCE)


@asynccontextmanager
async def chromium():
    if not CHROMIUM:
        pytest.skip("needs chromium on the PATH")
    async with async_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic"]
        async with await driver.chromium.launch(executable_path=CHROMIUM, args=flags) as browser:
            yield browser


@asynccontextmanager
async def watched_page(browser, **options):
    """Fails the test on any error of a script or of the security policy, and on any request elsewhere."""
    faults = []

    def logged(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    async with await browser.new_context(**{"service_workers": "block", **options}) as context:
        context.set_default_timeout(PATIENCE)
        page = await context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", logged)
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        page.on("response", lambda r: r.status in (404, 500) and faults.append(r.url))
        yield page
    assert not faults, faults


async def serious_findings(page):
    """What axe finds on the page as it stands."""
    if not await page.evaluate("'axe' in self"):
        await page.evaluate(Axe().axe_script)
    found = await page.evaluate("axe.run({resultTypes: ['violations'], iframes: false})")
    return [
        (violation["id"], node["html"])
        for violation in found["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
