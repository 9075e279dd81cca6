"""Answer without a model: confirm statements, and quote memories in reply to questions."""

import asyncio
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from remembot.prompt import room
from remembot.prompt.documents import with_quoted_passages
from remembot.prompt.gather import conversation, search_for
from remembot.prompt.question import Answer, Question
from remembot.prompt.recalled import MOST_NEAR_MISSES, state_of_work
from remembot.services import Services
from remembot.texts.language import _
from remembot.texts.news import describe_news
from remembot.texts.typed import is_one_of
from remembot.texts.wording import escape, moment, provenance, quoted, shown_text, tag
from remembot.times.glossary import with_english_dates
from remembot_memory.records.audience import Viewer, is_recorded
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.plans import date_in
from remembot_memory.records.queries import Hit, Period
from remembot_memory.records.trace import Trace, TraceItem, Use
from remembot_memory.records.types import Fact, Record, Reminder, Role, Skill, State, Summary, Turn
from remembot_memory.text.attachments import abridge_record
from remembot_memory.text.quoting import ASKED
from remembot_memory.text.speech import Speech, speech_of
from remembot_memory.text.terms import terms
from remembot_memory.view import ChatView

MOST_QUOTED = 3
MOST_SEARCHED = 40
LONGEST_QUOTE = 500
ATTACHMENT_TOKENS = 140
KEYWORDS_ONLY = Phrase("I searched by keywords only, because no embedder is available.")
MEMORY_IS_OFF = Phrase("Your memory is off, so I can't look that up. /memory on turns it on.")
NOT_KEPT = Phrase("I have not kept that. /remember keeps one thing, and /memory on keeps all.")
_ABOUT_ME = re.compile(r"\b(?:know|remember) about me\b|\bwho am i\b", re.IGNORECASE)
WHAT_I_DO = Phrase("Tell me something to keep, and ask me about it later. /help lists the commands.")
NOT_KEEPING = Phrase("For now I keep only what you /remember. /help lists the commands.")
HELLO, WELCOME = Phrase("Hello! {what_i_do}"), Phrase("You're welcome.")
GREETING = Phrase("Typed as a greeting, like “hello”:")
ASKING_FOR_HELP = Phrase("Typed to ask what the bot is for, like “what can you do”:")
THANKS = Phrase("Typed as thanks, like “thank you”:")
ABOUT_ME = Phrase("Typed to ask what the bot knows, like “what do you know about me”:")
_COURTESIES = (
    (re.compile(r"(?:hi|hello|hey)(?: there)?|good (?:morning|afternoon|evening)"), GREETING, HELLO),
    (
        re.compile(r"help|what (?:can|do) you do|who are you|how (?:does this|do you) work"),
        ASKING_FOR_HELP,
        "{what_i_do}",
    ),
    (re.compile(r"(?:ok,? )?(?:thanks|thank you|thx)"), THANKS, WELCOME),
)


async def consult(services: Services, question: Question, why: str) -> Answer:
    """Answer from memory alone. `why` is the sentence that says why no model answers, or empty."""
    trace, noted = Trace(items=(), model=None), False
    if not question.attached and (courtesy := _courtesy(question.text)):
        text = _(courtesy, what_i_do=WHAT_I_DO if is_recorded(question.viewer, services.clock()) else NOT_KEEPING)
    elif question.may_recall and (news := await room.news_asked_for(services, question)):
        text = describe_news(*news, question.viewer)
        trace = Trace(items=tuple(TraceItem(each.record.id, Use.BACKGROUND) for each in news[1]), model=None)
    elif not _is_asking(question.text):
        noted = is_recorded(question.viewer, services.clock())
        text = _("Noted.") if noted else _(NOT_KEPT)
    else:
        text, trace = await _look_up(services, question) if question.may_recall else (_(MEMORY_IS_OFF), trace)
        if question.origin.room:
            search = search_for(question, await conversation(services, question))
            text, trace = await with_quoted_passages(services, question, search, text, trace)
    if not why or await _was_told(services, question):
        return Answer(text, trace, noted=noted)
    notice = _("{why} I'm working as a notebook.", why=_(why))
    return Answer(f"_{notice}_\n{text}", trace, noted=noted)


async def _was_told(services: Services, question: Question) -> bool:
    """Whether to leave out the notice about the missing model.

    Having no model is said once in a conversation. An outage is said each time, since it may end at any moment.
    """
    if services.router.configured:
        return False
    return any(turn.owner == question.viewer.id for turn in (await conversation(services, question)).turns)


async def _look_up(services: Services, question: Question) -> tuple[str, Trace]:
    view = services.view(question.origin)
    search = search_for(question, await conversation(services, question))
    in_english = await asyncio.to_thread(with_english_dates, search.text)
    found = await view.search(replace(search, k=MOST_SEARCHED, in_english=in_english))
    hits = _distinct([hit for hit in found.hits if _can_answer(hit.record, question.text, found.about_the_bot)])
    quoted = [hit for hit in hits if hit.relevant][:MOST_QUOTED]
    if found.asks_for_status:
        work = state_of_work(await view.facts.listed(in_force=True), question.viewer.project)
        quoted = [Hit(fact, {}) for fact in work] or quoted
    elif found.plans_in:
        quoted = _soonest_first(found.hits, found.plans_in) or quoted
    elif room.asks_for_their_work(question):
        member = next((each for each in await view.notes.members() if each.person == question.viewer.id), None)
        quoted = [Hit(note, {}) for note in room.theirs(await view.notes.listed(), member)[: room.MOST_OF_THEIR_OWN]]
    elif _ABOUT_ME.search(question.text) or is_one_of(question.text.rstrip("? "), ABOUT_ME):
        quoted = [Hit(fact, {}) for fact in await _main_facts(view, question.viewer)] or quoted

    shown = {hit.id for hit in quoted}
    missed = [hit for hit in hits if hit.id not in shown][:MOST_NEAR_MISSES]
    items = [TraceItem(hit.id, Use.RECALLED if hit.parts else Use.BACKGROUND, hit.parts) for hit in quoted]
    items += [TraceItem(hit.id, Use.NO_ROOM if hit.relevant else Use.TOO_WEAK, hit.parts) for hit in missed]
    lines = [_quote(hit.record, question, found.plans_in) for hit in quoted]
    lines = [_("This is what I have on that:"), *lines] if lines else [_("I have nothing on that.")]
    lines += [] if found.by_meaning else [_(KEYWORDS_ONLY)]
    return "\n".join(lines), Trace(items=tuple(items), model=None, by_meaning=found.by_meaning)


async def _main_facts(view: ChatView, viewer: Viewer) -> Sequence[Fact]:
    """The hot cache or, if that is empty, the person's latest facts."""
    if hot := (await view.facts.hot()).facts:
        return hot
    listed = await view.facts.listed(in_force=True)
    return [fact for fact in listed if fact.owner == viewer.id and fact.state is State.ACTIVE][-MOST_QUOTED:]


def _soonest_first(hits: Sequence[Hit], period: Period) -> list[Hit]:
    """The plans and reminders among the hits. Those with no date come last."""
    plans = [hit for hit in hits if hit.relevant and hit.parts.get("kind")]
    return sorted(plans, key=lambda hit: due.timestamp() if (due := date_in(hit.record, period)) else math.inf)


def _courtesy(text: str) -> str | None:
    said = text.strip(" \n.!?").lower()
    fitting = (reply for english, others, reply in _COURTESIES if english.fullmatch(said) or is_one_of(said, others))
    return next(fitting, None)


def _is_asking(text: str) -> bool:
    return is_one_of(text, ABOUT_ME) or any(
        speech_of(sentence) in (Speech.QUESTION, Speech.REQUEST) for sentence in text.splitlines() if sentence.strip()
    )


def _can_answer(record: Record, asked: str, about_the_bot: bool) -> bool:
    """Whether a record may be quoted as an answer.

    An earlier question is none, nor is a summary that quotes this one, and the bot's replies may be invented.
    """
    if isinstance(record, Turn) and record.role is Role.BOT:
        return about_the_bot
    if isinstance(record, Summary) and f"{ASKED}{asked}".casefold() in record.text.casefold():
        return False
    their_own = isinstance(record, Summary) or (isinstance(record, Turn) and record.role is Role.PERSON)
    return not (their_own and _only_asks(record.text))


def _only_asks(text: str) -> bool:
    return all(_is_asking(sentence) for sentence in re.split(r"(?<=[.!?])\s+", text.strip()))


def _distinct(hits: Sequence[Hit]) -> list[Hit]:
    """Drop turns that only repeat a better hit, and drop summaries if anything more specific was found."""
    if any(hit.relevant and not isinstance(hit.record, Summary) for hit in hits):
        hits = [hit for hit in hits if not isinstance(hit.record, Summary)]
    kept: list[Hit] = []
    said: set[str] = set()
    for hit in hits:
        words = set(terms(hit.text))
        if isinstance(hit.record, Fact) or not (kept and words <= said):
            kept.append(hit)
        said |= words if hit.relevant else set()
    return kept


def _quote(record: Record, question: Question, plans_in: Period | None) -> str:
    steps = f"\n{escape(record.body)}" if isinstance(record, Skill) else ""
    text = shown_text(abridge_record(record, question.text, ATTACHMENT_TOKENS))
    due = date_in(record, plans_in) if plans_in and isinstance(record, Reminder) else None
    source = moment(due, question.viewer) if due else provenance(record, question.viewer)
    source += ", " + _("unverified") if getattr(record, "role", None) is Role.BOT else ""
    return f"• {quoted(text, LONGEST_QUOTE)} ({source}, {tag(record.id)}){steps}"
