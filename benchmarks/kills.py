"""Kill devices and their server in the middle of work, or fill a disk, and check every promise. Linux only.

    python -m benchmarks.kills [--faults N] [--disk] [--seed N]

The seed fixes the histories and the moments that are aimed at; where a kill lands depends on the machine.
"""

import math
import tempfile
from pathlib import Path

import click

from deckg_server.build import build_city
from deckg_server.city import City
from deckg_server.simulation.town import generate_town
from harness.kills import trials

# Of each thousand faults. Joining and the server's kills come on top.
SHARES = {"CheckIn": 200, "Import": 150, "Refinement": 100, "Upgrade": 150, "Sync": 200}
SHARES |= {"Member": 100, "Collector": 100, "Join": 50}


@click.command()
@click.option("--faults", default=1000, show_default=True, help="How many must land inside the work.")
@click.option("--disk", is_flag=True, help="Fill a small disk, in place of killing.")
@click.option("--seed", default=0)
def main(faults: int, disk: bool, seed: int) -> None:
    if disk and (reason := trials.why_no_small_disk()):
        raise click.ClickException(reason)
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        city = City(Path(folder, "city"))
        city.save(build_city("Generated Town", generate_town()))
        for work, share in (SHARES if disk else SHARES | {"Server": 100}).items():
            counts = {work: math.ceil(faults * share / 1000)}
            try:
                landed, missed = trials.run(
                    city, Path(folder, work), "disk" if disk else "kill", counts, seed
                )
            except AssertionError as error:
                click.echo(f"{work}: FAILED\n{error}")
                failed.append(work)
            else:
                pieces = ", ".join(f"{piece} {number}" for piece, number in landed.items())
                click.echo(f"{pieces} inside the work; {missed} more let it finish first")
    if failed:
        raise click.ClickException(f"a promise was broken in: {', '.join(failed)}")
    click.echo("Every promise held.")


if __name__ == "__main__":
    main()
