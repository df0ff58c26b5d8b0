"""`deckg-server score`: the accuracy of anyone's rankings, side by side."""

from dataclasses import dataclass
from pathlib import Path

import click

from deckg.arrays import Floats
from deckg.cli.console import FILE, columns, json_option, show
from deckg.errors import InputError
from deckg_server.catalogue import ChosenColumns, read_check_ins
from deckg_server.cli._columns import column_option
from deckg_server.evaluation import metrics
from deckg_server.evaluation.metrics import Estimate
from deckg_server.evaluation.rankings import read_rankings

MAX_CUT = 1_000


@dataclass(frozen=True)
class ScoredFile:
    file: str
    people: int  # who have places to find
    unranked: int  # of those, the ones that the file lacks; they score 0
    figures: dict[str, Estimate]
    differences: dict[str, Estimate]  # from the first file, person by person; empty for that file


@click.command()
@click.argument("rankings", type=FILE, nargs=-1, required=True)
@click.option("--train", "--checkins", type=FILE, required=True, help="The check-ins that were learned from.")
@click.option("--test", type=FILE, required=True, help="The check-ins to be found.")
@click.option(
    "-k",
    "cuts",
    type=click.IntRange(1, MAX_CUT),
    multiple=True,
    default=metrics.CUTS,
    show_default=True,
    help="Score this many places for each person. Can be repeated.",
)
@column_option
@json_option
def score(
    rankings: tuple[Path, ...],
    train: Path,
    test: Path,
    cuts: tuple[int, ...],
    headings: tuple[str, ...],
    as_json: bool,
) -> None:
    """Give Recall and NDCG of RANKINGS files, and how each differs from the first, with 95% intervals.

    A file has the columns user_id, place_id, and rank (1 is best) or score (highest is best).
    """
    named = ChosenColumns(headings)
    known = read_check_ins(train, named)
    wanted = metrics.wanted_places(known, read_check_ins(test, named))
    files: list[ScoredFile] = []
    first: dict[str, Floats] = {}
    for path in rankings:
        ranked = metrics.without_visited(read_rankings(path, named), known)
        _check_fit(path, ranked, wanted, {*known.places}.union(*wanted.values()), max(cuts))
        scores = metrics.score(ranked, wanted, sorted(set(cuts)))
        figures = {name: Estimate.of(values) for name, values in scores.items()}
        differences = {name: Estimate.of(scores[name] - values) for name, values in first.items()}
        files.append(ScoredFile(str(path), len(wanted), len(wanted.keys() - ranked), figures, differences))
        first = first or scores
    named.check_all_used()
    rows = [
        (name if one is files[0] else "", one.file, one.figures[name], one.differences.get(name))
        for name in files[0].figures
        for one in files
    ]
    header = "", "File", "Mean (95% interval)", f"Difference from {files[0].file}" if len(files) > 1 else ""
    show(files, as_json, [f"Scored {len(wanted):,} people.", *columns([header, *rows])])


def _check_fit(
    path: Path, ranked: metrics.Rankings, wanted: dict[str, set[str]], places: set[str], cut: int
) -> None:
    """A file with other ids, or with short lists, would only seem to come from a poor method."""
    lists = [ranked[person] for person in wanted if person in ranked]
    if not lists:
        raise InputError(
            f"{path} ranks for none of the people to be scored: it has ids such as {next(iter(ranked))!r},"
            f" and the test table such as {next(iter(wanted))!r}"
        )
    if any(lists) and all(map(places.isdisjoint, lists)):
        raise InputError(
            f"{path} ranks none of the places of the two tables, whose ids are like {min(places)!r}"
        )
    if unranked := len(wanted) - len(lists):
        click.echo(f"{path} has no ranking for {unranked:,} people, who score 0.", err=True)
    if short := sum(len(one) < cut for one in lists):
        click.echo(f"{path} has fewer than {cut} new places for {short:,} people.", err=True)
