from pathlib import Path

import click

from deckg.cli.console import facts, json_option, show
from deckg_server.city import City
from deckg_server.cli._city import city_argument
from deckg_server.service.registry import Registry
from deckg_server.service.status import read_status


@click.command()
@city_argument
@json_option
def status(city: Path, as_json: bool) -> None:
    """Show the pack, the server and the size of the fleet."""
    with Registry(City(city)) as registry:
        now = read_status(registry)
    show(now, as_json, facts(now))
