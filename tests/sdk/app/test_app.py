"""The owner's app in Chromium, on a real device behind `deckg serve`'s own server."""

import dataclasses
import itertools
import re
from datetime import timedelta

import numpy as np
import pytest

from deckg.pack.texts import Texts
from deckg.store import connections
from deckg_server.mapping.generated import generate_map
from harness.folders import opened
from harness.networking import Fleet, live, name, quick, rebuild, until
from tests.browser import DESKTOP, expect, serious_findings

pytestmark = pytest.mark.asyncio(loop_scope="module")

MARKUP = '<img src=x onerror="document.title=1"><b>Café</b>'
SETTLED = 450  # milliseconds after which a card takes taps


def button(page, label):
    return page.get_by_role("button", name=label, exact=True)


async def go(page, tab):
    await page.locator("nav").get_by_role("button", name=tab).click()


async def open_row(page, number=0):
    await page.locator(".row > button").nth(number).click()
    await page.wait_for_timeout(SETTLED)
    return await page.locator(".row.open .name b").text_content()


async def ask(page, words):
    await page.get_by_role("searchbox").fill(words)
    await page.keyboard.press("Enter")
    await expect(page.locator(".heading").first).not_to_have_text("New for you")


async def middle(locator):
    box = await locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture
def edit(device, city, built):
    """Gives `device` a pack with other columns in its catalogue, or with a map."""

    def install(street_map=None, **columns):
        catalogue = dataclasses.replace(built.pack.catalogue, **columns)
        pack = dataclasses.replace(built.pack, catalogue=catalogue, street_map=street_map)
        rebuild(city, dataclasses.replace(built, pack=pack), 2)
        device.install(city.pack_path)

    return install


async def test_a_tap_on_a_pin_only_opens_its_card_and_a_double_tap_checks_in_once(app, device):
    page = await app(device)
    spots = [await middle(pin) for pin in await page.locator(".pin").all()]
    await page.touchscreen.tap(*max(spots, key=lambda spot: spot[1]))
    await expect(page.locator(".row.open > button")).to_be_in_viewport()
    await page.wait_for_timeout(SETTLED)
    assert device.history() == []

    spot = await middle(button(page, "Check in"))
    for _ in range(2):
        await page.touchscreen.tap(*spot)
    await expect(page.locator(".card")).to_contain_text("Here since")
    await until(device.history)
    await expect(page.locator(".card [aria-busy]")).to_have_count(0)
    await page.locator(".card .done").press("Enter")
    await expect(page.locator(".notice")).to_contain_text(", since")
    assert [visit.name for visit in device.history()] == [await page.locator(".row.open b").text_content()]


async def test_a_keyboard_does_it_all_a_held_enter_counts_once_and_names_stay_text(app, device, edit):
    edit(names=Texts.of([MARKUP] * 600))
    page = await app(device, DESKTOP)
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("searchbox")).to_be_focused()
    while not await page.evaluate("document.activeElement.matches('.row > button')"):
        await page.keyboard.press("Tab")
    for key in ("Enter", "Tab"):
        await page.keyboard.press(key)
    await expect(button(page, "Check in")).to_be_focused()
    for _ in range(15):
        await page.keyboard.down("Enter")
    await page.keyboard.up("Enter")
    await expect(page.locator(".notice")).to_contain_text(f"Checked in at {MARKUP}.")
    assert len(device.history()) == 1

    for key in ("Tab", "Space"):
        await page.keyboard.press(key)
    await expect(button(page, "Save")).to_have_attribute("aria-pressed", "true")
    await page.keyboard.press("Escape")
    await expect(page.locator(".card")).to_have_count(0)
    for tab in ("Saved", "History"):
        await page.locator("nav").get_by_role("button", name=tab).press("Enter")
        await expect(page.locator(".row b")).to_have_text(MARKUP)
    assert await page.locator("body img").count() == 0
    assert await page.title() == "DecKG"


async def test_hours_are_open_closed_or_unknown(app, device, edit):
    hours = itertools.islice(itertools.cycle(["", "07:00-09:00", "11:00-13:00"]), 600)
    edit(opening_hours=Texts.of(hours))
    page = await app(device)
    await page.get_by_label("When").select_option("8")
    await expect(page.locator(".is-open").first).to_have_text("Open at 8:00")
    await expect(page.locator(".is-closed")).to_have_count(0)
    await button(page, "Skip closed").tap()
    await ask(page, "daily bean")
    await button(page, "Show more").tap()
    cards = {
        "Hours unknown": "Hours unknown",
        "Open at 8:00": "07:00-09:00",
        "Closed at 8:00": "11:00-13:00",
    }
    for label, hours in cards.items():
        await page.locator(".row > button", has_text=label).first.press("Enter")
        await expect(page.locator(".details li").first).to_have_text(hours)


async def test_a_chain_lists_the_owners_branch_first_and_tells_the_others_apart(app, device):
    branches = [place for place in device.search("Daily Bean", 100) if place.name == "Daily Bean"]
    assert len(branches) > 8
    device.check_in(branches[-1].id, at=device.now() - timedelta(days=3))
    page = await app(device)
    await button(page, "Skip closed").tap()
    await ask(page, "daily bean")
    rows = await page.locator(".row .facts").all_text_contents()
    assert "1 visit" in rows[0]
    assert len(set(rows[:6])) == 6

    await button(page, "Check in where I am").tap()
    await page.get_by_label("Name of the place").fill("daily bean")
    await page.keyboard.press("Enter")
    await page.locator("dialog .choices button").first.tap()
    await expect(page.locator(".notice")).to_contain_text("Checked in")
    assert {visit.place_id for visit in device.history()} == {branches[-1].id}


async def test_undo_waits_can_be_retried_and_says_who_has_seen_the_place(app, city, tmp_path):
    with Fleet(city, tmp_path) as fleet:
        mine, other = fleet.device(), fleet.device()
        async with mine.online(quick()) as address, other.online(quick(address)):
            await until(lambda: live(mine) and live(other))
            page = await app(mine)
            await page.clock.install()
            await go(page, "Device")
            await button(page, "Enter a code").tap()
            offer = other.offer_pairing()
            await page.get_by_label("The other device's name").fill(offer.name)
            await page.get_by_label("Its code").fill(offer.code)
            await button(page, "Pair").tap()
            await expect(button(page, "Unpair")).to_be_visible()

            await go(page, "For you")
            await open_row(page)
            await button(page, "Check in").tap()
            await until(lambda: any(peer.places for peer in mine.privacy().confidants))
            await page.clock.fast_forward("05:00")

            await page.route("**/undo", lambda route: route.abort(), times=1)
            await button(page, "Undo").tap()
            await expect(page.locator(".notice")).to_contain_text("out of reach")
            assert len(mine.history()) == 1
            await button(page, "Undo").press("Enter")
            await expect(page.locator(".notice")).to_contain_text(
                f"{name(other)} has already seen this place"
            )
            assert mine.history() == []
            await go(page, "Privacy")
            await expect(page.locator(".verdict")).to_contain_text(f"Only {name(other)}")
            await page.close()


async def test_on_a_small_screen_no_card_or_pin_covers_anything(app, device, edit, built):
    one_building = {axis: np.full_like(getattr(built.pack.catalogue, axis), 59) for axis in ("lat", "lon")}
    edit(**one_building)
    page = await app(device, viewport={"width": 320, "height": 640})
    spots = np.array([await middle(pin) for pin in await page.locator(".pin").all()])
    assert len(spots) == 8
    assert min(np.hypot(*(a - b)) for a, b in itertools.combinations(spots, 2)) >= 32

    await open_row(page, 1)
    boxes = [await part.bounding_box() for part in await page.locator(".row > button, .card").all()]
    assert all(a["y"] + a["height"] <= b["y"] + 0.5 for a, b in itertools.pairwise(boxes))
    await expect(button(page, "Check in")).to_be_in_viewport(ratio=1)
    assert await page.evaluate("document.querySelector('main').scrollWidth") <= 320


async def test_a_catalogue_with_no_positions_has_picks_and_no_map(app, device, edit, built):
    nowhere = {axis: np.full_like(getattr(built.pack.catalogue, axis), np.nan) for axis in ("lat", "lon")}
    edit(**nowhere)
    page = await app(device)
    await open_row(page)
    await expect(button(page, "Check in")).to_be_visible()
    await expect(page.locator("#map")).to_be_hidden()
    await expect(button(page, "Near me")).to_have_count(0)


async def test_out_of_reach_it_opens_with_the_last_picks_and_queues_check_ins(app, device):
    device.save("p7", note="Ask for the corner table")
    page = await app(device, service_workers="allow")
    await page.evaluate("navigator.serviceWorker.ready")
    picks = await page.locator(".row b").all_text_contents()
    await page.context.set_offline(True)
    await page.reload()
    await expect(page.locator(".away")).to_be_visible()
    assert await page.locator(".row b").all_text_contents() == picks

    for number in (0, 1):
        await open_row(page, number)
        await button(page, "Check in").tap()
        await expect(page.locator(".notice")).to_contain_text(f"{picks[number]}. This phone keeps it")
    await button(page, "Undo").tap()
    await go(page, "Saved")
    await expect(page.locator(".row")).to_contain_text("Ask for the corner table")
    await page.reload()
    await expect(page.locator(".away")).to_contain_text("1 check-in will be sent")

    await page.context.set_offline(False)
    await expect(page.locator(".away")).to_have_count(0)
    assert [visit.name for visit in await until(device.history)] == picks[:1]


async def test_a_check_in_whose_reply_is_lost_counts_once_and_a_revoked_phone_keeps_nothing(app, device):
    async def lose_reply(route):
        await route.fetch()
        await route.abort()

    page = await app(device)
    await page.route("**/check_in", lose_reply, times=1)
    place = await open_row(page)
    await button(page, "Check in").tap()
    await button(page, "Retry").tap()
    await go(page, "History")
    await expect(page.locator(".heading")).to_have_text(["Today"])
    assert len(device.history()) == 1

    connections.remove(opened(device).store, "phone")
    await page.reload()
    await expect(page.get_by_role("heading")).to_have_text("Connect to your device")
    await page.wait_for_function("name => !JSON.stringify(localStorage).includes(name)", arg=place)
    assert await serious_findings(page) == []


async def test_an_owner_imports_settles_corrects_hides_and_forgets(app, device):
    first, second = [pick.place for pick in device.recommend(40) if not pick.place.brand][:2]
    page = await app(device)
    await go(page, "History")
    await button(page, "Import").tap()
    table = f"time,lat,lon\n2025-03-04 12:30,{first.lat},{first.lon}\n"
    for content, said in (("nonsense", page.get_by_role("alert")), (table, page.locator(".notice"))):
        file = {"name": "visits.csv", "mimeType": "text/csv", "buffer": content.encode()}
        await page.locator("[type=file]").set_input_files(file)
        await page.locator("dialog").get_by_role("button", name="Import").press("Enter")
        await expect(said).to_contain_text("Added 1 visit" if content == table else "isits.csv")
    await page.locator(".doubt").get_by_role("button", name=first.name).tap()
    await expect(page.locator(".doubt")).to_have_count(0)
    assert [(visit.place_id, visit.confirmed) for visit in device.history()] == [(first.id, True)]

    await open_row(page)
    await button(page, "Change place").tap()
    await page.get_by_label("Name of the place").fill(second.name)
    await page.keyboard.press("Enter")
    await page.locator("dialog").get_by_role("button", name=second.name).first.tap()
    await expect(page.locator(".row b")).to_have_text([second.name])
    assert [(visit.place_id, f"{visit.at:%F %R}") for visit in device.history()] == [
        (second.id, "2025-03-04 12:30")
    ]

    await open_row(page)
    await button(page, "Hide from others").tap()
    await expect(button(page, "Stop hiding")).to_be_visible()
    assert device.privacy().hidden == [second.id]
    await button(page, "Forget…").tap()
    await button(page, "Forget it").tap()
    await expect(page.locator(".notice")).to_contain_text("Erased 1 visit")
    assert (device.history(), device.privacy().forgotten) == ([], 1)


async def test_every_tab_passes_axe_and_the_map_has_streets_near_me(app, device, edit, town):
    edit(street_map=generate_map(town))
    here = device.save("p7").place
    device.check_in(position=here.position)
    position = {"latitude": here.lat, "longitude": here.lon}
    page = await app(device, geolocation=position, permissions=["geolocation"])
    await button(page, "Near me").tap()
    await expect(page.locator(".facts").first).to_contain_text(re.compile(r"\d k?m"))
    await expect(page.locator(".credit")).to_have_text("Generated streets")
    await page.wait_for_function(
        "() => [...document.querySelectorAll('#map canvas')].some("
        "tile => tile.getContext('2d').getImageData(0, 0, 512, 512).data.some(Boolean))"
    )
    await open_row(page)
    findings = await serious_findings(page)
    await page.emulate_media(color_scheme="dark")
    findings += await serious_findings(page)
    for tab, shown in {
        "History": ".doubt",
        "Privacy": ".verdict",
        "Device": ".field",
        "Saved": ".row",
    }.items():
        await go(page, tab)
        await expect(page.locator(shown)).to_be_visible()
        findings += await serious_findings(page)
    await button(page, "Add a place").tap()
    assert findings + await serious_findings(page) == []

    await page.get_by_label("Name", exact=True).fill("The bench")
    await button(page, "Add").tap()
    await expect(page.locator(".row b")).to_have_text([here.name, "The bench"])
    assert device.added_places()[0].position == pytest.approx(here.position)
