"""The commands of a real federation, in the order in which it needs them."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import click

from deckg.cli.console import FILE, columns, json_option, show
from deckg.errors import InputError
from deckg_server.catalogue import ChosenColumns, read_check_ins
from deckg_server.cli._outputs import check_outputs
from deckg_server.cli.federate.options import (
    check_ins_option,
    chosen_privacy,
    data_options,
    folder_argument,
    guarantee,
    places_option,
    ratings_option,
    read_fields,
    read_people,
    report_progress,
    sensitivity_options,
    settings_options,
    terms_options,
)
from deckg_server.evaluation.rankings import write_rankings
from deckg_server.federation.folders.coordinator import CoordinatorFolder
from deckg_server.federation.folders.documents import read_document
from deckg_server.federation.folders.invitation import Card, Invitation
from deckg_server.federation.folders.member import MemberFolder
from deckg_server.federation.inputs.plan import ModelSettings, Plan, Privacy, Stars
from deckg_server.federation.inputs.visits import MemberVisits, match
from deckg_server.federation.model import MemberModel
from deckg_server.federation.model.storage import MODEL_FILE


@click.command()
@places_option
@check_ins_option
@sensitivity_options
@json_option
def check(
    places: Path,
    headings: tuple[str, ...],
    checkins: Path,
    vouch: tuple[str, ...],
    sensitive: tuple[str, ...],
    as_json: bool,
) -> None:
    """Tell how much of a member's file matches the catalogue. Sends nothing."""
    fields = read_fields(places, named := ChosenColumns(headings), vouch, sensitive)
    found = match(fields, read_check_ins(checkins, named))
    named.check_all_used()
    lines = [
        f"{matched:,} of {count:,} {noun} match ({matched / max(count, 1):.1%})."
        for noun, count, matched in (
            ("check-ins", found.check_ins, found.matched_check_ins),
            ("people", found.people, found.matched_people),
            ("places", found.places, found.matched_places),
        )
    ]
    if found.withheld_check_ins:
        lines.append(
            f"{found.withheld_check_ins:,} of the check-ins are at withheld places, and count only here."
        )
    if found.commonest_unknown:
        lines.append(f"The commonest unknown places: {', '.join(found.commonest_unknown)}")
    show(found, as_json, lines)


@click.command()
@folder_argument
@click.option("--name", help="How the others see this member.  [default: the folder's name]")
def init(folder: Path, name: str | None) -> None:
    """Make a member's keys in FOLDER, and the card that introduces it."""
    own = MemberFolder(folder)
    own.create(name or folder.resolve().name)
    click.echo(f"Send {own.card_path} to the coordinator and to the other members.")


@click.command()
@folder_argument
@click.argument("cards", type=FILE, nargs=-1, required=True)
@places_option
@sensitivity_options
@click.option("--address", required=True, metavar="HOST:PORT", help="Where members reach the coordinator.")
@terms_options
@ratings_option
@settings_options
def plan(
    folder: Path,
    cards: tuple[Path, ...],
    places: Path,
    headings: tuple[str, ...],
    vouch: tuple[str, ...],
    sensitive: tuple[str, ...],
    address: str,
    exact: bool,
    epsilon: float | None,
    ratings: tuple[float, float] | None,
    **settings: Any,
) -> None:
    """Write the plan of a run among the members with these CARDS."""
    own = CoordinatorFolder(folder)
    members = [read_document(card, Card) for card in cards]
    privacy, stars = chosen_privacy(exact, epsilon), Stars(*ratings) if ratings else None
    fields = read_fields(places, named := ChosenColumns(headings), vouch, sensitive)
    named.check_all_used()
    _describe(own.create(address, members, fields, privacy, stars, ModelSettings(**settings)))
    click.echo(f"Send {own.invitation_path} to every member.")


@click.command()
@folder_argument
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
def coordinate(folder: Path, host: str) -> None:
    """Coordinate the run that is planned in FOLDER, or resume it."""
    from deckg_server.federation.deployment import run_coordinator

    report_progress()
    run_coordinator(CoordinatorFolder(folder), host)


@click.command()
@folder_argument
@click.option("--plan", "plan_path", type=FILE, required=True, help="The coordinator's plan.json.")
@data_options
@sensitivity_options
@click.option("--rankings", type=FILE, help="Also write each person's top 20 new places.")
@click.option("--exact", is_flag=True, help="Agree to exact totals, which can give away histories.")
@click.option(
    "--epsilon", default=Privacy().epsilon, help="The most that all of this member's runs may spend."
)
def member(
    folder: Path,
    plan_path: Path,
    places: Path,
    headings: tuple[str, ...],
    checkins: Path,
    friends: Path | None,
    vouch: tuple[str, ...],
    sensitive: tuple[str, ...],
    rankings: Path | None,
    exact: bool,
    epsilon: float,
) -> None:
    """Take part in a run as the member in FOLDER, or resume it. The run leaves a model there."""
    from deckg_server.federation.deployment import run_member

    def deliver(model: MemberModel) -> None:
        model.save(folder)
        click.echo(f"Saved the model in {folder}, for `deckg-server federate recommend`.")
        if rankings:
            write_rankings(MemberModel.open(folder).rankings(), rankings)
            click.echo(f"Wrote {rankings} for {len(model.people):,} people.")

    check_outputs({"rankings": rankings}, [plan_path, places, checkins, friends, folder / MODEL_FILE])
    invitation = read_document(plan_path, Invitation)
    fields = read_fields(places, named := ChosenColumns(headings), vouch, sensitive)
    check_ins, friendships = read_people(fields, checkins, friends, named)
    named.check_all_used()
    visits = MemberVisits.of(fields, check_ins, friendships, invitation.plan.stars)
    _describe(invitation.plan)
    report_progress()
    run_member(MemberFolder(folder), invitation, visits, deliver, limit=Privacy(epsilon), exact=exact)


@click.command()
@folder_argument
@click.option("--moved", is_flag=True, help="This is the folder's latest state, and no other copy is in use.")
@click.option(
    "--spent", type=float, help="It came from a backup; all of its runs, later ones too, had this ε in sum."
)
def recover(folder: Path, moved: bool, spent: float | None) -> None:
    """Let a member's FOLDER send again after it was moved, copied or restored."""
    if moved == (spent is not None):
        raise InputError("give --moved if the folder was only moved, or --spent if it came from a backup")
    with MemberFolder(folder).opened() as (_, ledger):
        ledger.recover(spent)
        click.echo(f"This member can send again. It has spent ε {ledger.spent:g}.")


def _describe(run: Plan) -> None:
    members = columns((f"  {name}", b64encode(key).decode()) for name, key in run.members.items())
    show(None, False, [f"Plan {run.fingerprint}, with {guarantee(run.privacy)}, among:", *members])
