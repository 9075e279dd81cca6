"""Cuts a person's own words into clauses, and classifies each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from remembot_memory.text.authorship import GAP
from remembot_memory.text.lexicon import ORGANISATIONS, PEOPLE, PETS, PLACES
from remembot_memory.text.speech import Speech, is_make_believe, is_retraction, opens_a_fiction, speech_of
from remembot_memory.text.words import either, phrases, plain, word_set


@dataclass(frozen=True, slots=True)
class Clause:
    start: int
    end: int
    text: str
    """Exactly `message[start:end]`."""
    speech: Speech
    subject: str = ""
    """The "I" or "we" that is implied by the clause before: "I live in Oslo and *work at Acme*"."""

    @property
    def whole(self) -> str:
        """The text with its implied subject."""
        return f"{self.subject} {self.text[0].lower()}{self.text[1:]}" if self.subject else self.text


_MOST_BOUNDARIES = 20
_CHARACTERS_READ = 400

_NOT_AN_ABBREVIATION = "".join(rf"(?<!\b{short})" for short in word_set(r"dr mr ms mrs st vs prof e\.g i\.e"))
_GERMAN_DAY = r"(?<=\d)\. (?:jan|feb|mär|apr|mai|jun|jul|aug|sep|okt|nov|dez)"
# A row of marks is tried only from its start. From each of its marks, that would take quadratic time.
_SENTENCE_END = re.compile(
    rf"(?i)(?:(?=\.)(?<!\.)(?:\.{{2,}}+|(?!{_GERMAN_DAY}){_NOT_AN_ABBREVIATION}\.)|(?<![!?])[!?]++)(?=\s|$)|[;。！？؟।\n]"
)

_FILLER = either("""
    ok(ay)?, oh, ah, um+, hmm+, well, so, and, but, also, plus, anyways?, btw, by the way, fyi, ps, honestly, hey, hi,
    hello, hi there, yeah, yes, yep, sure, thanks, thank you, great, cool, (ha)+h?, ugh, right(?=,), oh and,
    just so you know, for (context|the record|reference), (quick )?update(?=:), (good|big|bad) news, guess what,
    heads up, seriously, (one )?(quick|random|last) (one|question|thing), (good )?(morning|evening)(?=[,!]),
    good (idea|point|call), sorry(?=,), (sorry )?typo(?=[,:]), nvm, changed my mind(?=[,:]),
    fun fact, (i )?forgot to (say|mention), hallo, hola, salut, bonjour, привет, übrigens, por cierto, au fait, кстати
""")
_LEAD_IN = re.compile(rf"(?:[\s*•,:–—-]+|\d[.)] |{_FILLER}(?![\w'-]))*", re.IGNORECASE)
_SUBJECT = either("i, im, ive, we, my, our, ich, mein[e]?, wir, je, j, mon, ma, mi, tengo, soy, я, у меня, мо[йяи]")
_NEXT_CLAUSE = either("now (i|im|we), me mudé")
_ASKING = either("""
    what, how, where(?= (can|should|do|is)), which(?= (one|should|is better)), why, can you, could you, would you,
    is (it|that|this), does (it|that|this), will (it|that), would (it|that), are there,
    do you, should i, can i, is there, any, please, give me, tell me, help me, suggest, recommend, find me, show me
""")
_BORROWING_VERB = either("""
    am, live, work, have, love, like, hate, prefer, speak, play, study, drive, own, teach, use, moved,
    (don't|do not|can't) \\w+
""")
_CLAUSE_BOUNDARY = re.compile(
    rf"(?:,? (?:and|but|und|aber|et|mais|y|pero|и|но)|, so|,| [–—-]) (?=(?:{_SUBJECT}|{_NEXT_CLAUSE})\b)"
    rf"|(?P<asking>(?:,? (?:so|and|but)|,| [–—-]) (?={_ASKING}\b)| (?=(?:what|how) (?:should|can|do) i\b))"
    r"|,? (?:so|but) (?=maybe|perhaps)"
    rf"|(?P<borrowing>(?:,? (?:and|but)|,) (?={_BORROWING_VERB} ))|，(?=我)",
    re.IGNORECASE,
)
# A clause that is cut after one of these would lose its condition, its reason or its outcome.
_NEEDS_THE_REST = phrases("""
    ^(when|whenever|while|although|though|since|because|after|before|once|as|unless|until), tried, because, used to,
    changed (my|our) minds?$, told (you|me), said, says, thought, claims, (is|was) that
""")
_HAS_A_SUBJECT = re.compile(
    r"\b(?:i|we|ich|wir|je|j|я)\b \w|\b(?:is|are|was|has|\w+ed|\w+s)\b \w|[^\0-\u036f]|^(?:ya no )?\w+o "
)
# News often leads up to its point: "*got rid of the Honda*, I drive a Tesla now".
_NEWS = re.compile(r"(?:just |finally )?(?:got|left|did|sold|quit|gave|found|took|ditched|dropped|changed|switched) ")
_HALF_A_SUBJECT = re.compile(r"(?:my|our) \w+(?: \w+)?|[a-z]+")  # "*My wife* and I live in Porto."
# What a question takes for granted is stated all the same: "Since I'm vegan, what...", "As a nurse, how...".
_PREMISE = re.compile(r"(?i)(?:since|as|because|given(?: that)?) (?=(?:i|my|we)\b)|(?P<role>as )(?=an? )")
# People drop the subject in chat: "just moved to Leipzig", "training for a marathon".
_DROPPED_SUBJECTS = {
    "I": phrases(f"""
        ^(just |finally |recently )?(moved|started|finished|bought|adopted|signed up|booked|joined|quit|passed|turned),
        ^(just |finally )?(got (a|an|my|engaged|married)|sold (the|my|our)|broke up with), ^work as an?,
        ^(got|have) (\\d|two|three|four) ({"|".join(sorted(PEOPLE | PETS))}|children)s?(?! \\w+ing),
        ^(live in|work at) ({"|".join(sorted(map(re.escape, PLACES | ORGANISATIONS)))})(?= now| with| and|,|\\W*$)
    """),
    "I'm": phrases("""
        ^(currently |still )?(training for|working (on|at|as)|living in|saving (up )?for|(moving|flying) to)(?!.* is ),
        ^(allergic to|based in)
    """),
}
_AFTERTHOUGHT = re.compile(r"(?i)(?<=\w),? (?:lol|btw|(?:ha){2,}h?)$")
_EXPLAINS = re.compile(r"(?:it|that|because|the reason|turns out|turned out|too)\b")
_WANTS_EXPLAINING = phrases("tried, decided, chose, switched, went with, going with, rejected, dropped, gave up")


def clauses(own: str) -> list[Clause]:
    """The clauses of a message's `own_words` in order, each classified as a statement, a question and so on."""
    found: list[Clause] = []
    previous: list[Clause] = []
    in_fiction = False
    for start, end in _sentences(own):
        sentence = own[start:end]
        in_fiction = in_fiction or opens_a_fiction(sentence)
        if is_retraction(sentence):
            previous = [replace(clause, speech=Speech.UNREAL) for clause in previous]
        current = list(_split_sentence(own, start, end))
        if in_fiction or is_make_believe(sentence):
            current = [replace(clause, speech=Speech.UNREAL) for clause in current]
        if previous and current and _explains(previous[-1], current[0], own):
            first, last = previous.pop(), current[0]
            current[0] = replace(first, end=last.end, text=own[first.start : last.end])
        found += previous
        previous = current
    return found + previous


def _sentences(own: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end in (*(stop.end() for stop in _SENTENCE_END.finditer(own)), len(own)):
        if any(map(str.isalnum, own[start:end])):
            yield start, end
        start = end


def _split_sentence(own: str, start: int, end: int) -> Iterator[Clause]:
    start = _after_lead_in(own, start, end)
    subject = next((word for word, cue in _DROPPED_SUBJECTS.items() if cue.search(plain(own[start:end]))), "")
    for boundary in islice(_CLAUSE_BOUNDARY.finditer(own, start, end), _MOST_BOUNDARIES):
        if boundary.start() <= start:
            continue
        if boundary["asking"] and (premise := _PREMISE.match(own, start)):
            start, subject = premise.end(), "I'm" if premise["role"] else ""
        left = f"{subject} {own[start : boundary.start()]}".strip()
        shared = _shared_subject(left) if boundary["borrowing"] else ""
        if _can_be_cut_after(left) and shared is not None:
            yield from _clause(own, start, boundary.start(), subject)
            start, subject = _after_lead_in(own, boundary.end(), end), shared
    yield from _clause(own, start, end, subject)


def _shared_subject(left: str) -> str | None:
    """The subject that the next verb shares. None if the verb may share more, as in "I don't *smoke and drive*"."""
    found = re.match(r"(?i)(i|we)\b", left)
    return found[1] if found and not re.search(r"\b(?:(?<!moved )to|not|never|can|will|would)\b", plain(left)) else None


def _after_lead_in(own: str, start: int, end: int) -> int:
    lead_in = _LEAD_IN.match(own, start, end)
    return lead_in.end() if lead_in else start


def _can_be_cut_after(left: str) -> bool:
    text = plain(left[:_CHARACTERS_READ])
    if _NEEDS_THE_REST.search(text) or speech_of(left) is Speech.QUESTION:
        return False
    if GAP in left or _NEWS.match(text):
        return True
    return bool(_HAS_A_SUBJECT.search(text)) and not _HALF_A_SUBJECT.fullmatch(text)


def _clause(own: str, start: int, end: int, subject: str) -> Iterator[Clause]:
    spoken = own[start:end].strip()
    text = _AFTERTHOUGHT.sub("", spoken.rstrip(" .,;!。！।"))
    if GAP not in text and any(map(str.isalnum, text)):
        yield Clause(start, start + len(text), text, speech_of(f"{subject} {spoken}".strip()), subject)


def _explains(first: Clause, second: Clause, own: str) -> bool:
    """Whether the second clause gives the reason or outcome of the first: "We tried Redis. It lost jobs."."""
    return (
        first.speech is Speech.STATEMENT
        and second.speech in (Speech.STATEMENT, Speech.CHATTER)
        and not re.search(r"[\n\0]", own[first.end : second.start])
        and bool(_WANTS_EXPLAINING.search(plain(first.text)) and _EXPLAINS.match(plain(second.text)))
    )
