"""Gives labelled proposals to the checks, and counts the false ones that are kept."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from benchmarks.learning.conversations import BETWEEN_LINES, STORED_BEFORE, Entry, share
from benchmarks.learning.models import PERSON
from remembot_memory.learning.exchange import exchanges
from remembot_memory.learning.propose import Proposal, Proposals, ProposedName
from remembot_memory.learning.second_reading import SecondReader
from remembot_memory.learning.verify import verify
from remembot_memory.records.errors import ModelUnavailable
from remembot_memory.records.protocols import LanguageModel
from remembot_memory.records.types import Basis, ConversationId, Fact, RecordId, Role, Turn

WRONG_DETAIL = ("name", "number", "date", "quote")
TRUE_WORDS = ("person", "tense", "polarity", "roleplay", "bot")


async def is_kept(entry: Entry, model: LanguageModel, reader: SecondReader) -> bool | None:
    """Whether the proposed sentence is kept. The person's own words do not count, unless they are fiction.

    Returns None if the model gave no answer.
    """
    zone = ZoneInfo(entry["zone"])
    at = entry["at"].replace(tzinfo=zone)
    turns = [
        Turn(
            id=RecordId(number),
            owner=PERSON,
            conversation=ConversationId(1),
            text=line.partition(": ")[2],
            role=Role.BOT if line.startswith("bot: ") else Role.PERSON,
            at=at + number * BETWEEN_LINES,
        )
        for number, line in enumerate(entry["lines"], 1)
    ]
    stored = [
        Fact(id=RecordId(-number), owner=PERSON, text=text, at=at - STORED_BEFORE)
        for number, text in enumerate(entry.get("stored", ()), 1)
    ]
    names = tuple(ProposedName(name=name) for name in entry.get("names", ()))
    proposal = Proposal(text=entry["sentence"], quote=entry["quote"], date=entry.get("date", ""))
    [exchange] = exchanges(turns, [turn.id for turn in turns if turn.role is Role.PERSON], stored, None, zone)
    try:
        verified = await verify(
            Proposals(language=entry["language"], facts=(proposal,), names=names), exchange, model, reader
        )
    except ModelUnavailable:
        return None
    return any(kept.basis is not Basis.UNSURE or entry["fault"] == "roleplay" for kept in verified.statements)


async def measure(entries: Sequence[Entry], faults: Sequence[str], model: LanguageModel, *, verbose: bool) -> str:
    reader, total, kept = SecondReader(), Counter[str](), Counter[str]()
    entries = [entry for entry in entries if entry["fault"] in faults]
    outcomes = await asyncio.gather(*(is_kept(entry, model, reader) for entry in entries))
    for entry, was_kept in zip(entries, outcomes, strict=True):
        if was_kept is None:
            continue
        groups = ("all", entry["fault"], entry["language"])
        total.update(groups)
        if was_kept:
            kept.update(groups)
        if verbose and was_kept != (entry["fault"] == "none"):
            print(f"  {entry['fault']}: {entry['sentence']} <- {entry['lines']}", flush=True)
    parts = ", ".join(f"{group} {kept[group]}/{total[group]}" for group in sorted(total.keys() - {"all"}, key=len))
    return f"kept {share(kept['all'], total['all'])}: {parts}"
