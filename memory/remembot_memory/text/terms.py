"""The terms of a text: what keyword search matches on, in any script."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import snowballstemmer

_ENGLISH = """
a about above after again against all also although am among an and another any anybody anyone anything are aren't
around as at be because been before being below between both but by can can't cannot could couldn't did didn't didnt do
does doesn't doesnt doing don't done dont down during each either else even ever every few for from further get gets
getting got gotten had hadn't has hasn't have haven't having he her here hers herself him himself his how however i if
im in into is isn't it its itself ive just let may me might mine more most much must my myself neither no nor not now
of off on once only onto or other our ours ourselves out over own please quite rather really same shall she should
shouldn't since so some somebody someone something still such than that the their theirs them themselves then there
these they this those though through to too toward towards u under until up upon ur us very was wasn't we were weren't
what whats when where whether which while who whom whose why will with within without won't would wouldn't yet you your
yours yourself
"""
# Left out: those that are also English words or names, such as "die", "son", "war", "pour" and "ella".
_OTHER = """
el la los las un una unos unas del al de en y o que qué por para mi mis tu su sus es está cuál cómo dónde cuándo quién
se lo le les une des du et est je j l d qu ma mes quel quelle où qui dans sur avec ce cette il nous vous
der das dem ein eine einen und ist ich mein meine meinen wie wo wer wann nicht mit von zu auf für
os um uma da meu minha qual onde é não di che mio het een ik mijn
и в во не что он на я с со как а то все она так его но да ты к у же вы за бы по ее мне было вот от меня еще нет о об из
ему когда ли если уже или ни быть был была до вас там они тут где есть для мы тебя их чем это этот кто мой моя мое мои
моего моей моих мою какой какая какое какие почему сколько нас
في من على إلى عن ما ماذا هل هو هي أنا أنت نحن هذا هذه ذلك التي الذي أين متى كيف لا مع أن كان و
का की के है हैं में से को और क्या मेरा मेरी मेरे मैं यह वह पर
"""
STOP_WORDS = frozenset((_ENGLISH + _OTHER).split())
# Scripts written without spaces are cut at these.
UNSPACED_STOP_WORDS = tuple(
    """
    为什么 什么 什麼 怎么 怎麼 哪里 哪裡 哪个 我们 我們 你们 他们 这个 那个 一个 多少
    的 了 是 我 你 他 她 吗 嗎 呢 吧 在 和 很
    ですか でした です ますか ました ます ません している して 私 僕 何 どこ いつ の は を が に
    ฉัน ผม ของ อะไร ครับ ค่ะ คือ ที่ไหน ที่ ไหม เป็น และ อย่างไร
    """.split()  # noqa: SIM905
)
_IRREGULAR = """
become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught child:children
choose:chose,chosen come:came draw:drew,drawn drink:drank drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed
feel:felt fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten give:gave,given go:went,gone,goes
grow:grew,grown hear:heard hide:hid,hidden hold:held keep:kept know:knew,known lead:led learn:learnt lend:lent lose:lost
make:made man:men mean:meant meet:met mouse:mice pay:paid ride:rode,ridden run:ran say:said see:saw,seen sell:sold
send:sent shoot:shot sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood steal:stole,stolen
swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown tooth:teeth understand:understood
wake:woke wear:wore,worn win:won woman:women write:wrote,written
mother:mom,mum,moms,mommy father:dad,daddy child:kid,kids grandmother:grandma,granny grandfather:grandpa
favorite:favourite,fav,fave,favourites color:colour,colours photo:pic,pics,picture,pictures allergy:allergic
birthday:bday
"""
BASE_FORMS = {
    form: base for base, forms in (entry.split(":") for entry in _IRREGULAR.split()) for form in forms.split(",")
}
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
    """The stems of a text in order, without stop words. A script with no spaces gives pairs of letters."""
    if text.isascii():
        return [term for word in _ASCII_WORD.findall(text) for term in _stems(word[:LONGEST_WORD])]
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
    word = _CLITIC.sub("", fold(word))
    if word in _FOLDED_STOP_WORDS:
        return ()
    parts = _PARTS.findall(word)
    stems = [_stem(part) for part in parts if part not in _FOLDED_STOP_WORDS]
    if len(parts) > 1 and any(part.isdigit() for part in parts):
        stems.append("".join(parts))  # An id matches whole, however it is punctuated, and by its parts.
    return tuple(stems)


def fold(word: str) -> str:
    """A word without its capitals and accents."""
    decomposed = unicodedata.normalize("NFD", word.casefold().translate(_PLAIN_LETTERS))
    return unicodedata.normalize("NFC", _ACCENTS.sub("", decomposed))


def _stem(word: str) -> str:
    stemmer = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0])
    if stemmer is None:
        return word
    with _stemming:
        return str(stemmer.stemWord(_ARABIC_ARTICLE.sub("", BASE_FORMS.get(word, word)))) or word


_FOLDED_STOP_WORDS = frozenset(map(fold, STOP_WORDS))
