import io
import json
import tarfile

import numpy as np
import pytest
from click.testing import CliRunner

from deckg.errors import InputError
from deckg.pack.kinds import TABLE, Role, table_keys
from deckg_server.cli import main
from deckg_server.vocabulary import Concept, Vocabulary, Words
from deckg_server.vocabulary.verdicts import verdict_table


def test_the_shipped_vocabulary_names_kinds_cuisines_and_diets():
    vocabulary = Vocabulary()
    german = vocabulary.words("de")
    assert german["amenity/pub"].names[0] == "Kneipe"
    assert "espresso" in vocabulary.words("en")["amenity/cafe"].terms
    assert german["diet:kosher=yes"].names and german["cuisine=asian"].names == ["Asiatisch"]
    assert vocabulary.concepts["cuisine=thai"] == Concept(False, {"cuisine": "thai"})
    with pytest.raises(InputError, match="no language 'xx'"):
        vocabulary.words("xx")


def test_the_devices_table_is_the_one_that_the_vocabulary_gives():
    assert verdict_table(Vocabulary()) == TABLE.read_bytes(), "run `deckg-server vocabulary` again"


def derive(folder, **languages):
    """From a package in which each language names a pharmacy and a pub."""
    files = {
        "package.json": {"name": "schema", "version": "1"},
        "dist/presets.min.json": {f"amenity/{v}": {"tags": {"amenity": v}} for v in ("pharmacy", "pub")},
        "dist/fields.min.json": {},
    }
    for language, (pharmacy, pub) in {"en": ("Pharmacy", "Pub"), **languages}.items():
        named = {"amenity/pharmacy": {"name": pharmacy}, "amenity/pub": {"name": pub, "terms": "<hint>"}}
        files[f"dist/translations/{language}.min.json"] = {language: {"presets": {"presets": named}}}
    with tarfile.open(folder / "schema.tgz", "w:gz") as archive:
        for name, content in files.items():
            member, data = tarfile.TarInfo(f"package/{name}"), json.dumps(content).encode()
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return run(folder)


def run(folder):
    outputs = ["--out", str(folder / "words.zip"), "--verdicts", str(folder / "kinds.npy")]
    return CliRunner().invoke(main, ["vocabulary", str(folder / "schema.tgz"), *outputs])


def test_a_word_on_which_languages_differ_is_never_ordinary(tmp_path):
    result = derive(tmp_path, aa=("most", "even"), bb=("most", "plain"), cc=("even", "most"), dd=("pub", "x"))
    assert result.exit_code == 0, result.output
    assert Vocabulary(tmp_path / "words.zip").words("bb")["amenity/pub"] == Words(["plain"], [])
    table, words = np.load(tmp_path / "kinds.npy"), np.array(["most", "even", "plain", "pub"])
    assert words[np.isin(table_keys(Role.SENSITIVE_LABEL, words), table)].tolist() == ["most"]
    assert words[np.isin(table_keys(Role.ORDINARY_LABEL, words), table)].tolist() == ["plain", "pub"]


def test_another_file_is_refused(tmp_path):
    (tmp_path / "schema.tgz").write_text("no archive")
    assert "not the tagging schema's npm package" in run(tmp_path).output
