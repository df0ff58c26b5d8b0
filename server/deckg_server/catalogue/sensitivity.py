"""Which places of a catalogue devices will keep to themselves, and the operator's say in that."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from deckg.arrays import Mask
from deckg.pack.catalogue import CATEGORY_SEPARATOR
from deckg.pack.kinds import is_known, is_office, is_sensitive
from deckg.text import stems
from deckg_server.catalogue.entries import Findings
from deckg_server.catalogue.tables import Places

ALL = "all"
MAX_LISTED = 20  # unknown kinds


def mark(places: Places, sensitive: Iterable[str], vouched: Iterable[str], findings: Findings) -> Places:
    """Mark the categories that contain an entry as whole words. `vouched` may also hold "all".

    Where a category says little, such as "Office > Company", the name may make a place sensitive too.
    """
    vouched = _listed(vouched)
    named = [name for name in vouched if name.lower() != ALL]
    places = replace(
        places,
        sensitive=_by_name(places) | _matching(places, _listed(sensitive), "sensitive", findings),
        vouched=places.vouched | _matching(places, named, "vouched", findings),
    )
    return places if named == vouched else vouch_for_all(places)


def vouch_for_all(places: Places) -> Places:
    """Let every place of unknown kind count as ordinary. Sensitive ones stay sensitive."""
    return replace(places, vouched=np.ones(len(places), bool))


def withheld(places: Places) -> Mask:
    """The places that must influence nothing that is sent, as a device will find them in the pack."""
    return sensitive_places(places) | ~(places.vouched | _by_category(places, is_known))


def summary(places: Places) -> Iterator[str]:
    sensitive = sensitive_places(places)
    if kinds := _kinds(places, sensitive):
        yield f"{kinds.total():,} sensitive: {_listing(kinds, len(kinds))}"
    if kinds := _kinds(places, withheld(places) & ~sensitive):
        yield f"{kinds.total():,} of unknown kind: {_listing(kinds, MAX_LISTED)}"
        yield (
            "Devices recommend places of unknown kind, but send nothing about them. If a category is not"
            f" sensitive, say so with --vouch CATEGORY; --vouch {ALL} covers places without one too"
        )


def _listed(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _matching(places: Places, names: list[str], role: str, findings: Findings) -> Mask:
    labels = {category: f" {' '.join(stems(category))} " for category in set(places.categories) if category}
    matches: set[str] = set()
    for name in names:
        wanted = f" {' '.join(stems(name))} "
        if not (found := {category for category, label in labels.items() if wanted in label}):
            findings.notes.append(f"No category matches the {role} category {name!r}")
        matches |= found
    return _by_category(places, matches.__contains__)


def _by_name(places: Places) -> Mask:
    marked = places.sensitive.copy()
    for row in np.flatnonzero(_by_category(places, _says_little) & ~marked).tolist():
        marked[row] = is_sensitive(places.names[row])
    return marked


def _says_little(category: str) -> bool:
    return not is_known(category) or is_office(category) or stems(category) in (["shop"], ["store"])


def sensitive_places(places: Places) -> Mask:
    return places.sensitive | sensitive_tagged(places) | _by_category(places, is_sensitive)


def sensitive_tagged(places: Places) -> Mask:
    tags = set(filter(is_sensitive, {tag for details in places.details for tag in details.tags}))
    return np.array([not tags.isdisjoint(details.tags) for details in places.details], bool)


def _by_category(places: Places, holds: Callable[[str], bool]) -> Mask:
    chosen = set(filter(holds, set(places.categories)))
    return np.array([category in chosen for category in places.categories], bool)


def _kinds(places: Places, chosen: Mask) -> Counter[str]:
    categories = compress(places.categories, chosen.tolist())
    return Counter(category.rpartition(CATEGORY_SEPARATOR)[2] or "no category" for category in categories)


def _listing(kinds: Counter[str], most: int) -> str:
    listing = ", ".join(f"{kind} ({count:,})" for kind, count in kinds.most_common(most))
    return listing if len(kinds) <= most else f"{listing} and {len(kinds) - most:,} more kinds"
