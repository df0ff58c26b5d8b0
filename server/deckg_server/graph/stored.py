"""What the server keeps of a build besides the pack. Devices never get it whole."""

from dataclasses import dataclass

from deckg.arrays import Floats, Ints, Keys

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The pretrained model, from which the next build starts."""

    keys: Keys  # the entity of each row of parameters["base"]
    relations: list[str]
    parameters: dict[str, Floats]


@dataclass(frozen=True, eq=False)
class StoredGraph:
    triples: Ints  # (3, T) sorted by head; entities are numbered as in the pack of the same build
    template: bytes  # the ONNX model that sub-graphs are put into
    checkpoint: Checkpoint
    format: int = FORMAT
