"""What commands and answering work with. None of it reaches a memory except through a view."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from remembot.channels import Origin
from remembot.interview.steps import Interviews
from remembot.models.router import Router
from remembot.reminding.questions import Questions
from remembot.scratch import Scratch
from remembot.sending.outbox import Outbox
from remembot.sending.relay import Relay
from remembot.settings import Settings
from remembot.state.access import Access
from remembot.state.buttons import Buttons
from remembot.state.channels import ChannelStates
from remembot.state.codes import Codes
from remembot.state.presence import Presence
from remembot.state.web_keys import Key, WebKeys
from remembot.website import Website
from remembot_memory.jobs.health import Health
from remembot_memory.people.rooms import Rooms
from remembot_memory.protocols import Clock
from remembot_memory.view import ChatView
from remembot_memory.visiting import VisitView


class Views(Protocol):
    def __call__(self, origin: Origin, *, aside: bool = False) -> ChatView: ...


@dataclass(frozen=True, kw_only=True)
class Services:
    settings: Settings
    clock: Clock
    view: Views
    visit: Callable[[Key, int | None], VisitView]
    """The memory that a web key opens, inside one of its owner's projects or outside them all."""
    rooms: Rooms
    router: Router
    outbox: Outbox
    relay: Relay
    channel_states: ChannelStates
    presence: Presence
    access: Access
    buttons: Buttons
    codes: Codes
    web_keys: WebKeys
    website: Website
    scratch: Scratch
    interviews: Interviews
    reminder_questions: Questions
    health: Callable[[], Awaitable[Health]]
    still_in_backups: Callable[[], Awaitable[str]]
    """A sentence for a reply about something just erased, or "" if no backup holds its words."""
    sample: bool = False
    """Everything here is the demo's made-up data."""
