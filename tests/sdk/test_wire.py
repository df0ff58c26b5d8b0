import tracemalloc

import numpy as np
import pytest

from deckg import wire
from deckg.errors import ProtocolError
from deckg.protocol.calls import GradientReply
from deckg.protocol.disclosures import GRADIENT_REPLY_BYTES, SENT_ROWS, Gradient
from harness.refusals.damage import changed, swelling

REPLY = GradientReply(Gradient(np.array([5, 3], np.uint64), np.ones(2, np.float32), np.ones(4, np.float32)))


@pytest.mark.parametrize("array", [swelling(1 << 20), ["<u8", swelling(1 << 20), b""]])
def test_what_stands_in_an_arrays_place_is_not_built(array):
    data = changed(REPLY, ["gradient", "keys"], array)
    tracemalloc.start()
    try:
        with pytest.raises(ProtocolError, match=r"gradient\.keys"):
            wire.decode(data, GradientReply)
        assert tracemalloc.get_traced_memory()[1] < len(data)
    finally:
        tracemalloc.stop()


def test_a_gradient_names_each_entity_once():
    assert wire.decode(wire.encode(REPLY), GradientReply).gradient.keys.tolist() == [5, 3]
    with pytest.raises(ProtocolError, match="twice"):
        wire.decode(changed(REPLY, ["gradient", "keys"], np.array([3, 3], np.uint64)), GradientReply)


@pytest.mark.parametrize("rows", [0, 1, 22, 64, SENT_ROWS])
@pytest.mark.parametrize("dimensions", [32, 1024])
def test_every_padded_reply_has_one_length(rows, dimensions):
    keys = np.arange(rows, dtype=np.uint64)
    gradient = Gradient(keys, np.ones(rows, np.float32), np.ones(dimensions, np.float32))
    replies = GradientReply(gradient), GradientReply(), GradientReply(ended=True)
    assert {len(wire.encode(reply.padded())) for reply in replies} == {GRADIENT_REPLY_BYTES}
