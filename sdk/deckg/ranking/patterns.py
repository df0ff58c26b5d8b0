"""What is true of a kind of place in any city: its hours, its pull on newcomers, and what follows it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.text import phrases, stems


@dataclass(frozen=True, eq=False)
class Patterns:
    """Log-ratios to the average place, for N kinds. Kind 0 is unknown, and all its figures are zero."""

    labels: list[str]  # as stems
    pull: Floats  # (N,) first visits to each place
    loyalty: Floats  # (N,) returns for each first visit
    hours: Floats  # (N, H) factors of the visits at each hour,
    week: Floats  # (H, WEEK_HOURS) to be multiplied by this
    before: Floats  # (N, F) a visit to kind b soon after one to kind a has before[a] @ after[b]
    after: Floats
    format: int = 1

    def kinds(self, categories: Mapping[int, str], attributes: int) -> Ints:
        """(A,) the kind of each category, by the deepest level of its path that is known."""
        known, kinds = {label: kind for kind, label in enumerate(self.labels)}, np.zeros(attributes, np.int32)
        for attribute, path in categories.items():
            kinds[attribute] = next((known[label] for label in labels_of(path) if label in known), 0)
        return kinds

    def at(self, hour: float) -> Floats:
        """(N,) at an hour of the week. The figures stand for the middle of each hour."""
        earlier, share = divmod(hour - 0.5, 1)
        before, after = (self.week[:, (int(earlier) + step) % self.week.shape[1]] for step in (0, 1))
        return np.asarray(self.hours @ ((1 - share) * before + share * after))


def labels_of(path: str) -> Iterator[str]:
    """What to look a category up by, the best first. "Shop > Garden" is first of all a garden shop."""
    levels = [stems(level) for level in path[-500:].split(">")]
    for level, parent in zip(levels[::-1], [*levels[-2::-1], []], strict=True):
        yield " ".join(level + parent)
        yield " ".join(level)
        yield from phrases(level)
