"""Commands for check-ins."""

from datetime import datetime

import click

from deckg.cli.console import POSITION, TIME, json_option, show
from deckg.cli.root import main, pass_device
from deckg.device import Device


@main.command("check-in")
@click.argument("place", required=False)
@click.option("--position", type=POSITION, help="Where you were, if it is not a place of the catalogue.")
@click.option("--at", type=TIME, help="When you were there.  [default: now]")
@json_option
@pass_device
def check_in(
    device: Device,
    place: str | None,
    position: tuple[float, float] | None,
    at: datetime | None,
    as_json: bool,
) -> None:
    """Record a visit."""
    done = device.check_in(place, at=at, position=position)
    show(done, as_json, [f"Checked in at {done.place_id or done.position}."])
