"""Saving what a person answers in the interview of `/start`."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from remembot.actions.action import Caller, action
from remembot.actions.settings import set_time_zone
from remembot_memory.records.audience import Person, is_recorded
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.view import Provenance, SaveResult

_NOT_LET_IN = Phrase("My operator has not let you in, so I can't add to what I know of you.")
_ONLY_A_ZONE = re.compile(r"^(?i:utc|gmt)\b|^[+-]|^[A-Z]{1,3}T$|/")
"""A time zone that is not a place to live in: UTC+2, CET, Europe/Berlin."""


@dataclass(frozen=True, slots=True)
class SavedAnswer:
    fact: SaveResult | None
    with_new_zone: Person | None
    """The person, if the answer set their time zone."""


@action(refusal=_NOT_LET_IN)
async def check_interview(caller: Caller) -> None:
    """Refuse unless an answer would be saved. The interview's buttons can be pressed days after they were offered."""
    if not is_recorded(caller.viewer, caller.services.clock()):
        raise Refused(
            Phrase("I am not remembering just now. Send /memory on, or /new if we are off the record, then /start.")
        )


@action(writes=True, safe_to_repeat=True, refusal=_NOT_LET_IN)
async def save_answer(
    caller: Caller, fact: str | None, source: Provenance, *, place: str, in_english: Callable[[str], str]
) -> SavedAnswer:
    """Set the time zone from `place`, and save `fact`, unless `place` turns out to be only a time zone."""
    await check_interview(caller)
    person = await _set_zone_from(caller, place) if place else None
    if fact is None or (person and _ONLY_A_ZONE.search(place)):
        return SavedAnswer(None, person)
    return SavedAnswer(await caller.view.facts.remember(fact, source=source, in_english=in_english), person)


async def _set_zone_from(caller: Caller, place: str) -> Person | None:
    """Try the whole place and then its parts, for answers such as "Kreuzberg, Berlin" and "near Oslo"."""
    for name in dict.fromkeys([place, *place.split(","), place.removeprefix("near ")]):
        with suppress(Refused):
            return await set_time_zone(caller, name.strip())
    return None
