from pathlib import Path

import click

from deckg.protocol.schedule import Schedule
from deckg_server.city import City
from deckg_server.cli._city import city_argument
from deckg_server.service.epochs import Epochs
from deckg_server.service.registry import Registry


@click.command()
@city_argument
def epoch(city: Path) -> None:
    """Begin the next epoch now, so that new visits are counted sooner."""
    with Registry(City(city)) as registry:
        number = Epochs(registry, Schedule()).begin_early()
    click.echo(f"Epoch {number} has begun. Devices hear of it when they next call, and sign up once rested.")
