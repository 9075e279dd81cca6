"""Issuing, listing and revoking dashboard links and API tokens."""

from dataclasses import dataclass, field

from remembot.actions.action import Caller, Who, action
from remembot.state.access import AccessLevel
from remembot.state.web_keys import MOST_OF_A_KIND, Key, KeyKind
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase

_ASK_IN_PRIVATE = Phrase("That is a key to your whole memory, so ask me for it in a private chat.")


@dataclass(frozen=True, slots=True)
class NewKey:
    id: int
    address: str
    """Where the dashboard and the API are served."""
    secret: str = field(repr=False)
    """Only its hash is stored, so it cannot be shown again."""


@action(Who.ANYONE_KNOWN, private_only=True, writes=True, refusal=_ASK_IN_PRIVATE)
async def issue_dashboard_key(caller: Caller) -> NewKey:
    """Issue a key that signs one browser in."""
    return await _issue(caller, KeyKind.LINK)


@action(Who.ANYONE_KNOWN, writes=True)
async def sign_out_browsers(caller: Caller) -> None:
    """End every dashboard session, and revoke the dashboard keys that are unused."""
    for kind in (KeyKind.LINK, KeyKind.SESSION):
        await caller.services.web_keys.revoke(caller.viewer.id, kind)


@action(Who.ANYONE_KNOWN, private_only=True, writes=True, refusal=_ASK_IN_PRIVATE)
async def issue_token(caller: Caller, project: str = "", *, read_only: bool = False) -> NewKey:
    """With a project's name, the token is held to that project."""
    held_to = (await caller.view.projects.named(project)).id if project else None
    if len(await list_tokens(caller)) >= MOST_OF_A_KIND:
        raise Refused(
            Phrase(
                "You have {most_of_a_kind} tokens, which is the most. See /token list, and revoke one first.",
                most_of_a_kind=MOST_OF_A_KIND,
            )
        )
    return await _issue(caller, KeyKind.TOKEN, project=held_to, read_only=read_only)


@action(Who.ANYONE_KNOWN, private_only=True, refusal=_ASK_IN_PRIVATE)
async def list_tokens(caller: Caller) -> list[tuple[Key, str | None]]:
    """Each token, with the name of the project that it is held to."""
    names: dict[int | None, str] = {project.id: project.name for project in await caller.view.projects.listed()}
    keys = await caller.services.web_keys.listed(caller.viewer.id, KeyKind.TOKEN)
    return [(key, names.get(key.project)) for key in keys]


@action(Who.ANYONE_KNOWN, private_only=True, writes=True, refusal=_ASK_IN_PRIVATE)
async def revoke_tokens(caller: Caller, id_: int | None) -> int:
    """Revoke the token with this number, or all of them for None. Return how many were revoked."""
    if not (revoked := await caller.services.web_keys.revoke(caller.viewer.id, KeyKind.TOKEN, id_)):
        raise Refused(Phrase("You have no such token. /token list shows yours."))
    return revoked


async def _issue(caller: Caller, kind: KeyKind, *, project: int | None = None, read_only: bool = False) -> NewKey:
    services, origin = caller.services, caller.origin
    address = await services.website.address()
    # The terminal needs no admission, but the web does, and whoever is at the terminal could grant it anyway.
    is_local = services.outbox.channel(origin).local
    if is_local and await services.access.level_of(origin) in (AccessLevel.STRANGER, AccessLevel.TOLD):
        await services.access.grant(origin.account, AccessLevel.ALLOWED)
    id_, secret = await services.web_keys.issue(
        kind, caller.viewer.id, origin.account, project=project, read_only=read_only
    )
    return NewKey(id_, address, secret)
