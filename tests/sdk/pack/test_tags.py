from dataclasses import replace

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg.errors import PackError
from deckg.pack.format import seal, unseal
from deckg.pack.tags import Tags
from deckg.pack.texts import Texts


def offered(pack, **fields):
    changed = replace(pack, catalogue=replace(pack.catalogue, **fields))
    return unseal(seal(changed, Ed25519PrivateKey.generate())).open().catalogue


def test_the_device_finds_a_sensitive_tag_that_the_operator_did_not_mark(pack):
    labels = [label.replace("tag:Wi-Fi", "tag:Pharmacy") for label in pack.catalogue.attributes]
    catalogue = offered(pack, attributes=Texts.of(labels))
    tagged = np.array(["Pharmacy" in catalogue.place(row).tags for row in range(len(catalogue))])
    assert tagged.any()
    assert np.array_equal(catalogue.sensitive, pack.catalogue.sensitive | tagged)
    assert catalogue.withheld[tagged].all()


def test_amounts_are_summed_over_each_places_tags():
    tags = Tags(np.array([0, 2, 2, 3], np.int32), np.array([1, 2, 2], np.int32))
    assert tags.sums(np.array([9, 1, 10], np.float32)).tolist() == [11, 0, 10]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda tags: Tags(tags.offsets[:-1], tags.attributes),
        lambda tags: Tags(tags.offsets[::-1], tags.attributes),
        lambda tags: Tags(tags.offsets + 1, tags.attributes),
        lambda tags: Tags(tags.offsets, tags.attributes[1:]),
        lambda tags: Tags(tags.offsets, tags.attributes + 10**6),
        lambda tags: Tags(tags.offsets, tags.attributes * 0),
        lambda tags: Tags(tags.offsets, tags.attributes * 0 + 1),
        lambda tags: Tags(tags.offsets, tags.attributes.astype(np.float32)),
    ],
)
def test_damaged_tags_are_refused(pack, spoil):
    with pytest.raises(PackError, match="tag"):
        offered(pack, tags=spoil(pack.catalogue.tags))


@pytest.mark.parametrize("website", ["javascript:alert(1)", "https://a\x1b[2J", "https://" + "a" * 20_000])
def test_a_website_that_an_app_must_not_link_to_is_refused(pack, website):
    with pytest.raises(PackError):
        offered(pack, websites=Texts.of([website] * len(pack.catalogue)))
