import numpy as np
import pytest
from msgspec.structs import replace

from deckg import wire
from deckg.errors import PrivacyError, ProtocolError
from deckg.protocol.private_sum import Member, Proof, Step, masks
from deckg.protocol.private_sum.messages import SEALED_BYTES, Answer, Delivery, Roster, Survivors, digest
from tests.sdk.protocol.private_sum.rounds import CONTEXT, Round


def refused(round_, question, reason, index=0):
    """The member, just restarted, refuses `question` and is unchanged by it."""
    before = round_.members[index].to_bytes()
    round_.members[index] = Member.from_bytes(before, round_.identities[index])
    with pytest.raises(ProtocolError, match=reason):
        round_.answer(index, question)
    assert round_.members[index].to_bytes() == before


def at_share(**options):
    round_ = Round(**options).until(Step.SHARE)
    return round_, round_.question(Roster).adverts


def at(step, kind):
    round_ = Round().until(step)
    return round_, round_.question(kind)


def without_last(survivors):
    return replace(survivors, members=survivors.members[:-1], dropped=survivors.members[-1:])


def test_a_circle_below_the_members_minimum():
    round_, adverts = at_share(minimum=6)
    refused(round_, Roster(adverts[:5]), "below our minimum")


def test_a_roster_padded_with_repeats():
    round_, adverts = at_share(minimum=6)
    refused(round_, Roster(adverts[:5] + adverts[4:5]), "repeats")


def test_a_roster_padded_with_strangers():
    round_, adverts = at_share()
    stranger = Round().until(Step.SHARE).question(Roster).adverts[0]
    refused(round_, Roster(tuple(sorted((*adverts, stranger), key=lambda a: a.member))), "do not trust")


def test_a_roster_without_the_member():
    round_, adverts = at_share()
    refused(round_, Roster(adverts[1:]), "lacks our own")


def test_keys_swapped_for_the_collectors_own():
    round_, adverts = at_share()
    refused(round_, Roster((*adverts[:5], replace(adverts[5], body=adverts[4].body))), "signature")


@pytest.mark.parametrize(
    "change", [{"round_id": b"old"}, {"purpose": "other"}, {"length": 6}, {"bits": 32}, {"everyone": True}]
)
def test_an_advert_replayed_from_another_sum(change):
    round_, adverts = at_share()
    other = wire.decode(Member(replace(CONTEXT, **change), round_.identities[5]).advertise(), Answer)
    refused(round_, Roster((*adverts[:5], other)), "signature")


def test_a_restart_with_fewer_members():
    round_, adverts = at_share()
    round_.answer(0)
    refused(round_, Roster(adverts[:5]), "second, different roster")


def test_different_rosters_for_different_members():
    round_, adverts = at_share()
    elsewhere = wire.decode(round_.answer(1, Roster(adverts[:5])), Answer).body[:SEALED_BYTES]
    delivery = round_.until(Step.MASK, silent={1}).question(Delivery)
    sealed = delivery.sealed[:SEALED_BYTES] + elsewhere + delivery.sealed[SEALED_BYTES:]
    refused(round_, Delivery(tuple(round_.keys), sealed), "another member or roster")


def test_shares_withheld_to_thin_the_masks():
    round_, delivery = at(Step.MASK, Delivery)
    refused(round_, Delivery(delivery.senders[:3], delivery.sealed[: 3 * SEALED_BYTES]), "needs 4")


def test_one_share_passed_off_as_many():
    round_, delivery = at(Step.MASK, Delivery)
    refused(round_, Delivery(delivery.senders[:1] * 4, delivery.sealed[:SEALED_BYTES] * 4), "distinct")


def test_shares_meant_for_another_member():
    round_ = Round().until(Step.MASK)
    refused(round_, round_.question(Delivery, index=1), "another member")


def test_the_input_asked_for_again_under_fewer_masks():
    round_, delivery = at(Step.MASK, Delivery)
    round_.answer(0)
    refused(round_, Delivery(delivery.senders[:5], delivery.sealed[: 5 * SEALED_BYTES]), "second, different")


def test_a_second_input_under_the_same_masks():
    round_ = Round().until(Step.MASK)
    round_.answer(0)
    round_.vectors[0, 0] += 1
    with pytest.raises(PrivacyError):
        round_.answer(0)


def test_too_few_survivors():
    round_, survivors = at(Step.CONFIRM, Survivors)
    refused(
        round_, replace(survivors, members=survivors.members[:3], dropped=survivors.members[3:]), "needs 4"
    )


def test_survivors_padded_with_repeats():
    round_, survivors = at(Step.CONFIRM, Survivors)
    refused(
        round_, replace(survivors, members=survivors.members[:1] * 4, dropped=survivors.members[1:]), "match"
    )


def test_a_member_listed_as_both_survivor_and_drop_out():
    round_, survivors = at(Step.CONFIRM, Survivors)
    refused(round_, replace(survivors, dropped=survivors.members[-1:]), "does not match")


def test_a_survivor_that_never_shared():
    round_ = Round().until(Step.SHARE).until(Step.CONFIRM, silent={5})
    refused(round_, replace(round_.question(Survivors), members=tuple(round_.keys)), "does not match")


def test_a_member_told_that_it_dropped_out():
    round_, survivors = at(Step.CONFIRM, Survivors)
    refused(round_, without_last(survivors), "calls us a drop-out", index=5)


def test_a_second_survivor_list():
    round_, survivors = at(Step.CONFIRM, Survivors)
    round_.answer(0)
    refused(round_, without_last(survivors), "second, different survivor list")


def test_different_survivor_lists_for_different_members():
    round_, survivors = at(Step.CONFIRM, Survivors)
    lie = without_last(survivors)
    told_the_lie = wire.decode(round_.answer(0, lie), Answer)
    honest = round_.until(Step.UNMASK, silent={0}).collector.proof().signatures
    refused(round_, Proof(lie, {**honest, told_the_lie.member: told_the_lie.signature}), "signature")


def test_unmasking_with_too_few_signatures():
    round_, proof = at(Step.UNMASK, Proof)
    proof.signatures.popitem()
    refused(round_, proof, "needs 4")


def test_unmasking_with_an_understated_size():
    round_, proof = at(Step.UNMASK, Proof)
    refused(round_, replace(proof, survivors=replace(proof.survivors, size=3)), "signature")


def test_unmasking_with_signatures_from_outside_the_list():
    round_, proof = at(Step.UNMASK, Proof)
    refused(round_, replace(proof, signatures=at(Step.UNMASK, Proof)[1].signatures), "not on it")


def test_unmasking_with_the_proof_of_another_round():
    round_ = Round().until(Step.CONFIRM).until(Step.UNMASK, silent={0})
    refused(round_, at(Step.UNMASK, Proof)[1], "does not match")


def test_a_second_unmasking_even_with_a_valid_proof():
    round_, proof = at(Step.UNMASK, Proof)
    round_.answer(0)
    lie = without_last(proof.survivors)
    answers = [Answer.signed(key, lie.scope, Step.CONFIRM, digest(lie)) for key in round_.identities[1:5]]
    refused(round_, Proof(lie, {a.member: a.signature for a in answers}), "second, different survivor list")


def test_an_input_kept_back_as_a_false_drop_out_stays_under_its_self_mask():
    round_ = Round().until(Step.MASK)
    kept = np.frombuffer(wire.decode(round_.answer(5), Answer).body, np.uint16).copy()
    round_.until(Step.DONE, silent={5})
    victim, circle = round_.members[5], round_.collector._circle
    revealed_key, hidden_seed = victim._secrets
    own = masks.exchange_key(revealed_key)
    masks.apply_masks(
        kept,
        [masks.pair_mask(own, circle.adverts[key].mask, circle.scope, first=True) for key in round_.keys[:5]],
    )
    assert not np.array_equal(kept.view(np.int16), round_.vectors[5])
    masks.apply_masks(kept, [masks.self_mask(hidden_seed, circle.scope, add=False)])
    assert np.array_equal(kept.view(np.int16), round_.vectors[5])
