"""The operator's corrections, kept in a table of their own so that they outlive each new extract."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from deckg.errors import InputError
from deckg.pack.kinds import is_sensitive
from deckg_server.catalogue import entries
from deckg_server.catalogue.columns import ChosenColumns, ids_in
from deckg_server.catalogue.details import Details
from deckg_server.catalogue.spreadsheet import read_details
from deckg_server.catalogue.tables import Places, select

FEATURED_WEIGHT = 5.0

_TEXTS = {"name": "names", "category": "categories", "brand": "brands", "opening_hours": "opening_hours"}
_COLUMNS = {
    "action": ("override", "status"),
    **{column: entries.COLUMNS[column] for column in ("place_id", "weight", "sensitive", *_TEXTS)},
    **{column: entries.COLUMNS[column] for column in Details._fields},
}
_ACTIONS = {"feature": "feature", "featured": "feature", "exclude": "exclude", "excluded": "exclude"}
_ACTIONS |= {"sensitive": "sensitive", "": ""}


def apply_overrides(
    places: Places,
    path: Path,
    columns: ChosenColumns,
    findings: entries.Findings,
    aliases: Mapping[str, str] | None = None,
) -> Places:
    """The corrected places, without the excluded ones. `aliases` gives the ids that other ids stand for."""
    needs = [("place_id", column) for column in _COLUMNS if column != "place_id"]
    rows = columns.table(path, _COLUMNS, needs, max_lines=entries.MAX_PLACES).read()
    actions = rows.parsed("action", _action)
    weights = rows.parsed("weight", entries.check_weight, rows.numbers("weight"))
    weighed = rows.texts("weight")
    marked = rows.parsed("sensitive", entries.parse_flag)
    corrections = {field: rows.texts(column) for column, field in _TEXTS.items()}
    corrections["categories"] = rows.parsed("category", entries.category_path)
    details = read_details(rows)

    copies: dict[str, Any] = {
        field: getattr(places, field).copy() for field in ("weight", "sensitive", "details", *corrections)
    }
    places = replace(places, **copies)
    excluded = np.zeros(len(places), dtype=bool)
    row_of = {place_id: row for row, place_id in enumerate(places.ids)}
    ids = [(aliases or {}).get(place_id, place_id) for place_id in ids_in(rows, "place_id")]
    unknown = [place_id for place_id in ids if place_id not in row_of]
    for index, place_id in enumerate(ids):
        if (row := row_of.get(place_id)) is None:
            continue
        excluded[row] |= actions[index] == "exclude"
        places.sensitive[row] |= marked[index] or actions[index] == "sensitive"
        if weighed[index] or actions[index] == "feature":
            places.weight[row] = weights[index] if weighed[index] else FEATURED_WEIGHT
        places.sensitive[row] |= any(map(is_sensitive, places.details[row].tags))
        given = {field: value for field, value in details[index]._asdict().items() if value}
        places.details[row] = places.details[row]._replace(**given)
        for field, texts in corrections.items():
            if texts[index]:
                if field == "categories":  # a new label must not take a clinic off the list
                    places.sensitive[row] |= is_sensitive(places.categories[row])
                getattr(places, field)[row] = texts[index]

    findings.notes.append(f"Applied {len(ids) - len(unknown):,} of {len(ids):,} overrides")
    # Places close, and their overrides stay behind: that must not stop a rebuild.
    if unknown:
        findings.notes.append(f"The catalogue lacks these places of {path.name}: {', '.join(unknown[:10])}")
    if excluded.all():
        raise InputError(f"{path} excludes every place, which leaves no places to keep")
    if excluded.any():
        findings.notes.append(f"Skipped {excluded.sum():,} excluded by the overrides")
    return select(places, ~excluded)


def _action(text: str) -> str:
    if text.lower() not in _ACTIONS:
        raise ValueError(f"{text[:40]!r} should be feature, exclude or sensitive")
    return _ACTIONS[text.lower()]
