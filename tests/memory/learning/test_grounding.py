import pytest

from remembot_memory.learning.verify import find_quote, ground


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


@pytest.mark.parametrize(
    ("statement", "quote"),
    [
        ("I live in Berlin", "I just moved to Berlin"),
        ("User is allergic to peanuts", "can you remember that I'm allergic to peanuts?"),
        ("The user's daughter is 4", "my daughter is four and my son is 7"),
        ("Ana is a nurse", "my sister Ana is a nurse"),
        ("Prefers short answers", "I prefer short answers"),
        ("My dog is called Rex", "I have a dog named Rex"),
        ("Ich wohne in Graz", "Übrigens, ich wohne in Graz"),
    ],
)
def test_a_statement_that_its_quote_bears_out_stands(statement, quote):
    assert ground(statement, quote) == statement


@pytest.mark.parametrize(
    ("statement", "quote"),
    [
        ("I live in Munich", "I live in Berlin"),
        ("I have 3 cats", "I have 30 cats"),
        ("My daughter is 7", "my daughter is 4 and my son is 7"),
        ("I live in Paris", "I live in Berlin and my sister lives in Paris"),
        ("I am vegan", "my sister is vegan"),
        ("I am vegan", "Ana is vegan"),
        ("I am vegan", "I am not vegan"),
        ("I am a spy", "I am a spy lol"),
        ("I like coffee, not tea", "I like tea, not coffee"),
        ("Ben reports to Ana", "Ana reports to Ben"),
        ("I'm flying from Rome", "I'm flying to Rome"),
        ("I live in Rome", "I used to live in Rome"),
        ("I live in Rome", "Do I live in Rome?"),
        ("I am a doctor", "I am seeing a doctor"),
        ("I have a dog", "I want a dog"),
        ("I love dogs", "I live in Berlin"),
        ("Ich esse Fleisch", "Ich esse kein Fleisch"),
        ("Como carne", "No como carne"),
        ("Я ем мясо", "Я не ем мясо"),
        ("我吃肉", "我不吃肉"),
        ("", "I have a cat"),
    ],
)
def test_a_statement_that_strays_gives_way_to_its_quote(statement, quote):
    assert ground(statement, quote) == quote
