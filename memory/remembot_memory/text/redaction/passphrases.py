"""Tells a password of plain words from a remark about a password.

A remark is made of a language's commonest words and of words about passwords, and often opens with a verb or an
adjective. A passphrase is made mostly of other words, which this module calls concrete. The rules read a string with
one character for each token: `c` for a concrete word, `i` for a word with the ending of a verb or an adjective, `-` for
a common word, and `?` for anything else.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from remembot_memory.text.redaction import shapes, words
from remembot_memory.text.redaction.tokens import Span, Token
from remembot_memory.text.redaction.words import UNSPACED, Label

_MOST_WORDS = 24
_PLAIN = re.compile(rf"[^\W\d{UNSPACED}]+(?:['.-][^\W\d]+)*!*")
# Chinese and Japanese sentences have no spaces, so several short tokens in a row are a list of words.
_LISTED = re.compile("[\u3400-\u9fff]{2,3}|[\u3040-\u30ff]{2,5}")
_COMMON = (words.COMMON | words.EVERYDAY | words.TOPICS | words.USES | words.USERS) - (words.AS - words.OF)
_AFTER_A_VALUE = (words.OF | words.FILLERS) - words.DETERMINERS
# A message may go on with no comma, so a passphrase ends where several common words, or other text, follow it.
_EXTENT = re.compile(r"[ci]{4,}(?=--)|[^?]{3,}c(?=\?)|-*[^-].*?[^-](?=---)|.*")
# `d` is a determiner, after which nouns often come in a row: "the smart tv remote control". `j` is four concrete words
# joined by hyphens.
_RUN = re.compile(r"(?<![cd])(?:c{4,}|cicc+|ccic+)|(?<=,)ccc(?=,)|j")


def at_start(label: Label, tokens: Sequence[Token], *, fewest: int) -> list[Token]:
    """The passphrase that `tokens` start with, if they start with one of `fewest` words or more."""
    clause = list(takewhile(_continues_a_phrase, tokens[:_MOST_WORDS]))
    if label.group not in words.PASSWORD_GROUPS or not clause:
        return []
    classes = "".join(_class(label, token) for token in clause)
    phrase = clause[: len(_EXTENT.findall(classes)[0])]
    # "With" and "four" lead to "spaces" and "words", and are no part of the passphrase.
    is_cut = any(token.word in words.SPELLING for token in tokens[len(clause) :][:1])
    while len(phrase) > 1 and phrase[-1].word in (words.COMMON if is_cut else _AFTER_A_VALUE):
        phrase.pop()
    first, rest = clause[0], [token.word for token in clause[1:]]
    if first.word in words.OF or not _PLAIN.fullmatch(first.word) or shapes.is_variable(first.text):
        return []
    if len(phrase) < fewest or not _is_passphrase(classes[: len(phrase)]):
        # "X for now" goes on to say something about a password of one word.
        goes_on = len(rest) > 1 and rest[0] in _AFTER_A_VALUE and words.UNITS.isdisjoint(rest)
        phrase = [first] if goes_on and fewest == 1 and classes[0] == "c" else []
    value = " ".join(token.text for token in phrase)
    return [] if len(value) < 3 or shapes.is_stand_in(value) else phrase


def anywhere(label: Label, tokens: Sequence[Token]) -> Iterator[Span]:
    """Four concrete words in a row, or three between commas, which a sentence seldom has."""
    for run in _RUN.finditer("".join(_class_in_a_sentence(label, token) for token in tokens)):
        yield tokens[run.start()].start, tokens[run.end() - 1].end


def _continues_a_phrase(token: Token) -> bool:
    return not (token.ends_clause or token.kind == "aside" or token.word in words.SPELLING)


def _is_passphrase(classes: str) -> bool:
    """Half of the words must be concrete. In a phrase of fewer than four, the first and the last must be."""
    if "?" in classes or classes.count("c") < len(classes) // 2:
        return False
    if len(classes) < 4:
        return classes[0] == classes[-1] == "c"
    return bool(re.fullmatch("c.*|[ci]+|-c[ci]*(?:-[ci]+)?", classes))


def _class(label: Label, token: Token) -> str:
    word = token.word
    if word in _COMMON or shapes.is_term(word) or token.text in words.PASSWORD:
        return "-"
    if not (_PLAIN.fullmatch(word) or word.isdecimal()):
        return "?"
    return "i" if token.text.islower() and word[2:].endswith(label.endings) else "c"


def _class_in_a_sentence(label: Label, token: Token) -> str:
    """Stricter than `_class`, since any sentence may have names, numbers and plurals."""
    if token.kind == "comma":
        return ","
    if token.word in words.DETERMINERS and token.word not in words.TO:
        return "d"
    if _LISTED.fullmatch(token.word) and token.word not in _COMMON:
        return "c"
    if _PLAIN.fullmatch(token.word) and sum(part not in _COMMON for part in token.word.split("-")) >= 4:
        return "j"
    if not token.text.islower():
        return "?"
    kind = _class(label, token)
    return "i" if token.word in words.TOPICS or (kind == "c" and token.word.endswith("s")) else kind
