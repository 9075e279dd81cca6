"""Counts tokens without a tokenizer, since the model that will read the text is not known in advance."""

import math
import re
from bisect import bisect_right
from functools import lru_cache

_ELLIPSIS = "…"

_PIECES = re.compile(
    r"'(?:s|t|re|ve|m|ll|d)\b"
    r"| ?(?P<word>[A-Z]?[a-z]++|I\b)| ?(?P<capitals>[A-Z]+(?![a-z]))| ?[!-/:-@\[-`{-~‘’“”–—…]"
    r"| ?(?P<cyrillic>[а-яё]++)| {2,8}|(?P<other>[^ -~а-яё‘’“”–—…]++|[0-9]++| )"
)
# Spellings that English rarely has. A tokenizer trained on English tends to break a word at each.
_FOREIGN = re.compile(
    r"[jqxz]|(?<![acnorls])k|k(?![eisn]|$)|aa|ii|uu|[aiu]$|v(?![aeio])|[^aeiouy](?=[^aeiouy]{3})|(?<![cgpstw])h(?=.)"
    r"|y(?=[^eos])|[^aeost]w"
)
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also always am an and another any are as ask at back be because been before being
        best better between both but by call can come could day did do does doing done down each even every family
        feel few find first for friend friends from get give go going good got great had has have he help her here him
        his home how i if important in into is it its just keep know last life like little live long look lot love made
        make making many may me might more most much must my name need never new next no not now of off on one only or
        other our out over own people person please prefer really right said same say see she should since so some
        something still such sure take tell than thanks that the their them then there these they thing things think
        this those through time to today together too try two under up us use used very want was way we week well were
        what when where which while who why will with without work would year years yes you your""",
    )
)
_ONLY_ENGLISH = {word for word in _COMMON if len(word) > 2} - {"all", "also", "come", "name", "over", "was", "will"}
_ENGLISH_REACH = 6
"""After a word that only English has, this many words are taken for English, which costs fewer tokens."""
_LETTERS_PER_ENGLISH_TOKEN = 7
_LETTERS_PER_TOKEN = 3.3
_TOKENS_PER_WORD = 0.6
_TOKENS_PER_CAPITAL = 0.8
_TOKENS_PER_CYRILLIC_LETTER = 1.2
_MAX_CHARACTERS_PER_TOKEN = 12
_CACHED_LINES = 40_000

_line_costs: dict[int, float] = {}


def count_tokens(text: str) -> int:
    """Estimate a text's tokens, erring high. Lines that are joined count no more than the lines and their newlines.

    It was fitted to the tokenizers of Qwen and of SmolLM2, whose small vocabulary is costly outside English. It
    bounds both on running text, code, random identifiers and emoji, though a short run of rare words can exceed it.
    Outside Latin and Cyrillic it counts bytes, which is a strict bound.
    """
    if "\n" not in text:
        return math.ceil(_cached_line_cost(text))
    lines = text.split("\n")
    return math.ceil(round(sum(map(_cached_line_cost, lines)), 6)) + len(lines) - 1


def fits(text: str, tokens: int) -> bool:
    """Whether a text has at most `tokens`. A short one needs no counting: no ASCII character costs more than one."""
    return (text.isascii() and len(text) <= tokens) or count_tokens(text) <= tokens


def clip(text: str, tokens: int) -> str:
    """Shorten a text to at most `tokens`. A text that was cut ends with an ellipsis."""
    longest = max(tokens, 0) * _MAX_CHARACTERS_PER_TOKEN
    if len(text) <= longest and fits(text, tokens):
        return text

    def cut(length: int) -> str:
        return text[:length].rstrip() + _ELLIPSIS

    fitting = bisect_right(range(min(len(text), longest)), tokens, key=lambda length: count_tokens(cut(length)))
    return cut(fitting - 1) if fitting else ""


def _cached_line_cost(line: str) -> float:
    """A line's cost, cached because prompts repeat most lines. The key is a hash, so that no text stays in RAM."""
    if (cost := _line_costs.get(key := hash(line))) is None:
        if len(_line_costs) >= _CACHED_LINES:
            _line_costs.clear()
        cost = _line_costs[key] = round(_line_cost(line), 6)
    return cost


def _line_cost(text: str) -> float:
    total = 0.0
    english = 0
    for word, capitals, cyrillic, other in _PIECES.findall(text):
        if word:
            in_english, otherwise, only_english = _word_costs(word)
            total += in_english if english > 0 else otherwise
            english = _ENGLISH_REACH if only_english else english - 1
        elif other:  # No byte-level tokenizer needs more than a token a byte.
            total += len(other.encode(errors="replace"))
        elif cyrillic:
            total += len(cyrillic) * _TOKENS_PER_CYRILLIC_LETTER
        elif capitals:
            total += max(1, len(capitals) * _TOKENS_PER_CAPITAL)
        else:  # An ending such as 's, a sign, or a run of spaces.
            total += 1
    return total


@lru_cache(maxsize=5_000)
def _word_costs(word: str) -> tuple[float, float, bool]:
    """A word's cost in English and in another language, and whether only English has it."""
    only_english = word == "I" or word.lower() in _ONLY_ENGLISH
    return _word_cost(word, in_english=True), _word_cost(word, in_english=False), only_english


def _word_cost(word: str, *, in_english: bool) -> float:
    lower = word.lower()
    if lower in _COMMON:
        return 1
    # A capital usually marks a name, which may come from any language.
    letters_per_token = _LETTERS_PER_ENGLISH_TOKEN if in_english and word == lower else _LETTERS_PER_TOKEN
    cost = _TOKENS_PER_WORD + len(word) / letters_per_token + len(_FOREIGN.findall(lower))
    return max(1, min(len(word), cost))
