"""Rewriting a statement into one standard English wording, so that paraphrases compare as equal."""

import re
from functools import lru_cache

from remembot_memory.text.lexicon import (
    ORGANISATIONS,
    PEOPLE,
    PEOPLES_AND_TONGUES,
    PETS,
    PLACES,
    TOOL_FAMILY,
    uncapitalised_names,
)
from remembot_memory.text.words import NUMBER_WORDS, WORD, capitalised, either, phrases, plain, word_set

_OPENINGS = tuple(
    (re.compile(f"^(?:{foreign})"), english)
    for foreign, english in (
        (r"ich (?:wohne|lebe) in |(?:yo )?vivo (?:en|a) |j'habite à |je vis à |(?:eu )?moro em ", "i live in "),
        (r"(?:я )?живу в |我(?:现在)?住在", "i live in "),
        (r"me (?:mudé|mude|he mudado) a |j'ai déménagé à |(?:я )?переехала? в ", "i moved to "),
        (r"ich bin nach (.+) (?:um)?gezogen$", r"i moved to \1"),
        (r"我(?:已经)?搬(?:到|去)了?([^\W了]+)(?<![上里])了?$", r"i moved to \1"),
        (r"ich arbeite (?:bei|für) |je travaille chez |(?:yo )?trabajo para ", "i work at "),
        (r"ich heiße |me llamo |je m'appelle |меня зовут ", "my name is "),
    )
)
_NO_LONGER = re.compile(r"\b(?:ya no|nicht(?: mehr)?|(?:больше )?не) ")
_SPELLINGS = word_set("""
    beijing/北京 shanghai/上海 shenzhen/深圳 guangzhou/广州 hangzhou/杭州 chengdu/成都 nanjing/南京 wuhan/武汉
    taipei/台北 moscow/москва/москве/москву kazan/казань/казани seville/sevilla munich/münchen cologne/köln
    vienna/wien zurich/zürich lisbon/lisboa/lissabon rome/roma london/londres
""")
_LOCAL_NAMES = {local: entry.partition("/")[0] for entry in _SPELLINGS for local in entry.split("/")}
_LEAD_IN = re.compile(
    "^(?:"
    + either("""
        no+(?=[,!.]), nope, actually, sorry, wait, oh, well, so, and, but, yes, yeah, btw, fyi, by the way, correction,
        update(?=:), (as|like) i (said|mentioned|told you), i told you(?= i| my), just so you know, for the record,
        (please )?(remember|note|keep in mind|do not forget)( that)?, nein(?=\\W), non(?=\\W+j), нет(?=\\W+я), i meant,
        ((i|we) (have )?)?changed (my|our|the) (minds?|decision|plan)( and)?, typo, change of plans?,
        on second thoughts?
    """)
    + r"\b\W+)+"
)
_FILLERS = phrases("""
    actually, really, currently, right now, from now on, now(adays)?, still, these days, at the moment, also,
    too$, as well$, any ?more, again, definitely, honestly, finally, recently, by the way, btw, you know, after all,
    please, remember$, jetzt, mehr$, ahora, maintenant, agora, теперь, сейчас, больше(?= не)
""")
# These add nothing to a yes, but change a no: "not severely allergic" is still allergic.
_DEGREES = phrases("""
    just, always, very( much)?, absolutely, totally, quite, truly, severely, seriously, highly, extremely, strictly,
    a lot$
""")
_DENIED_DEGREE = re.compile(r"\bnot .*\b(?:severe|serious|bad|strict)\b")
_THIRD_PERSON = (
    (r"^(?:the )?(?:user|person)'s\b", "my"),
    (r"^(?:the )?(?:user|person) is\b", "i am"),
    (r"^(?:the )?(?:user|person) has\b", "i have"),
    (r"^(?:the )?(?:user|person) (?:does\b|(\w+?)s\b)?", r"i \1"),
    (r"^(?:is )?(?=allergic|vegetarian|vegan|based in)", "i am "),
    (r"^(?=(?:live|work)s (?:in|at|as|for) )(\w+)s", r"i \1"),
)
_BE = "(?:am|is|are)"
_SOMEONE = "(?:" + "|".join(sorted(PEOPLE | PETS)) + ")"
_ANSWERS = "(?:answers|replies|responses)"
_STRONG = "(?:(?:severe|serious|bad|strict|big|huge|proud) )?"
_FORMS = (
    (r"\b(have|has) got\b", r"\1"),
    (r"^(?:decision:|decided to)", "we decided to"),
    (r"\bdecided against(?: using)?\b", "do not use"),
    (r"^my new (?=boss|manager|address|phone|email)", "my "),
    (r"\bno longer\b", "not"),
    (r"\bused to be\b", "used to am"),
    (r"\b(?:stopped|quit|gave up) being\b", "used to am"),
    (r"\b(?:have )?(?:stopped|quit|gave up|given up) (smok|driv|danc)ing\b", r"used to \1e"),
    (r"\b(?:have )?(?:stopped|quit|gave up|given up) (\w+)ing\b", r"used to \1"),
    (r"^(.+) is (?:where|the (?:city|town|place) (?:where )?) ?(i|we) (live|work)(?: in)?$", r"\2 \3 in \1"),
    (r"^the (?:city|town|place) (?:where )?i live(?: in)? is\b", "i live in"),
    (r"^(.+?) (?:is|are) (?:something|what) (i .+)$", r"\2 \1"),
    (r"\b(?:has been |was |has |got )?(?:moved|postponed|rescheduled|pushed(?: back)?) to (?=\d|\w+day|\w+ \d)", "is "),
    (r"^(.+) is (my|our) (?!.*\b(?:and|but)\b)([\w' ]+)$", r"\2 \3 is \1"),
)
_HOME = (
    (r"^(?:my|our) (?:home(?: city| base)?|(?:current )?city|place of residence|residence) is (?:in )?", "i live in "),
    (r"^i am an? (.+) resident$", r"i live in \1"),
    (r"^(.+) is home(?: for me| to me)?$", r"i live in \1"),
    (r"^(?:i|we) call (.+) (?:my )?home$", r"i live in \1"),
    (r"^(?:i|we) (?:make|have) (?:my|our) home in\b", "i live in"),
    (rf"\b(?:{_BE} (not )?(?:based|living|located|settled|residing) in|{_BE} an? resident of)\b", r"\1live in"),
    (r"\b(?:resides?|lives|(?:have|has) (?:been living|been based|lived)) in\b", "live in"),
    (r"^we (not |do not |used to )?live in\b", r"i \1live in"),
)
_WORK = (
    (rf"\b(?:{_BE} (not )?(?:employed (?:at|by|with)|working (?:at|for)|an employee (?:of|at)))\b", r"\1work at"),
    (r"\b(?:works? (?:for|at)|(?:have )?(?:started|began) (?:working|a new job) (?:at|for))\b", "work at"),
    (r"\b(?:have|got|took) an? (?:new )?job (?:at|with)\b", "work at"),
    (r"^my (?:employer is|job is at|workplace is)\b", "i work at"),
    (r"^i (?:have )?(?:left|quit)(?: my job at)? (?!my |the |it )", "i used to work at "),
    (r"^my (?:job|profession|occupation) is\b", "i work as"),
    (r"^i am (?:working|employed) as\b", "i work as"),
    (r"^i am (an? .+) by (?:profession|trade)$", r"i work as \1"),
    (
        r"^my (?:boss|manager|line manager|supervisor) is (?:called |named )?(?=§)",
        "i report to ",
    ),
    (r"^([\w§]+)'s (?:boss|manager) is (§\w+)$", r"\1 report to \2"),
    (r"^(§\w+) is (§\w+)'s (?:boss|manager)$", r"\2 report to \1"),
    (r"^(§\w+|i) manages? (§\w+)$", r"\2 report to \1"),
)
_NAMES_AND_AGES = (
    (r"^(?:(?:you can|everyone|people) )?calls? me\b|^i (?:go by|am called|am named)\b", "my name is"),
    (rf"^(?:i|we) (?:have|own) an? ({_SOMEONE}),? (?:called|named|and (?:his|her|its) name is)\b", r"my \1 is"),
    (rf"^(?:my|our) ({_SOMEONE})(?:'s name is| is called| is named| goes by)\b", r"my \1 is"),
    (rf"^the name of (?:my|our) ({_SOMEONE}) is\b", r"my \1 is"),
    (rf"^our ({_SOMEONE})\b", r"my \1"),
    (r"^(?:i|we) have an? (\d+)[ -]year[ -]old (\w+)$", r"my \2 is \1"),
    (r"^i am (?=§\w+$)", "my name is "),
    (r"(?<=[a-z])'s (?=\d+$)", " is "),
    (r"^my age is\b", "i am"),
    (r"\b(?:has |have )?turned (\d+)(?: (?:last|this|on|in) \w+| yesterday| today)?$", r"is \1"),
    (r"(?<=\d)[ -](?:years?[ -]old|years of age)$", ""),
)
_HEALTH = (
    (rf"\b(?:have|has|suffers? from) (?:an? )?{_STRONG}allerg(?:y|ies|ic reactions?) to\b", "am allergic to"),
    (rf"\b(?:have|has|suffers? from) (?:an? )?{_STRONG}(\w+(?: \w+)?) allerg(?:y|ies)$", r"am allergic to \1"),
    (
        r"^(.+?) (?:gives? me an? |causes? me an? |triggers? my |sets? off my )allerg\w+(?: reactions?)?$",
        r"i am allergic to \1",
    ),
    (r"^i (?:get an allergic reaction (?:to|from)|react allergically to)\b", "i am allergic to"),
    (r"\b(?:have|has) (?:an? )?(\w+) intolerance$", r"am \1 intolerant"),
    (r"\bintolerant (?:to|of) (\w+)$", r"\1 intolerant"),
    (r"^my allergy is(?: to)?\b", "i am allergic to"),
    (
        rf"\b(?:only )?(?:follow|eat|keep(?: to)?|am on) (?:an? )?{_STRONG}(vegetarian|vegan)(?: diet| food)?$",
        r"am \1",
    ),
    (r"^my diet is\b|^i (?:have )?(?:went|gone|became|become|turned)(?= (?:a )?veg)", "i am"),
    (rf"\b(?:an? )?{_STRONG}(?:vegetarian|veggie)$", "vegetarian"),
    (r"^i (?:do not|never) eat (?:any )?meat$", "i am vegetarian"),
    (r"^i (?:do )?eat meat$", "i am not vegetarian"),
)
_TASTES = (
    (rf"\b(?:loves?|enjoys?|adores?|{_BE} (not )?(?:into|fond of|keen on|an? {_STRONG}fan of))\b", r"\1like"),
    (rf"\b{_BE} an? {_STRONG}(\w+) (?:fan|lover)$", r"like \1"),
    (r"\b(?:hates?|dislikes?|detests?|can not stand)\b", "not like"),
    (r"\b(prefers? .+) (?:over|rather than)\b", r"\1 to"),
    (r"\blike (.+) (?:more|better) than\b", r"prefer \1 to"),
    (r"\blike to (\w+?)e?$", r"like \1ing"),
    (rf"^(?:keep|i (?:like|want|prefer)) (?:your |my |the )?{_ANSWERS} (?:to be )?(\w+)$", r"i prefer \1 answers"),
    (rf"^i (?:like|want) (\w+) {_ANSWERS}$", r"i prefer \1 answers"),
    (r"^i (?:take|drink|like|prefer|have) my (coffee|tea) ", r"i take \1 "),
    (r"^my preference is(?: for)?\b", "i prefer"),
    (r"\b(?:can speak|am fluent in)\b", "speak"),
    (r"^(i|we) own\b", r"\1 have"),
)
_REWRITES = tuple(
    (re.compile(pattern), standard)
    for pattern, standard in (*_THIRD_PERSON, *_FORMS, *_HOME, *_NAMES_AND_AGES, *_WORK, *_HEALTH, *_TASTES)
)
_SYNONYMS = {
    **{"is": "am", "are": "am", "has": "have", "favorite": "favourite", "fave": "favourite", "color": "colour"},
    **{"mum": "mother", "mom": "mother", "dad": "father", "kid": "child", "kids": "child", "children": "child"},
    **{"postgresql": "postgres", "mongo": "mongodb", "golang": "go", "k8s": "kubernetes", "db": "database"},
    **{"apartment": "flat", "coworker": "colleague", "reply": "answer", "replies": "answer", "responses": "answer"},
    **{"brief": "short", "concise": "short", "movie": "film", "movies": "film", "never": "not"},
}
_DROPPED_WORDS = word_set("a an the do does")
_NAMED_LINK = re.compile(r"\b(?:boss|manager|supervisor|manages?)\b|^i am \w+$")
_OPENING_TIME = re.compile(r"^(?:as of )?((?:last|this) \w+|yesterday|today|\w+ \w+ ago),? ((?:i|we|my) .+)")
_MOVED = re.compile(
    r"(?P<who>.+?) (?:have |has )?(?:moved|relocated)(?: back| house| over)?(?: from [\w ]+?)? to (?P<to>.+)"
)


def in_english(said: str) -> str:
    """Translate a few common openings, such as "ich wohne in". Takes text from `plain`. Other text is unchanged."""
    affirmed, denials = _NO_LONGER.subn("", said, count=1)
    for opening, english in _OPENINGS:
        if opening.match(said):
            return _with_english_names(opening.sub(english, said))
        if denials and english in ("i live in ", "i work at ") and opening.match(affirmed):
            return _with_english_names(opening.sub(english.replace("i ", "i do not ", 1), affirmed))
    return said


def standard_words(text: str) -> tuple[str, ...]:
    """The words of a text in the standard wording."""
    said = _without_fillers(_LEAD_IN.sub("", plain(text)).rstrip(".!。 "))
    said = re.sub(r"\w+", lambda word: NUMBER_WORDS.get(word[0], word[0]), said)
    names = _names_in(text)
    said = _move_as_home(_OPENING_TIME.sub(r"\2 \1", in_english(said)), names)
    if _NAMED_LINK.search(said):  # "§" marks a name: "my boss is Ana" says who, and "my boss is strict" does not.
        said = re.sub(r"\w+", lambda word: "§" * (word[0] in names) + word[0], said)
    for pattern, standard in _REWRITES:
        if pattern.search(said):  # `sub` would read its replacement first, which costs more than the search.
            said = pattern.sub(standard, said)
    return tuple(_standard(word) for word in WORD.findall(said.replace("'s", "")) if word not in _DROPPED_WORDS)


def standard_names(text: str) -> frozenset[str]:
    return frozenset(map(_standard, _names_in(text)))


def _with_english_names(said: str) -> str:
    return " ".join(_LOCAL_NAMES.get(word, word) for word in said.split())


def _without_fillers(said: str) -> str:
    said = _FILLERS.sub("", said)
    if _DENIED_DEGREE.search(said):
        said += " strongly"
    elif not re.search(r"\bnot\b", said):
        said = _DEGREES.sub("", said)
    return " ".join(said.split()).strip(" ,")


@lru_cache(maxsize=4)
def _names_in(text: str) -> frozenset[str]:
    return frozenset((*capitalised(f"The {text}"), *uncapitalised_names(text))) - PEOPLES_AND_TONGUES


def _move_as_home(said: str, names: frozenset[str]) -> str:
    """Rewrite "moved to" as "live in", unless the move was to a tool or a team, or in a named year."""
    if said.removeprefix("i left ") in PLACES:
        return said.replace("i left ", "i used to live in ")
    moved = _MOVED.fullmatch(said)
    if not moved or re.search(r"\b\d{4}\b|years ago|when|\bfor (?!work|a job|my)", moved["to"]):
        return said
    first, *rest = WORD.findall(moved["to"]) or [""]
    known = first in PLACES or " ".join([first, *rest[:1]]) in PLACES
    likely = moved["who"] == "i" and first in names and first not in TOOL_FAMILY and first not in ORGANISATIONS
    return f"{moved['who']} live in {moved['to']}" if known or likely else said


def _standard(word: str) -> str:
    word = _SYNONYMS.get(word, word)
    keeps_its_s = len(word) <= 3 or word.endswith(("ss", "us", "is", "days")) or word in PLACES or word in TOOL_FAMILY
    if keeps_its_s or not word.isalpha():
        return word
    return word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")
