"""One use of a command or button, how each is declared, and paging of long lists."""

import math
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from remembot.actions.action import ACTIONS, AnyAction, Caller, Who
from remembot.actions.recall import heard_here, rooms_of
from remembot.channels import Attachment, Button, MenuEntry, Named, Option, Quote, Reply
from remembot.state.buttons import Choice
from remembot.texts.language import _
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Record, Room

_ID = re.compile(r"\[?#?([0-9]{1,18})\]?")
OnPress = TypeVar("OnPress", bound=Callable[..., Awaitable[Reply]])
BUTTONS: dict[str, Callable[..., Awaitable[Reply]]] = {}
PAGE = 10


@dataclass(frozen=True, kw_only=True)
class Call(Caller):
    """One use of a command or button: the caller, and what they typed."""

    counted: bool = True
    """The pipeline counts every event that it admits."""
    text: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    attachments: tuple[Attachment, ...] = ()
    quote: Quote | None = None
    mentions: tuple[Named, ...] = ()

    def id(self, usage: str) -> int:
        """The number that the text consists of."""
        if (id_ := as_id(self.text)) is None:
            raise Refused(
                Phrase(
                    "That needs a memory's number, as in {usage}. /memories and /recall show the numbers.", usage=usage
                )
            )
        return id_

    def split(self) -> tuple[str, str]:
        """The first word, lower-cased, and the rest."""
        first, *rest = self.text.split(maxsplit=1) or [""]
        return first.lower(), "".join(rest)

    async def offer(self, *choices: Choice) -> tuple[Button, ...]:
        return await self.services.buttons.offer(self.viewer.id, self.origin, choices)

    async def ask(self, *choices: Choice) -> tuple[Button, ...]:
        """Buttons for a question, with Cancel added. `/confirm` presses the first."""
        return await self.services.buttons.ask(self.viewer.id, self.origin, [*choices, Choice(_("Cancel"), "cancel")])

    async def post_here(self, shown: Sequence[Record]) -> list[Choice]:
        """A button that posts those of these records that the room may hear, if there are any."""
        if self.origin.room is None or not self.viewer.aside:
            return []
        ids = await heard_here(self, [record.id for record in shown])
        return [Choice(_("Post here"), "post", {"ids": ids})] if ids else []

    async def rooms(self, shown: Sequence[Record]) -> dict[str, Room]:
        return await rooms_of(self, shown)


def as_id(text: str) -> int | None:
    return int(found[1]) if (found := _ID.fullmatch(text.strip())) else None


Run = Callable[[Call], Awaitable[Reply]]


@dataclass(frozen=True, slots=True)
class Declared:
    entry: MenuEntry
    run: Run
    for_anyone_known: bool
    """It concerns a person's own data, so it works in private even for someone who may not chat there."""
    safe_to_repeat: bool
    """It may run again after a crash."""
    introduces: bool
    """If this is first contact, the consent question follows."""


COMMANDS: dict[str, Declared] = {}


def command(
    name: str,
    description: str,
    *options: Option,
    actions: Sequence[AnyAction] = (),
    for_anyone_known: bool = False,
    safe_to_repeat: bool = False,
    introduces: bool = False,
) -> Callable[[Run], Run]:
    """Declare a command. The first option is its free text. The others can also be typed, as `name:value`.

    `actions` are those that the command itself runs, without those of its buttons. Their flags decide whether it
    reaches someone who is not admitted, and whether it runs again after a crash. Only a command with no action sets
    `for_anyone_known` and `safe_to_repeat` itself.
    """
    if rules := [ACTIONS[each] for each in actions]:
        for_anyone_known = any(each.who is Who.ANYONE_KNOWN for each in rules)
        safe_to_repeat = all(each.safe_to_repeat for each in rules)

    def declare(run: Run) -> Run:
        COMMANDS[name] = Declared(
            MenuEntry(name, description, options), run, for_anyone_known, safe_to_repeat, introduces
        )
        return run

    return declare


def button(name: str) -> Callable[[OnPress], OnPress]:
    """Declare what a button does. Stored buttons refer to the name and the argument names, so those must not change."""

    def declare(run: OnPress) -> OnPress:
        BUTTONS[name] = run
        return run

    return declare


@dataclass(frozen=True, slots=True)
class Page:
    number: int
    total: int
    """The number of items, not of pages."""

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
        following = f"{command} page {self.number + 1}"
        more = " " + _("`{following}` shows the next.", following=following) if self.number < self.last else ""
        return [_("Page {number} of {last}.", number=self.number, last=self.last) + more] if self.last > 1 else []

    def turners(self, action: str, **arguments: Any) -> list[Choice]:
        """The Previous and Next buttons."""
        steps = {_("Previous"): self.number - 1, _("Next"): self.number + 1}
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
