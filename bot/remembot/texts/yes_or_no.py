"""Recognise a typed yes or no from single words. For anything unclear, the person still has the buttons."""

import re
import unicodedata
from functools import cache

from remembot.texts.typed import POLITE, TRANSLATED, ways
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.terms import fold

LONGEST_ANSWER = 60
YES = Phrase("Typed for yes, as single words:")
NO = Phrase("Typed for no, as single words:")
VERBS = Phrase("Typed for yes alone, and for no after “not”, as single words like “do”:")
NEUTRAL = Phrase("Typed beside a yes or a no without changing it, as single words like “now”:")


def _set(words: str) -> frozenset[str]:
    return frozenset(_words(words))


def _words(text: str) -> list[str]:
    """Split text into lower-case words, without punctuation or skin tones. A thumb or a tick counts as a word."""
    text = fold(unicodedata.normalize("NFKC", text)).replace("’", "").replace("'", "")
    return re.findall(r"[👍👌✅👎❌]|[\w\u0900-\u0963]+", text)


_YES = _set("""
    y yes yeah yea yep yup ok okay sure alright fine absolutely definitely certainly course agree agreed ahead 👍 👌 ✅
    sì sim oui daccord certo tak ano evet ya так ναι כן نعم हाँ हां
    好 好的 是 是的 可以 はい 네 예
""")
_NO = _set("""
    n no nope nah not never dont 👎 ❌ não non nee nej nie ne hayır ні όχι לא لا नहीं
    不 不要 不用 いいえ 아니요
""")
_VERBS = _set("do may can")
"""Verbs that mean yes alone, as in "please do", and are part of a no in "you may not"."""
_POLITE = _set("""
    please pls thanks thank you i of go it thats thing now rather
    merci grazie obrigado obrigada
""")
_OPEN_QUESTION = re.compile(
    r"(?:^|,|\bso|\band)\W{0,9}(?:how|what|which|who|where|when|why)\b(?! about| not| don)", re.I
)


def yes_or_no(text: str) -> bool | None:
    """Return True or False if the whole message is a yes or a no, and otherwise None."""
    if len(text) > LONGEST_ANSWER or re.search("[?？¿؟]", text):
        return None
    said = set(_words(text)) - _POLITE - _typed(POLITE) - _typed(NEUTRAL)
    no, verbs = _NO | _typed(NO), _VERBS | _typed(VERBS)
    if said & no:
        return False if said <= no | verbs else None
    return True if said and said <= _YES | _typed(YES) | verbs else None


@cache
def _typed(words: Phrase) -> frozenset[str]:
    """The words of a list in every catalogue. Those above are of English, and of languages that have none."""
    return frozenset(word for language in TRANSLATED for phrase in ways(words, language) for word in phrase)


def opens_with_yes(text: str) -> bool:
    """Whether the message starts with a yes, as in "yes, and I live in Porto"."""
    opening = text[:LONGEST_ANSWER]
    return yes_or_no(re.split(r"[,.!;:\n，。！]", opening)[0]) is True or _words(opening)[:1] == ["yes"]


def invites_a_yes(text: str) -> bool:
    """Whether the text asks a question that yes could answer.

    Any question counts, except open ones like "How can I help?".
    """
    sentences = re.split(r"(?<=[.!?。！？؟\n])", text)
    return any(each.endswith(("?", "？", "؟")) and not _OPEN_QUESTION.search(each) for each in sentences)
