"""The tools that search, save, correct and propose forgetting."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from pydantic import Field

from remembot.actions import facts, forgetting, recall, rooms
from remembot.agent.tools.asked import was_asked_for
from remembot.agent.tools.context import IN_ROOMS, ActionTool, ToolContext
from remembot.channels import Reply
from remembot.commands.call import Call
from remembot.commands.facts import kept_reply
from remembot.prompt.documents import passage_line
from remembot.prompt.room import news_line
from remembot.texts.language import _
from remembot.texts.wording import headline
from remembot_memory.records.errors import NotFound, Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.queries import Hit, Period, Search
from remembot_memory.records.types import Fact, Record, RecordId, Skill, State, Summary, Turn
from remembot_memory.text.dates import parse_period
from remembot_memory.text.quoting import quote

RESULTS = 6
MOST_PHRASINGS = 5
MOST_PASSAGES = 3
FOR_EVERYONE = "keep something for the whole team or room"
MOST_NEWS = 30
OPENED_ATTACHMENT_TOKENS = 1_500


async def _open(context: ToolContext, id_: int) -> recall.OpenedRecord:
    with suppress(NotFound):
        opened = await recall.open_record(context.call, id_)
        if opened.versions or opened.record.state is not State.SUPERSEDED:
            return opened
    raise NotFound(f"There is no #{id_}. Use a number from a search result.")


def _period(context: ToolContext, words: str) -> Period | None:
    period = parse_period(words, now=context.call.services.clock(), zone=context.call.viewer.person.tzinfo)
    if words and period is None:
        raise Refused("`period` was not understood. Write it like: yesterday, last week, May 2026, 2026-05-08.")
    return period


class SearchMemory(ActionTool):
    """Search notes and chats"""

    query: str
    period: str = ""

    @property
    def phrasings(self) -> list[str]:
        return [self.query]

    async def run(self, context: ToolContext) -> str:
        call, period, asking = context.call, _period(context, self.period), context.question.ids
        found: dict[RecordId, Record] = {}
        passages: dict[RecordId, Hit] = {}
        for query in self.phrasings:
            for search in (
                Search(text=query, k=RESULTS, types=(Fact, Skill), past=True),
                Search(text=query, k=RESULTS, types=(Turn, Summary), period=period, skip=asking, wide=True),
            ):
                hits = (await recall.search_memory(call, search)).hits[:RESULTS]
                found |= {record.id: record for hit in hits if hit.relevant or hit.words for record in hit.thought}
            of_documents = await call.services.documents.search(call.origin.room, query)
            passages |= {hit.id: hit for hit in of_documents[:MOST_PASSAGES]}
        context.passages += passages.values()
        shown = context.show(list(found.values()), " ".join(self.phrasings))
        return "\n".join(filter(None, [*map(passage_line, passages.values()), shown])) or "Nothing found."


class SearchInSeveralWays(SearchMemory):
    """Search notes and chats. For a list or a count, also give other words, and likely items, in the same call"""

    also: list[str] = Field(default=[], description=f"up to {MOST_PHRASINGS - 1} more queries")

    @property
    def phrasings(self) -> list[str]:
        return list(dict.fromkeys([self.query, *self.also]))[:MOST_PHRASINGS]


class OpenRecord(ActionTool):
    """Read a note with its evidence, earlier versions and related facts"""

    id: int

    async def run(self, context: ToolContext) -> str:
        opened = await _open(context, self.id)
        record = opened.record
        lines = [context.show([record], context.question.text, OPENED_ATTACHMENT_TOKENS)]
        if isinstance(record, Skill):
            lines.append(quote(record.body))
        lines += [f"evidence ({e.type}): {quote(e.quote)} {e.link or ''}".rstrip() for e in opened.evidence]
        if versions := [fact for fact in opened.versions if fact.id != self.id]:
            lines += ["Other versions:", context.show(versions)]
        near = await facts.related_facts(context.call, record)
        if related := [fact for fact in near if fact not in versions][:RESULTS]:
            lines += ["Related:", context.show(related)]
        return "\n".join(lines)


class Remember(ActionTool):
    """Save or correct a note, if asked to"""

    request = "remember something, or to correct or update what it knows"
    text: str = Field(description="first person")
    quote: str = Field(description="their exact words")
    language: str = Field(default="en", pattern="^[a-z]{2,3}$", description="ISO code")
    replaces_id: int = 0
    for_everyone: bool = Field(default=False, json_schema_extra=IN_ROOMS)

    async def run(self, context: ToolContext) -> str:
        if self.for_everyone:
            return await self._for_the_room(context)
        kept = await facts.save_quoted_fact(
            context.call,
            self.text,
            self.quote,
            self.language,
            turns=(*context.conversation, *context.question.turns),
            shown=(*context.given, *context.seen),
            replacing=(await _open(context, self.replaces_id)).record if self.replaces_id else None,
        )
        context.receipts += [partial(kept_reply, kept=each) for each in kept]
        return f"Saved: {context.show([each.fact for each in kept])}"

    async def _for_the_room(self, context: ToolContext) -> str:
        if not await was_asked_for(context, FOR_EVERYONE):
            raise Refused("Not saved, because they did not ask for it to be kept for everyone.")
        call = await Call.make(context.call.services, context.call.origin)
        turns = (*context.conversation, *context.question.turns)
        kept = await facts.save_quoted_note(call, self.quote, turns=turns, replacing=self.replaces_id)
        context.receipts.append(await kept_reply(call, kept))
        return f"Saved: {context.show([kept.fact])}"


class CatchUp(ActionTool):
    """What happened in this room"""

    needs_a_room = True
    period: str = Field(default="", description="as: last week")

    async def run(self, context: ToolContext) -> str:
        _, news = await rooms.catch_up(context.call, _period(context, self.period))
        latest = sorted(
            news[-MOST_NEWS:], key=lambda each: (isinstance(each.record, Fact), each.record.at), reverse=True
        )
        context.seen += [each.record.id for each in latest]
        return "\n".join(news_line(each, context.question) for each in latest) or "Nothing."


class Pin(ActionTool):
    """Keep a note in view for every answer, or stop that"""

    request = "pin or unpin a note, so that it is always kept in mind or no longer"
    id: int
    pinned: bool = True

    async def run(self, context: ToolContext) -> str:
        fact = await facts.pin_fact(context.call, self.id, pinned=self.pinned)
        wording = Phrase("Pinned {memory}") if self.pinned else Phrase("Unpinned {memory}")
        async with context.in_private():
            context.receipts.append(Reply(_(wording, memory=headline(fact))))
        return "Done."


class ProposeForgetting(ActionTool):
    """Offer to forget: an id, all that has these words, or else their previous message"""

    request = "forget or delete something that they told it, or that it knows"
    needs_memory = False
    id: int = 0
    words: str = ""

    async def run(self, context: ToolContext) -> str:
        call, request = context.call, context.question.turns[-1]
        if self.id and (await _open(context, self.id)).record.owner != call.viewer.id:
            raise Refused(f"#{self.id} is someone else's.")
        words, ids = (f"#{self.id}", [self.id]) if self.id else (self.words, [])
        found, dropped = await forgetting.select_to_forget(call, words, ids, request=request.id)
        if not found and dropped:
            async with context.in_private():
                context.receipts.append(
                    Reply(_("That was never stored, and I have dropped it from this conversation."))
                )
            return "It was never stored, and is now dropped."
        # The request goes too, because it may say what is to be forgotten.
        asking = [request.id] if request.id > 0 else []
        await forgetting.hold_from_learning(call, [*asking, *(found.ids if found else ())])
        if not found:
            raise Refused("Nothing like that is stored. Search for it, or give words that it has.")
        found = replace(found, ids=tuple(dict.fromkeys([*found.ids, *asking])))
        context.to_forget = context.to_forget.plus(found) if context.to_forget else found
        return "Found. Nothing is forgotten yet: they will be shown what would go, and asked to confirm."
