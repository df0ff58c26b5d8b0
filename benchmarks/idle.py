"""The CPU time and the writes of an idle device, with its server and thirty peers on its LAN.

    python -m benchmarks.idle CITY    # a built city's folder; as root, on Linux; a quarter of an hour

Ten minutes at the default intervals hold every periodic job but the question to the server. The shortened
intervals hold them all.
"""

import shutil
import tempfile
from pathlib import Path

import click

from deckg_server.city import City
from harness.lan.hosts import obstacle
from harness.lan.idle import HURRIED, WINDOW, idle_device


@click.command()
@click.argument("city", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--peers", default=30, type=click.IntRange(2, 120))
@click.option("--seconds", default=610, help="For which to watch at the default intervals.")
def main(city: Path, peers: int, seconds: int) -> None:
    if reason := obstacle():
        raise click.ClickException(reason)
    with tempfile.TemporaryDirectory() as scratch:
        copy = City(shutil.copytree(city, Path(scratch, "city")))
        with idle_device(copy, Path(scratch), peers) as watch:
            for title, length, intervals in (("shortened", 3 * WINDOW, HURRIED), ("default", seconds, {})):
                use = watch(length, **intervals)
                click.echo(
                    f"{length} s at {title} intervals: {use.core:.2%} of a core, {use.written} bytes written"
                )


if __name__ == "__main__":
    main()
