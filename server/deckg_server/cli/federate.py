import logging
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from deckg.cli.console import FILE, columns, json_option, show
from deckg.errors import InputError, PrivacyError, StoreError
from deckg_server.catalogue import CheckIns, read_check_ins, read_friends, read_places
from deckg_server.evaluation.metrics import score, wanted_places
from deckg_server.evaluation.rankings import write_rankings
from deckg_server.evaluation.splits import split as hold_back
from deckg_server.federation.documents import read_document
from deckg_server.federation.fields import Fields
from deckg_server.federation.folders import Card, CoordinatorFolder, Invitation, MemberFolder
from deckg_server.federation.plan import Model, Plan, Privacy, Settings, Stars
from deckg_server.federation.prior import write_prior
from deckg_server.federation.visits import Visits, match

Command = TypeVar("Command", bound=Callable[..., Any])

STUDIES = "ablations", "public", "sweeps", "models", "privacy"


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


_folder = click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
_places = click.option("--places", type=FILE, required=True, help="The catalogue that all members share.")
_check_ins = click.option("--checkins", type=FILE, required=True, help="user_id, place_id[, time, rating].")
_data = _together(_places, _check_ins, click.option("--friends", type=FILE, help="user_id, friend_id."))
_division = _together(
    click.option("--members", default=5, help="How many institutions the people are divided among."),
    click.option("--split", type=click.Choice(["random", "geography"]), default="random"),
)
_terms = _together(
    click.option("--exact", is_flag=True, help="Add no noise. Exact totals can give away histories."),
    click.option("--epsilon", type=float, help=f"For one person's place.  [default: {Privacy().epsilon:g}]"),
)
_ratings = click.option("--ratings", type=(float, float), metavar="LOW HIGH", help="The rating scale.")
_settings = _together(
    click.option("--model", type=click.Choice(Model, case_sensitive=False), default="both"),
    click.option("--rank", type=int, help="Of the spectrum.  [default: one for every 20 people]"),
    click.option("--dimension", default=Settings().dimension, help="Of the network's embeddings."),
    click.option("--neighbours", default=Settings().neighbours, help="Along each relation."),
    click.option("--drop-node", default=Settings().drop_node),
    click.option("--rounds", default=Settings().rounds, help="Of the network's training, at most."),
    click.option("--seed", default=0),
)


@click.group(context_settings={"show_default": True})
def federate() -> None:
    """Train one model with other institutions, without pooling check-ins (FedGRec)."""


@federate.command()
@_places
@_check_ins
@json_option
def check(places: Path, checkins: Path, as_json: bool) -> None:
    """Tell how much of a member's file matches the catalogue. Sends nothing."""
    found = match(Fields.of(read_places(places)), read_check_ins(checkins))
    lines = [
        f"{matched:,} of {count:,} {noun} match ({matched / max(count, 1):.1%})."
        for noun, count, matched in (
            ("check-ins", found.check_ins, found.matched_check_ins),
            ("people", found.people, found.matched_people),
            ("places", found.places, found.matched_places),
        )
    ]
    if found.commonest_unknown:
        lines.append(f"The commonest unknown places: {', '.join(found.commonest_unknown)}")
    show(found, as_json, lines)


@federate.command()
@_folder
@click.option("--name", help="How the others see this member.  [default: the folder's name]")
def init(folder: Path, name: str | None) -> None:
    """Make a member's keys in FOLDER, and the card that introduces it."""
    own = MemberFolder(folder)
    own.create(name or folder.resolve().name)
    click.echo(f"Send {own.card_path} to the coordinator and to the other members.")


@federate.command()
@_folder
@click.argument("cards", type=FILE, nargs=-1, required=True)
@_places
@click.option("--address", required=True, metavar="HOST:PORT", help="Where members reach the coordinator.")
@_terms
@_ratings
@_settings
def plan(
    folder: Path,
    cards: tuple[Path, ...],
    places: Path,
    address: str,
    exact: bool,
    epsilon: float | None,
    ratings: tuple[float, float] | None,
    **settings: Any,
) -> None:
    """Write the plan of a run among the members with these CARDS."""
    own = CoordinatorFolder(folder)
    members = [read_document(card, Card) for card in cards]
    privacy, stars = _privacy(exact, epsilon), Stars(*ratings) if ratings else None
    _describe(
        own.create(address, members, Fields.of(read_places(places)), privacy, stars, Settings(**settings))
    )
    click.echo(f"Send {own.invitation_path} to every member.")


@federate.command()
@_folder
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
def coordinate(folder: Path, host: str) -> None:
    """Coordinate the run that is planned in FOLDER, or resume it."""
    from deckg_server.federation.deployment import run_coordinator

    _report_progress()
    run_coordinator(CoordinatorFolder(folder), host)


@federate.command()
@_folder
@click.option("--plan", "plan_path", type=FILE, required=True, help="The coordinator's plan.json.")
@_data
@click.option("--rankings", type=FILE, required=True, help="Where to write each person's top 20 new places.")
@click.option("--exact", is_flag=True, help="Agree to exact totals, which can give away histories.")
@click.option(
    "--epsilon", default=Privacy().epsilon, help="The most that all of this member's runs may spend."
)
def member(
    folder: Path,
    plan_path: Path,
    places: Path,
    checkins: Path,
    friends: Path | None,
    rankings: Path,
    exact: bool,
    epsilon: float,
) -> None:
    """Take part in a run as the member in FOLDER, or resume it."""
    from deckg_server.federation.deployment import run_member

    def deliver(recommendations: dict[str, list[str]]) -> None:
        write_rankings(recommendations, rankings)
        click.echo(f"Wrote {rankings} for {len(recommendations):,} people.")

    _check_folders(rankings)
    invitation = read_document(plan_path, Invitation)
    fields, check_ins, friendships = _read(places, checkins, friends)
    visits = Visits.of(fields, check_ins, friendships, invitation.plan.stars)
    _describe(invitation.plan)
    _report_progress()
    run_member(MemberFolder(folder), invitation, visits, deliver, limit=Privacy(epsilon), exact=exact)


@federate.command()
@_data
@_division
@_terms
@click.option("--method", type=click.Choice(["federated", "alone", "pooled"]), default="federated")
@click.option("--rankings", type=FILE, help="Write each person's top 20 new places.")
@click.option("--test", type=FILE, help="Score the result on these check-ins.")
@click.option("--prior", type=FILE, help="Write the noised result, for `build --prior`.")
@_ratings
@_settings
@json_option
def simulate(
    places: Path,
    checkins: Path,
    friends: Path | None,
    members: int,
    split: Any,
    exact: bool,
    epsilon: float | None,
    method: Any,
    rankings: Path | None,
    test: Path | None,
    prior: Path | None,
    ratings: tuple[float, float] | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Run a whole federation in one process, masks and all."""
    privacy = _privacy(exact, epsilon) if method == "federated" else None
    if prior and not privacy:
        raise PrivacyError("only a federation with noise has a result that may go into a pack")
    chosen, stars = Settings(**settings), Stars(*ratings) if ratings else None
    _check_folders(rankings, prior)
    fields, train, friendships = _read(places, checkins, friends)
    held = read_check_ins(test) if test else None
    wanted = wanted_places(train, held) if held else {}

    from deckg_server.federation import simulation  # torch takes seconds to load

    _report_progress()
    scenario = simulation.Scenario(chosen, privacy, members, split, method)
    outcome = simulation.simulate(fields, train, friendships, scenario, stars)
    recommendations = outcome.recommend()
    if rankings:
        write_rankings(recommendations, rankings)
    if prior and outcome.prior:
        write_prior(outcome.prior, prior)
    figures = {}
    if held:
        figures = {name: float(each.mean()) for name, each in score(recommendations, wanted).items()}
        figures |= outcome.rating_errors(held)
    summary = {"people": len(recommendations), "privacy": privacy, **figures}
    lines = [f"Ranked places for {len(recommendations):,} people, with {_guarantee(privacy)}."]
    show(summary, as_json, lines + columns((name, f"{value:.4f}") for name, value in figures.items()))


@federate.command()
@click.argument("studies", type=click.Choice(STUDIES), nargs=-1)
@_data
@click.option("--test", type=FILE, help="Score on these check-ins.  [default: a fifth of --checkins]")
@_division
@click.option(
    "--seeds", default=1, type=click.IntRange(1, 100), help="How many runs each figure is the mean of."
)
@_settings
@json_option
def study(
    studies: tuple[str, ...],
    places: Path,
    checkins: Path,
    friends: Path | None,
    test: Path | None,
    members: int,
    split: Any,
    seeds: int,
    as_json: bool,
    **settings: Any,
) -> None:
    """Repeat the paper's experiments: by default its ablations, public ratios and sweeps."""
    from deckg_server.federation.simulation import Scenario
    from deckg_server.federation.study import Experiment

    base = Scenario(Settings(**settings), None, members, split)
    fields, train, friendships = _read(places, checkins, friends)
    train, held = (train, read_check_ins(test)) if test else hold_back(train)
    rows = []
    for row in Experiment(fields, train, held, friendships).run(studies or STUDIES[:3], base, seeds):
        click.echo(f"Measured {row.study}: {row.variant}", err=True)
        rows.append(row)
    cells = [
        (row.study, row.variant, *(f"{value:.4f}" for value in row.figures.values()), row.change)
        for row in rows
    ]
    show(rows, as_json, columns([("study", "variant", *rows[0].figures, "change in ndcg@20"), *cells]))


def _read(
    places: Path, checkins: Path, friends: Path | None
) -> tuple[Fields, CheckIns, list[tuple[str, str]]]:
    fields, check_ins = Fields.of(read_places(places)), read_check_ins(checkins)
    if unknown := int((fields.rows(check_ins.places) < 0).sum()):
        click.echo(
            f"Leaving out {unknown:,} of {len(check_ins):,} check-ins: not in the catalogue.", err=True
        )
    return fields, check_ins, read_friends(friends) if friends else []


def _check_folders(*outputs: Path | None) -> None:
    """Before a long run, not after it."""
    for path in outputs:
        if path and not path.parent.is_dir():
            raise StoreError(f"cannot write {path}: there is no folder {path.parent}")


def _privacy(exact: bool, epsilon: float | None) -> Privacy | None:
    if epsilon is None:
        return None if exact else Privacy()
    if exact:
        raise InputError("--exact adds no noise, so it cannot keep an --epsilon; give one or the other")
    return Privacy(epsilon)


def _guarantee(privacy: Privacy | None) -> str:
    return f"ε {privacy.epsilon:g} and δ 0 for one person's place" if privacy else "no noise"


def _describe(run: Plan) -> None:
    members = columns((f"  {name}", b64encode(key).decode()) for name, key in run.members.items())
    show(None, False, [f"Plan {run.fingerprint}, with {_guarantee(run.privacy)}, among:", *members])


def _report_progress() -> None:
    logger = logging.getLogger("deckg_server.federation")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)
