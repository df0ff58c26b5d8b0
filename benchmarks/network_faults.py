"""Thirty devices on a generated town's LAN, under packet loss, a partition, address changes, wrong clocks
and a server that comes and goes. It fails unless all end with the same tallies and the newest pack.

    python -m benchmarks.network_faults --seed 1    # as root, on Linux; ten minutes and 3 GB
"""

import tempfile
import time
from pathlib import Path

import click

from deckg_server.build import build_city
from deckg_server.city import City
from deckg_server.simulation.town import generate_town
from harness.lan.hosts import obstacle
from harness.lan.weather import weather

PATIENCE = 1200  # seconds for each stage: a round that loses a third of its members waits ten minutes
INTERVALS = {"server": 60}  # the others are the defaults


@click.command()
@click.option("--devices", default=30, type=click.IntRange(6, 60))
@click.option("--loss", default=10, type=click.IntRange(0, 100), help="Percent of frames, each way.")
@click.option("--seed", default=0)
def main(devices: int, loss: int, seed: int) -> None:
    if reason := obstacle():
        raise click.ClickException(reason)
    started = time.monotonic()

    def tell(news: str) -> None:
        print(f"{time.monotonic() - started:4.0f} s  {news}", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        city = City(Path(scratch, "city"))
        city.save(build_city("Generated Town", generate_town()))
        plan = {"devices": devices, "loss": loss, "intervals": INTERVALS, "seed": seed}
        tallies, inputs = weather(city, Path(scratch), **plan, patience=PATIENCE, tell=tell)
    tell(f"all {devices} hold the same {tallies} tallies and the newest pack; {inputs} sent an input")


if __name__ == "__main__":
    main()
