"""Secrets that come as a list: a wallet's seed phrase, recovery codes, and a table's column of passwords."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache

from mnemonic import Mnemonic

from remembot_memory.text.redaction import shapes, words
from remembot_memory.text.redaction.tokens import Span
from remembot_memory.text.redaction.words import Label

_SHORTEST_SEED = 12
# Wallets write accents as separate marks, and keyboards do not.
_WORD = re.compile(r"(?:[^\W\d_]++|[\u0300-\u036f\u3099\u309a])++")
_BETWEEN_WORDS = re.compile(r"[\s,;，、|\"'-]{0,12}(?:#?\d\d?[.):]?[\s-]{0,4})?")
# How far the start of a list may be from its label, and one code from the next, in characters.
_REACH, _LONGEST_GAP = 120, 12
_CODE = re.compile(r"(?<![A-Za-z0-9/@.-])[A-Za-z0-9]{3,40}+(?:-[A-Za-z0-9]{2,12}+){0,12}+(?![A-Za-z0-9/@]|\.\w)")
_CELL_BORDER = re.compile(r"[,;|\t]")


def seed_phrases(text: str, labels: Sequence[Label]) -> Iterator[Span]:
    """Twelve or more words in a row from the lists of BIP-39. After a label, some may be misspelt."""
    if sum(map(_seed_words().__contains__, _WORD.findall(text.lower()))) < _SHORTEST_SEED // (3 if labels else 1):
        return
    for run in _runs(text, 0, len(text), lenient=False):
        phrase = [word[0].lower() for word in run]
        has_checksum = any(each.check(" ".join(phrase)) for each in _wordlists())
        is_varied = len(set(phrase)) >= _SHORTEST_SEED - 2
        if has_checksum or (is_varied and (labels or not _is_an_ordinary_list(text, run))):
            yield run[0].start(), run[-1].end()
    ends = [*(label.start for label in labels[1:]), len(text)]
    for label, end in zip(labels, ends, strict=False):
        for run in _runs(text, label.end, end, lenient=True):
            listed = sum(word[0].lower() in _seed_words() for word in run)
            small = sum(word[0].lower() in words.COMMON for word in run[:_SHORTEST_SEED])
            if run[0].start() - label.end <= _REACH and 3 * listed >= len(run) and small <= 2:
                yield run[0].start(), run[-1].end()


@cache
def _seed_words() -> frozenset[str]:
    listed = (word for each in _wordlists() for word in each.wordlist)
    return frozenset(
        form for word in listed for form in (word, unicodedata.normalize("NFC", word), words.unaccented(word))
    )


@cache
def _wordlists() -> list[Mnemonic]:
    # The library checks a phrase in decomposed letters, but has its Russian and Turkish lists in composed ones.
    return [
        Mnemonic(language, Mnemonic.normalize_string(" ".join(Mnemonic(language).wordlist)).split())
        for language in Mnemonic.list_languages()
    ]


def _is_an_ordinary_list(text: str, run: Sequence[re.Match[str]]) -> bool:
    """Groceries can all be such words too. They come with commas, on lines, or under a heading."""
    is_numbered = any(map(str.isdecimal, text[run[0].end() : run[1].start()]))
    has_heading = text[max(run[0].start() - 3, 0) : run[0].start()].rstrip().endswith(":")
    is_chinese = len(run[0][0]) == 1  # Its lists are simply the commonest characters.
    return not is_numbered and (has_heading or is_chinese or all(text[word.end()] in ",\r\n" for word in run[:3]))


def _runs(text: str, start: int, end: int, *, lenient: bool) -> Iterator[list[re.Match[str]]]:
    run: list[re.Match[str]] = []
    for word in _WORD.finditer(text, start, end):
        lower = word[0].lower()
        fits = lower in _seed_words() or (lenient and len(lower) > 2 and lower not in words.COMMON)
        if run and not (fits and _BETWEEN_WORDS.fullmatch(text, run[-1].end(), word.start())):
            if len(run) >= _SHORTEST_SEED:
                yield run
            run = []
        if fits:
            run.append(word)
    if len(run) >= _SHORTEST_SEED:
        yield run


def recovery_codes(text: str, label: Label) -> list[Span]:
    """The first run of codes after `label`."""
    run: list[re.Match[str]] = []
    position, limit = label.end, label.end + _REACH
    while (found := _CODE.search(text, position, limit + 200)) and found.start() <= limit:
        if "\0" in text[position : found.start()]:
            break
        position = found.end()
        previous = text[max(found.start() - 20, 0) : found.start()].lower().rstrip(" ").rpartition(" ")[2]
        if (_is_code(found[0]) and (run or previous not in words.BEFORE_A_NAME)) or _is_like(found[0], run):
            run.append(found)
            limit = position + _LONGEST_GAP
    return [(run[0].start(), run[-1].end())] if sum(len(found[0]) for found in run) >= 6 else []


def _is_code(value: str) -> bool:
    groups = value.split("-")
    if len(value) < 4 or shapes.is_term(value) or re.fullmatch(r"(?i:[x-]+)|20[0-3]\d", value):
        return False
    is_even = len(groups) > 1 and len(set(map(len, groups))) == 1 and words.COMMON.isdisjoint(groups)
    return is_even or (any(map(str.isdecimal, value)) and not (shapes.is_name(value) and not value.isupper()))


def _is_like(value: str, run: Sequence[re.Match[str]]) -> bool:
    """By chance a code has no digit, or reads as a year."""
    return bool(run) and len(value) == len(run[-1][0]) and value.lower() not in words.COMMON


def password_columns(text: str) -> Iterator[Span]:
    """The cells below a heading such as "password", in CSV or a Markdown table."""
    column, width = None, 0
    for line in re.finditer(".+", text):
        cells = _CELL_BORDER.split(line[0])
        if column is None or len(cells) != width:
            headings = [cell.strip(' "*\r').lower() for cell in cells] if len(cells) > 1 else []
            column, width = next((at for at, each in enumerate(headings) if each in words.PASSWORD), None), len(cells)
        elif shapes.is_mixed(value := cells[column].strip(' "`\r')) and " " not in value:
            start = line.start() + sum(len(cell) + 1 for cell in cells[:column]) + cells[column].index(value)
            if not shapes.is_stand_in(value):
                yield start, start + len(value)
