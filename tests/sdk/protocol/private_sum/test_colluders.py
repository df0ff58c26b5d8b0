"""How many members it takes, together with a lying collector, to unmask the others."""

import numpy as np
import pytest

from deckg import wire
from deckg.errors import ProtocolError
from deckg.protocol import circle
from deckg.protocol.private_sum import (
    MAX_MEMBERS,
    MIN_MEMBERS,
    Answer,
    Member,
    Proof,
    Step,
    colluders,
    masks,
    shamir,
    threshold,
)
from deckg.protocol.private_sum.messages import Circle, Roster, digest
from tests.sdk.protocol.private_sum.rounds import CONTEXT, Round

SIZES = [3, 4, 5, 6, 32, 33, 34]


def enough(size):
    """Two lists, each with a threshold of signers, have at least this many signers in common."""
    return 2 * threshold(size) - size


def unmasked_by_two_lists(size, crooks):
    """The honest inputs as the collector reads them, and as they were. Indices below `crooks` sign anything.

    Each half of the honest members is told that the other half has dropped out.
    """
    round_ = Round(size).until(Step.SHARE)
    roster, keys = Circle(CONTEXT, round_.question(Roster)), round_.keys
    round_.until(Step.MASK)
    masked = [
        np.frombuffer(wire.decode(round_.answer(index), Answer).body, np.uint16) for index in range(size)
    ]
    honest = list(range(crooks, size))
    seeds, mask_keys = {}, {}
    for half in honest[::2], honest[1::2]:
        indices = [*range(crooks), *half]
        survivors = roster.survivors(keys, [keys[index] for index in indices])
        signed = (
            Answer.signed(round_.identities[index], roster.scope, Step.CONFIRM, digest(survivors))
            for index in range(crooks)
        )
        confirmed = (
            wire.decode(round_.members[index].confirm(wire.encode(survivors)), Answer) for index in half
        )
        proof = wire.encode(Proof(survivors, {one.member: one.signature for one in (*signed, *confirmed)}))
        # A colluder answers from a copy of its state, and so is not held to its first list.
        holders = [
            *(
                Member.from_bytes(round_.members[index].to_bytes(), round_.identities[index])
                for index in range(crooks)
            ),
            *(round_.members[index] for index in half),
        ]
        shares = [
            np.frombuffer(wire.decode(one.unmask(proof), Answer).body, shamir.ELEMENT) for one in holders
        ]
        secrets = [row.tobytes() for row in shamir.combine(indices, np.stack(shares)).reshape(size, -1)]
        seeds.update(zip(survivors.members, secrets, strict=False))
        mask_keys.update(zip(survivors.dropped, secrets[len(indices) :], strict=True))

    def unmasked(index):
        own, vector = keys[index], masked[index].copy()
        secret = masks.exchange_key(mask_keys[own])
        pairs = [
            masks.pair_mask(secret, roster.adverts[key].mask, roster.scope, first=own > key)
            for key in keys
            if key != own
        ]
        masks.apply_masks(vector, [masks.self_mask(seeds[own], roster.scope, add=False), *pairs])
        return vector.view(np.int16).tolist()

    return [unmasked(index) for index in honest], round_.vectors[honest].tolist()


def test_fewer_than_a_third_are_too_few_at_every_size():
    for size in range(MIN_MEMBERS, MAX_MEMBERS + 1):
        assert colluders(size) == max(count for count in range(size) if 3 * count < size)
        assert colluders(size) < enough(size) <= colluders(size) + 2
        assert circle.doses(size, threshold(size) - colluders(size)) == pytest.approx(1)


@pytest.mark.parametrize("size", SIZES)
def test_two_survivor_lists_unmask_everyone_once_enough_members_sign_both(size):
    read, true = unmasked_by_two_lists(size, enough(size))
    assert read == true


@pytest.mark.parametrize("size", SIZES)
def test_with_one_colluder_fewer_the_second_list_is_refused(size):
    with pytest.raises(ProtocolError, match=f"the sum needs {threshold(size)}"):
        unmasked_by_two_lists(size, enough(size) - 1)
