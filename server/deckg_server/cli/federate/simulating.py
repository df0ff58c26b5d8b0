"""The commands that run a whole federation in one process."""

from itertools import groupby
from pathlib import Path
from typing import Any

import click

from deckg.cli.console import FILE, columns, json_option, show
from deckg.errors import PrivacyError
from deckg.files import make_folder, writing
from deckg_server.catalogue import ChosenColumns, read_check_ins
from deckg_server.cli._outputs import check_outputs
from deckg_server.cli.federate.options import (
    FOLDER,
    chosen_privacy,
    data_options,
    guarantee,
    ratings_option,
    read_own_fields,
    read_people,
    report_progress,
    settings_options,
    terms_options,
    together,
)
from deckg_server.evaluation.metrics import score, wanted_places
from deckg_server.evaluation.rankings import write_rankings
from deckg_server.evaluation.splits import split as hold_back
from deckg_server.federation.inputs.plan import ModelSettings, Stars
from deckg_server.federation.model import MemberModel
from deckg_server.federation.prior import write_prior

STUDIES = "ablations", "public", "sweeps", "models", "privacy", "temporal", "moment", "friends"
COMPARED = "ndcg@20", "mrr", "new mrr"  # the figures whose changes a table shows

_division = together(
    click.option("--members", default=5, help="How many institutions the people are divided among."),
    click.option("--split", type=click.Choice(["random", "geography"]), default="random"),
)


@click.command()
@data_options
@_division
@terms_options
@click.option("--method", type=click.Choice(["federated", "alone", "pooled"]), default="federated")
@click.option("--rankings", type=FILE, help="Write each person's top 20 new places.")
@click.option("--folders", type=FOLDER, help="Save each member's model here, for `federate recommend`.")
@click.option("--test", type=FILE, help="Score the result on these check-ins.")
@click.option("--prior", type=FILE, help="Write the noised result, for `build --prior`.")
@ratings_option
@settings_options
@json_option
def simulate(
    places: Path,
    headings: tuple[str, ...],
    checkins: Path,
    friends: Path | None,
    members: int,
    split: Any,
    exact: bool,
    epsilon: float | None,
    method: Any,
    rankings: Path | None,
    folders: Path | None,
    test: Path | None,
    prior: Path | None,
    ratings: tuple[float, float] | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Run a whole federation in one process, masks and all."""
    privacy = chosen_privacy(exact, epsilon) if method == "federated" else None
    if prior and not privacy:
        raise PrivacyError("only a federation with noise has a result that may go into a pack")
    chosen, stars = ModelSettings(**settings), Stars(*ratings) if ratings else None
    outputs = {"rankings": rankings, "prior": prior, "folders": folders}
    check_outputs(outputs, [places, checkins, friends, test])
    fields = read_own_fields(places, named := ChosenColumns(headings))
    train, friendships = read_people(fields, checkins, friends, named)
    held = read_check_ins(test, named) if test else None
    named.check_all_used()
    wanted = wanted_places(train, held) if held else {}

    # Only now, since torch takes seconds to load.
    from deckg_server.federation.simulation.scenario import FederationScenario, run_scenario

    report_progress()
    scenario = FederationScenario(chosen, privacy, members, split, method)
    outcome = run_scenario(fields, train, friendships, scenario, stars)
    recommendations = _save(outcome.models, folders) if folders else outcome.rankings()
    if rankings:
        write_rankings(recommendations, rankings)
    if prior and outcome.prior:
        write_prior(outcome.prior, prior)
    figures = {}
    if held:
        figures = {name: float(each.mean()) for name, each in score(recommendations, wanted).items()}
        figures |= outcome.rating_errors(held)
    summary = {"people": len(recommendations), "privacy": privacy, **figures}
    lines = [f"Ranked places for {len(recommendations):,} people, with {guarantee(privacy)}."]
    show(summary, as_json, lines + columns((name, f"{value:.4f}") for name, value in figures.items()))


def _save(models: list[MemberModel], folders: Path) -> dict[str, dict[str, float]]:
    """Gives each member a folder with its model and its rankings. Returns all of the rankings."""
    everyone: dict[str, dict[str, float]] = {}
    for number, model in enumerate(models, 1):
        with writing(folder := folders / f"member-{number}"):
            make_folder(folder)
        model.save(folder)
        write_rankings(own := MemberModel.open(folder).rankings(), folder / "rankings.csv")
        click.echo(f"Saved the model and the rankings of {len(own):,} people in {folder}.", err=True)
        everyone |= own
    return everyone


@click.command()
@click.argument("studies", type=click.Choice(STUDIES), nargs=-1)
@data_options
@click.option("--test", type=FILE, help="Score on these check-ins.  [default: a fifth of --checkins]")
@_division
@click.option(
    "--seeds", default=1, type=click.IntRange(1, 100), help="How many runs each figure is the mean of."
)
@click.option(
    "--sample", default=5_000, type=click.IntRange(1), help="Test check-ins, in a study of the next visit."
)
@settings_options
@json_option
def study(
    studies: tuple[str, ...],
    places: Path,
    headings: tuple[str, ...],
    checkins: Path,
    friends: Path | None,
    test: Path | None,
    members: int,
    split: Any,
    seeds: int,
    sample: int,
    as_json: bool,
    **settings: Any,
) -> None:
    """Repeat the paper's experiments: by default its ablations, public ratios and sweeps.

    `temporal` and `moment` are scored on the next visit, and the others on finding new places.
    """
    from deckg_server.federation.simulation.scenario import FederationScenario
    from deckg_server.federation.simulation.study import Experiment

    base = FederationScenario(ModelSettings(**settings), None, members, split)
    fields = read_own_fields(places, named := ChosenColumns(headings))
    train, friendships = read_people(fields, checkins, friends, named)
    train, held = (train, read_check_ins(test, named)) if test else hold_back(train)
    named.check_all_used()
    rows = []
    for row in Experiment(fields, train, held, friendships, sample).run(studies or STUDIES[:3], base, seeds):
        click.echo(f"Measured {row.study}: {row.variant}", err=True)
        rows.append(row)
    lines = []
    for names, alike in groupby(rows, lambda row: list(row.figures)):
        compared = [name for name in COMPARED if name in names]
        cells: list[list[object]] = [
            ["study", "variant", *names, *(f"change in {name}" for name in compared)]
        ]
        for row in alike:
            figures = (f"{value:.4f}" for value in row.figures.values())
            cells.append([row.study, row.variant, *figures, *(row.changes[name] for name in compared)])
        lines += columns(cells)
    show(rows, as_json, lines)
