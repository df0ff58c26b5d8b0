"""The command that uses a member's model."""

from datetime import datetime, time
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import click

from deckg.cli.console import FILE, TIME, columns, json_option, show
from deckg_server.catalogue import ChosenColumns, read_check_ins
from deckg_server.cli._columns import column_option
from deckg_server.federation.model import MemberModel


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--person", metavar="ID", help="One of the member's own people.")
@click.option("--history", type=FILE, help="Anyone's visits: place_id[, time, rating].")
@column_option
@click.option("--count", "-n", default=20, help="How many places.")
@click.option("--at", type=TIME, help="Rank the next visit at this time, among the person's own places too.")
@click.option("--new-only", is_flag=True, help="With --at, leave out the person's own places.")
@json_option
def recommend(
    folder: Path,
    person: str | None,
    history: Path | None,
    headings: tuple[str, ...],
    count: int,
    at: datetime | time | None,
    new_only: bool,
    as_json: bool,
) -> None:
    """Rank new places for a person or a history, with the model in a member's FOLDER, or a model.zip."""
    if (person is None) == (history is None):
        raise click.UsageError("give either --person or --history")
    named = ChosenColumns(headings)
    check_ins = read_check_ins(history, named, anonymous=True) if history else None
    named.check_all_used()
    model = MemberModel.open(folder)
    if isinstance(at, time):  # today, in the city
        zone = model.graph.visits.fields.zone
        at = datetime.combine(datetime.now(ZoneInfo(zone) if zone else None).date(), at)
    note = partial(click.echo, err=True)
    picks = model.recommend(count, person=person, history=check_ins, at=at, new_only=new_only, report=note)
    rows = [
        {
            "Rank": rank,
            "Place": pick.place_id,
            "Name": pick.name,
            "Category": pick.category,
            "Score": f"{pick.score:.3f}",
            "Visited": "yes" if pick.visited else "",
        }
        for rank, pick in enumerate(picks, 1)
    ]
    header = [heading for heading in (rows[0] if rows else ()) if any(row[heading] for row in rows)]
    table = columns([header, *([row[heading] for heading in header] for row in rows)])
    show(picks, as_json, table or ["The catalogue has no place left to recommend."])
