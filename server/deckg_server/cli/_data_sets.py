"""The data sets that the fitting commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from deckg.cli.console import FILE

if TYPE_CHECKING:
    from deckg_server.catalogue import CheckIns, Places

Pairs = tuple[tuple[Path, Path], ...]


def data_option(meaning: str) -> Callable[[Any], Any]:
    return click.option(
        "--data", type=(FILE, FILE), multiple=True, required=True, metavar="PLACES CHECKINS", help=meaning
    )


def read_data_sets(data: Pairs, headings: tuple[str, ...]) -> list[tuple[str, "Places", "CheckIns"]]:
    """The name, the places and the check-ins of each."""
    from deckg_server.catalogue import ChosenColumns, read_check_ins, read_places, vouch_for_all

    chosen = ChosenColumns(headings)
    sets = [
        (str(places), vouch_for_all(read_places(places, columns=chosen)), read_check_ins(visits, chosen))
        for places, visits in data
    ]
    chosen.check_all_used()
    return sets
