"""Which places have which tags: cuisines, diets, access, Wi-Fi, further categories.

A tag is an attribute, written `tag:` and a short English label. A diet has two. Wherever a vegan can eat has
"Vegan options", and a place that is all vegan has "Vegan" as well, so the rarer tag says more of its guests.
"""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints, expect, expect_below, spans

MAX_TAGS = 20_000  # different ones in a city
MAX_TAGS_OF_A_PLACE = 64


@dataclass(frozen=True, eq=False)
class Tags:
    offsets: Ints  # (P + 1,) where each place's tags start in `attributes`
    attributes: Ints  # (T,) ascending within a place

    @classmethod
    def none(cls, places: int = 0) -> "Tags":
        return cls(np.zeros(places + 1, np.int32), np.zeros(0, np.int32))

    def __len__(self) -> int:
        """The number of pairs of a place and a tag."""
        return len(self.attributes)

    def __getitem__(self, row: int) -> Ints:
        return self.attributes[self.offsets.item(row) : self.offsets.item(row + 1)]

    def of(self, rows: Ints) -> tuple[Ints, Ints]:
        """For each tag of each of `rows`: the place's position in `rows`, and the tag's attribute."""
        owners, entries = spans(self.offsets, rows)
        return owners, self.attributes.take(entries)

    def rows(self) -> Ints:
        """(T,) the place of each entry of `attributes`."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), np.diff(self.offsets))

    def sums(self, by_attribute: Floats) -> Floats:
        """(P,) the sum of an (A,) amount over each place's tags."""
        sums = np.bincount(self.rows(), by_attribute.take(self.attributes), len(self.offsets) - 1)
        return sums.astype(np.float32)

    def check(self, places: int, attributes: int) -> None:
        """Of tags that came from outside."""
        expect("tags", self.offsets, np.int32, places + 1)
        expect("tags", self.attributes, np.int32, None)
        expect_below("a place's number of tags", np.diff(self.offsets.astype(int)), MAX_TAGS_OF_A_PLACE + 1)
        if self.offsets[0] != 0 or self.offsets[-1] != len(self):
            raise ValueError("tags are cut short")
        expect_below("a tag", self.attributes - 1, attributes - 1)  # attribute 0 stands for nothing
        if ((np.diff(self.attributes) <= 0) & (np.diff(self.rows()) == 0)).any():
            raise ValueError("a place's tags are not in ascending order")
        if len(np.unique(self.attributes)) > MAX_TAGS:
            raise ValueError(f"there are more than {MAX_TAGS:,} tags")
