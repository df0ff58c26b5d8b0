"""Commands for check-ins and imports."""

from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from deckg.cli import main, pass_device
from deckg.cli.console import POSITION, TIME, columns, json_option, show, words_argument
from deckg.device import Device
from deckg.errors import InputError
from deckg.owner.arguments import chosen_columns
from deckg.store.check_ins import CheckIn

if TYPE_CHECKING:
    from deckg.history.doubts import Doubt
    from deckg.history.importer import Imported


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
    rows = [(visit.id, _when(visit), _where(visit)) for visit in listed]
    show(listed, as_json, columns(rows) or ["No check-ins yet."])


@main.command()
@click.argument("check_in_id", metavar="[NUMBER]", type=int, required=False)
@json_option
@pass_device
def undo(device: Device, check_in_id: int | None, as_json: bool) -> None:
    """Delete the check-in that was added last, or the one that `history` lists as NUMBER."""
    undone = device.undo(check_in_id)
    show(undone, as_json, [f"Deleted the check-in at {_where(undone)}."])


def _when(visit: CheckIn) -> str | None:
    if visit.at is None:
        return None
    return format(visit.at, "%Y-%m-%d" if visit.date_alone else "%Y-%m-%d %H:%M")


def _where(visit: CheckIn) -> str:
    if visit.place_id is None:
        position = visit.position and "{:.5f},{:.5f}".format(*visit.position)
        return " at ".join(filter(None, [visit.name, position])) or "a place that the catalogue lacks"
    place = f"{visit.name} ({visit.place_id})" if visit.name else visit.place_id
    return place if visit.confirmed else f"{place}, unconfirmed"


@main.command("import")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option("--review", is_flag=True, help="Ask about each doubtful place. Works without FILES too.")
@click.option("--time-zone", metavar="ZONE", help="Of CSV times without an offset.  [default: the visit's]")
@click.option("--day-first/--month-first", default=None, help="How to read a date such as 03/04/2024.")
@click.option("--column", "chosen", metavar="NAME=HEADING", multiple=True, help="Such as time=Arrived.")
@click.option("--person", metavar="ID", help="Whose rows to take from a CSV of several people.")
@json_option
@pass_device
def import_history(
    device: Device,
    files: tuple[Path, ...],
    review: bool,
    time_zone: str | None,
    day_first: bool | None,
    chosen: tuple[str, ...],
    person: str | None,
    as_json: bool,
) -> None:
    """Add the visits in FILES: exports of Google or Swarm, tracks and tables, or folders and archives."""
    if not files and not review:
        raise click.UsageError("give a file to import, or --review")
    if review and as_json:
        raise click.UsageError(
            "--review asks questions; for JSON use `deckg doubts --json` and `deckg settle`"
        )
    if files:
        done = device.import_history(
            *files, time_zone=time_zone, day_first=day_first, columns=chosen_columns(chosen), person=person
        )
        show(done, as_json, _summary(done, hint=not review))
    if review:
        _review(device)


@main.command()
@click.option("--all", "everything", is_flag=True, help="List every imported place, to correct any.")
@json_option
@pass_device
def doubts(device: Device, everything: bool, as_json: bool) -> None:
    """List the imported places that await your word, with what each may be."""
    found = device.doubts(everything=everything)
    show(found, as_json, [line for doubt in found for line in _describe(doubt)] or ["Nothing to review."])


@main.command()
@click.argument("doubt_id", metavar="DOUBT", type=int)
@words_argument("place", required=False)
@click.option("--none", is_flag=True, help="It is no place of the catalogue.")
@pass_device
def settle(device: Device, doubt_id: int, place: str | None, none: bool) -> None:
    """Say which PLACE, by id or name, a doubt is."""
    if none == (place is not None):
        raise click.UsageError("give either a PLACE or --none")
    device.settle(doubt_id, place)
    click.echo(f"Settled doubt {doubt_id}.")


def _summary(done: "Imported", hint: bool) -> Iterator[str]:
    left_out = {
        "already there": done.read - done.added - done.forgotten,
        "at forgotten places": done.forgotten,
    }
    why = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count)
    if done.read:
        yield f"Added {done.added:,} of {done.read:,} visits{f' ({why})' if why else ''}."
    else:
        yield "Found no visits."
    outcomes = [
        (done.by_id, "matched by id"),
        (done.by_name, "matched by name"),
        (done.by_position, "matched by position; they influence nothing that is sent until you confirm them"),
        (done.doubtful, "doubtful, kept by position"),
        (done.private, "at home or work, kept by position"),
        (done.elsewhere, "at no place of the catalogue; the next pack may have it"),
    ]
    yield from (f"{count:>8,}  {outcome}" for count, outcome in outcomes if count)
    if done.fixes:
        yield f"Positions searched for stays, and then discarded: {done.fixes:,}."
    if done.not_visits:
        yield f"Entries that are no visits, such as journeys and tips: {done.not_visits:,}."
    if total := done.opinions + done.unmatched_opinions:
        yield f"Found {done.opinions:,} of {total:,} saved or reviewed places in the catalogue."
    if done.ignored_columns:
        yield f"Ignored the columns {', '.join(done.ignored_columns)}. Use one with --column NAME=HEADING."
    if others := done.passed_over:
        named = ", ".join(others[:3]) + (f" and {len(others) - 3:,} more" if others[3:] else "")
        yield f"Passed over {named}. If one holds visits, import it by name."
    if hint and (done.by_position or done.doubtful):
        yield "Settle them with `deckg import --review`."


def _describe(doubt: "Doubt") -> Iterator[str]:
    facts = [
        doubt.name,
        doubt.position and "{:.5f},{:.5f}".format(*doubt.position),
        f"{doubt.visits:,} visit{'s' * (doubt.visits > 1)}",
        doubt.minutes and f"about {doubt.minutes:,} min",
        doubt.last and f"last on {doubt.last:%a %Y-%m-%d %H:%M}".removesuffix(" 00:00"),
        doubt.place_id and f"now counted at {doubt.place_id}",
    ]
    yield f"Doubt {doubt.id}: {', '.join(str(fact) for fact in facts if fact)}"
    yield from columns(
        (
            f"  {number}",
            one.place.name,
            one.place.category,
            None if one.metres is None else f"{one.metres} m",
            one.place.id,
        )
        for number, one in enumerate(doubt.candidates, 1)
    )


def _review(device: Device) -> None:
    """Each answer is stored at once, so the owner can stop at any point."""
    waiting = device.doubts()
    if not waiting:
        click.echo("Nothing to review.")
    for doubt in waiting:
        show(doubt, False, ["", *_describe(doubt)])
        choices: dict[str, str | None] = {str(n): one.place.id for n, one in enumerate(doubt.candidates, 1)}
        choices["n"] = None
        while True:
            answer = click.prompt("Number, name or id; n for none, s to skip, q to quit", default="s").strip()
            if answer.lower() == "q":
                return
            try:
                if answer.lower() != "s":
                    if answer.isdigit() and len(answer) == 1 and answer not in choices:
                        raise InputError(f"there is no candidate {answer}")
                    device.settle(doubt.id, choices.get(answer.lower(), answer))
                break
            except InputError as error:
                show(None, False, [str(error)])
