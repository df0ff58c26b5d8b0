"""When each kind of place is open in a city, judging by the places that list their hours."""

from collections import defaultdict
from datetime import datetime, timedelta

import numpy as np

from deckg.arrays import Floats
from deckg.pack.catalogue import NOTHING, Catalogue, Edge
from deckg.pack.format import UsualHours
from deckg.pack.hours import WEEK_HOURS, open_at

SAMPLE = 16  # places of each kind
DOUBT = 2  # a kind's places are joined by this many that are typical of its top category
MONDAY = datetime.fromisoformat("2025-10-20T04:30")  # of a week with few holidays anywhere


def usual_hours(catalogue: Catalogue) -> UsualHours | None:
    weeks: dict[str, Floats] = {}
    by_group: dict[int, list[Floats]] = defaultdict(list)
    by_top: dict[int, list[Floats]] = defaultdict(list)
    unreadable = []
    for row, text in enumerate(catalogue.opening_hours):
        if text and open_at(catalogue, row, MONDAY) is None:
            unreadable.append(row)
            continue
        group, top = catalogue.edges.item(Edge.GROUP, row), catalogue.edges.item(Edge.TOP, row)
        if text and group != NOTHING and len(by_group[group]) < SAMPLE:
            if text not in weeks:
                hours = (MONDAY + timedelta(hours=hour) for hour in range(WEEK_HOURS))
                weeks[text] = np.array([open_at(catalogue, row, hour) is not False for hour in hours], float)
            by_group[group].append(weeks[text])
            by_top[top].append(weeks[text])
    if not weeks:
        return None
    groups, examples = np.unique(catalogue.edges[Edge.GROUP], return_index=True)
    # Kinds that never list hours, such as parks, lose only when most of the city is closed.
    city = np.mean([week for found in by_top.values() for week in found], axis=0)
    awake = np.minimum(2 * city / max(city.max(), 0.01), 1)
    tops = (_blended(by_top[top], awake) for top in catalogue.edges[Edge.TOP, examples].tolist())
    shares = [_blended(by_group[group], top) for group, top in zip(groups.tolist(), tops, strict=True)]
    return UsualHours(
        groups, np.rint(100 * np.array(shares)).astype(np.uint8), np.array(unreadable, np.int32)
    )


def _blended(weeks: list[Floats], otherwise: Floats) -> Floats:
    return np.asarray((sum(weeks) + DOUBT * otherwise) / (len(weeks) + DOUBT))
