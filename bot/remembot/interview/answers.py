"""Whether a message answers the open question, and the fact that it then states. In doubt it is plain chat."""

import re

from remembot.interview.steps import Step
from remembot.yes_or_no import yes_or_no
from remembot_memory.learning.words import FUNCTION_WORDS, as_sentence, either, plain, straighten, word_set, words

MOST_WORDS = {Step.NAME: 4, Step.PLACE: 6, Step.ZONE: 5, Step.WORK: 20, Step.STYLE: 25}
LONGEST_ANSWER = 200


def _whole(table: str) -> re.Pattern[str]:
    return re.compile(rf"{either(table)}(?:,? (?:please|thanks|thank you))?[\s.!]*")


def _opening(table: str) -> re.Pattern[str]:
    return re.compile(rf"{either(table)}(?!\w)[\s,:]*", re.IGNORECASE)


_GO_ON = _whole("go on, ask( me| away)?, let us (go|do it), why not")
SKIP = _whole("""
    n, no, nope, skip( it| this| that)?, pass, next, none, nothing, -, (i would )?(rather|prefer) not( to)?( say)?
""")
STOP = _whole("stop, cancel, quit, enough, done, finish, not now, (maybe )?later, never ?mind, that is (all|enough)")
_SMALL_TALK = _whole("""
    (hi|hello|hey|yo)( there| \\w*bot)?, thanks, thank you, cool, nice, great, lol, (ha)+, hm+, u[hm]+, bye, test(ing)?,
    good (morning|afternoon|evening|night), (i )?(do not know|am not sure), idk, not sure, sorry, wait
""")
_PREAMBLE = _opening("hi, hello, hey, oh, well, ok, okay, sure, actually, um+, so, btw, and, but, first")
_ASKING = _opening("""
    what, whats, who, whom, whose, when, where, why, how, which, (can|could|would|will|do|did|are|have) (you|u),
    (can|could|should|do|did|am|will) (i|we), is, does, are, tell me, show me, give me, help, remind, remember, forget,
    i (need|wonder|have a question|was wondering|would like to know|want to know), wie, was, wer, warum, quel(le)?,
    comment, pourquoi, qué, cómo, cuál, dónde, что, как, почему
""")
# These may open an answer about style: "explain things simply".
_ORDERING = _opening("""
    please, write, explain, translate, summari[sz]e, find, search, make, create, list, suggest, recommend, calculate,
    convert, draft, fix, define, describe, compare, set, send, plan, let's, i want
""")
_STYLE_STEMS = either("""
    short, brief, concise, terse, direct, blunt, long, detail, thorough, depth, simpl, plain, formal, casual, clear,
    friendly, warm, polite, funny, humou?r, witty, serious, technical, step, bullet, lists, example, emoji, tone,
    jargon, to the point, fluff, honest, answer, repl(y|ies), respon, quick, gentle, sarcas, professional,
    (english|german|french|spanish|portuguese|italian|russian|chinese|japanese)$, kurz, cort[oa], court, кратк
""")
_ABOUT_STYLE = re.compile(rf"\b{_STYLE_STEMS}")
_A_PIECE_OF_WORK = re.compile(r"\b(an?|this) \w+ \w+ (about|on|of|for|to)\b")
_LEADS = {
    Step.NAME: _opening("my name(?: is|'s), (you can |just |please )?call me, i'?m, i am, it'?s, it is, this is"),
    Step.PLACE: _opening("((i'?m|i am|i|we|we're|we are) )?(currently )?((live|living|based) )?in(?= )"),
    Step.ZONE: _opening("((i'?m|i am|it'?s) )?(in|near|on)(?= )"),
}
_OF_ONESELF = _opening("i, im, my, we, our")
_ABOUT_WORK = re.compile(
    r"\bi am (an?|the|in|at|between) |\b(work|job|stud|teach|retire|employ|freelanc|run|manag|build|make|write|own|do )"
)
_NOT_IN_A_JOB = word_set("me you your is are was has this that today tomorrow tonight yesterday weather news")
_PARTS_OF_NAMES = word_set("will an do he so my of the")
_PARTS_OF_PLACES = word_set("the of on in by and a us to do")
_MOODS = word_set("fine good tired bored hungry sad sick back busy new lost confused")


def is_yes(text: str) -> bool:
    return bool(yes_or_no(text) or _GO_ON.fullmatch(plain(text)))


def is_steering(text: str) -> bool:
    return is_yes(text) or any(pattern.fullmatch(plain(text)) for pattern in (SKIP, STOP))


def answer_in(text: str, step: Step) -> str | None:
    """The words that answer the question, such as "Ana" of "Hi, I'm Ana!"."""
    said = straighten(text).strip()
    # A bracket is what redaction leaves of a secret.
    if len(said) > LONGEST_ANSWER or re.search(r"[?？¿؟\n\[`]|://", said) or step not in MOST_WORDS:
        return None
    if _SMALL_TALK.fullmatch(plain(said)) or is_steering(said):
        return None
    while (preamble := _PREAMBLE.match(said)) and preamble.end() < len(said):
        said = said[preamble.end() :].lstrip("!. ")
    if step in _LEADS and (lead := _LEADS[step].match(said)):
        said = said[lead.end() :]
    said = said.rstrip(".!。 ")
    fits = 0 < len(said.split()) <= MOST_WORDS[step] and any(character.isalnum() for character in said)
    return said if fits and not _ASKING.match(said) and _suits(said, step) else None


def statement(answer: str, step: Step) -> str:
    """The person's own words, with no more around them than they need to stand alone."""
    if step is Step.NAME:
        return f"My name is {answer}"
    if step is Step.PLACE:
        return f"I live in {answer}"
    if _OF_ONESELF.match(answer) and (step is Step.WORK or "answer" in answer.lower()):
        return as_sentence(answer)
    return f"My job: {answer}" if step is Step.WORK else f"How I prefer answers: {answer}"


def _suits(said: str, step: Step) -> bool:
    found = set(words(said))
    if step is Step.STYLE:
        return bool(_ABOUT_STYLE.search(plain(said))) and not _A_PIECE_OF_WORK.search(said)
    if _ORDERING.match(said):
        return False
    if step is Step.WORK:
        return bool(_ABOUT_WORK.search(plain(said))) if _OF_ONESELF.match(said) else found.isdisjoint(_NOT_IN_A_JOB)
    if step is Step.NAME:
        is_a_word = re.fullmatch(r"[^\d,;:=+*/()]+", said) and not _OF_ONESELF.match(said)
        return bool(is_a_word) and found.isdisjoint((FUNCTION_WORDS - _PARTS_OF_NAMES) | _MOODS)
    return found.isdisjoint(FUNCTION_WORDS - _PARTS_OF_PLACES)
