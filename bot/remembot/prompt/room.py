"""What a prompt has only in a room: where it is, its rules and notes, and the messages before the question."""

import re
from collections.abc import Iterable, Sequence

from remembot.channels.channel import ReadsHistory
from remembot.prompt.packing import line_of
from remembot.prompt.prompt import Prompt
from remembot.prompt.question import Question
from remembot.services import Services
from remembot_memory.records.queries import Period
from remembot_memory.records.trace import Use
from remembot_memory.records.types import ConversationId, Fact, Member, RecordId, Role, State, Turn
from remembot_memory.text.dates import find_dates
from remembot_memory.text.intake import admit_name, storable
from remembot_memory.text.quoting import escape_prompt_markers, quote
from remembot_memory.text.redaction import redact
from remembot_memory.text.tokens import clip, count_tokens
from remembot_memory.text.words import find_quote, phrases, plain
from remembot_memory.view import News

RULES_SHARE = 0.3
PINNED_SHARE = 0.25
NEWS_SHARE = 0.6
HISTORY_SHARE = 0.4
MOST_TEAM_TOKENS = 2_000
MOST_OF_THEIR_OWN = 12
MOST_MEMBERS = 20
MOST_EARLIER_MESSAGES = 8
TOPIC_TOKENS = 100
NEVER_STORED = RecordId(-(2**40))
"""The id of every message that is read for one answer. A reply that was given a negative id is not stored."""
CANNOT_SEE_THE_THREAD = (
    "You cannot see its other messages. If they mean one, say so: they can reply to it or, on Discord, "
    "use Apps → Ask about this on it."
)
_CATCHING_UP = phrases("what (did|have) i miss(ed)?, catch me up, fill me in, what is new here")
_ABOUT_A_PERIOD = phrases("what (did|have) we (decided?|agreed?), what was (decided|agreed), what happened")
_THEIR_WORK = re.compile(r"\bwhat (?:do i own|am i (?:doing|working on|responsible for)|is (?:mine|on my plate))\b")
LONGEST_READ = 300


def describe_room(services: Services, question: Question) -> str:
    """The room's name and topic, and a thread's title. Anyone may have written those, so they are quoted."""
    if (room := question.origin.room) is None:
        return ""
    said = [f"This {'thread' if room.parent else 'room'} is called {_quoted(room.title)}."] if room.title else []
    said += [f"It is in {_quoted(question.parent_title)}."] if question.parent_title else []
    said += [f"The topic is {_quoted(question.topic)}."] if question.topic else []
    said += [CANNOT_SEE_THE_THREAD] if room.parent and not _history(services, question) else []
    return "".join(f" {sentence}" for sentence in said)


def _quoted(text: str) -> str:
    return quote(clip(redact(storable(text)).text, TOPIC_TOKENS))


def _history(services: Services, question: Question) -> ReadsHistory | None:
    channel = services.outbox.channels.get(question.origin.channel) if question.settings.history else None
    return channel if isinstance(channel, ReadsHistory) and channel.reads_history else None


async def news_asked_for(services: Services, question: Question) -> tuple[Period, list[News]] | None:
    """What happened in the room, if the question asks for that in English. A model can ask in any language."""
    said, now = plain(question.text[:LONGEST_READ]), services.clock()
    if question.origin.room is None or not (_CATCHING_UP.search(said) or _ABOUT_A_PERIOD.search(said)):
        return None
    notes, dates = services.view(question.origin).notes, find_dates(said, now=now, zone=question.viewer.person.tzinfo)
    if not (dates or _CATCHING_UP.search(said)):
        return None
    period = dates[0].periods[0] if dates else await notes.absence()
    return period, await notes.news(period)


def asks_for_their_work(question: Question) -> bool:
    return bool(question.origin.room and _THEIR_WORK.search(plain(question.text[:LONGEST_READ])))


def theirs(notes: Iterable[Fact], member: Member | None) -> list[Fact]:
    """The current notes that a member wrote or that name them, newest first."""
    if member is None:
        return []
    current = (note for note in notes if note.state is State.ACTIVE)
    return [note for note in current if note.owner == member.person or _is_named(member, note.text)][::-1]


def _is_named(member: Member, text: str) -> bool:
    """Whether a text has the member's name, or the one before. "Ana (2)" is not Ana."""
    names = filter(None, (member.name, member.earlier_name))
    return any(find_quote(name, re.sub(rf"(?i){re.escape(name)} \(\d+\)", "", text)) for name in names)


def news_line(news: News, question: Question) -> str:
    return f"{line_of(news.record, question.viewer)} {news.link or ''}".rstrip()


class RoomSections:
    """Adds a room's parts to a prompt. Its methods are called in their order here, between the person's own parts."""

    def __init__(self, services: Services, question: Question, prompt: Prompt) -> None:
        self._services = services
        self._question = question
        self._prompt = prompt
        self._notes: list[Fact] = []
        self._members: list[Member] = []
        self._asker: Member | None = None

    async def add_rules_and_pins(self) -> None:
        question, prompt = self._question, self._prompt
        if (room := question.origin.room) is None:
            return
        if rules := question.settings.instructions:
            prompt.add_text("room_rules", clip(escape_prompt_markers(rules), int(prompt.left * RULES_SHARE)))
        self._notes = await self._services.view(question.origin).notes.listed()
        here = [note for note in self._notes if note.audience.room in (room.id, room.parent)]
        pinned = [note for note in here if note.pinned_for_room and note.state is State.ACTIVE]
        self._fill("pinned", pinned, int(prompt.left * PINNED_SHARE), Use.HOT)

    async def add_earlier_messages(self, shown: Sequence[Turn]) -> None:
        question, prompt = self._question, self._prompt
        if (channel := _history(self._services, question)) is None:
            return
        known = {turn.text for turn in shown}
        messages = [
            each for each in await channel.history(question.origin, MOST_EARLIER_MESSAGES) if each.text not in known
        ]
        left = int(prompt.left * HISTORY_SHARE)
        unstored = Turn(
            id=NEVER_STORED,
            owner=question.viewer.id,
            text="",
            at=self._services.clock(),
            conversation=ConversationId(0),
            role=Role.TRANSCRIPT,
        )
        for number, message in enumerate(messages):
            # The opening post comes first, and is most often what the question is about.
            room = left // 2 if number == 0 else left // (len(messages) - number)
            text = f"{quote(admit_name(message.author))}: {quote(clip(redact(storable(message.text)).text, room))}"
            left -= count_tokens(text) * prompt.add("thread", text, unstored, Use.CONVERSATION)

    async def add_members_and_news(self) -> None:
        question, prompt = self._question, self._prompt
        if self._notes:
            members = self._members = await self._services.view(question.origin).notes.members()
            self._asker = next((each for each in members if each.person == question.viewer.id), None)
            prompt.add_text("team", self._describe_members(members))
        if asked := await news_asked_for(self._services, question):
            current = [each for each in asked[1] if each.record.state is not State.SUPERSEDED]
            left, fitting = int(prompt.left * NEWS_SHARE), list[News]()
            # Notes come before other talk, and later ones before earlier.
            for news in sorted(current, key=lambda each: (isinstance(each.record, Fact), each.record.at), reverse=True):
                if (left := left - count_tokens(news_line(news, question)) - 1) >= 0:
                    fitting.append(news)
            for news in filter(fitting.__contains__, current):
                prompt.add("news", news_line(news, question), news.record, Use.BACKGROUND)
            if missing := len(current) - len(fitting):
                prompt.add_text("news", f"({missing} more did not fit. /catchup lists them.)")
            elif not current:
                prompt.add_text("news", "(Nothing.)")

    def add_the_teams_notes(self) -> None:
        """A question and its answer often share no word, so a team's latest notes go in whatever the search found."""
        if self._question.settings.team and (room := self._question.origin.room):
            here = [n for n in self._notes if n.state is State.ACTIVE and n.audience.room in (room.id, room.parent)]
            named = [each for each in self._members if _is_named(each, self._question.text[:LONGEST_READ])]
            wanted = [note for each in (*named, self._asker) for note in theirs(here, each)[:MOST_OF_THEIR_OWN]]
            wanted += reversed(here)
            self._fill("team", wanted, MOST_TEAM_TOKENS, Use.BACKGROUND)

    def _fill(self, section: str, notes: Iterable[Fact], tokens: int, use: Use) -> None:
        prompt = self._prompt
        stop_at = prompt.left - tokens
        for note in notes:
            if prompt.left <= stop_at:
                break
            if not prompt.has(note):
                prompt.items[:] = [item for item in prompt.items if item.id != note.id]  # It is no near miss now.
                prompt.add(section, line_of(note, self._question.viewer), note, use)

    def _describe_members(self, members: Sequence[Member]) -> str:
        last_wrote = {note.owner: note.id for note in self._notes}
        others = sorted(
            (each for each in members if each != self._asker), key=lambda each: -last_wrote.get(each.person, 0)
        )

        def name(member: Member) -> str:
            return quote(member.name) + (f" (earlier {quote(member.earlier_name)})" if member.earlier_name else "")

        asker = f"is {name(self._asker)} in these notes" if self._asker else "has written none of these notes"
        listed = ", ".join(map(name, others[:MOST_MEMBERS])) or "none"
        return f"The person you are answering {asker}. Other members: {listed}."
