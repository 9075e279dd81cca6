"""The terms of a text: what keyword search matches on, in any script."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import snowballstemmer

from remembot_memory.search.stopwords import BASE_FORMS, STOP_WORDS, UNSPACED_STOP_WORDS

LONGEST_WORD = 64

# `\w` leaves out combining marks, which are the vowels of many scripts.
_MARKS = "".join(chr(code) for code in range(0x300, 0x1E00) if unicodedata.category(chr(code)) in ("Mn", "Mc"))
_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002fa1f"
_HANGUL = "\uac00-\ud7a3"
_UNSPACED = f"{_HAN}{_HANGUL}\u3041-\u30fa\u30fc\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"
_PIECE = rf"(?:[^\W_{_UNSPACED}][{_MARKS}]*)+"
_WORD = re.compile(rf"[{_UNSPACED}]+|{_PIECE}(?:['’_./-]{_PIECE})*(?:\+\+|#)?")
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+(?:['_./-][A-Za-z0-9]+)*(?:\+\+|#)?")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_STANDS_ALONE = re.compile(f"[{_HAN}]")
_IS_HANGUL = re.compile(f"[{_HANGUL}]")
_UNSPACED_STOP = re.compile("|".join(UNSPACED_STOP_WORDS))
_LETTER = re.compile(f".[{_MARKS}]*")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$")
_PARTS = re.compile(r"\d+|[^\d'_./-]+")
_ACCENTS = re.compile("(?<![иИ])[\u0300-\u036f]|[\u0591-\u05c7\u0640\u064b-\u065f\u0670]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
_ARABIC_ARTICLE = re.compile("^(?:[وفبك]?ال|لل)(?=...)")

_LANGUAGES = {
    "LATIN": "english",
    "CYRILLIC": "russian",
    "ARABIC": "arabic",
    "GREEK": "greek",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
    "ARMENIAN": "armenian",
}
_STEMMERS = {script: snowballstemmer.stemmer(language) for script, language in _LANGUAGES.items()}
_stemming = threading.Lock()  # A stemmer keeps its state between calls.


def terms(text: str) -> list[str]:
    """Stems without stop words, in order. A script with no spaces gives pairs of letters."""
    return [term for word in _words(text) for term in _terms_of(word)]


def spellings(text: str) -> dict[str, str]:
    """Each term of the text, with the word that it first came from."""
    found: dict[str, str] = {}
    for word in _words(text):
        for term in _terms_of(word):
            found.setdefault(term, term if _IS_UNSPACED.match(word) else _CLITIC.sub("", word.replace("’", "'")))
    return found


def _words(text: str) -> list[str]:
    return _ASCII_WORD.findall(text) if text.isascii() else _WORD.findall(unicodedata.normalize("NFKC", text))


def _terms_of(word: str) -> tuple[str, ...]:
    if not word.isascii() and _IS_UNSPACED.match(word):
        return tuple(term for run in _UNSPACED_STOP.split(word) if run for term in _pairs(run))
    return _stems(word[:LONGEST_WORD])


def _pairs(run: str) -> Iterator[str]:
    letters = _LETTER.findall(run)
    yield from (first + second for first, second in pairwise(letters))
    if len(letters) == 1 or _IS_HANGUL.match(run):  # A Korean word of one syllable still takes a particle.
        yield letters[0]
    else:
        yield from _STANDS_ALONE.findall(run)


@lru_cache(maxsize=30_000)
def _stems(word: str) -> tuple[str, ...]:
    word = _CLITIC.sub("", _fold(word))
    if word in _FOLDED_STOP_WORDS:
        return ()
    parts = _PARTS.findall(word)
    stems = [_stem(part) for part in parts if part not in _FOLDED_STOP_WORDS]
    if len(parts) > 1 and any(part.isdigit() for part in parts):
        stems.append("".join(parts))  # An id matches whole, however it is punctuated, and by its parts.
    return tuple(stems)


def _fold(word: str) -> str:
    decomposed = unicodedata.normalize("NFD", word.casefold().translate(_PLAIN_LETTERS))
    return unicodedata.normalize("NFC", _ACCENTS.sub("", decomposed))


def _stem(word: str) -> str:
    stemmer = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0])
    if stemmer is None:
        return word
    with _stemming:
        return str(stemmer.stemWord(_ARABIC_ARTICLE.sub("", BASE_FORMS.get(word, word)))) or word


_FOLDED_STOP_WORDS = frozenset(map(_fold, STOP_WORDS))
