import dataclasses

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from deckg import wire
from deckg.errors import ProtocolError
from deckg.protocol import certificates
from deckg.protocol.certificates import Revocations
from deckg.protocol.tally import Tally
from harness.circles import LanRound, public

CITY = Ed25519PrivateKey.generate()


@pytest.fixture(scope="module")
def lan(pack):
    return LanRound(CITY, pack, size=6, rows=[0, 1])


def refused(tally, reason, revoked=()):
    with pytest.raises(ProtocolError, match=reason):
        tally.verify(public(CITY), revoked)


def test_a_lan_tally_suits_those_whose_minimum_it_meets(lan):
    listing = wire.decode(wire.encode(lan.tally), Tally).verify(public(CITY), ())
    assert (listing.size, listing.signal, listing.suits(6), listing.suits(7)) == (6, 12, True, False)


def test_the_servers_tally_needs_only_the_citys_signature(lan):
    assert Tally.signed(CITY, lan.proof, lan.counts, None).verify(public(CITY), ()).suits(32)


def test_a_device_posing_as_the_server(lan):
    refused(Tally.signed(lan.keys[0], lan.proof, lan.counts, None), "signature")


def test_counts_changed_on_the_way(lan):
    changed = dataclasses.replace(lan.counts, counts=lan.counts.counts - 1)
    refused(replace(lan.tally, counts=wire.encode(changed)), "signature")


def test_a_member_signing_in_the_collectors_place(lan):
    attestation = replace(lan.attestation, collector=lan.certificates[public(lan.keys[1])])
    refused(Tally.signed(lan.keys[1], lan.proof, lan.counts, attestation), "another collector")


def test_one_round_passed_off_as_a_second(lan):
    second = replace(lan.proof, survivors=replace(lan.proof.survivors, scope=bytes(32)))
    refused(Tally.signed(lan.keys[0], second, lan.counts, lan.attestation), "another round")
    refused(
        Tally.signed(lan.keys[0], second, lan.counts, replace(lan.attestation, proof=second)), "signature"
    )


def test_a_circle_of_invented_devices(pack):
    invented = LanRound(Ed25519PrivateKey.generate(), pack)
    real = certificates.for_device(CITY, public(invented.keys[0]), "real")
    for signers, reason in [
        (invented.attestation.certificates, "not issued"),
        ((real, real), "not all certified"),
    ]:
        attestation = replace(invented.attestation, collector=real, certificates=signers)
        refused(replace(invented.tally, attestation=attestation), reason)


@pytest.mark.parametrize(
    ("change", "reason"), [({"variance": 0.0}, "noise"), ({"members": 200}, "cannot have")]
)
def test_a_collector_overstating_its_tally(lan, change, reason):
    refused(
        Tally.signed(lan.keys[0], lan.proof, dataclasses.replace(lan.counts, **change), lan.attestation),
        reason,
    )


def test_revoking_the_collector_or_a_third_of_the_circle_voids_a_tally(lan):
    names = (certificates.identify(one, public(CITY)).name for one in lan.attestation.certificates)
    signers = [name for name in names if name != "d0"]
    lan.tally.verify(public(CITY), signers[:1])
    refused(lan.tally, "revoked", signers[:2])
    refused(lan.tally, "revoked", ["d0"])


def test_an_endorsed_tally_holds_nothing_that_points_to_a_device(lan):
    data = wire.encode(lan.endorsed)
    assert not any(part in data for part in (*lan.certificates, lan.tally.signature))
    listing = wire.decode(data, Tally).verify(public(CITY), ())
    assert (listing.id, listing.suits(6), listing.suits(7)) == (lan.tally.id, True, False)


def test_an_endorsement_that_is_forged_or_moved(lan):
    endorsement = lan.endorsed.endorsement
    own = replace(endorsement, signature=lan.endorsed.endorse(lan.keys[0], Revocations()).signature)
    fewer = wire.encode(dataclasses.replace(lan.counts, counts=lan.counts.counts - 1))
    for change in (
        {"endorsement": own},
        {"endorsement": replace(endorsement, revocations=1)},
        {"endorsement": None, "signature": endorsement.signature},
        {"id": bytes(32)},
        {"counts": fewer},
        {"attestation": lan.attestation},
    ):
        refused(replace(lan.endorsed, **change), "signature")


def test_the_server_endorses_no_tally_of_revoked_devices(lan):
    with pytest.raises(ProtocolError, match="revoked"):
        lan.tally.endorse(CITY, Revocations.signed(CITY, 1, ["d0"]))


@given(position=st.integers(0, 100_000), flip=st.integers(1, 255))
def test_no_damage_changes_what_a_tally_says(lan, position, flip):
    data = bytearray(wire.encode(lan.tally))
    data[position % len(data)] ^= flip
    try:
        tally = wire.decode(bytes(data), Tally)
        listing = tally.verify(public(CITY), ())
    except ProtocolError:
        return
    assert (listing, tally.counts) == (lan.tally.verify(public(CITY), ()), lan.tally.counts)
