from contextlib import suppress

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from deckg.errors import InputError, LinkError, ProtocolError
from deckg.protocol import certificates
from deckg.protocol.link import Address, Link, fingerprint, spell
from deckg.protocol.pairing import Handshake

CITY = Ed25519PrivateKey.from_private_bytes(bytes(32))
CITY_KEY = CITY.public_key().public_bytes_raw()
KEY = Ed25519PrivateKey.from_private_bytes(b"d" * 32).public_key().public_bytes_raw()
CERTIFICATE = certificates.for_device(CITY, KEY, "lusab-tirog")

links = st.builds(
    Link,
    st.builds(Address, st.sampled_from(["127.0.0.1", "::1", "guide.example"]), st.integers(1, 65535)),
    st.binary().map(fingerprint),
    st.binary(min_size=20, max_size=20).map(spell),
)


@given(links)
def test_a_link_survives_mail_and_capitals(link):
    text = str(link)
    assert Link.parse(text) == Link.parse(f" <{text[:40]}\r\n{text[40:].upper()}>\n") == link


@given(links, st.integers(0, 120), st.text(max_size=5))
def test_a_mangled_link_parses_or_gets_a_link_error(link, at, noise):
    with suppress(LinkError):
        mangled = Link.parse(str(link)[:at] + noise + str(link)[at + 1 :])
        assert Link.parse(str(mangled)) == mangled


@pytest.mark.parametrize(
    "text", ["", "pi", "pi:0", "pi:99999", "http://pi:80", "a b:1", "https://pi/path", "a..b:1"]
)
def test_bad_addresses_are_refused(text):
    with pytest.raises(InputError):
        Address.parse(text)


def test_a_certificate_names_its_device_whatever_the_clock_says():
    assert certificates.identify(CERTIFICATE, CITY_KEY) == certificates.Identity(
        "lusab-tirog", KEY, CERTIFICATE
    )
    parsed = x509.load_der_x509_certificate(CERTIFICATE)
    assert (parsed.not_valid_before_utc.year, parsed.not_valid_after_utc.year) == (1970, 9999)


def test_only_the_citys_device_certificates_identify_a_device():
    by_the_fleet = certificates.for_device(certificates.fleet_key(CITY), KEY, "lusab-tirog")
    servers = certificates.throwaway(CITY, certificates.SERVER_NAME)[1]
    for certificate in (by_the_fleet, servers, certificates.authority(CITY), b""):
        with pytest.raises(ProtocolError):
            certificates.identify(certificate, CITY_KEY)


@given(st.integers(0, len(CERTIFICATE) - 1), st.integers(1, 255))
def test_a_tampered_certificate_names_nobody_else(at, flip):
    tampered = bytearray(CERTIFICATE)
    tampered[at] ^= flip
    with suppress(ProtocolError):
        device = certificates.identify(bytes(tampered), CITY_KEY)
        assert (device.name, device.key) == ("lusab-tirog", KEY)


@pytest.mark.parametrize(
    ("code", "seen_asker", "agree"),
    [("123456", b"A", True), ("123457", b"A", False), ("123456", b"relay", False)],
)
def test_pairing_needs_the_same_code_and_the_same_certificates(code, seen_asker, agree):
    asker = Handshake("123-456", b"A", b"B", asking=True)
    offerer = Handshake(code, seen_asker, b"B", asking=False)
    proofs = asker.finish(offerer.message), offerer.finish(asker.message)
    assert offerer.accepts(proofs[0]) == asker.accepts(proofs[1]) == (asker.id == offerer.id) == agree


@pytest.mark.parametrize("message", [b"", b"A", b"B" + bytes(32), b"A" + bytes(32), b"A" + b"\xff" * 4000])
def test_a_malformed_pairing_message_is_refused(message):
    with pytest.raises(ProtocolError):
        Handshake("123456", b"A", b"B", asking=False).finish(message)


def test_a_root_with_the_citys_key_must_bear_its_signature():
    """Or whoever answers a first contact could hand out one that expires."""
    root = certificates.authority(CITY)
    assert certificates.public_key(root) == CITY_KEY
    with pytest.raises(ProtocolError, match="not issued"):
        certificates.public_key(root.replace(b"99991231", b"20501231"))
