"""What a question asks for, as far as its wording shows.

Patterns are matched against lower-case text with plain apostrophes.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from enum import Enum, auto

from remembot_memory.records.queries import Period
from remembot_memory.records.types import Kind, Role
from remembot_memory.text.dates import MONTHS, WEEKDAYS, DatePhrase, dates_in, find_dates
from remembot_memory.text.terms import spellings, terms

_STATUS_PHRASES = (
    r"(?:leave|left) off|where (?:were|was|are) (?:we|i)(?: at| up to| with| on|(?=\W*$))|things stand|we stand"
    r"|catch me up|pick up where|(?:latest|current|the|my|our|any) (?:status|progress)|how far (?:did|have|along)"
    r"|(?:was i|were we) (?:working on|doing)|where do(?:es)? (?:\w+ ){1,3}stand|up to speed|status (?:update|report)"
    r"|(?:progress|done|decided) so far|what(?:'s| is) (?:next|left)(?=\W*$)"
)
PERSONAL = re.compile(
    r"\b(?:i|im|ive|my|mine|myself|we|our|us|(?:about|remind) me|remember|recall"
    r"|mi|mis|yo|mon|ma|mes|je|ich|mein\w*|meu|minha|mio|mia|mijn|я|мне|меня|мо[йяеёию]\w{0,2}|мы|нас|наш\w*"
    r"|أنا|لي|عندي)\b|我|私|僕|ฉัน|ผม|내가|나는|मेर[ाीे]|मैं|मुझे"
)
INQUIRY = re.compile(
    r"^\W*(?:wh(?:at|o|en|ere|y|ich)|how|is|are|does|do|can|could|explain|define|describe|translate|convert|tell"
    r"|write|list|name)\b|[?？؟]"
)
ENCYCLOPAEDIC = re.compile(
    r"\b(?:an?|of|most|world|difference|explain|define|who \w+(?:ed|ote|on)|(?!la?test|g?uest|request)\w{3,}est)\b"
    r"|\w [A-Z][a-z]"
)
WANTS_TIME = re.compile(
    r"^\W*when\b|\b(?:when (?:did|was|is|were|will|do|does)|how long|(?:what|which) (?:year|month|day|date))\b"
)
CONTINUES = re.compile(
    r"^(?:\W*(?:(?:ok(?:ay)?|so|right)\W+)?(?:and|but|also|what about|how about|what else|а|и|y|et|und)\b|那|.*呢\W*$)"
)
# Words about the asking rather than about its subject.
FRAMING = frozenset(
    terms("say tell mention talk discuss remember recall remind know kind type sort thing stuff говорил сказал قلت 说")
)
CALENDAR = frozenset(
    terms("plan schedule happen come due calendar agenda reminder busy")
    + terms(" ".join(["today tonight tomorrow next day week weekend month", *WEEKDAYS, *MONTHS]))
)
"""The terms of a question that asks only what some days hold."""
LIKING = frozenset(terms("prefer like love enjoy favorite dislike hate avoid"))
SMALL_TALK = frozenset(
    terms(
        """
        hi hello hey heya hiya howdy yo sup morning afternoon evening night day today tonight weekend good great nice
        cool fine ok okay k yes yeah yep yup nope nah sure right alright thanks thank thx ty cheers lot bye goodbye
        goodnight see later soon tomorrow take care lol lmao haha hahaha hehe hmm oh ah wow oops sorry awesome perfect
        amazing wonderful lovely sounds makes sense going go well hope welcome appreciate help helpful worries problem
        never mind best funny joke interesting bot friend buddy mate everyone meet back new long time talk chat know
        ya yall ta brilliant excellent fantastic gotcha understood noted np omg huh
        hola gracias buenos buenas días adiós bonjour salut merci hallo danke guten tag morgen ciao grazie olá obrigado
        tarde tardes noches tal estás muchas vale genial perfecto bien claro sí hasta luego pronto chao jaja jajaja
        gute gut abend nacht geht geht's vielen dank schön super prima klar ja nein bis später tschüss servus moin
        вечер спокойной ночи большое хорошо отлично ладно понятно ок ага свидания встречи хаха ахаха
        привет здравствуйте спасибо пока дела добрый день утро доброе مرحبا شكرا السلام عليكم नमस्ते धन्यवाद
        你好 您好 谢谢 再见 早上好 晚安
        こんにちは こんばんは おはよう ありがとう สวัสดี ขอบคุณ 안녕 안녕하세요 감사합니다
        """
    )
)
ARITHMETIC = frozenset(
    terms(
        """
        plus minus times x multiply divide add subtract sum square cube root power percent equal calculate compute solve
        half double one two three four five six seven eight nine ten eleven twelve twenty hundred thousand million
        """
    )
)
OPERATOR = re.compile(r"\d\s*[+*/×÷^%=]|\d\s+[-−]\s+\d|\d\s*x\s*\d|\bis \d+-\d+\W*$")
LONGEST_READ = 2000
"""Of a longer message, such as a pasted log, only the start and the end are read, since the request is there."""
FOLLOW_UP_TERMS = 3
CONTEXT_MESSAGES = 4
CONTEXT_CHARACTERS = 200
_LATIN = re.compile("[a-z\u00df-\u024f\u1e00-\u1eff]", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")
_NOT_PAST = re.compile("planned|scheduled")
_PRESENT = re.compile(r"today|tonight|this |on \w+day")


def _any(*phrases: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(phrases)})\b")


ABOUT_PAST = _any(
    r"(?<!am )(?<!'m )(?<!get )(?<!is )(?<!are )(?<!be )used to|did(?:n't)? \w+ use to",
    r"previous(?:ly)?|original(?:ly)?|former(?:ly)?|initially|at first|back then|in the past(?! \w)|no longer",
    r"(?:did|was|were|had)\b.{0,200}\b(?:(?<!day )before|ever)|before (?:that|this|then)",
    r"(?:my|our|the) (?:old|last(?! (?:week|month|year|few|time))|earlier)",
    r"reject(?:ed)?|ruled? out|abandon(?:ed)?|superseded|history of (?:my|our|the|this)|changed? (?:my|our) minds?",
    r"раньше|прежде|früher|auparavant|anteriormente",
    r"\w*(?:以前|之前|曾经|เมื่อก่อน)\w*",
)

PAST_TENSE = _any(r"did(?:n't)?|was|were|had|have (?:i|we)|said|told|\w{3,}ed|earlier")

ASKS_FOR_STATUS = _any(_STATUS_PHRASES, r"pull request|pr description|release notes|hand-?(?:off|over) notes?")

KINDS = {
    Kind.PROGRESS: _any(_STATUS_PHRASES),
    Kind.DECISION: _any(r"decided?|decisions?|(?:did|have) (?:we|i) (?:choose|chosen|pick|go with|settle on|agree)"),
    Kind.FAILURE: _any(
        r"(?:didn't|didnt|did not|hasn't|has not) work(?:ed)?|(?:what|which)(?: \w+)? failed|failures?|went wrong",
        r"dead ends?|(?:have|did) (?:we|i) (?:already )?(?:tried|try)|reject(?:ed)?|ruled? out|lessons learn\w+",
    ),
    Kind.PLAN: _any(r"(?:my|our|any) plans|(?:am i|are we) planning|coming up"),
    Kind.PREFERENCE: _any(r"(?:my|our) preferences|do i (?:like|prefer|dislike)"),
    Kind.CONSTRAINT: _any(r"(?:my|our|any) (?:constraints|restrictions)"),
    Kind.CONVENTION: _any(r"(?:my|our|any|the|what|which) conventions"),
}


THE_BOT_SAID = _any(
    r"(?:did|didn't|have|had|were) (?:you|u)",
    r"(?:you|u)(?:'ve| have| had| just| once)? (?:said|told|gave|wrote|sent|made|showed|came up|found|\w{3,}ed)",
    r"your (?:\w+ )?(?:advice|answer|suggestion|recommendation|idea|reply|explanation|list|draft|tip)s?",
)

THE_PERSON = _any(r"i|im|ive|my|mine|myself")

WANTS_ADVICE = _any(
    r"recommend(?:ations?)?|suggest(?:ions?)?|should|ideas?|tips|advice|advise|options|must-\w+|looking (?:for|to)",
    r"the best(?![ -]known|\W*$)|(?:some|a|any) (?:good|great|fun|nice|effective|popular)|what are some",
    r"(?:for|help|find|book|get|make|plan|give|show) (?:me|us)|^(?:please )?(?:book|plan|order|pick|choose|find)",
    r"(?:what|where|how) (?:\w+ )?(?:can|could|shall) (?:i|we)|let'?s|(?:i|we)(?:'d like| want| need|'m thinking)",
    r"посоветуй\w*|recomienda\w*|recommande\w*|empfiehl\w*|empfehl\w*|\w*(?:推荐|おすすめ|แนะนำ)\w*",
)

# "When is the deadline?" takes for granted something that the two of them share. "The capital of France" does not.
SHARED_THING = _any(r"(?:the|this|that|last) \w+|yesterday|ago|what happened")

WANTS_NAME = _any(r"where|who|whom|which|names?|named|called|titles?|cit(?:y|ies)|countr(?:y|ies)|places?")

WANTS_QUESTION = _any(r"ask(?:ed|ing)?|questions?")

WANTS_MANY = _any(
    r"^(?:what|which)(?: \w+){0,3} \w+[^s\W]s (?:has|have|did|does|do|are)",
    r"^wh(?:at|ere) (?:has|have|are)",
    r"how many|^list|both",
)

WANTS_NUMBER = _any(r"how (?:many|much|long|old|often|far|big)|number|price|cost")

POINTS_BACK = _any(r"he|she|it|they|him|her|his|hers|its|them|their|(?<!is )(?<!are )there|that|those|one|ones|else")

ASKS_ABOUT_THE_PERSON = _any(r"(?:did|do|am|was|were|have) (?:i|we)|did (?:you|u)|who (?:is|was)|when|where|my|our")


class Aim(Enum):
    """What a message wants. This decides how closely a memory must match to be relevant."""

    ADVICE = auto()
    """A suggestion or a task, which a memory may shape without being named."""
    RECALL = auto()
    """Something from the asker's own life."""
    WORLD = auto()
    """Something that looks like general knowledge."""
    NOTHING = auto()
    """A greeting, thanks or a sum."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """A message, parsed for search."""

    text: str
    """What to embed. For a follow-up it starts with the context."""
    now: datetime
    words: Mapping[str, str]
    """Each term to search for, with the word that it came from."""
    borrowed: frozenset[str]
    """The terms that came from earlier messages."""
    topic: frozenset[str]
    """The terms that are left once those naming a date or a kind are set aside."""
    periods: tuple[Period, ...]
    ahead: Period | None
    """The days still to come whose plans and reminders are asked for."""
    kinds: frozenset[Kind]
    said_by: Role | None
    about_past: bool
    """Whether facts that are no longer true may answer the question."""
    asks_for_status: bool
    """Whether the question asks for the status of some work, such as "where did we leave off?"."""
    aim: Aim
    asks: bool
    """Whether it is a question or a request for information, and not a statement."""
    wants_time: bool
    wants_name: bool
    wants_number: bool
    wants_many: bool
    """Whether the answer is a list or a count, whose parts were probably said at different times."""
    wants_question: bool
    latin: bool
    """Whether the question is mostly in the Latin script."""

    @property
    def plans_asked_for(self) -> Period | None:
        """For a question that asks only what is coming up, the days that it means."""
        return (self.ahead or Period(self.now)) if Kind.PLAN in self.kinds and not self.topic else None


def read_question(
    text: str, *, now: datetime, zone: tzinfo, earlier: Sequence[str] = (), in_english: str = ""
) -> Question:
    """Parse a message for search. `earlier` holds the conversation's previous messages, oldest first.

    `in_english` is the same message with its dates translated. The rules read that, and the search is for `text`.
    """
    if len(text) > LONGEST_READ:
        text = f"{text[: LONGEST_READ // 2]} {text[-LONGEST_READ // 2 :]}"
    plain = _plain(in_english[:LONGEST_READ] or text)
    own = spellings(text)
    context = _context(earlier) if earlier and _follows_up(plain) else ""
    searched = f"{context} {text}" if context else text

    dates = _dates(plain, now, zone)
    kinds = {kind: found[0] for kind, cue in KINDS.items() if (found := cue.search(plain))}
    borrowed = {term: word for term, word in spellings(context).items() if term not in own}
    words = {term: word for term, word in (own | borrowed).items() if term not in FRAMING} or own
    set_aside = terms(" ".join([*(dated.phrase for dated in dates), *kinds.values()]))
    translated = own.keys() - terms(plain) if in_english else ()
    topic = frozenset(words).difference(set_aside, translated, FRAMING)
    if ahead := _days_ahead(plain, Kind.PLAN in kinds, topic, now, zone):
        dates, kinds = [], {Kind.PLAN: ""}
    topic = _without_the_calendar(topic) if Kind.PLAN in kinds else topic
    said_by = _said_by(plain) or _said_by(_plain(f"{context} {plain}"))
    about_past = bool(ABOUT_PAST.search(plain))
    asks_for_status = bool(ASKS_FOR_STATUS.search(plain))
    return Question(
        text=searched,
        now=now,
        words=words,
        borrowed=frozenset(borrowed),
        topic=topic,
        periods=tuple(period for dated in dates for period in dated.periods),
        ahead=ahead,
        kinds=frozenset(kinds),
        said_by=said_by,
        about_past=about_past,
        asks_for_status=asks_for_status,
        aim=Aim.RECALL if kinds else _aim(in_english[:LONGEST_READ] or text, own, has_context=bool(context)),
        asks=bool(INQUIRY.search(plain)),
        wants_time=bool(WANTS_TIME.search(plain)),
        wants_name=bool(WANTS_NAME.search(plain)),
        wants_number=bool(WANTS_NUMBER.search(plain)),
        wants_many=bool(WANTS_MANY.search(plain)),
        wants_question=bool(WANTS_QUESTION.search(plain)),
        latin=searched.isascii() or 2 * len(_LATIN.findall(searched)) >= len(_LETTER.findall(searched)),
    )


def _plain(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split())


def _dates(plain: str, now: datetime, zone: tzinfo) -> list[DatePhrase]:
    """The dates to search in. "Today" needs a past tense: "what shall I cook today?" is not about today's messages."""
    dates = find_dates(plain, now=now, zone=zone)
    return [dated for dated in dates if not _PRESENT.match(dated.phrase) or PAST_TENSE.search(plain)]


def _days_ahead(plain: str, asks_for_plans: bool, topic: frozenset[str], now: datetime, zone: tzinfo) -> Period | None:
    """What is left of the days that are named in "what's coming up this week?" or "anything on Friday?"."""
    only_days = plain.startswith(("what", "any", "is there", "do i", "am i")) and not _without_the_calendar(topic)
    if not (asks_for_plans or (only_days and not PAST_TENSE.search(_NOT_PAST.sub("", plain)))):
        return None
    days = dates_in(plain, at=now, zone=zone)
    return Period(max(days.start, now), days.end) if days.start and days.end and days.end > now else None


def _without_the_calendar(topic: frozenset[str]) -> frozenset[str]:
    return frozenset(term for term in topic - CALENDAR if not term[0].isdigit())


def _said_by(plain: str) -> Role | None:
    if THE_BOT_SAID.search(plain):
        return Role.BOT
    return Role.PERSON if THE_PERSON.search(plain) else None


def _follows_up(plain: str) -> bool:
    subject = set(terms(plain)) - FRAMING
    if not subject:
        return bool(re.match(r"why|when|where|who|which|how (?!are|is it)|what (?!is up)|tell me more|and\b", plain))
    if subject <= SMALL_TALK and not ASKS_ABOUT_THE_PERSON.search(plain):
        return False
    if CONTINUES.match(plain):
        return len(subject) <= 2 * FOLLOW_UP_TERMS
    return len(subject) <= FOLLOW_UP_TERMS and bool(POINTS_BACK.search(plain))


def _context(earlier: Sequence[str]) -> str:
    """A follow-up's context: the last message that stands alone, any after it, and the question that it answered."""
    taken: list[str] = []
    for message in reversed(earlier[-CONTEXT_MESSAGES:]):
        plain = _plain(message[:CONTEXT_CHARACTERS])
        if set(terms(plain)) <= SMALL_TALK:
            continue
        stands_alone = not _follows_up(plain)
        if taken and stands_alone and "?" not in plain and not _follows_up(_plain(taken[0])):
            break
        taken.insert(0, message[:CONTEXT_CHARACTERS])
        if stands_alone and "?" in plain:
            break
    return " ".join(taken)


def _aim(text: str, words: Mapping[str, str], *, has_context: bool) -> Aim:
    plain = _plain(text)
    if _is_small_talk_or_a_sum(plain, words, has_context=has_context):
        return Aim.NOTHING
    if THE_BOT_SAID.search(plain):
        return Aim.RECALL
    if WANTS_ADVICE.search(plain):
        return Aim.ADVICE
    if has_context or PERSONAL.search(plain) or not INQUIRY.search(plain):
        return Aim.RECALL
    encyclopaedic = ENCYCLOPAEDIC.search(text[:1].lower() + text[1:])
    return Aim.RECALL if SHARED_THING.search(plain) and not encyclopaedic else Aim.WORLD


def _is_small_talk_or_a_sum(plain: str, words: Mapping[str, str], *, has_context: bool) -> bool:
    spoken = {term for term in words if not term.replace("x", "").isdigit()}
    if spoken <= ARITHMETIC and (OPERATOR.search(plain) or (spoken and len(words) > 1)):
        return True
    return not has_context and words.keys() <= SMALL_TALK and not ASKS_ABOUT_THE_PERSON.search(plain)
