"""Commands for likes, dislikes, saved places and added ones."""

import click

from deckg.cli import main, pass_device
from deckg.cli.console import POSITION, columns, json_option, show, words_argument
from deckg.device import Device
from deckg.geography import Position
from deckg.history.say import Opinion
from deckg.pack.catalogue import Place


@main.command()
@words_argument("place")
@json_option
@pass_device
def like(device: Device, place: str, as_json: bool) -> None:
    """Get more places like this PLACE."""
    said = device.like(place)
    show(said, as_json, [f"You like {_named(said.place)}."])


@main.command()
@words_argument("place")
@json_option
@pass_device
def dislike(device: Device, place: str, as_json: bool) -> None:
    """Never be offered this PLACE, and get fewer like it."""
    said = device.dislike(place)
    show(said, as_json, [f"{_named(said.place)} will not be offered again. `deckg unrate` takes this back."])


@main.command()
@words_argument("place")
@json_option
@pass_device
def unrate(device: Device, place: str, as_json: bool) -> None:
    """Take back a like or a dislike of a PLACE."""
    said = device.unrate(place)
    show(said, as_json, [f"{_named(said.place)} is neither liked nor disliked."])


@main.command()
@words_argument("place")
@click.option("--note", help="A few words for yourself. They replace an earlier note.")
@json_option
@pass_device
def save(device: Device, place: str, note: str | None, as_json: bool) -> None:
    """Keep a PLACE for later."""
    said = device.save(place, note=note)
    show(said, as_json, [f"Saved {_named(said.place)}."])


@main.command()
@words_argument("place")
@json_option
@pass_device
def unsave(device: Device, place: str, as_json: bool) -> None:
    """Take a PLACE off the saved list, and delete its note."""
    said = device.unsave(place)
    show(said, as_json, [f"{_named(said.place)} is not saved."])


@main.command()
@json_option
@pass_device
def saved(device: Device, as_json: bool) -> None:
    """List the saved places, the latest first."""
    listed = device.saved()
    rows = ((one.place.id, one.place.name, one.place.category, one.note) for one in listed)
    show(listed, as_json, columns(rows) or ["No place is saved."])


@main.command()
@json_option
@pass_device
def opinions(device: Device, as_json: bool) -> None:
    """List every place that is liked, disliked or saved."""
    listed = device.opinions()
    rows = ((one.place.id, one.place.name, _in_words(one), one.note) for one in listed)
    show(listed, as_json, columns(rows) or ["No place is liked, disliked or saved."])


@main.command("add-place")
@words_argument("name")
@click.option("--position", type=POSITION, required=True, help="Where it is.")
@click.option("--category", help="What kind of place it is, such as Café.")
@json_option
@pass_device
def add_place(device: Device, name: str, position: Position, category: str | None, as_json: bool) -> None:
    """Add a place that the catalogue lacks. It stays on this device."""
    place = device.add_place(name, position, category=category)
    show(place, as_json, [f"Added {_named(place)}."])


@main.command("added-places")
@json_option
@pass_device
def added_places(device: Device, as_json: bool) -> None:
    """List the places that you have added."""
    places = device.added_places()
    rows = ((place.id, place.name, place.category, f"{place.lat},{place.lon}") for place in places)
    show(places, as_json, columns(rows) or ["You have added no place."])


@main.command("remove-place")
@words_argument("place")
@json_option
@pass_device
def remove_place(device: Device, place: str, as_json: bool) -> None:
    """Remove a PLACE that you have added. Its check-ins stay, by position alone."""
    removed = device.remove_place(place)
    show(removed, as_json, [f"Removed {_named(removed)}."])


def _named(place: Place) -> str:
    return f"{place.name} ({place.id})" if place.name else place.id


def _in_words(opinion: Opinion) -> str:
    liking = {True: "liked", False: "disliked", None: None}[opinion.liked]
    return ", ".join(filter(None, [liking, "saved" if opinion.saved_at else None]))
