"""The options that real and simulated federations share, and what they stand for."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from deckg.cli.console import FILE, F
from deckg.errors import InputError
from deckg_server.catalogue import CheckIns, ChosenColumns, read_check_ins, read_friends, read_places
from deckg_server.catalogue.entries import Findings
from deckg_server.catalogue.sensitivity import mark, vouch_for_all, withheld
from deckg_server.cli._columns import column_option
from deckg_server.federation.inputs.fields import Fields
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings, Privacy


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


FOLDER = click.Path(file_okay=False, path_type=Path)
folder_argument = click.argument("folder", type=FOLDER)
places_option = together(
    click.option("--places", type=FILE, required=True, help="The catalogue that all members share."),
    column_option,
)
check_ins_option = click.option(
    "--checkins", type=FILE, required=True, help="user_id, place_id[, time, rating]."
)
data_options = together(
    places_option, check_ins_option, click.option("--friends", type=FILE, help="user_id, friend_id.")
)
sensitivity_options = together(
    click.option(
        "--vouch",
        metavar="CATEGORY",
        multiple=True,
        help="An unknown category that is not sensitive, or `all`.",
    ),
    click.option(
        "--sensitive", metavar="CATEGORY", multiple=True, help="One more category to treat as sensitive."
    ),
)
terms_options = together(
    click.option("--exact", is_flag=True, help="Add no noise. Exact totals can give away histories."),
    click.option("--epsilon", type=float, help=f"For one person's place.  [default: {Privacy().epsilon:g}]"),
)
ratings_option = click.option("--ratings", type=(float, float), metavar="LOW HIGH", help="The rating scale.")
settings_options = together(
    click.option("--model", type=click.Choice(ModelKind, case_sensitive=False), default="both"),
    click.option("--rank", type=int, help="Of the spectrum.  [default: one for every 20 people]"),
    click.option("--dimension", default=ModelSettings().dimension, help="Of the network's embeddings."),
    click.option("--neighbours", default=ModelSettings().neighbours, help="Along each relation."),
    click.option("--drop-node", default=ModelSettings().drop_node),
    click.option("--rounds", default=ModelSettings().rounds, help="Of the network's training, at most."),
    click.option("--seed", default=0),
)


def read_fields(places: Path, named: ChosenColumns, vouch: Sequence[str], sensitive: Sequence[str]) -> Fields:
    """A real federation's catalogue. Says which places are withheld."""
    findings = Findings()
    catalogue = mark(read_places(places, columns=named), sensitive, vouch, findings)
    fields = Fields.of(catalogue)
    for note in findings.notes:
        click.echo(note, err=True)
    if count := int(fields.withheld.sum()):
        unknown = count - int(withheld(vouch_for_all(catalogue)).sum())
        hint = " If a category is not sensitive, say so with --vouch CATEGORY." if unknown else ""
        click.echo(
            f"Withholding {count - unknown:,} sensitive places and {unknown:,} of unknown kind.{hint}",
            err=True,
        )
    return fields


def read_own_fields(places: Path, named: ChosenColumns) -> Fields:
    """A simulation's catalogue, which it vouches for."""
    return Fields.of(vouch_for_all(read_places(places, columns=named)))


def read_people(
    fields: Fields, checkins: Path, friends: Path | None, named: ChosenColumns
) -> tuple[CheckIns, list[tuple[str, str]]]:
    check_ins = read_check_ins(checkins, named)
    if unknown := int((fields.rows(check_ins.places) < 0).sum()):
        click.echo(
            f"Leaving out {unknown:,} of {len(check_ins):,} check-ins: not in the catalogue.", err=True
        )
    return check_ins, read_friends(friends, named) if friends else []


def chosen_privacy(exact: bool, epsilon: float | None) -> Privacy | None:
    if epsilon is None:
        return None if exact else Privacy()
    if exact:
        raise InputError("--exact adds no noise, so it cannot keep an --epsilon; give one or the other")
    return Privacy(epsilon)


def guarantee(privacy: Privacy | None) -> str:
    return f"ε {privacy.epsilon:g} and δ 0 for one person's place" if privacy else "no noise"


def report_progress() -> None:
    logger = logging.getLogger("deckg_server.federation")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)
