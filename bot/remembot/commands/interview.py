"""`/start`: a greeting, and a short interview."""

import re
from dataclasses import replace

from remembot.actions.interview import check_interview, save_answer
from remembot.channels import Command, Message, Option, Origin, Reply
from remembot.commands.call import Call, button, command
from remembot.commands.forget import unlearn
from remembot.commands.notices import describe_kept
from remembot.prompt.question import is_keepable
from remembot.services import Services
from remembot.state.buttons import Choice
from remembot.state.open_questions import InterviewStep
from remembot.texts import typed
from remembot.texts.language import _
from remembot.texts.typed import LEAD_IN, NEVER_MIND, QUESTION, TRANSLATED, after, is_one_of, keys_of, ways
from remembot.texts.wording import escape, moment
from remembot.texts.yes_or_no import yes_or_no
from remembot_memory.records.audience import is_recorded
from remembot_memory.records.phrase import Phrase
from remembot_memory.text.words import FUNCTION_WORDS, as_sentence, either, plain, straighten, word_set, words
from remembot_memory.view import Provenance

MOST_WORDS = {
    InterviewStep.NAME: 4,
    InterviewStep.PLACE: 6,
    InterviewStep.ZONE: 5,
    InterviewStep.WORK: 20,
    InterviewStep.STYLE: 25,
}
LONGEST_ANSWER = 200
_STYLE_STEMS = either("""
    short, brief, concise, terse, direct, blunt, long, detail, thorough, depth, simpl, plain, formal, casual, clear,
    friendly, warm, polite, funny, humou?r, witty, serious, technical, step, bullet, lists, example, emoji, tone,
    jargon, to the point, fluff, honest, answer, repl(y|ies), respon, quick, gentle, sarcas, professional,
    (english|german|french|spanish|portuguese|italian|russian|chinese|japanese)$, court
""")
_ABOUT_STYLE = re.compile(rf"\b{_STYLE_STEMS}")
_A_WRITING_TASK = re.compile(r"\b(an?|this) \w+ \w+ (about|on|of|for|to)\b")
_ABOUT_WORK = re.compile(
    r"\bi am (an?|the|in|at|between) |\b(work|job|stud|teach|retire|employ|freelanc|run|manag|build|make|write|own|do )"
)
_NOT_IN_A_JOB = word_set("me you your is are was has this that today tomorrow tonight yesterday weather news")
_PARTS_OF_NAMES = word_set("will an do he so my of the")
_PARTS_OF_PLACES = word_set("the of on in by and a us to do")
_MOODS = word_set("fine good tired bored hungry sad sick back busy new lost confused")
OFFER = Phrase("May I ask you four quick questions, to get to know you? Say yes, or just carry on.")
QUESTIONS = {
    InterviewStep.NAME: Phrase("**1 of 4.** What should I call you? You can say skip or stop at any time."),
    InterviewStep.PLACE: Phrase("**2 of 4.** Which city do you live in? That also sets your time zone."),
    InterviewStep.ZONE: Phrase("Which time zone is that in? Name a big city near you, or an offset such as UTC+2."),
    InterviewStep.WORK: Phrase("**3 of 4.** What is your work, or what do you study?"),
    InterviewStep.STYLE: Phrase("**4 of 4.** How do you like your answers? Choose one, or say it in your own words."),
}
NEXT = {
    InterviewStep.OFFER: InterviewStep.NAME,
    InterviewStep.NAME: InterviewStep.PLACE,
    InterviewStep.PLACE: InterviewStep.WORK,
    InterviewStep.ZONE: InterviewStep.WORK,
    InterviewStep.WORK: InterviewStep.STYLE,
    InterviewStep.STYLE: InterviewStep.END,
}
STYLES = {
    Phrase("Short and direct"): Phrase("short and direct"),
    Phrase("Detailed, with examples"): Phrase("detailed, with examples"),
    Phrase("Friendly and casual"): Phrase("friendly and casual"),
}
"""Each button's label and the answer that it stands for. Stored buttons refer to these by position."""
FAREWELL = Phrase("That's all. /memories shows what I know, and /start asks again. What can I do for you?")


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

_OPENS_A_QUESTION = _opening("""
    what, whats, who, whom, whose, when, where, why, how, which, (can|could|would|will|do|did|are|have) (you|u),
    (can|could|should|do|did|am|will) (i|we), is, does, are, tell me, show me, give me, help, remind, remember, forget,
    i (need|wonder|have a question|was wondering|would like to know|want to know), quel(le)?,
    comment, pourquoi
""")

# These may open an answer about style: "explain things simply".
_OPENS_A_REQUEST = _opening("""
    please, write, explain, translate, summari[sz]e, find, search, make, create, list, suggest, recommend, calculate,
    convert, draft, fix, define, describe, compare, set, send, plan, let's, i want
""")

_LEADS = {
    InterviewStep.NAME: _opening(
        "my name(?: is|'s), (you can |just |please )?call me, i'?m, i am, it'?s, it is, this is"
    ),
    InterviewStep.PLACE: _opening("((i'?m|i am|i|we|we're|we are) )?(currently )?((live|living|based) )?in(?= )"),
    InterviewStep.ZONE: _opening("((i'?m|i am|it'?s) )?(in|near|on)(?= )"),
}

_TYPED_LEADS = {
    InterviewStep.NAME: Phrase("Typed before one's name, like “my name is”:"),
    InterviewStep.PLACE: Phrase("Typed before one's city, and left out of “I live in …”:"),
}
_TYPED_STYLES = Phrase("Typed about the style of answers, as the beginnings of words like “short” or “detail”:")
_FACTS = {
    InterviewStep.NAME: Phrase("My name is {answer}"),
    InterviewStep.PLACE: Phrase("I live in {answer}"),
    InterviewStep.WORK: Phrase("My job: {answer}"),
    InterviewStep.STYLE: Phrase("How I prefer answers: {answer}"),
}

_OF_ONESELF = _opening("i, im, my, we, our")


def is_yes(text: str) -> bool:
    return bool(yes_or_no(text) or _GO_ON.fullmatch(plain(text)))


def _is_yes_skip_or_stop(text: str) -> bool:
    return is_yes(text) or _is_stop(text) or _is_skip(text)


def _is_skip(text: str) -> bool:
    return bool(SKIP.fullmatch(plain(text))) or plain(text) == plain(_("Skip")) or yes_or_no(text) is False


def _is_stop(text: str) -> bool:
    labels = (plain(_("Stop")), plain(_("Not now")))
    return bool(STOP.fullmatch(plain(text))) or plain(text) in labels or is_one_of(text, NEVER_MIND)


def answer_in(text: str, step: InterviewStep) -> str | None:
    """The words that answer the question, such as "Ana" in "Hi, I'm Ana!". None if the text is not an answer."""
    said = straighten(text).strip()
    # A bracket is what redaction leaves of a secret.
    if len(said) > LONGEST_ANSWER or re.search(r"[?？¿؟\n\[`]|://", said) or step not in MOST_WORDS:
        return None
    if _SMALL_TALK.fullmatch(plain(said)) or _is_yes_skip_or_stop(said):
        return None
    while (preamble := _PREAMBLE.match(said)) and preamble.end() < len(said):
        said = said[preamble.end() :].lstrip("!. ")
    if step in _LEADS and (lead := _LEADS[step].match(said)):
        said = said[lead.end() :]
    for language in TRANSLATED:
        opening = typed.without(said, language, LEAD_IN)
        if not opening or after(opening, QUESTION, language) is not None:
            return None
        if step in _TYPED_LEADS and (rest := after(opening, _TYPED_LEADS[step], language)):
            said = rest.lstrip(" ,:—-")
    said = said.rstrip(".!。 ")
    fits = 0 < len(said.split()) <= MOST_WORDS[step] and any(character.isalnum() for character in said)
    return said if fits and not _OPENS_A_QUESTION.match(said) and _fits_the_question(said, step) else None


def statement(answer: str, step: InterviewStep) -> str:
    """Turn an answer into a fact that stands alone, adding as few words as possible."""
    if _OF_ONESELF.match(answer) and (
        step is InterviewStep.WORK or (step is InterviewStep.STYLE and "answer" in answer.lower())
    ):
        return as_sentence(answer)
    return _(_FACTS[step], answer=answer)


def _in_english(fact: str) -> str:
    """A fact from the interview with the bot's own words in English, which the rules read. Any other is unchanged."""
    for template in _FACTS.values():
        before, _answer, following = _(template).partition("{answer}")
        if fact.startswith(before) and fact.endswith(following):
            return template.format(answer=fact[len(before) : len(fact) - len(following)])
    return fact


def _fits_the_question(said: str, step: InterviewStep) -> bool:
    found = set(words(said))
    if step is InterviewStep.STYLE:
        stems = tuple(stem for language in TRANSLATED for stem, *_rest in ways(_TYPED_STYLES, language))
        is_about_style = _ABOUT_STYLE.search(plain(said)) or any(key.startswith(stems) for key in keys_of(said))
        return bool(is_about_style) and not _A_WRITING_TASK.search(said)
    if _OPENS_A_REQUEST.match(said):
        return False
    if step is InterviewStep.WORK:
        return bool(_ABOUT_WORK.search(plain(said))) if _OF_ONESELF.match(said) else found.isdisjoint(_NOT_IN_A_JOB)
    if step is InterviewStep.NAME:
        is_a_word = re.fullmatch(r"[^\d,;:=+*/()]+", said) and not _OF_ONESELF.match(said)
        return bool(is_a_word) and found.isdisjoint((FUNCTION_WORDS - _PARTS_OF_NAMES) | _MOODS)
    return found.isdisjoint(FUNCTION_WORDS - _PARTS_OF_PLACES)


@command(
    "start",
    Phrase("Say hello"),
    Option("code", Phrase("The operator's code, from the console")),
    actions=[check_interview, save_answer],
    introduces=True,
)
async def start(call: Call) -> Reply:
    if "answer" in call.options:
        return await _answer_typed(call, InterviewStep(call.options["step"]), call.options["answer"])
    name, now = escape(call.services.settings.bot_name), call.services.clock()
    hello = _(
        "Hello! I'm {name}, an assistant with a memory. Just talk to me, or send /help to see what I can do.", name=name
    )
    if call.origin.room:
        return Reply(_("{hello}\nTo introduce yourself, send me /start in private.", hello=hello))
    if is_recorded(call.viewer, now):
        return await _ask(call, InterviewStep.OFFER, hello)
    if is_keepable(call.viewer, now):
        call.services.interviews.put_off(call.origin)
    return Reply(hello)


def as_interview_answer(services: Services, message: Message) -> Command | None:
    """The `/start` that a message stands for if it answers the interview's open question, which closes either way."""
    step = services.interviews.interrupt(message.origin)
    if step is None or message.attachments or message.quote:
        return None
    if not _is_yes_skip_or_stop(message.text) and answer_in(message.text, step) is None:
        return None
    return Command(origin=message.origin, name="start", options={"step": step, "answer": message.text})


async def offer_once_agreed(services: Services, origin: Origin) -> list[Reply]:
    """Offer the interview if `/start` was sent before memory was on, and memory is on now."""
    if not services.interviews.is_put_off(origin):
        return []
    call = await Call.make(services, origin)
    may_answer = call.standing.admitted and is_recorded(call.viewer, services.clock())
    return [await _ask(call, InterviewStep.OFFER)] if may_answer else []


@button("interview")
async def go_to(call: Call, step: str, undo: int | None = None) -> Reply:
    undone = [(await unlearn(call, [undo])).text] if undo else []
    return await _ask(call, InterviewStep(step), *undone)


@button("interview_answer")
async def chosen(call: Call, step: str, number: int = 0) -> Reply:
    answer = call.origin.name if step == InterviewStep.NAME else list(STYLES.values())[number]
    return await _save_and_go_on(call, InterviewStep(step), answer, Provenance(quote=answer))


async def _answer_typed(call: Call, step: InterviewStep, text: str) -> Reply:
    if _is_stop(text) or (step is InterviewStep.OFFER and _is_skip(text)):
        return await _ask(call, InterviewStep.END)
    if (answer := answer_in(text, step)) is None:
        return await _ask(call, step if is_yes(text) and step is not InterviewStep.OFFER else NEXT[step])
    return await _save_and_go_on(
        call, step, answer, Provenance(call.origin.message or None, call.origin.link, quote=text)
    )


async def _save_and_go_on(call: Call, step: InterviewStep, answer: str, source: Provenance) -> Reply:
    fact = None if step is InterviewStep.ZONE else statement(answer, step)
    place = answer if step in (InterviewStep.PLACE, InterviewStep.ZONE) else ""
    saved = await save_answer(call, fact, source, place=place, in_english=_in_english)
    lines, undo, following = [], [], NEXT[step]
    if kept := saved.fact:
        what = describe_kept(kept, call.viewer)
        lines.append(_("Remembered {what}", what=what) if kept.new else _("I knew that already: {what}", what=what))
        undo = [Choice(_("Undo"), "interview", {"step": step, "undo": kept.fact.id})] if kept.new else []
    if person := saved.with_new_zone:
        now = moment(call.services.clock(), replace(call.viewer, person=person))
        lines.append(
            _(
                "Your time zone is {zone}, where it is {now}. /settings changes that.",
                zone=escape(person.zone or "UTC"),
                now=now,
            )
        )
    elif step is InterviewStep.ZONE:
        lines.append(_("I don't know that one either. You can set it later, as in `/settings timezone UTC+2`."))
    elif step is InterviewStep.PLACE:
        following = InterviewStep.ZONE
    return await _ask(call, following, *lines, also=undo)


async def _ask(call: Call, step: InterviewStep, *before: str, also: list[Choice] | None = None) -> Reply:
    if step is InterviewStep.END:
        return Reply("\n".join([*before, _(FAREWELL)]), await call.offer(*also or ()))
    await check_interview(call)
    call.services.interviews.wait_at(call.origin, step)
    onward, end = {"step": NEXT[step]}, {"step": InterviewStep.END}
    if step is InterviewStep.OFFER:
        choices = [Choice(_("Ask me"), "interview", onward), Choice(_("Not now"), "interview", end)]
    else:
        choices = [*_suggestions(call, step), Choice(_("Skip"), "interview", onward)]
        choices += [] if NEXT[step] is InterviewStep.END else [Choice(_("Stop"), "interview", end)]
    return Reply("\n".join([*before, _(QUESTIONS.get(step, OFFER))]), await call.offer(*choices, *also or ()))


def _suggestions(call: Call, step: InterviewStep) -> list[Choice]:
    if step is InterviewStep.STYLE:
        return [Choice(_(style), "interview_answer", {"step": step, "number": n}) for n, style in enumerate(STYLES)]
    # A terminal's user name is "me" unless someone chose it.
    is_a_name = answer_in(call.origin.name, InterviewStep.NAME) == call.origin.name
    return [Choice(_("Use my display name"), "interview_answer", {"step": step})] * (
        step is InterviewStep.NAME and is_a_name
    )
