"""What paired devices exchange (DecKG Eq. 1). It names the sender's places."""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Keys, expect

USER_LENGTH = 2.0  # of a user vector where refinement starts, and so of a direction
SENT_ROWS = 4096  # at most, so that every gradient fits a reply of one size
GRADIENT_REPLY_BYTES = 12 * SENT_ROWS + (8 << 10)  # the rows, and room for the direction
MAX_ROWS = 100_000
MAX_GRADIENT_BYTES = 2 << 20


@dataclass(frozen=True, eq=False)
class Gradient:
    """The gradient of the sender's local loss in its embeddings: row i is scales[i] * direction.

    The loss sees an embedding only through its product with the user vector, so this form is exact.
    """

    keys: Keys  # (n,) entities
    scales: Floats  # (n,)
    direction: Floats  # (d,)

    def __post_init__(self) -> None:
        expect("keys", self.keys, np.uint64, None)
        expect("scales", self.scales, np.float32, len(self.keys))
        expect("direction", self.direction, np.float32, None)
        if len(self.keys) > MAX_ROWS:
            raise ValueError(f"a gradient has at most {MAX_ROWS:,} rows")
        if len(np.unique(self.keys)) < len(self.keys):  # repeats would add up past the bound on one row
            raise ValueError("a gradient names an entity twice")
