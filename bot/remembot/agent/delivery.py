"""Keep finished replies in the inbox until they are sent, so that a restart sends only what is left of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace

from pydantic import TypeAdapter

from remembot.channels import Draft, Origin, Reply
from remembot.channels.channel import FindsReplies, Resumable, messages_of
from remembot.prompt.question import Answer
from remembot.services import Services
from remembot.state.inbox import Inbox
from remembot.state.outbox import HarmlessReply, PublicReply
from remembot_memory.records.audience import is_recorded
from remembot_memory.records.errors import StorageError
from remembot_memory.records.types import RecordId, Turn

_KINDS = {kind.__name__: kind for kind in (Reply, PublicReply, HarmlessReply)}


@dataclass(frozen=True, slots=True, kw_only=True)
class Kept:
    """All that is needed to finish with an event, without asking the model or running a command again."""

    reply: Reply | None = None
    """What the draft ends as."""
    answer: Answer | None = None
    turns: tuple[Turn, ...] = ()
    """The question, for logging the answer."""
    receipts: tuple[Reply, ...] = ()
    """The replies that follow the answer, or those of a command."""

    @property
    def sources(self) -> tuple[set[RecordId], set[RecordId]]:
        """The records and the passages that the answer may repeat."""
        if self.answer is None:
            return set(), set()
        given = self.answer.trace.given - self.answer.cancelled
        return given | {turn.id for turn in self.turns}, {item.id for item in self.answer.trace.passages}


@dataclass(frozen=True, slots=True)
class _Sent:
    shown_in: tuple[str, ...] = ()
    finished: bool = False
    """Set for a draft that cannot resume. One that can is finished again, which adds no message."""
    receipts: int = 0


# A receipt's class says who may read it, and JSON would lose that.
_KEPT = TypeAdapter(tuple[Kept, list[str], list[str]])
_SENT = TypeAdapter(_Sent)


class Delivery:
    """The sending of one event's replies. If the database fails, they are sent without being kept."""

    def __init__(self, services: Services, inbox: Inbox, origin: Origin, *, stored: bool) -> None:
        self.kept: Kept | None = None
        self.answers: Sequence[str] = ()
        """The messages that the kept answer is for."""
        self._services = services
        self._inbox = inbox
        self._origin = origin
        self._stored = stored
        self._resumed = False
        self._sent = _Sent()

    async def resume(self) -> None:
        """Load what an earlier process kept and sent. An answer whose sources have gone since is left out."""
        self._resumed = True
        if sent := await self._inbox.sent.read(self._origin.message):
            self._sent = _SENT.validate_json(sent)
        if (answer := await self._inbox.kept(self._origin.message)) is None:
            return
        kept, kinds, answers = _KEPT.validate_json(answer)
        if await self._is_recorded() and await self._inbox.still_has(*kept.sources):
            receipts = (_as_kind(*each) for each in zip(kinds, kept.receipts, strict=True))
            self.kept, self.answers = replace(kept, receipts=tuple(receipts)), answers

    async def keep(self, kept: Kept, answers: Sequence[str] = ()) -> None:
        """Store the replies, unless this person's chat is not stored or they come from words that are not."""
        if kept.answer:
            await self._note(_Sent(self._sent.shown_in))  # It takes the place of whatever an earlier process sent.
        with suppress(StorageError):
            if self._stored and await self._is_recorded():
                kinds = [type(receipt).__name__ for receipt in kept.receipts]
                text = _KEPT.dump_json((kept, kinds, list(answers))).decode()
                if await self._inbox.keep(self._origin.message, text, *kept.sources):
                    self.kept = kept

    def follow(self, draft: Draft) -> None:
        """Give a draft the messages that it already has in the chat, and note each one that it adds."""
        if isinstance(draft, Resumable):
            draft.resume(self._sent.shown_in, self._note_messages)

    async def finish(self, draft: Draft, reply: Reply) -> None:
        if self.kept and len(found := await self._already_sent(reply)) > len(self._sent.shown_in):
            self._sent = replace(self._sent, shown_in=tuple(found))
            self.follow(draft)
        if not self._sent.finished:
            await draft.finish(reply)
            if self.kept and not isinstance(draft, Resumable):
                await self._note(_Sent(tuple(messages_of(draft)), finished=True))

    async def send(self, receipts: Sequence[Reply]) -> None:
        """Send those that were not sent before."""
        first = self._sent.receipts
        for number, receipt in enumerate(receipts[first:], first):
            if number > first or not await self._already_sent(receipt, privately=not isinstance(receipt, PublicReply)):
                await self._services.outbox.answer(self._origin, receipt)
            await self._note(replace(self._sent, receipts=number + 1))

    async def _already_sent(self, reply: Reply, *, privately: bool = False) -> Sequence[str]:
        """Ask the platform about the send that was under way when the last process died."""
        if self._resumed and isinstance(channel := self._services.outbox.channel(self._origin), FindsReplies):
            return await channel.find(replace(self._origin, room=None) if privately else self._origin, reply)
        return ()

    async def _note_messages(self, messages: Sequence[str]) -> None:
        await self._note(replace(self._sent, shown_in=tuple(messages)))

    async def _note(self, sent: _Sent) -> None:
        if self._stored and sent != self._sent:
            self._sent = sent
            await self._inbox.sent.write(self._origin.message, _SENT.dump_json(sent).decode())

    async def _is_recorded(self) -> bool:
        return is_recorded(await self._services.view(self._origin).viewer(), self._services.clock())


def _as_kind(kind: str, reply: Reply) -> Reply:
    return _KINDS[kind](*(getattr(reply, field.name) for field in fields(reply)))
