import pytest
from hypothesis import given
from hypothesis import strategies as st

from remembot_memory.text.terms import spellings, terms


def test_stop_words_go_and_the_rest_is_stemmed():
    assert terms("What did my sister's dogs eat while they were running?") == ["sister", "dog", "eat", "run"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("bought", "buying"),
        ("children", "kid"),
        ("Café", "cafe"),
        ("Straße", "STRASSE"),
        ("Łódź", "lodz"),
        ("кошками", "кошка"),
        ("ёлка", "елки"),
        ("والكتاب", "كِتَاب"),
        ("ΓΆΤΕΣ", "γάτα"),
        ("ＩＮＶ－２０４１", "inv2041"),
        ("sister’s", "sisters"),
    ],
)
def test_forms_of_one_word_give_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


def test_an_id_is_kept_whole_and_in_parts():
    assert terms("INV-2041") == ["inv", "2041", "inv2041"]


def test_languages_named_by_a_sign_stay_apart():
    assert terms("C, C++ and C#") == ["c", "c++", "c#"]


def test_vowel_signs_do_not_split_a_word():
    assert len(terms("बिल्ली")) == 1


def test_spellings_lead_back_to_the_words_as_typed():
    assert spellings("Priya's Studies") == {"priya": "Priya", "studi": "Studies"}


@given(st.text(st.characters()))
def test_any_text_gives_terms_that_are_not_blank(text):
    assert all(terms(text))
    assert set(spellings(text)) == set(terms(text))
