from pathlib import Path

import click

from deckg.cli.console import columns, json_option, show
from deckg_server.city import City
from deckg_server.cli._city import city_argument
from deckg_server.service.registry import Registry


@click.command()
@city_argument
@json_option
def devices(city: Path, as_json: bool) -> None:
    """List the devices that have joined."""
    with Registry(City(city)) as registry:
        enrolled = registry.devices()
    rows = [(d.name, d.joined, d.syncs, d.last_sync, "revoked" if d.revoked else None) for d in enrolled]
    header = ("Name", "Joined", "Syncs", "Last sync", None)
    show(enrolled, as_json, columns([header, *rows]) if rows else ["No device has joined."])
