"""Commands for check-ins."""

from datetime import datetime, time

import click

from deckg.cli.console import POSITION, TIME, columns, json_option, show, words_argument
from deckg.cli.root import main, pass_device
from deckg.device import Device
from deckg.history.check_ins import CheckIn


@main.command("check-in")
@words_argument("place", required=False)
@click.option("--position", type=POSITION, help="Where you were. With a name, it picks the branch.")
@click.option("--at", type=TIME, help="When you were there.  [default: now]")
@json_option
@pass_device
def check_in(
    device: Device,
    place: str | None,
    position: tuple[float, float] | None,
    at: datetime | time | None,
    as_json: bool,
) -> None:
    """Record a visit to a PLACE, given by id or name, or to a position."""
    done = device.check_in(place, at=at, position=position)
    show(done, as_json, [f"Checked in at {_where(done)}."])


@main.command()
@click.option("-n", default=20, show_default=True, type=click.IntRange(1), help="How many to list.")
@click.option("--all", "everything", is_flag=True, help="List every check-in.")
@json_option
@pass_device
def history(device: Device, n: int, everything: bool, as_json: bool) -> None:
    """List check-ins, the latest first."""
    listed = device.history(None if everything else n)
    rows = [(visit.id, visit.at and f"{visit.at:%Y-%m-%d %H:%M}", _where(visit)) for visit in listed]
    show(listed, as_json, columns(rows) or ["No check-ins yet."])


@main.command()
@click.argument("check_in_id", metavar="[NUMBER]", type=int, required=False)
@json_option
@pass_device
def undo(device: Device, check_in_id: int | None, as_json: bool) -> None:
    """Delete the check-in that was added last, or the one that `history` lists as NUMBER."""
    undone = device.undo(check_in_id)
    show(undone, as_json, [f"Deleted the check-in at {_where(undone)}."])


def _where(visit: CheckIn) -> str:
    if visit.place_id is None:
        position = visit.position and "{:.5f},{:.5f}".format(*visit.position)
        return " at ".join(filter(None, [visit.name, position])) or "a place that the catalogue lacks"
    place = f"{visit.name} ({visit.place_id})" if visit.name else visit.place_id
    return place if visit.confirmed else f"{place}, unconfirmed"
