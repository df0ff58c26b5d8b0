from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from deckg.cli.console import FILE, columns, json_option, show
from deckg_server.cli._columns import column_option
from deckg_server.cli._outputs import check_outputs
from deckg_server.simulation.methods import METHODS


@click.command()
@click.option("--places", type=FILE, required=True, help="The catalogue.")
@click.option("--triples", type=FILE, help="More edges for the graph.")
@click.option("--checkins", type=FILE, required=True, help="user_id, place_id and, if known, time.")
@column_option
@click.option("--method", type=click.Choice(list(METHODS)), default="private", show_default=True)
@click.option("--epsilon", type=click.FloatRange(0, 64), help="Each place's total ε.  [default: 4]")
@click.option("--rankings", type=FILE, help="Write each person's top 20 new places here.")
@click.option("--test", type=FILE, help="Later check-ins to score the rankings on. No device sees them.")
@click.option("--next-visit", is_flag=True, help="Also live through --test, check-in by check-in.")
@click.option(
    "--report",
    type=FILE,
    help="Write a page that compares the methods here. Without --test it holds back the latest fifth.",
)
@click.option(
    "--sample", type=click.IntRange(1), default=1000, show_default=True, help="The most people in a report."
)
@click.option(
    "--weights",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder from `fit-moment`, in place of the shipped weights.",
)
@click.option(
    "--runs", type=click.IntRange(2, 1000), help="How often a report runs the deployed fleet.  [default: 8]"
)
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32))
@json_option
def simulate(
    places: Path,
    triples: Path | None,
    checkins: Path,
    headings: tuple[str, ...],
    method: str,
    epsilon: float | None,
    rankings: Path | None,
    test: Path | None,
    next_visit: bool,
    report: Path | None,
    sample: int,
    runs: int | None,
    weights: Path | None,
    seed: int,
    as_json: bool,
) -> None:
    """Run one simulated device for each person."""
    from deckg.files import write_atomically
    from deckg_server.build import build_city
    from deckg_server.catalogue import ChosenColumns, read_check_ins, read_places, read_triples, vouch_for_all
    from deckg_server.evaluation.metrics import Estimate, score, wanted_places
    from deckg_server.evaluation.next_visit import next_visits
    from deckg_server.evaluation.rankings import write_rankings
    from deckg_server.report.holding_back import hold_back
    from deckg_server.report.page import render
    from deckg_server.report.scores import estimate
    from deckg_server.report.study import RUNS, run_study
    from deckg_server.simulation.people import histories
    from deckg_server.simulation.start import start_fleet

    if not (rankings or test or report) or (next_visit and not test):
        raise click.UsageError("give --rankings, --test or --report; --next-visit needs --test")
    check_outputs({"rankings": rankings, "report": report}, [places, triples, checkins, test])
    note = partial(click.echo, err=True)
    named = ChosenColumns(headings)
    catalogue = vouch_for_all(read_places(places, columns=named, report=note))
    extra = read_triples(triples, named) if triples else None
    train, later = read_check_ins(checkins, named), read_check_ins(test, named) if test else None
    named.check_all_used()
    wanted = wanted_places(train, later) if later else None
    split = hold_back(train, later, seed) if report else None

    build = build_city(places.name, catalogue, extra, seed=seed, progress=True, report=note)
    people = histories(build.pack.catalogue, train)
    if unknown := len(train) - sum(map(len, people.values())):
        note(f"Left out {unknown:,} check-ins at places that are not in the catalogue.")
    chosen = METHODS[method] if epsilon is None else METHODS[method].with_epsilon(epsilon)
    chosen = replace(chosen, weights=weights)
    figures = {}
    if rankings or next_visit or not report:
        fleet = start_fleet(build, people, chosen, seed)
        ranked = fleet.rankings(progress=True)
        if rankings:
            write_rankings(ranked, rankings)
            note(f"Wrote the rankings of {len(ranked):,} people to {rankings}.")
        figures = score(ranked, wanted) if wanted else {}
        if later and next_visit:
            figures |= next_visits(fleet, later, progress=True).all_figures()
    estimates = {name: Estimate.of(values) for name, values in figures.items()}
    if report and split:
        label = method if epsilon is None else f"{method}, ε {epsilon:g}"
        study = run_study(
            build, split, sample=sample, runs=runs or RUNS, extra={label: chosen}, seed=seed, report=note
        )
        write_atomically(report, render(study), public=True)
        note(f"Wrote the report, which scores {study.scored:,} people, to {report}.")
        note(f"Should you deploy? {study.advice.answer} {study.advice.reason}")
        estimates = estimates or {name: estimate(v) for name, v in study.scores.get(label, {}).items()}
    show(estimates, as_json, columns(estimates.items()))
