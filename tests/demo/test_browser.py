"""The town's page in Chromium."""

import asyncio

import aiohttp

from deckg.net.background import running
from deckg.pack.hours import open_at
from deckg_demo.page import Story, serve_page
from deckg_demo.town import Town
from tests.browser import DESKTOP, chromium, expect, serious_findings, watched_page


async def test_a_town_goes_from_strangers_to_a_tally_with_its_server_off(town, built):
    async with Town(town, 4) as place, chromium() as browser:
        await place.open(built)
        await place.switch_server(False)
        story = Story(place, generated_places=True)
        async with (
            serve_page(story) as link,
            running([story.play()]),
            watched_page(browser, **DESKTOP) as page,
        ):
            await page.goto(link)
            await expect(page.locator(".warning")).to_contain_text("devices need it to join")
            server = page.get_by_role("switch", name="Server")
            await server.press("Space")
            await expect(page.locator(".story .done")).to_have_count(1)
            await server.press("Space")
            await expect(page.locator(".story")).to_contain_text("the town does without it")
            assert place.server is None

            for step in list(place.steps.values())[1:]:
                await page.get_by_role("button", name=f"Next: {step.title}").press("Enter")
            await expect(page.locator(".story .done")).to_have_count(5)
            await expect(page.locator("#ring .tally")).to_have_count(4)
            await expect(page.locator("#ring .spoke")).to_have_count(3)
            for term in ("decoys: ", "A circle is ", "masked input: ", "The tally is "):
                await expect(page.locator(".story")).to_contain_text(term)
            survey = await asyncio.to_thread(place.surveyor.survey, 0)
            await expect(page.locator("#score-alone")).to_have_text(f"{survey.alone:.1%}")
            await expect(page.locator("#now li").first).to_contain_text(survey.residents[0].now[0].name)
            assert await serious_findings(page) == []

            phone = page.frame_locator("iframe")
            await phone.get_by_role("button", name="Privacy").click()
            await expect(phone.locator(".verdict")).to_contain_text("Nobody has been shown your places")
            await page.get_by_label("The phone of").select_option("Bruno")
            await expect(
                phone.get_by_role("button", name=f"With {place.residents[2].device_name}")
            ).to_be_visible()
            await phone.get_by_role("button", name="Privacy").click()
            await expect(phone.locator(".verdict")).to_contain_text(f"Only {place.residents[2].device_name}")

        catalogue = built.pack.catalogue
        visits = [visit for resident in place.residents for visit in resident.device.history()]
        assert len(visits) == sum(len(resident.past) for resident in place.residents)
        assert {open_at(catalogue, catalogue.row(visit.place_id), visit.at) for visit in visits} == {
            True,
            None,
        }


async def test_the_page_refuses_other_origins_and_a_town_that_is_not_built(town):
    async with (
        Town(town, 4) as place,
        serve_page(Story(place, True)) as link,
        aiohttp.ClientSession() as session,
    ):

        async def status(path, body, **headers):
            async with session.post(link + path, json=body, headers=headers) as reply:
                return reply.status

        assert await status("api/town", {}) == 200
        assert await status("api/server", {"on": True}) == 409
        assert await status("api/server", {"on": "yes"}) == 400
        for path in ("api/next", "residents/Ada/api/v1/history"):
            assert await status(path, {}, Origin="http://localhost:1") == 403
