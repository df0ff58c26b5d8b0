"""How soon a small fleet learns, on a sped-up clock.

    python -m benchmarks.epochs --devices 50 --day 30

Real devices join a real server over a week, with no history, and stay online. Their owners are generated,
and check in about once a day. One device is switched off for good before its first round, and another in the
middle of one. Every wait of the schedule is shortened alike, but devices ask for news only every `--call`
seconds, which is hours by this clock where it is minutes in life. A slow machine makes the figures worse.
"""

import asyncio
import tempfile
import time
from asyncio import to_thread
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from pathlib import Path

import click
import numpy as np

from deckg import Device, Options, Schedule, wire
from deckg.protocol.disclosures import MIN_CIRCLE, Counts
from deckg.protocol.schedule import DAY, HOUR
from deckg.ranking.crowd import weight_of
from deckg_server.build import build_city
from deckg_server.city import City
from deckg_server.service import serve
from deckg_server.service.circles import tallies_of
from deckg_server.simulation.town import START, generate_residents, generate_town

PLACES = 600
JOINING_DAYS = 7


@dataclass(frozen=True)
class Published:
    day: float
    members: int
    visits: int
    weight: float  # that devices give it, from 0 for pure noise to 1


@dataclass(frozen=True)
class Outcome:
    tallies: list[Published]
    waits: list[float]  # days from each first visit to the tally that counted it


def sped_up(day: float, call: float) -> Options:
    usual, factor = Schedule(), day / DAY
    waits = {f.name: getattr(usual.server, f.name) * factor for f in fields(usual.server) if f.name != "most"}
    least = {"soonest": call / 2, "quiet": call, "linger": call, "silence": 4 * call}
    waits |= {name: max(waits[name], seconds) for name, seconds in least.items()}
    schedule = replace(
        usual, server=replace(usual.server, **waits), rest=usual.rest * factor, epoch=usual.epoch * factor
    )
    never = dict.fromkeys(("peer_interval", "exchange_interval", "refine_interval"), HOUR)
    return Options(
        "127.0.0.1",
        mdns=False,
        server_interval=call,
        sync_interval=max(HOUR * factor, call),
        schedule=schedule,
        **never,
    )  # type: ignore[arg-type]


class Owner:
    def __init__(self, device: Device, joins: float, visits: list[tuple[float, str]]) -> None:
        """`visits` are days and places."""
        self.device, self._joins, self._visits = device, joins, [one for one in visits if one[0] >= joins]
        self.first_visits: dict[str, float] = {}
        self.stops_at: str | None = None  # words in its status at which it is switched off for good

    async def live(
        self, link: str, options: Options, today: Callable[[], float], over: asyncio.Event
    ) -> None:
        while today() < self._joins:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        await to_thread(self.device.join, link)
        async with self.device.online(options):
            while not over.is_set():
                if self.stops_at and self.stops_at in (await to_thread(self.device.circles)).state:
                    return
                while self._visits and self._visits[0][0] <= today():
                    place = self._visits.pop(0)[1]
                    await to_thread(self.device.check_in, place)
                    self.first_visits.setdefault(place, today())
                await asyncio.sleep(options.server_interval / (8 if self.stops_at else 2))


async def measure(
    devices: int = 50, day: float = 30, call: float = 3, tallies: int = 3, minimum: int = MIN_CIRCLE
) -> Outcome:
    town, options = generate_town(PLACES), sped_up(day, call)
    residents = generate_residents(town, devices)
    assert residents.times is not None
    visits = list(
        zip(residents.people, ((residents.times - START) / DAY).tolist(), residents.places, strict=True)
    )
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        city = City(Path(folder, "city"))
        city.save(build_city("Generated Town", town))
        server = stack.enter_context(serve(city, port=0, mdns=False, schedule=options.schedule))
        owners = []
        for number, person in enumerate(sorted(set(residents.people))):
            device = stack.enter_context(Device(Path(folder, person)))
            device.set_minimum_circle(minimum)
            theirs = [(at, place) for who, at, place in visits if who == person]
            owners.append(Owner(device, JOINING_DAYS * number / devices, theirs))
        off, dying, *staying = owners
        off.stops_at, dying.stops_at = "signed up", "in a circle"
        started, over, link = time.time(), asyncio.Event(), server.invite(devices)

        def today() -> float:
            return (time.time() - started) / day

        published: dict[bytes, Published] = {}
        async with asyncio.TaskGroup() as group:
            for owner in owners:
                group.create_task(owner.live(link, options, today, over))
            held = tallies_of(server.registry)
            while len(published) < tallies:
                await asyncio.sleep(call / 8)
                for tag in {listing.id for listing in held.listings()} - published.keys():
                    counts = wire.decode(held.get(tag).counts, Counts)
                    published[tag] = Published(
                        today(), counts.members, counts.visits or 0, weight_of(counts, PLACES)
                    )
            over.set()

        days = np.array([tally.day for tally in published.values()])
        waits = [
            float(later[0]) - owner.first_visits[place]
            for owner in staying
            for message in owner.device.privacy().messages
            if message.kind == "tally"
            and len(later := days[days >= (message.at.timestamp() - 0.5 - started) / day])
            for place in message.places
        ]
    return Outcome(list(published.values()), waits)


@click.command()
@click.option("--devices", default=50)
@click.option("--day", default=30.0, help="Seconds to a day.")
@click.option("--call", default=3.0, help="Seconds between a device's calls for news.")
@click.option("--tallies", default=3, help="Stop after so many.")
def main(devices: int, day: float, call: float, tallies: int) -> None:
    outcome = asyncio.run(measure(devices, day, call, tallies))
    for tally in outcome.tallies:
        held = f"{tally.members} devices, about {tally.visits} visits"
        click.echo(f"day {tally.day:4.1f}: {held}, weight {tally.weight:.2f}")
    mean, most = np.mean(outcome.waits), max(outcome.waits)
    click.echo(f"{len(outcome.waits)} first visits waited {mean:.1f} days on average, and {most:.1f} at most")


if __name__ == "__main__":
    main()
