import zlib

import numpy as np
import pytest

from deckg.errors import InputError
from deckg.pack.catalogue import entity_keys
from deckg.ranking.weights import read_weights
from deckg_server.fitting import moment


def encode(texts):
    """In place of the sentence encoder: texts are alike if they share words."""
    words = [
        [np.random.default_rng(zlib.crc32(w.encode())).normal(size=64) for w in t.split()] for t in texts
    ]
    vectors = np.array([sum(vectors) for vectors in words])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_the_fit_finds_the_hours_of_generated_residents(built, people, tmp_path, monkeypatch):
    monkeypatch.setattr(moment, "FIRST_VISITS", 100)
    halves = list(people.items())[:20], list(people.items())[20:40]
    cities = [moment.TimedCity("town", built, dict(half)) for half in halves]
    moment.write(moment.fit_moment(cities, encode, print), tmp_path)
    fitted = read_weights(tmp_path)
    assert fitted.moment.rows["always"]["kind_hours"] > 0.5
    assert fitted.discovery == read_weights().discovery

    (usual,) = 8 + entity_keys(["Nightlife > Pub"]) % 13  # as `generate_residents` has it
    pub = fitted.patterns.kinds({0: "Nightlife > Pub"}, 1)
    assert 4 + np.argmax([fitted.patterns.at(hour)[pub] for hour in range(24)]) == pytest.approx(usual, abs=2)


def test_one_city_is_too_few(built, people):
    with pytest.raises(InputError, match="at least two cities"):
        moment.fit_moment([moment.TimedCity("town", built, people)], encode, print)
