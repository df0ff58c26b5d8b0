import pytest
from hypothesis import given
from hypothesis import strategies as st

from deckg.text import fold, tidy, words


@pytest.mark.parametrize(
    ("one", "other"),
    [("CAFÉ", "cafe"), ("Cafe\u0301", "café"), ("Straße", "STRASSE"), ("Łódź", "lodz"), ("ＢＡＲ", "bar")],
)
def test_case_and_accents_fold_away(one, other):
    assert fold(one) == fold(other)


def test_marks_that_are_letters_stay():
    assert fold("パン") != fold("ハン")
    assert words("किताब घर") == ["किताब", "घर"]


def test_words_split_at_punctuation_but_not_at_apostrophes():
    assert words("McDonald’s drive_thru (Kamppi)") == ["mcdonalds", "drive", "thru", "kamppi"]


@given(st.text())
def test_tidy_text_is_one_line_without_escapes(text):
    assert not set(tidy(text)) & set("\n\r\0\x1b\x9b\u2028")


def test_a_pile_of_accents_is_not_sorted_whole():
    """Sorting this one would take hours."""
    pile = "a" + "\u0301" * 1_000_000 + "\u0316" * 1_000_000
    assert fold(tidy(pile)) == "a"
