"""Linking accounts so that they share one memory, and unlinking them."""

from collections.abc import Mapping
from dataclasses import dataclass

from remembot.actions.action import Caller, NotAllowed, Who, action
from remembot.channels import Origin
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import Outdated, Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import PersonId
from remembot_memory.view import LinkPlan


@dataclass(frozen=True, slots=True)
class LinkPreview:
    """A link that waits for confirmation from the account that issued the code."""

    issuer: str
    account: str
    """The account that used the code."""
    person: PersonId
    """Whose `account` was when it used the code."""
    plan: LinkPlan


@dataclass(frozen=True, slots=True)
class Linked:
    accounts: list[str]
    retention_days: int
    consent: Consent


@dataclass(frozen=True, slots=True)
class UnlinkPreview:
    leaving: str
    staying: list[str]
    counts: Mapping[str, int]
    """How many records of each type stay with the other accounts."""


@action(writes=True)
async def issue_link_code(caller: Caller) -> str:
    _refuse_linking_in_a_room(caller)
    return await caller.services.codes.issue_link(caller.viewer.id, caller.origin.account)


@action(writes=True)
async def use_link_code(caller: Caller, code: str) -> LinkPreview:
    """Use up a code from another account. The preview is to be shown to that account, and not to the caller."""
    _refuse_linking_in_a_room(caller)
    account, person = caller.origin.account, caller.viewer.id
    owner, issuer = await caller.services.codes.redeem_link(code, account)
    if owner == person:
        raise Refused(Phrase("That code is for your other account. Send /link for a new one, and use it there."))
    view = caller.services.view(Origin(account=issuer), aside=True)
    if (await view.viewer()).id != owner:
        raise Refused(
            Phrase("The account that gave that code has been unlinked since. Send /link there for a new one.")
        )
    return LinkPreview(issuer, account, person, await view.linking.preview(account, person))


@action(Who.ANYONE_KNOWN, writes=True, needs_confirming=True)
async def link(caller: Caller, account: str, person: PersonId, shown: LinkPlan | None) -> Linked | LinkPreview:
    """Do what `use_link_code` previewed. If the plan has changed, change nothing and return a new preview."""
    view, services = caller.view, caller.services
    try:
        merged = await view.linking.link(account, person, shown)
    except Outdated:
        return LinkPreview(caller.origin.account, account, person, await view.linking.preview(account, person))
    services.unsaved_turns.hand_over(person, merged.id)
    days = services.settings.policy.retention(merged.retention_days)
    return Linked(await view.profile.accounts(), days, merged.consent)


@action(Who.ANYONE_KNOWN)
async def preview_unlink(caller: Caller, name: str = "") -> UnlinkPreview | list[str]:
    """Preview unlinking the account with this id or platform name, or with no name the only other account.

    If that is not exactly one account, return the caller's other accounts to choose from.
    """
    if caller.origin.room:
        raise NotAllowed(Phrase("Unlink accounts in a private chat with me."))
    mine = await caller.view.profile.accounts()
    others = [account for account in mine if account != caller.origin.account]
    if not others:
        raise Refused(Phrase("No other account is linked to this one. /link joins one."))
    named = [account for account in mine if name.lower() in (account.lower(), account.partition(":")[0])]
    if len(chosen := named if name else others) != 1:
        return others
    staying = [account for account in mine if account not in chosen]
    return UnlinkPreview(chosen[0], staying, await caller.view.forgetting.counts())


@action(Who.ANYONE_KNOWN, writes=True, needs_confirming=True)
async def unlink(caller: Caller, leaving: str, staying: list[str]) -> UnlinkPreview | None:
    """Do what `preview_unlink` showed. If other accounts would stay now, change nothing and return a new preview."""
    mine = await caller.view.profile.accounts()
    if leaving in mine and (others := [account for account in mine if account != leaving]) and others != staying:
        return UnlinkPreview(leaving, others, await caller.view.forgetting.counts())
    await caller.view.linking.unlink(leaving)
    return None


def _refuse_linking_in_a_room(caller: Caller) -> None:
    """Refuse even where replies are private, because the room may have seen a typed code."""
    if caller.origin.room:
        raise NotAllowed(Phrase("Link accounts in a private chat with me. If you typed a code here, get a new one."))
