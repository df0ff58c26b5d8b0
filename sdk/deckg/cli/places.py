"""Commands for the pack and for recommendations."""

from datetime import datetime, time
from pathlib import Path

import click

from deckg.cli import main, pass_device
from deckg.cli.console import FILE, POSITION, TIME, columns, facts, json_option, show, words_argument
from deckg.device import Device

_HOURS = {True: "open", False: "closed", None: "hours unknown"}

count_option = click.option("-n", "count", default=10, show_default=True, help="How many places.")


@main.command()
@click.argument("pack", type=FILE)
@pass_device
def install(device: Device, pack: Path) -> None:
    """Install a city's pack from a file."""
    device.install(pack)
    now = device.status()
    show(now, False, [f"Installed {now.city}, version {now.pack_version}: {now.places:,} places."])


@main.command()
@words_argument("text")
@count_option
@click.option("--near", type=POSITION, help="Put the nearest first.")
@json_option
@pass_device
def search(device: Device, text: str, count: int, near: tuple[float, float] | None, as_json: bool) -> None:
    """Find places by id, name, brand, category or tag."""
    places = device.search(text, count, near=near)
    show(places, as_json, columns((p.id, p.name, p.category) for p in places) or ["No place matches."])


@main.command()
@pass_device
def refine(device: Device) -> None:
    """Train on the history now. `deckg run` does this by itself."""
    device.refine()
    click.echo(f"Refined on {device.status().check_ins:,} check-ins.")


@main.command()
@json_option
@pass_device
def categories(device: Device, as_json: bool) -> None:
    """List the city's categories, with their numbers of places."""
    counts = device.categories()
    show(counts, as_json, columns(counts.items()) or ["This city's places have no categories."])


@main.command()
@json_option
@pass_device
def tags(device: Device, as_json: bool) -> None:
    """List the city's tags, with their numbers of places."""
    counts = device.tags()
    show(counts, as_json, columns(counts.items()) or ["This city's places have no tags."])


@main.command()
@words_argument("words", required=False)
@count_option
@click.option("--like", metavar="PLACE", help="Places like this one, by id or name.")
@click.option("--near", type=POSITION, help="Favour places within a walk of here.")
@click.option("--within", type=float, metavar="M", help="No further than so many metres from --near.")
@click.option("--at", type=TIME, help="The time to recommend for.  [default: now]")
@click.option("--category", help="Only this category, at any level.")
@click.option("--new", "new_only", is_flag=True, help="Only places that you have not been to.")
@click.option("--open", "open_only", is_flag=True, help="Leave out places that are closed.")
@click.option("--together", metavar="NAME", help="Places for you and the owner of this paired device.")
@json_option
@pass_device
def recommend(
    device: Device,
    words: str | None,
    count: int,
    like: str | None,
    near: tuple[float, float] | None,
    within: float | None,
    at: datetime | time | None,
    category: str | None,
    new_only: bool,
    open_only: bool,
    together: str | None,
    as_json: bool,
) -> None:
    """Recommend places, with a reason for each. WORDS say what you want, such as: vegan lunch."""
    picks = device.recommend(
        count,
        query=words,
        like=like,
        near=near,
        within=within,
        at=at,
        category=category,
        new_only=new_only,
        open_only=open_only,
        together=together,
    )
    rows = ((p.place.id, p.place.name, p.place.category, _HOURS[p.open], p.reason) for p in picks)
    lines = columns(rows) or ["No place is left to recommend."]
    reading = device.interpret(words) if words and not as_json else None
    if reading and reading.places:
        lines = [reading.english, *lines]
    elif reading and not picks:
        lines = [reading.english]  # which says that nothing fits
    show(picks, as_json, lines)


@main.command()
@json_option
@pass_device
def status(device: Device, as_json: bool) -> None:
    """Show what the device has, and what it is waiting for."""
    now = device.status()
    show(now, as_json, facts(now))
