from dataclasses import replace
from string import ascii_lowercase

import pytest

from deckg.errors import InputError
from deckg_server.build_options import BuildOptions
from deckg_server.simulation.town import generate_town
from deckg_server.vocabulary.languages import city_phrasebook, find_languages
from deckg_server.vocabulary.needs import read_translations
from deckg_server.vocabulary.senses import everyday_needs
from deckg_server.vocabulary.table import Vocabulary

EVERY_CODE = {first + second for first in ascii_lowercase for second in ascii_lowercase}


def test_languages_come_from_the_country_and_from_the_names():
    town = generate_town(60)
    german = [f"{kind} Müller" for kind in ("Bäckerei", "Apotheke", "Metzgerei", "Friseur")] * 15
    assert find_languages(town, "") == find_languages(town, "US") == []
    assert find_languages(town, "FI") == ["fi", "sv"]
    assert find_languages(replace(town, names=german), "IT") == ["it", "de"]


def test_a_language_brings_its_regional_forms_and_english_takes_no_room():
    assert "acougue" in set(city_phrasebook(["pt"]).phrases)  # a butcher, in Brazil
    assert city_phrasebook(["en"]) is None


def test_each_translation_is_of_a_need_and_into_a_known_language():
    languages = {language.partition("-")[0] for language in Vocabulary().languages}
    assert list(read_translations(languages)) == list(read_translations(EVERY_CODE))
    assert {phrase for phrase, _ in read_translations(languages)} <= everyday_needs().keys()


def test_an_unknown_language_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"no language 'finnish'.* fi,"):
        BuildOptions(languages=("finnish",))
