import zlib
from dataclasses import replace
from importlib.resources import files

import msgspec
import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from deckg import wire
from deckg.errors import PackError
from deckg.pack import format as packs
from deckg.pack.format import MAGIC, seal, unseal
from deckg.pack.subgraph import read_subgraph
from deckg.pack.texts import Texts

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))


@pytest.fixture(scope="module")
def sealed(pack):
    return seal(pack, KEY)


def signed(contents):
    """A pack that the operator really signed, whatever is in it."""
    body = memoryview(zlib.compress(contents))
    signature = wire.sign(KEY, "pack", packs._digest(2, 1, body))
    return MAGIC + wire.encode(packs.Envelope(2, 1, KEY.public_key().public_bytes_raw(), signature, body))


def test_a_pack_comes_back_whole(pack, sealed):
    assert wire.encode(unseal(sealed).open()) == wire.encode(pack)


@given(st.data())
def test_any_changed_byte_or_cut_is_refused(sealed, data):
    at = data.draw(st.integers(0, 200) | st.integers(0, len(sealed) - 1))
    flipped = sealed[:at] + bytes([sealed[at] ^ data.draw(st.integers(1, 255))]) + sealed[at + 1 :]
    for damaged in (flipped, sealed[:at]):
        with pytest.raises(PackError):
            unseal(damaged)


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(PackError, match=r"format 3.*upgrade"):
        unseal(MAGIC + wire.encode({"format": 3, "anything": "else"}))


def test_a_pack_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(packs, "MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(PackError, match="over 1 MiB"):
        unseal(signed(bytes(2 << 20))).open()


@pytest.mark.parametrize(
    ("field", "spoil"),
    [
        ("edges", lambda edges: edges + 10**6),
        ("prominence", lambda values: values * np.nan),
        ("keys", lambda keys: keys[::-1]),
        ("lat", lambda lat: lat[1:]),
        ("lat", lambda lat: lat * np.nan),
        ("lon", lambda lon: lon.astype(np.int32)),
        ("ids", lambda ids: Texts.of(f"{place_id}-again" for place_id in ids)),
        ("ids", lambda ids: Texts.of(list(ids)[::-1])),
        ("names", lambda names: Texts.of(["long" * 9999, *list(names)[1:]])),
        ("zone", lambda zone: "../../etc/passwd"),
    ],
)
def test_signed_nonsense_is_refused(pack, field, spoil):
    raw = msgspec.msgpack.decode(wire.encode(pack))
    raw["catalogue"][field] = spoil(getattr(pack.catalogue, field))
    with pytest.raises(PackError, match="damaged"):
        unseal(signed(wire.encode(raw))).open()


def test_a_place_is_found_by_the_name_that_is_shown(pack):
    raw = msgspec.msgpack.decode(wire.encode(pack))
    raw["catalogue"]["search_names"] = Texts.of(["clinic"] * len(pack.catalogue))
    opened = unseal(signed(wire.encode(raw))).open()
    assert list(opened.catalogue.search_names) == list(pack.catalogue.search_names)


def test_foreign_and_older_packs_change_nothing(device, city, pack, tmp_path):
    def install(version, key):
        (tmp_path / "offered").write_bytes(seal(replace(pack, version=version), key))
        device.install(tmp_path / "offered")

    install(3, city.key())
    with pytest.raises(PackError, match="older"):
        install(2, city.key())
    with pytest.raises(PackError, match="another city"):
        install(4, KEY)
    assert device.status().pack_version == 3


def test_a_damaged_pack_file_can_be_installed_over(device, city, tmp_path):
    (tmp_path / "home" / "city.pack").write_bytes(b"worn out")
    with pytest.raises(PackError):
        device.recommend()
    device.install(city.pack_path)
    assert len(device.recommend(3)) == 3


def test_a_subgraph_must_be_one(pack):
    for model in (b"\x00\x01", files("deckg").joinpath("models/rank.onnx").read_bytes(), bytes(2 << 20)):
        with pytest.raises(PackError):
            read_subgraph(model)


@given(st.lists(st.text("abé\n", max_size=5)))
def test_texts_behave_like_a_list(strings):
    texts = Texts.of(strings)
    assert list(texts) == [texts[i] for i in range(len(texts))] == strings
