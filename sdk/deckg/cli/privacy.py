"""Commands that put the owner in charge of their data."""

import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from deckg.cli import main, pass_device
from deckg.cli.console import FILE, json_option, show, words_argument
from deckg.device import Device
from deckg.errors import DecKGError
from deckg.history.forgetting import Forgotten
from deckg.owner.report import Message, PrivacyReport
from deckg.protocol.disclosures import SLOTS

LATEST = 10  # messages listed without --all

_COPY = """This device is taken for a copy: {}. Its places may have been spent elsewhere, so it sends only
what an empty device would. Recommendations work as before. If you only moved it, and no other copy is in
use, run `deckg resume --moved`. Otherwise `deckg resume --restored` contributes new places only."""
_NEVER = """Visit times, visit counts and coordinates are never sent. The server and nearby members do see
this device's certificate, its network address and when it is online, and the tally of a circle on a local
network names its members."""


@main.command()
@click.option("--epsilon", type=float, help="Set the most that any place may pay: 0 shares nothing.")
@click.option("--all", "everything", is_flag=True, help="List every message, and the places behind it.")
@json_option
@pass_device
def privacy(device: Device, epsilon: float | None, everything: bool, as_json: bool) -> None:
    """Show what has left this device, to whom, and the ε spent."""
    if epsilon is not None:
        device.limit_epsilon(epsilon)
    report = device.privacy()
    show(report, as_json, _wrapped(_describe(device, report, everything)))


@main.command()
@words_argument("place")
@pass_device
def hide(device: Device, place: str) -> None:
    """Keep a PLACE out of everything that is sent, to paired devices too."""
    place_id, report = device.hide(place), device.privacy()
    lines = [f"{_named(device, [place_id])} is hidden. It still shapes your own recommendations."]
    if any(place_id in message.places for message in report.messages):
        lines.append("It has already fed a message, under noise, which cannot be called back.")
    lines += _seen_by([peer.name for peer in report.confidants if place_id in peer.places], "it")
    show(None, False, _wrapped(lines))


@main.command()
@words_argument("place")
@pass_device
def unhide(device: Device, place: str) -> None:
    """Let a hidden or forgotten PLACE count again."""
    show(None, False, [f"{_named(device, [device.unhide(place)])} is no longer hidden."])


@main.command()
@words_argument("place", required=False)
@click.option("--everything", is_flag=True, help="The whole history. This device then never shares again.")
@click.option("--yes", is_flag=True, help="Do not ask before forgetting everything.")
@json_option
@pass_device
def forget(device: Device, place: str | None, everything: bool, yes: bool, as_json: bool) -> None:
    """Erase every visit to a PLACE, and what was learned from it."""
    if (place is not None) == everything:
        raise click.UsageError("give either a PLACE or --everything")
    if everything and not yes:
        click.confirm(
            "Erase the whole history, and end this device's sharing for good?", abort=True, err=True
        )
    gone = device.forget_everything() if place is None else device.forget(place)
    show(gone, as_json, _wrapped(_what_remains(gone)))


@main.command()
@click.option("--moved", is_flag=True, help="This is the latest copy, and no other is in use.")
@click.option("--restored", is_flag=True, help="This is a backup or a clone: write off its places so far.")
@pass_device
def resume(device: Device, moved: bool, restored: bool) -> None:
    """Let a device that is taken for a copy contribute again."""
    if moved == restored:
        raise click.UsageError("give either --moved or --restored")
    device.resume(moved=moved)
    text = "This device contributes again."
    if restored:
        text += """ The places in its history are written off. A place that another copy has sent and this
        one does not know will pay a second time if you go there again; `deckg hide` prevents that."""
    show(None, False, _wrapped([text]))


@main.command()
@click.argument("file", type=FILE, required=False)
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@click.option("--json", "as_json", is_flag=True, hidden=True, expose_value=False)
@pass_device
def export(device: Device, file: Path | None, overwrite: bool) -> None:
    """Print all that this device holds about you as JSON, or write it to FILE (check-ins alone, if .csv)."""
    data = device.export(file, overwrite=overwrite)
    if file is None:
        click.echo(data, nl=False)
    else:
        show(None, False, [f"Wrote {file}. It shows where you have been, so keep it safe."])


def _describe(device: Device, report: PrivacyReport, everything: bool) -> Iterator[str]:
    yield f"""Spent: ε {report.epsilon_spent:g} of at most {report.epsilon_limit:g}, by the place that has
        paid most. The lower it is, the less anyone can tell whether you have been to any one place."""
    if report.ended:
        yield "Everything was forgotten, so this device shares nothing more."
    elif report.copy:
        yield _COPY.format(report.copy)
    yield ""
    listed = report.messages if everything else report.messages[-LATEST:]
    yield (
        "Sent under noise:" if listed else "Nothing about your places has been sent to a server or a circle."
    )
    if earlier := len(report.messages) - len(listed):
        yield f"  {_count(earlier, 'earlier message')}, which --all lists."
    for message in listed:
        yield f"  {message.at:%Y-%m-%d %H:%M} {_in_words(message)}"
        for label, places in (("Your places", message.places), ("Decoys", message.decoys)):
            if everything and places:
                yield f"    {label}: {_named(device, places)}"
    yield ""
    yield (
        "Sent to paired devices, without noise:"
        if report.confidants
        else "No paired device was sent anything."
    )
    for peer in report.confidants:
        yield f"""  {peer.name} could read {_count(len(peer.places) + peer.forgotten, "place")} of yours in
            {_count(peer.gradients, "gradient")}, from {peer.first_at:%Y-%m-%d} to {peer.last_at:%Y-%m-%d}."""
        if peer.forgotten:
            yield f"    You have forgotten {peer.forgotten:,} of them since."
        if everything and peer.places:
            yield f"    {_named(device, peer.places)}"
    yield ""
    for label, places, always in (
        ("Waiting to feed a message", report.waiting, False),
        ("Kept back as hidden", report.hidden, True),
        ("Kept back as sensitive", report.sensitive, False),
        ("Kept back until you confirm them", report.unconfirmed, False),
        ("Kept back as of unknown kind, or listed twice", report.unclear, False),
    ):
        if places:
            which = _named(device, places) if everything or always else _count(len(places), "place")
            yield f"{label}: {which}."
    if report.forgotten:
        yield f"Forgotten, and kept out of imports and messages: {_count(report.forgotten, 'place')}."
    yield _NEVER


def _in_words(message: Message) -> str:
    if message.recipient is None:
        return f"Learned that another copy of this device sent a {message.kind} message."
    if message.kind == "sync":
        what = f"a noisy vote for {message.district or 'a district'}, and {SLOTS} decoys"
    else:
        what = "a masked input, readable only as part of a circle's noisy tally"
    paid = f"{_count(len(message.places), 'place')} paid ε {message.epsilon:g} for it"
    return f"To {message.recipient}: {what}. {paid if message.places else 'No place on record paid for it'}."


def _what_remains(gone: Forgotten) -> Iterator[str]:
    erased = f"Erased {_count(gone.check_ins, 'check-in')}"
    if gone.place_id is None and gone.name is None:
        yield f"""{erased} and all that was learned from them. The ledger keeps only when and to whom messages
            went. This device still recommends, but will never share again."""
        yield from _seen_by(gone.shown_to, "some of your places")
        return
    place = f"{gone.name} ({gone.place_id})" if gone.name and gone.place_id else gone.name or gone.place_id
    yield f"""{erased} at {place}, and what was learned from them. A mark that does not name it keeps it out
        of later imports and messages; `deckg unhide` removes the mark."""
    if gone.spent:
        yield "The ledger keeps its id as spent, so that it can never be spent twice."
    yield from _seen_by(gone.shown_to, "it")


def _seen_by(names: list[str], what: str) -> list[str]:
    return [f"Paired devices have already seen {what}: {', '.join(names)}."] if names else []


def _named(device: Device, place_ids: list[str]) -> str:
    def named(place_id: str) -> str:
        try:
            name = device.place(place_id).name
        except DecKGError:  # the pack has dropped it
            name = None
        return f"{name} ({place_id})" if name else place_id

    return ", ".join(map(named, place_ids))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _wrapped(paragraphs: Iterable[str]) -> Iterator[str]:
    """Each paragraph keeps its indent, and hangs by two more."""
    for paragraph in paragraphs:
        indent = " " * (len(paragraph) - len(paragraph.lstrip()))
        text, hanging = " ".join(paragraph.split()), indent and indent + "  "
        yield from textwrap.wrap(text, 100, initial_indent=indent, subsequent_indent=hanging) or [""]
