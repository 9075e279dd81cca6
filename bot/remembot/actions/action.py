"""How an action is declared, who calls it, and the checks that run before it.

An action is one thing that a person can do. Commands, buttons, the model's tools and HTTP routes all call the same
action, so none of them can leave out a check.
"""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from remembot.channels import Origin
from remembot.services import WEB, Services
from remembot.state.access import AccessLevel
from remembot.state.spending import payer_of
from remembot_memory.records.audience import Consent, Viewer, Visit
from remembot_memory.records.errors import Interrupted, Refused, StorageError
from remembot_memory.records.payer import charged_to
from remembot_memory.records.phrase import Phrase
from remembot_memory.view import ChatView, WebView

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")
NOT_LET_IN = Phrase("My operator has not let you in, so you can see and forget what I know, but not add to it.")


@dataclass(frozen=True, kw_only=True)
class Caller:
    """Who runs an action, and from where."""

    services: Services
    origin: Origin
    view: ChatView
    """The memory that this caller may be shown. In a private reply in a room, that is more than the room may hear."""
    viewer: Viewer
    standing: AccessLevel
    counted: bool = False
    """Whether this request has been counted against a rate limit already."""
    confirmed: bool = False
    """Whether the person said yes: with a button, /confirm or an HTTP DELETE. A model's tool never sets this."""
    visit: Visit | None = None

    @classmethod
    async def make(
        cls, services: Services, origin: Origin, standing: AccessLevel | None = None, **details: Any
    ) -> Self:
        """A caller in a chat, who is answered privately where the channel can do that."""
        standing = standing or await services.access_level(origin)
        if standing is AccessLevel.OPERATOR and origin.room:
            origin = replace(origin, admin=True)
        view = services.view(origin, aside=origin.room is None or services.outbox.whispers(origin))
        viewer = await view.viewer()
        return cls(services=services, origin=origin, view=view, viewer=viewer, standing=standing, **details)

    @classmethod
    def for_tools(cls, services: Services, origin: Origin, viewer: Viewer) -> Self:
        """The caller for a model's tools: the sender of an admitted message, seeing what the place may hear."""
        view = services.view(origin)
        return cls(
            services=services, origin=origin, view=view, viewer=viewer, standing=AccessLevel.ALLOWED, counted=True
        )

    @classmethod
    async def visiting(cls, services: Services, visit: Visit, /, **details: Any) -> Self:
        """A caller outside chat. One with no key was started at the operator's shell, and needs no admission."""
        origin, view = Origin(account=visit.account, via=WEB), services.visit(visit)
        viewer = await view.viewer()
        standing = await services.access.level_of(origin) if visit.person else AccessLevel.ALLOWED
        return cls(
            services=services, origin=origin, view=view, viewer=viewer, standing=standing, visit=visit, **details
        )

    @property
    def web_view(self) -> WebView:
        """The view, for an action that only the dashboard and the API offer."""
        if not isinstance(self.view, WebView):
            raise NotAllowed("That works only on the dashboard and through the API.")
        return self.view

    @property
    def moderates(self) -> bool:
        is_moderator = self.origin.admin and self.origin.room is not None and self.standing.admitted
        return is_moderator or self.standing is AccessLevel.OPERATOR

    @property
    def aloud(self) -> ChatView:
        """The memory that everyone in this place may hear."""
        return self.services.view(self.origin) if self.viewer.aside else self.view


class Who(Enum):
    """Who may run an action."""

    ANYONE_KNOWN = auto()
    """Anyone with a memory here, even if they may not chat. This is for seeing and removing one's own data."""
    ADMITTED = auto()
    MODERATOR = auto()
    """Someone admitted whom the platform lets manage the messages of the room that they are in, or an operator."""
    OPERATOR = auto()


class NotAllowed(Refused):
    """The caller's access level or place does not allow the action."""


class MemoryIsOff(NotAllowed):
    """The person has turned their memory off, so an agent gets nothing."""


class TooFast(Refused):
    """The caller is over the rate limit."""


class NotConfirmed(Refused):
    """The action needs the person's confirmation, and the caller does not have it."""


class NotErased(Refused):
    """The database failed before or during an erasure."""


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The flags of one action. `action` describes them."""

    who: Who
    private_only: bool
    writes: bool
    needs_confirming: bool
    safe_to_repeat: bool
    for_agents: bool
    refusal: str

    async def check(self, caller: Caller) -> Caller:
        """Raise if the caller may not go on. Return the caller, marked as counted if this check counted it."""
        if self.writes and caller.viewer.read_only:
            raise NotAllowed("This connection is read-only, so nothing was changed.")
        if caller.viewer.agent:
            self._check_agent(caller.viewer)
        if self.who is Who.OPERATOR and caller.standing is not AccessLevel.OPERATOR:
            raise NotAllowed(self.refusal or Phrase("Only the operator can do that."))
        if self.who is Who.MODERATOR and not caller.moderates:
            raise NotAllowed(self.refusal or Phrase("Only a moderator of this room, or the operator, can do that."))
        if self.who is Who.ADMITTED and not caller.standing.admitted:
            raise NotAllowed((not self.private_only and self.refusal) or NOT_LET_IN)
        if self.private_only and not caller.viewer.alone:
            raise NotAllowed(self.refusal or Phrase("Ask me for that in a private chat."))
        if self.needs_confirming and not caller.confirmed:
            raise NotConfirmed(Phrase("Nothing has happened, because that needs your confirmation first."))
        # Taking back one's own data is never refused, however fast.
        if not self.writes or caller.counted or self.who is Who.ANYONE_KNOWN:
            return caller
        if not await caller.services.write_limit.allows(caller.viewer.id, caller.origin.account):
            raise TooFast(Phrase("That is too many changes in a minute. Wait a little."))
        return replace(caller, counted=True)

    def _check_agent(self, viewer: Viewer) -> None:
        if not self.for_agents:
            raise NotAllowed("An agent, or a token for one project, cannot do that. The person can, in chat.")
        consent, adds = viewer.person.consent, self.writes and self.who is Who.ADMITTED
        if consent is Consent.OFF or (adds and consent.refused):
            raise MemoryIsOff("The person's memory is not on. They can send /memory on in chat.")


AnyAction = Callable[..., Awaitable[object]]
ACTIONS: dict[AnyAction, Rules] = {}


def action(
    who: Who = Who.ADMITTED,
    *,
    private_only: bool = False,
    writes: bool = False,
    needs_confirming: bool = False,
    safe_to_repeat: bool = False,
    for_agents: bool = False,
    refusal: str = "",
) -> Callable[[Callable[Concatenate[Caller, P], Awaitable[T]]], Callable[Concatenate[Caller, P], Awaitable[T]]]:
    """Declare an action: an async function that takes a Caller first and returns data, never a Reply.

    `private_only` refuses it where others would see the answer. `writes` counts it against the rate limit, once for
    each request. `needs_confirming` refuses it unless the caller has confirmed. `safe_to_repeat` says that a write may
    run again after a crash; an action that only reads always may. `for_agents` lets agents and tokens for one
    project run it, so it must reach memory only through `caller.view`. `refusal` replaces the usual words for a caller
    who is not in private (if `private_only`) or lacks the access level (otherwise).
    """
    rules = Rules(
        who=who,
        private_only=private_only,
        writes=writes,
        needs_confirming=needs_confirming,
        safe_to_repeat=safe_to_repeat or not writes,
        for_agents=for_agents,
        refusal=refusal,
    )

    def declare(run: Callable[Concatenate[Caller, P], Awaitable[T]]) -> Callable[Concatenate[Caller, P], Awaitable[T]]:
        @wraps(run)
        async def checked(caller: Caller, /, *args: P.args, **kwargs: P.kwargs) -> T:
            with charged_to(payer_of(caller.origin)):
                return await run(await rules.check(caller), *args, **kwargs)

        ACTIONS[checked] = rules
        return checked

    return declare


@contextmanager
def nothing_erased_on_failure() -> Iterator[None]:
    """Turn a database failure in or before an erasure into a refusal that says whether anything was erased."""
    try:
        yield
    except StorageError as error:
        log.error("A command could not be carried out. %s", error)
        if isinstance(error, Interrupted):  # The commit may have gone through.
            raise NotErased(
                Phrase(
                    "I lost my database just then, so I can't tell whether that was done. Take it that nothing was "
                    "erased, and send the command again."
                )
            ) from error
        raise NotErased(
            Phrase(
                "I couldn't write to my database, so nothing was erased or changed. Send the command again later, and "
                "tell my operator if it goes on."
            )
        ) from error
