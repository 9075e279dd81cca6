"""The words of `words.toml`, and finding the labels among them in a text.

Languages are merged, since people mix them and a short message does not show which it is in.
"""

import re
import string
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import groupby

# Thai, kana, Chinese characters and Hangul, in which a value or a particle follows a word with no space.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"

_LANGUAGES = tomllib.loads((files(__package__) / "words.toml").read_text(encoding="utf-8")).values()
_FULL_WIDTH = {ord(each) + 0xFEE0: each for each in string.ascii_letters + string.digits + ":=-/@#"}
_PLAIN_FORMS = _FULL_WIDTH | str.maketrans("İ’\u00a0\u202f\u3000", "I'   ")
_WITHOUT_ACCENTS = dict.fromkeys(range(0x300, 0x370), "") | {ord("ı"): "i", ord("ł"): "l"}


def plain_forms(text: str) -> str:
    """With one way to write each space, apostrophe and Latin letter. Every character keeps its position."""
    return text if text.isascii() else text.translate(_PLAIN_FORMS)


def unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).translate(_WITHOUT_ACCENTS))


def _entries(language: dict[str, str], group: str) -> list[str]:
    entries = [entry.strip() for entry in language.get(group, "").split(",") if entry.strip()]
    return [*entries, *_mistyped(entries[0])] if entries and group == "password" else entries


def _mistyped(word: str) -> Iterator[str]:
    """With two letters swapped or, if it is long, one left out. The first two stay, or "senha" would be "Sneha"."""
    for at in range(2, len(word) - 1):
        if word[at : at + 2].isalpha() and word.islower():
            yield word[:at] + word[at + 1] + word[at] + word[at + 2 :]
            if len(word) >= 8:
                yield word[:at] + word[at + 1 :]


def _words(group: str) -> frozenset[str]:
    written = {entry for language in _LANGUAGES for entry in _entries(language, group)}
    # Without its accent, the Italian and Portuguese "is" would be "and".
    return frozenset(written if group == "is" else written | set(unaccented(",".join(written)).split(",")))


IS, CHANGED, TO, AS, OF = map(_words, ("is", "changed", "to", "as", "of"))
DETERMINERS, TOPICS, NOT_SECRET = map(_words, ("determiners", "topics", "not_secret"))
USES, USERS, UNITS, ADDRESS, LOCKED = map(_words, ("uses", "users", "units", "address", "locked"))
IT_IS, WITH, SPELLING, EVERYDAY = map(_words, ("it_is", "with", "spelling", "everyday"))
FILLERS = _words("fillers") | DETERMINERS | CHANGED
CLOSERS = _words("closers") - OF - FILLERS
FILL_IN, KEYWORDS, IN_VARIABLES = map(_words, ("fill_in", "keywords", "in_variables"))
PASSWORD = _words("password")
THINGS = _words("others") - USERS
OTHERS = THINGS | USERS
BEFORE_A_NAME = OF | TO | OTHERS
COMMON = IS | TO | AS | OF | FILLERS | CLOSERS | UNITS | _words("remarks")


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of `words`. Grouped by first letter, it is several times as fast as a flat list."""
    ordered = sorted(words, key=lambda word: (word[0], -len(word.replace(" ", "")), word))
    return "|".join(
        re.escape(first) + "(?:" + "|".join(re.escape(word[1:]).replace(r"\ ", "[ _-]?") for word in group) + ")"
        for first, group in groupby(ordered, key=lambda word: word[0])
    )


@dataclass(frozen=True, slots=True)
class Label:
    """A word that names a secret, and where it stands."""

    start: int
    end: int
    group: str
    """Its list in `words.toml`."""
    endings: tuple[str, ...]
    """What marks a verb or an adjective in its language."""


PASSWORD_GROUPS = ("password", "passphrase", "password_is")
_LABEL_GROUPS = (
    *PASSWORD_GROUPS,
    *("maybe_password", "login", "key", "maybe_key"),
    *("pin", "security_code", "card", "seed_phrase", "recovery_codes"),
)
_JOINER = re.compile("[ _-]")


def _meanings() -> dict[str, tuple[str, tuple[str, ...]]]:
    meanings: dict[str, tuple[str, tuple[str, ...]]] = {}
    for language in _LANGUAGES:
        for group in _LABEL_GROUPS:
            for entry in _entries(language, group):
                for spelling in {_JOINER.sub("", entry), _JOINER.sub("", unaccented(entry))}:
                    first_group, endings = meanings.get(spelling, (group, ()))
                    meanings[spelling] = first_group, (*endings, *_entries(language, "endings"))
    return meanings


_MEANINGS = _meanings()
_UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")
_SPELLINGS = {spelling for group in _LABEL_GROUPS for spelling in _words(group)}
_LABEL = re.compile(any_of(_SPELLINGS))
_TOPICS_BEFORE = {topic for topic in TOPICS if " " in topic}
_TOPIC = re.compile(rf"[ _-]?(?:{any_of(TOPICS - _TOPICS_BEFORE)})(?:(?<=[{UNSPACED}])|(?![^\W_]))")
_INSIDE_A_CODE = re.compile(r"(?<=[0-9])[A-Za-z]|(?<=[A-Za-z0-9])[0-9]")
# A label this long is no part of another word by chance: "Bankpasswort", "PGPASSWORD".
_SHORTEST_IN_A_COMPOUND = 6


def is_label(word: str) -> bool:
    return _JOINER.sub("", word) in _MEANINGS


def labels_in(text: str) -> Iterator[Label]:
    lower, position = text.lower(), 0
    while found := _LABEL.search(lower, position):
        start, end = found.span()
        position = start + 1
        is_inside = not _is_an_edge(text, start) or bool(_INSIDE_A_CODE.match(text, start))
        if is_inside and end - start < _SHORTEST_IN_A_COMPOUND:
            continue
        # The longest label may end inside a word where a shorter one does not: "card no" in "card now".
        while found and not _is_an_edge(text, found.end()):
            found = _LABEL.match(lower, start, found.end() - 1)
        if found:
            position = found.end()
            label = Label(start, position, *_MEANINGS[_JOINER.sub("", found[0])])
            if _names_a_secret(lower, label):
                yield label


def _names_a_secret(lower: str, label: Label) -> bool:
    before = re.split("[ _-]+", lower[max(label.start - 30, 0) : label.start].rstrip(" _-"))
    if _TOPIC.match(lower, label.end) or " ".join(before[-2:]) in _TOPICS_BEFORE:
        return False
    return label.group in (*PASSWORD_GROUPS, "pin") or before[-1] not in NOT_SECRET


def _is_an_edge(text: str, position: int) -> bool:
    """Whether a word, or a part of a name in camel case, starts or ends there."""
    pair = text[max(position - 1, 0) : position + 1]
    if len(pair) < 2 or not pair.isalpha():
        return True
    return (pair[0].islower() and pair[1].isupper()) or bool(_UNSPACED_LETTER.search(pair))
