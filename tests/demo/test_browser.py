"""The page in the system's Chromium."""

import dataclasses
import shutil

import pytest

from deckg import Device
from deckg.net.background import running
from deckg.pack.texts import Texts
from deckg_demo.page import serve_page
from deckg_demo.stage import OwnStage
from deckg_demo.town import Town
from deckg_demo.town_stage import TownStage
from tests.networking import rebuild

playwright = pytest.importorskip("playwright.async_api")
expect = playwright.expect
expect.set_options(timeout=120_000)

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")

MARKUP = '<img src=x onerror="document.title=1"><b>Café</b>'


@pytest.fixture
async def page():
    """Fails the test on any error of a script or of the security policy, and on any request elsewhere."""
    faults = []
    async with playwright.async_playwright() as driver:
        browser = await driver.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )
        page = await browser.new_page(viewport={"width": 1400, "height": 860})
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        yield page
        await browser.close()
    assert not faults


async def drawn(page):
    """The map's pixels, once it has been painted."""
    await page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return await page.locator("#map").evaluate("map => map.toDataURL()")


async def test_a_town_goes_from_strangers_to_a_tally_with_its_server_off(page, town, built):
    async with Town(town, 4) as place:
        await place.open(built)
        stage = TownStage(place, generated_places=True)
        async with serve_page(stage) as link, running([stage.play(pause=0)]):
            response = await page.goto(link)
            assert "default-src 'none'" in response.headers["content-security-policy"]
            await expect(page.locator("#generated")).to_have_text("Generated places and residents")
            await expect(page.locator("#steps li").first).to_have_class("done")
            await page.get_by_role("switch", name="Server").press("Space")
            await expect(page.locator("#ring")).to_contain_text("server off")
            assert place.server is None

            await expect(page.locator("#steps .done")).to_have_count(5)
            await expect(page.locator("#ring .tally")).to_have_count(4)
            await expect(page.locator("#ring .member")).to_have_count(3)
            await expect(page.locator("#neighbours-saw")).to_contain_text("Bruno, paired by consent")
            await expect(page.locator("#server-saw")).to_contain_text("64 decoys")
            await expect(page.locator("#recall")).to_have_text(f"{place.surveyor.survey(0).recall[-1]:.1%}")

            await page.get_by_role("combobox", name="Resident").select_option("Dara")
            await expect(page.locator("#neighbours-saw")).to_contain_text("No masked input")
            at_noon = await page.locator("#picks").text_content()
            await page.get_by_role("slider").fill("4")
            await expect(page.locator("#picks")).not_to_have_text(at_noon)

            await page.get_by_role("switch", name="Server").press("Space")
            await expect(page.locator("#server-state")).to_have_text("on")
            assert place.residents[0].device.sync().count == 2
            await page.goto("about:blank")


async def test_a_phone_works_by_keyboard_and_names_stay_text(page, built, city, tmp_path):
    catalogue = dataclasses.replace(built.pack.catalogue, names=Texts.of([MARKUP] * 600))
    rebuild(city, dataclasses.replace(built, pack=dataclasses.replace(built.pack, catalogue=catalogue)), 2)
    await page.set_viewport_size({"width": 340, "height": 700})
    with Device(tmp_path / "home") as device:
        device.install(city.pack_path)
        async with serve_page(OwnStage(device, tmp_path / "home"), key="secret") as link:
            await page.goto(link)
            await expect(page.locator("#picks b").first).to_be_visible()
            await expect(page.locator("#town")).to_be_hidden()

            await page.keyboard.press("Tab")
            await page.keyboard.type("p7")
            await page.keyboard.press("Enter")
            await expect(page.locator("#check-in")).to_be_focused()
            await page.keyboard.press("Enter")
            await expect(page.locator("#place-about")).to_contain_text("1 visit")
            assert [visit.place_id for visit in device.history()] == ["p7"]
            for shown in ("#picks", "#place-name", "#toast", "#knows"):
                await expect(page.locator(shown)).to_contain_text(MARKUP)
            assert await page.locator("main img, #toast img").count() == 0
            assert await page.evaluate("document.documentElement.scrollWidth") <= 340

            await page.locator("#undo").press("Enter")
            await expect(page.locator("#place-about")).to_contain_text("never visited")
            await page.keyboard.press("Escape")
            await expect(page.locator("#search")).to_be_focused()

            views = {await drawn(page)}
            for key in ("ArrowLeft", "+"):
                await page.locator("#map").press(key)
                views.add(await drawn(page))
            await page.locator("#map").drag_to(page.locator("#map"), target_position={"x": 60, "y": 90})
            assert len({*views, await drawn(page)}) == 4
            await page.goto("about:blank")
