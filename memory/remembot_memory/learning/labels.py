"""The headings and labels in front of an imported item, as in "Health: Allergies: peanuts", and whom they are about."""

import re
from functools import lru_cache

from remembot_memory.learning.english.describe import is_a_constraint
from remembot_memory.text.dates import MONTHS, WEEKDAYS
from remembot_memory.text.lexicon import GIVEN_NAMES, PEOPLE, PETS
from remembot_memory.text.words import FUNCTION_WORDS, word_set

LONGEST_LABEL = 200
_TITLE_WORDS = word_set("""
    fact facts note notes memory memories list lists profile user human md long term saved general misc basics info
    information details context overview summary export exported generated chatgpt remembot assistant
""")
"""A heading made of these, such as "My notes", says nothing about what is under it."""

# Subjects under which people sort what is true of themselves. "Goals" and "Past" are not: they change the meaning.
_TOPICS = _TITLE_WORDS | word_set("""
    personal identity name background basic core key important critical current status life lifestyle health medical
    condition conditions medication medications meds allergy allergies allergens intolerance intolerances severe diet
    dietary food foods drink drinks restriction restrictions requirements needs constraint constraints accessibility
    preference preferences communication style tone habits routine hobbies interests work job career professional
    education home location languages self mind top gesundheit salud santé saúde
    drug drugs reaction reactions emergency alert warning safety known
""")
_OTHERS = PEOPLE | PETS | word_set("family people children contact guest team patient customer")
_THE_AUTHOR = word_set("i me my we our")
_PLAIN = (FUNCTION_WORDS - word_set("he her him his she their them they not no was were before would if")) | _THE_AUTHOR
_KNOWN = _TOPICS | _PLAIN
_CALENDAR = frozenset(name[:length] for name in (*MONTHS, *WEEKDAYS) for length in (3, None))
_WORD = re.compile(r"[^\W\d_]+")
_DIGIT = re.compile(r"\d")
_POSSESSIVE = re.compile(r"(?i)(?<!user)(?<=\w)['’]s\b")
_LABEL = re.compile(rf"((?:[^\n()]|\([^\n()]{{0,60}}\)){{1,{LONGEST_LABEL}}}?): ")
_OF_ITS_AUTHOR = re.compile(r"(?i)(?:i|my|we|our|(?:the )?user|allergic to|(?:lives|works|based) (?:in|at|for|as))\b")
_MOST_LABELS = 8
_CACHED_TEXTS = 10_000
"""Each fact is compared with dozens of others."""
_WORDS_IN_A_CLAUSE = 3


def labelled(labels: tuple[str, ...], words: str) -> str:
    """Join labels and words into one text, such as "Health: Allergies: peanuts"."""
    return ": ".join((*labels, words))


def is_a_title(label: str) -> bool:
    """Whether a label only names the file, as "My notes" does."""
    words = set(_WORD.findall(label.lower()))
    return words <= _TITLE_WORDS | _PLAIN and not words.isdisjoint(_TITLE_WORDS | {"about", "things"})


def is_a_topic(label: str) -> bool:
    """Whether a label only groups the author's own facts, by subject or by day."""
    known = _CALENDAR if _DIGIT.search(label) else _KNOWN
    return set(_WORD.findall(label.lower())) <= known


def names_someone(text: str) -> bool:
    words = {form for word in _WORD.findall(text.lower()) for form in (word, word.removesuffix("s"))}
    return not (words.isdisjoint(_OTHERS) and words.isdisjoint(GIVEN_NAMES)) or bool(_POSSESSIVE.search(text))


def is_about_its_author(text: str) -> bool:
    """Whether none of a text's labels points to someone else. An unknown word may be a name, so it gives False."""
    labels: list[str] = []
    while len(labels) < _MOST_LABELS and (found := _LABEL.match(text)):
        labels.append(found[1])
        text = text[found.end() :]
    if _THE_AUTHOR.intersection(_WORD.findall(text[:LONGEST_LABEL].lower())[:1]):
        return GIVEN_NAMES.isdisjoint(_WORD.findall(" ".join(labels).lower()))
    return all(is_a_topic(label) or _is_the_authors(label) for label in labels)


def without_topics(text: str) -> str:
    """Remove the topic from "Home: I live in Porto". In "Allergies: peanuts" the label is needed, and stays."""
    return _split(text)[2]


def comparable_words(one: str, other: str) -> tuple[str, str]:
    """Two facts without their topics and days, unless the topics or days are what makes them different."""
    (day, topics, words), (other_day, other_topics, other_words) = _split(one), _split(other)
    other_subject = topics and other_topics and topics != other_topics
    other_occasion = day and other_day and day != other_day and words == other_words
    return (one, other) if other_subject or other_occasion else (words, other_words)


@lru_cache(maxsize=_CACHED_TEXTS)
def _split(text: str) -> tuple[str, str, str]:
    """Split a labelled text into its day, its topics and its sentence."""
    day, topics, rest = "", "", text
    for _ in range(_MOST_LABELS):
        if not ((found := _LABEL.match(rest)) and is_a_topic(label := found[1])):
            break
        day, topics = (label, topics) if _DIGIT.search(label) else (day, topics + label.lower())
        if _OF_ITS_AUTHOR.match(rest := rest[found.end() :]):
            return day, topics, rest
    return "", "", text


def _is_the_authors(label: str) -> bool:
    """Whether a label is about the author. "Foods I love" and "Asthma" are, and "Notes on Zebulon" is not."""
    words = _WORD.findall(label)
    named = any(word[0].isupper() and word.lower() not in _KNOWN for word in words[1:])
    of_theirs = any(word.lower() in _TOPICS | _THE_AUTHOR for word in words)
    is_a_clause = len(words) >= _WORDS_IN_A_CLAUSE
    return (of_theirs or is_a_constraint(label) or is_a_clause) and not named and not names_someone(label)
