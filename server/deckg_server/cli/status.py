from dataclasses import asdict
from pathlib import Path

import click

from deckg.cli.console import columns, json_option, show
from deckg_server.city import City
from deckg_server.cli._city import city_argument
from deckg_server.service.registry import Registry
from deckg_server.service.status import CityStatus, read_status


@click.command()
@city_argument
@json_option
def status(city: Path, as_json: bool) -> None:
    """Show the pack, the fleet, and what its next round waits for."""
    with Registry(City(city)) as registry:
        now = read_status(registry)
    show(now, as_json, _lines(now))


def _lines(now: CityStatus) -> list[str]:
    in_words = {
        "serving": "yes" if now.serving else "no",
        "address": now.address or "none",
        "packs_held": ", ".join(f"{version} on {n:,}" for version, n in now.packs_held.items()) or "none",
        "waiting_for": now.waiting_for
        if now.serving
        else f"`deckg-server serve`, and then {now.waiting_for}",
        "due": f"{now.due:%Y-%m-%d %H:%M %Z} at the latest"
        if now.due
        else "when enough devices have signed up",
    }
    return columns((name.replace("_", " ").capitalize(), v) for name, v in (asdict(now) | in_words).items())
