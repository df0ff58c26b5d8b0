from dataclasses import replace
from pathlib import Path

import click

from deckg.cli.console import FILE, columns, json_option, show
from deckg_server.cli._columns import column_option


@click.command()
@click.option("--places", type=FILE, required=True, help="The catalogue.")
@click.option("--triples", type=FILE, help="More edges for the graph: head, relation, tail.")
@click.option("--checkins", type=FILE, required=True, help="The check-ins of the simulated people.")
@column_option
@click.option("--epsilon", type=float, help="A lower ε for every `private` device.")
@click.option("--targets", default=500, show_default=True, type=click.IntRange(4), help="People to attack.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32))
@json_option
def audit(
    places: Path,
    triples: Path | None,
    checkins: Path,
    headings: tuple[str, ...],
    epsilon: float | None,
    targets: int,
    seed: int,
    as_json: bool,
) -> None:
    """Attack a simulated fleet's messages, and report how many of people's places they give away."""
    from deckg_server.catalogue import ChosenColumns, read_check_ins, read_places, read_triples, vouch_for_all
    from deckg_server.simulation.methods import METHODS

    method = METHODS["private"]
    if epsilon is not None:
        method = replace(method, budget=method.budget.lowered(epsilon))
    chosen = ChosenColumns(headings)
    catalogue = vouch_for_all(read_places(places, columns=chosen))
    extra, check_ins = read_triples(triples, chosen) if triples else None, read_check_ins(checkins, chosen)
    chosen.check_all_used()

    from deckg_server.audit.recovery import audit_fleet  # torch takes seconds to load
    from deckg_server.build import build_city
    from deckg_server.simulation.people import histories

    build = build_city("audit", catalogue, extra, seed=seed, progress=True)
    people = histories(build.pack.catalogue, check_ins)
    findings = list(audit_fleet(build, people, targets=targets, seed=seed, private=method))
    rows = [
        (
            f.method,
            f.attacker,
            *(f"{e.mean:6.1%} ± {e.high - e.mean:.1%}" for e in (f.stranger, f.acquaintance)),
        )
        for f in findings
    ]
    lines = [
        f"The share of a person's places that an attacker finds, over {findings[0].people} people,",
        f"with 95% intervals. `private` has ε {method.budget.total:g}. Every attacker knows the histories",
        "of a third of the fleet, and names as many places as there are to find.",
        "",
        *columns([("Method", "Attacker", "Of a stranger", "Knowing half already"), *rows]),
    ]
    show(findings, as_json, lines)
