"""Listing, saving, correcting, pinning and sharing facts."""

from collections.abc import Collection, Sequence
from datetime import datetime

from remembot.actions.action import Caller, Who, action
from remembot.actions.recall import get_record
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import ModelUnavailable, Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.queries import Search
from remembot_memory.records.types import Fact, Instruction, Reach, Record, RecordId, Reminder, Skill, State, Turn
from remembot_memory.text.authorship import own_words_of
from remembot_memory.text.overlap import terms_of
from remembot_memory.text.words import find_quote
from remembot_memory.view import Consolidation, HotCache, Provenance, SaveResult, entities_of

MOST_RECENT_CHANGES = 10


@action(Who.ANYONE_KNOWN)
async def active_facts(caller: Caller) -> list[Fact]:
    return [fact for fact in await caller.view.facts.listed() if fact.state is State.ACTIVE]


@action(Who.ANYONE_KNOWN, for_agents=True)
async def hot_facts(caller: Caller) -> HotCache:
    """The facts that go into every answer."""
    return await caller.view.facts.hot()


@action(Who.ANYONE_KNOWN)
async def fact_histories(caller: Caller, words: str, id_: int | None = None) -> list[tuple[Fact, ...]]:
    """The versions of the fact `id_`, or else of the facts that match `words`, or else of those that changed last."""
    facts = await caller.view.facts.listed()
    if id_ is not None and any(fact.id == id_ for fact in facts):
        starts = [RecordId(id_)]
    elif words:
        hits = (await caller.view.search(Search(text=words, types=(Fact,), past=True))).hits
        starts = [hit.id for hit in hits if hit.relevant]
    else:
        newest = sorted(facts, key=lambda fact: fact.valid_until or fact.at, reverse=True)
        starts = [fact.id for fact in newest if fact.valid_until][:MOST_RECENT_CHANGES]
    return list(dict.fromkeys([tuple(await caller.view.facts.history(start)) for start in starts]))


@action(Who.ANYONE_KNOWN)
async def newly_learned(caller: Caller, ids: Sequence[RecordId]) -> list[SaveResult]:
    """These facts with what each replaced. One that has been forgotten or replaced since is left out."""
    left = caller.viewer.left_rooms  # The notice is sent in private, where a leaver no longer hears the room's notes.
    facts = [fact for fact in await caller.view.facts.listed() if not (fact.is_note and fact.audience.room in left)]
    replaced = [fact for fact in facts if fact.state is State.SUPERSEDED]
    return [
        SaveResult(fact, replaced=tuple(old for old in replaced if old.successor == fact.id))
        for fact in facts
        if fact.id in ids and fact.state is State.ACTIVE
    ]


@action(for_agents=True)
async def related_facts(caller: Caller, record: Record) -> list[Fact]:
    """The other current facts that name a person or thing which this record names."""
    entities = entities_of(await caller.view.facts.listed(in_force=True)).values()
    near = {fact.id: fact for entity in entities if record in entity.facts for fact in entity.facts}
    return [fact for fact in near.values() if fact != record]


@action(writes=True, safe_to_repeat=True, for_agents=True)
async def save_fact(
    caller: Caller,
    text: str,
    *,
    source: Provenance | None = None,
    expires_at: datetime | None = None,
    reach: Reach = Reach.PLACE,
) -> SaveResult:
    """Save a fact that the person asked for. With `Reach.NOTE` it is a note for the whole room."""
    return await caller.view.facts.remember(text, source=source or Provenance(), expires_at=expires_at, reach=reach)


@action(writes=True, safe_to_repeat=True)
async def save_quoted_fact(
    caller: Caller,
    text: str,
    quote: str,
    language: str,
    *,
    turns: Sequence[Turn],
    shown: Collection[RecordId] = (),
    replacing: Record | None = None,
) -> list[SaveResult]:
    """Save a fact that a model proposes, if it passes the checks. `shown` lists the records that the model was given.

    `quote` must be the caller's own words in one of these turns, so that nothing recalled or forwarded can make the
    model save a fact.
    """
    if replacing is not None and not (
        isinstance(replacing, Fact) and replacing.owner == caller.viewer.id and replacing.state is State.ACTIVE
    ):
        raise Refused(f"#{replacing.id} is not one of this person's current facts.")
    turn, _ = _quoted_turn(caller, quote, turns)
    stored = [r for r in (await caller.view.get(shown)).values() if isinstance(r, Fact) and r.state is State.ACTIVE]
    stored.sort(key=lambda fact: -len(terms_of(fact.text) & terms_of(text)))
    try:
        kept = await caller.view.facts.propose(text, quote, language, turn=turn, shown=stored, replacing=replacing)
    except ModelUnavailable as error:
        raise Refused("Not saved, because it could not be checked just now. They can use /remember.") from error
    if not kept:
        raise Refused("Not saved: their words do not say that about their real life.")
    return kept


@action(writes=True)
async def save_quoted_note(caller: Caller, quote: str, *, turns: Sequence[Turn], replacing: int = 0) -> SaveResult:
    """Save the caller's own words, which a model picked from one of these turns, as a note for the room."""
    turn, words = _quoted_turn(caller, quote, turns)
    source = Provenance(*await caller.view.log.message_of(turn))
    if replacing and isinstance(old := await get_record(caller, replacing), Fact) and old.is_note:
        return await edit_fact(caller, replacing, words, source)
    return await save_fact(caller, words, source=source, reach=Reach.NOTE)


def _quoted_turn(caller: Caller, quote: str, turns: Sequence[Turn]) -> tuple[Turn, str]:
    """The caller's latest turn whose own words hold the quote, and the quote as it stands there."""
    theirs = [turn for turn in turns if turn.owner == caller.viewer.id]
    own = own_words_of(theirs)
    for turn in reversed(theirs):
        if words := find_quote(quote, own.get(turn.id, "")):
            if turn.id < 0:  # Consent is not for a model to judge.
                raise Refused("Not saved, because this chat is not being kept. They can use /remember or /note.")
            return turn, words
    raise Refused("`quote` must be the person's exact words in this conversation.")


@action(writes=True)
async def choose_fact(caller: Caller, keeping: int, instead_of: int) -> SaveResult:
    """Settle which of two facts holds."""
    return await caller.view.facts.choose(keeping, instead_of)


@action(writes=True)
async def edit_fact(caller: Caller, id_: int, text: str, source: Provenance) -> SaveResult:
    await _refuse_reminder(caller, id_)
    return await caller.view.facts.edit(id_, text, source=source)


@action(writes=True, safe_to_repeat=True)
async def pin_fact(caller: Caller, id_: int, *, pinned: bool = True) -> Fact:
    await _refuse_reminder(caller, id_)
    return await caller.view.facts.pin(id_, pinned=pinned)


@action(writes=True, safe_to_repeat=True)
async def share_record(caller: Caller, id_: int, reach: Reach = Reach.SHARED) -> Record:
    """Let a record be used in any room where its owner asks or, with `Reach.NOTE`, by everyone in this room."""
    await _refuse_reminder(caller, id_)
    return await caller.view.sharing.set_reach(id_, reach)


@action(Who.ANYONE_KNOWN, writes=True, safe_to_repeat=True)
async def unshare_record(caller: Caller, id_: int) -> Record:
    await _refuse_reminder(caller, id_)
    return await caller.view.sharing.set_reach(id_, Reach.PLACE)


@action(writes=True)
async def change_record(
    caller: Caller, id_: int, *, text: str | None, body: str | None, pinned: bool | None, shared: bool | None
) -> Record:
    """Reword, pin and share a fact, skill or instruction in one request. None leaves that part as it is."""
    record = await _reword(caller, await get_record(caller, id_), text, body)
    if pinned is not None:
        await pin_fact(caller, record.id, pinned=pinned)
    if shared is not None:
        await (share_record if shared else unshare_record)(caller, record.id)
    return await get_record(caller, record.id)


@action(writes=True)
async def tidy_facts(caller: Caller) -> Consolidation:
    """Merge duplicates and settle contradictions now, and have the model reread what only the rules have read."""
    if caller.viewer.person.consent is Consent.OFF:
        raise Refused(Phrase("Your memory is off, so I leave it as it is. /memory on turns it back on."))
    return await caller.view.sleep()


async def _reword(caller: Caller, record: Record, text: str | None, body: str | None) -> Record:
    text = record.text if text is None else text.strip()
    if isinstance(record, Skill):
        body = record.body if body is None else body.strip()
        same = (text, body) == (record.text, record.body)
        return record if same else await caller.view.skills.save(record.name, text, body, instead_of=record)
    if text == record.text:
        return record
    if isinstance(record, Instruction):
        return await caller.view.instructions.write(text, instead_of=record.id)
    return (await caller.view.facts.edit(record.id, text)).fact


async def _refuse_reminder(caller: Caller, id_: int) -> None:
    if any(isinstance(record, Reminder) for record in (await caller.view.get([id_])).values()):
        raise Refused(
            Phrase(
                "#{id} is a reminder, which goes where it was set. /remind move {id} friday 9am changes its time. For "
                "other words or another place, /remind cancel {id} and set it again.",
                id=id_,
            )
        )
