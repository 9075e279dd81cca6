import pytest

from remembot_memory.text.words import find_quote


@pytest.mark.parametrize(
    ("quote", "text", "span"),
    [
        ("i'm  ALLERGIC to peanuts.", "Well, I’m allergic\nto peanuts, sadly", "I’m allergic\nto peanuts"),
        ('"I use C++"', "I use C++ daily", "I use C++"),
        ("住在北京", "我住在北京。", "住在北京"),
        ("allergic to pea", "allergic to peanuts", None),
        ("I can", "I can't swim", None),
        ("it costs 4", "it costs 4.50", None),
        (" . ", "a . b", None),
    ],
)
def test_a_quote_is_found_as_whole_words_in_the_texts_own_spelling(quote, text, span):
    assert find_quote(quote, text) == span
