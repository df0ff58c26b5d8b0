from pathlib import Path

import click

from deckg.cli.console import columns, json_option, show
from deckg.protocol.disclosures import MIN_CIRCLE
from deckg_server.city import City
from deckg_server.cli._city import city_argument
from deckg_server.service.registry import Registry


@click.command()
@city_argument
@click.option("-n", default=20, show_default=True, help="How many places.")
@click.option("--category", help="Only places of this category.")
@click.option("--minimum", default=MIN_CIRCLE, show_default=True, help="The smallest LAN circle that counts.")
@json_option
def insights(city: Path, n: int, category: str | None, minimum: int, as_json: bool) -> None:
    """Show the places that the most devices have tallied, with error bars."""
    from deckg_server.service.insights import read_insights

    with Registry(City(city)) as registry:
        found = read_insights(registry, n, category=category, minimum=minimum)
    rows = [
        (
            one.place.name or one.place.id,
            one.place.category,
            f"{one.visitors:.0f}",
            f"{one.low} to {one.high}",
            None if one.clear else "may be noise",
        )
        for one in found.places
    ]
    lines = columns([("Place", "Category", "Visitors", "95% interval", None), *rows]) if rows else []
    lines.append(f"Tallies counted: {found.tallies}." if found.tallies else "No circle has made a tally yet.")
    if found.too_small:
        lines.append(f"Left out: {found.too_small} from LAN circles of under {minimum}; see --minimum.")
    show(found.places, as_json, lines)
