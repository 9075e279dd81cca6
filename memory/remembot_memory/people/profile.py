"""A person's own choices: consent, settings, and going off the record."""

import asyncio
from dataclasses import replace
from typing import Any

from sqlalchemy import exists, select, update

from remembot_memory.conversations.log import end_conversation
from remembot_memory.engine import reminder_jobs
from remembot_memory.engine.scope import Scope, set_place_state
from remembot_memory.forgetting.retention import PRUNABLE, Retention
from remembot_memory.records.audience import Consent, Person
from remembot_memory.records.errors import Outdated, Refused
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import IDLE
from remembot_memory.storage.schema import accounts, people, records
from remembot_memory.text.zones import find_zone


class Profile:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    async def accounts(self) -> list[str]:
        async with self._scope.read() as (db, viewer):
            return sorted(await db.scalars(select(accounts.c.id).where(accounts.c.owner == viewer.id)))

    async def set_consent(self, consent: Consent) -> None:
        async with self._scope.write() as (change, viewer):
            await change.db.execute(update(people).where(people.c.id == viewer.id).values(consent=consent))
            if consent is Consent.ON:
                # Turns that were waiting when memory went off.
                waiting = [records.c.owner == viewer.id, records.c.waiting, records.c.conversation.is_not(None)]
                for conversation in list(
                    await change.db.scalars(select(records.c.conversation).where(*waiting).distinct())
                ):
                    await change.schedule(JobKind.DISTIL, viewer.id, subject=conversation)

    async def set_zone(self, words: str) -> Person:
        zone = await asyncio.to_thread(find_zone, words)
        async with self._scope.write() as (change, viewer):
            await change.db.execute(update(people).where(people.c.id == viewer.id).values(zone=zone))
            await reminder_jobs.follow_zone(change, viewer.id, viewer.person.zone, zone)
            return replace(viewer.person, zone=zone)

    async def preview_retention(self, days: int) -> int | None:
        """Count the messages that this retention would delete. None if it shortens nothing for the person."""
        self._check_retention(days)
        async with self._scope.read() as (db, viewer):
            retention = await Retention.load(db, self._scope.engine.policy)
            any_kept = await db.scalar(select(exists().where(records.c.owner == viewer.id, PRUNABLE)))
            if not (any_kept and retention.shortens(viewer.person.retention_days, days)):
                return None
            return await retention.count(db, viewer.id, days, self._scope.engine.clock())

    async def set_retention(self, days: int, *, deleting: int = 0) -> Person:
        """Set the retention.

        Raises Outdated unless it deletes exactly `deleting` messages, the count that was shown.
        """
        self._check_retention(days)
        async with self._scope.write() as (change, viewer):
            retention = await Retention.load(change.db, self._scope.engine.policy)
            if await retention.cost_of(change.db, viewer.person, days, change.now) != deleting:
                raise Outdated(
                    Phrase("The number of messages that this would delete has changed. Send the command again.")
                )
            await change.db.execute(update(people).where(people.c.id == viewer.id).values(retention_days=days))
            if deleting:
                await change.schedule(JobKind.AGE, None)
            return replace(viewer.person, retention_days=days)

    async def set_notices(self, notices: bool) -> Person:
        return await self._set(notices=notices)

    async def set_mode(self, mode: str) -> Person:
        return await self._set(mode=mode)

    async def set_language(self, language: str | None) -> Person:
        return await self._set(language=language)

    async def set_app_language(self, language: str) -> Person:
        return await self._set(app_language=language)

    async def go_off_record(self) -> None:
        """Start a conversation that is not stored. Only its end time is stored, so that it survives a restart."""
        async with self._scope.write() as (change, viewer):
            await end_conversation(change, viewer)
            await set_place_state(change, viewer, off_record_until=change.now + IDLE)

    async def stay_off_record(self) -> None:
        """Extend the current off-the-record conversation."""
        async with self._scope.write() as (change, viewer):
            await set_place_state(change, viewer, off_record_until=change.now + IDLE)

    def _check_retention(self, days: int) -> None:
        if not 1 <= days <= (longest := self._scope.engine.policy.longest_retention_days):
            raise Refused(
                Phrase(
                    "Here messages can be kept for 1 to {longest} days. Choose a number in that range.", longest=longest
                )
            )

    async def _set(self, **values: Any) -> Person:
        async with self._scope.write() as (change, viewer):
            await change.db.execute(update(people).where(people.c.id == viewer.id), values)
            return replace(viewer.person, **values)
