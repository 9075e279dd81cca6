"""One use of a command or button, how each is declared, and paging of long lists."""

import logging
import math
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from remembot.channels import Attachment, Button, MenuEntry, Option, Origin, Reply
from remembot.services import Services
from remembot.state.access import AccessLevel
from remembot.state.buttons import Choice
from remembot_memory.records.audience import Viewer
from remembot_memory.records.errors import Interrupted, Refused, StorageError
from remembot_memory.records.types import Record, Room
from remembot_memory.view import ChatView

_ID = re.compile(r"\[?#?([0-9]{1,18})\]?")
Action = TypeVar("Action", bound=Callable[..., Awaitable[Reply]])
BUTTONS: dict[str, Callable[..., Awaitable[Reply]]] = {}
PAGE = 10
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Call:
    services: Services
    origin: Origin
    view: ChatView
    """What this person may be shown alone. Where the channel can whisper, that is more than the room may hear."""
    viewer: Viewer
    standing: AccessLevel = AccessLevel.ALLOWED
    text: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    attachments: tuple[Attachment, ...] = ()

    @classmethod
    async def make(cls, services: Services, origin: Origin, **details: Any) -> "Call":
        view = services.view(origin, aside=origin.room is None or services.outbox.whispers(origin))
        return cls(services=services, origin=origin, view=view, viewer=await view.viewer(), **details)

    @property
    def aloud(self) -> ChatView:
        """What may be said for this place to hear."""
        return self.services.view(self.origin)

    def id(self, usage: str) -> int:
        """The number that the text consists of."""
        if (id_ := as_id(self.text)) is None:
            raise Refused(f"That needs a memory's number, as in {usage}. /memories and /recall show the numbers.")
        return id_

    def split(self) -> tuple[str, str]:
        """The first word, lower-cased, and the rest."""
        first, *rest = self.text.split(maxsplit=1) or [""]
        return first.lower(), "".join(rest)

    async def offer(self, *choices: Choice) -> tuple[Button, ...]:
        return await self.services.buttons.offer(self.viewer.id, self.origin, choices)

    async def ask(self, *choices: Choice) -> tuple[Button, ...]:
        """`/confirm` stands for the first choice."""
        return await self.services.buttons.ask(self.viewer.id, self.origin, [*choices, Choice("Cancel", "cancel")])

    async def post_here(self, shown: Sequence[Record]) -> list[Choice]:
        """A way to show the room those of these that it may hear, if there are any."""
        if self.origin.room is None or not self.viewer.aside:
            return []
        audible = await self.aloud.get([record.id for record in shown])
        ids = [record.id for record in shown if record.id in audible]
        return [Choice("Post here", "post", {"ids": ids})] if ids else []

    async def rooms(self, shown: Sequence[Record]) -> dict[str, Room]:
        return await self.services.rooms.get(list({record.audience.room for record in shown if record.audience.room}))


def as_id(text: str) -> int | None:
    return int(found[1]) if (found := _ID.fullmatch(text.strip())) else None


Run = Callable[[Call], Awaitable[Reply]]


@dataclass(frozen=True, slots=True)
class Declared:
    entry: MenuEntry
    run: Run
    for_anyone_known: bool
    """It concerns a person's own data, so it works in private even for someone who may not chat there."""
    introduces: bool
    """If this is first contact, the consent question follows."""


COMMANDS: dict[str, Declared] = {}


def command(
    name: str, description: str, *options: Option, for_anyone_known: bool = False, introduces: bool = False
) -> Callable[[Run], Run]:
    """The first option is the command's free text. The others can also be typed, as `name:value`."""

    def declare(run: Run) -> Run:
        COMMANDS[name] = Declared(MenuEntry(name, description, options), run, for_anyone_known, introduces)
        return run

    return declare


def button(name: str) -> Callable[[Action], Action]:
    """What a button does. Stored buttons refer to the name and the argument names, so those must not change."""

    def declare(run: Action) -> Action:
        BUTTONS[name] = run
        return run

    return declare


@dataclass(frozen=True, slots=True)
class Page:
    number: int
    total: int
    """Of items, not of pages."""

    @classmethod
    def nearest(cls, wanted: int, total: int) -> "Page":
        return cls(min(max(wanted, 1), cls(1, total).last), total)

    @property
    def last(self) -> int:
        return max(math.ceil(self.total / PAGE), 1)

    @property
    def start(self) -> int:
        return (self.number - 1) * PAGE

    def footer(self, command: str) -> list[str]:
        more = f" `{command} page {self.number + 1}` shows the next." if self.number < self.last else ""
        return [f"Page {self.number} of {self.last}.{more}"] if self.last > 1 else []

    def turners(self, action: str, **arguments: Any) -> list[Choice]:
        steps = {"Previous": self.number - 1, "Next": self.number + 1}
        return [
            Choice(label, action, {"page": page, **arguments}, reusable=True)
            for label, page in steps.items()
            if 1 <= page <= self.last
        ]


def take_page(text: str) -> tuple[int, str]:
    """The number after the word "page", or 1, and the other words."""
    words = text.lower().replace("page:", "page ").split()
    for at, word in enumerate(words[:-1]):
        if word == "page" and words[at + 1].isdecimal() and len(words[at + 1]) < 9:
            return int(words[at + 1]), " ".join(words[:at] + words[at + 2 :])
    return 1, " ".join(words)


@contextmanager
def nothing_erased_on_failure() -> Iterator[None]:
    """For one write that erases, or for what comes before it. The usual apology would leave them in doubt."""
    try:
        yield
    except StorageError as error:
        log.error("A command could not be carried out. %s", error)
        if isinstance(error, Interrupted):  # The commit may have gone through.
            raise Refused(
                "I lost my database just then, so I can't tell whether that was done. "
                "Take it that nothing was erased, and send the command again."
            ) from error
        raise Refused(
            "I couldn't write to my database, so nothing was erased or changed. "
            "Send the command again later, and tell my operator if it goes on."
        ) from error
