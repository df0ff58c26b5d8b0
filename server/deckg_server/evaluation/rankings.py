"""Rankings as a file."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from deckg.errors import InputError
from deckg.files import write_atomically
from deckg_server.catalogue.columns import ChosenColumns, ids_in
from deckg_server.catalogue.research import CHECK_IN_COLUMNS, MAX_LINES
from deckg_server.evaluation.metrics import Rankings

_COLUMNS = {
    "user_id": CHECK_IN_COLUMNS["user_id"],
    "place_id": CHECK_IN_COLUMNS["place_id"],
    "rank": ("position", "pos"),
    "score": ("prediction",),
}


def read_rankings(path: Path, columns: ChosenColumns | None = None) -> Rankings:
    """The lowest rank comes first or, in a table without ranks, the highest score. Ties go by place id."""
    needs = [["user_id", "place_id", "rank"], ["user_id", "place_id", "score"]]
    table = (columns or ChosenColumns()).table(path, _COLUMNS, needs, max_lines=MAX_LINES)
    rows = table.read()
    column, sign = ("rank", 1) if "rank" in table else ("score", -1)
    order = sign * np.array(rows.numbers(column))
    if (missing := np.isnan(order)).any():
        raise InputError(f"{rows.where(int(missing.argmax()))}: the {column} is missing")
    ranked: dict[str, dict[str, None]] = defaultdict(dict)
    for _, place, person in sorted(
        zip(order.tolist(), ids_in(rows, "place_id"), ids_in(rows, "user_id"), strict=True)
    ):
        ranked[person].setdefault(place)
    return {person: list(places) for person, places in ranked.items()}


def write_rankings(rankings: Rankings, path: Path) -> None:
    """The columns are user_id, rank (1 is best), place_id and, if there are scores, score."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    scored = any(isinstance(places, Mapping) for places in rankings.values())
    writer.writerow(["user_id", "rank", "place_id", *["score"] * scored])
    for person, places in rankings.items():
        for rank, place in enumerate(places, 1):
            score = [f"{places[place]:.4f}"] if isinstance(places, Mapping) else []
            writer.writerow([person, rank, place, *score])
    write_atomically(path, text.getvalue().encode())
