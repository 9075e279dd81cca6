"""Who the caller is, when their memory changes, and a browser's signing in and out."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import count
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel

from remembot.channels import Origin
from remembot.state.access import AccessLevel
from remembot.state.web_keys import LIFE, KeyKind
from remembot_adapters.web.api import schemas
from remembot_adapters.web.api.callers import ACCOUNT_HEADER, Asking, Caller, cookie_name, from_our_page, site_of
from remembot_adapters.web.api.streams import KEEP_ALIVE, EventStream, event
from remembot_memory.records.errors import NotFound

# The database is asked, rather than this process, because another process may be the one that changes it.
LOOK_SECONDS = 0.5
LOOKS_PER_KEEP_ALIVE = 30

router = APIRouter(tags=["You"])


class Link(BaseModel):
    key: str


@router.get("/me")
async def get_me(caller: Asking) -> schemas.Me:
    """Your accounts, choices, projects and counts."""
    services, key = caller.site.services, caller.key
    view, standing = services.visit(key, None), await caller.standing()
    person = (await view.viewer()).person
    projects = await services.view(Origin(account=key.account)).projects.listed()
    health = await services.health() if standing is AccessLevel.OPERATOR else None
    return schemas.Me(
        name=await view.name(),
        account=key.account,
        accounts=await view.profile.accounts(),
        consent=person.consent,
        admitted=standing.admitted,
        zone=person.zone,
        retention_days=services.settings.policy.retention(person.retention_days),
        now=services.clock(),
        counts=await view.forgetting.counts(),
        projects=[schemas.Project.model_validate(project, from_attributes=True) for project in projects],
        sample=services.sample,
        installation=schemas.Installation(
            people=health.people, database_bytes=health.bytes, jobs_due={**health.backlog}
        )
        if health
        else None,
    )


@router.get("/events", response_class=EventStream)
async def watch(caller: Asking) -> EventStream:
    """Server-sent events: `changed` at once, and again whenever your memory changes. It ends when the key does."""
    return EventStream(_changes(caller))


@router.post("/session", status_code=204, include_in_schema=False)
async def sign_in(request: Request, link: Link, response: Response) -> None:
    from_our_page(request)
    site = site_of(request)
    keys = site.services.web_keys
    if (redeemed := await keys.redeem(link.key)) is None:
        raise HTTPException(401, "That link has been used, or is too old. Send the bot /dashboard for a new one.")
    # Ending the session that this one replaces is what tells its open tabs.
    if earlier := await keys.find(KeyKind.SESSION, request.cookies.get(cookie_name(site), "")):
        await keys.revoke(earlier.owner, KeyKind.SESSION, earlier.id)
    account, secret = redeemed
    response.headers[ACCOUNT_HEADER] = quote(account)
    response.set_cookie(
        cookie_name(site),
        secret,
        max_age=int(LIFE[KeyKind.SESSION].total_seconds()),
        path=None,  # The browser then keeps it to the API, under whatever prefix a proxy gives that.
        secure=site.address.startswith("https:"),
        httponly=True,
        samesite="strict",
    )


@router.delete("/session", status_code=204, include_in_schema=False)
async def sign_out(caller: Asking, response: Response) -> None:
    await caller.site.services.web_keys.revoke(caller.key.owner, KeyKind.SESSION, caller.key.id)
    response.set_cookie(cookie_name(caller.site), "", max_age=0, path=None, httponly=True, samesite="strict")


async def _changes(caller: Caller) -> AsyncIterator[str]:
    closing, told = caller.site.closing, None
    for look in count(1):
        # Shielded, because a client that hangs up would otherwise cancel a query halfway.
        if closing.is_set() or (version := await asyncio.shield(_version(caller))) is None:
            return
        if version != told:
            yield event("changed", {"version": (told := version)})
        elif look % LOOKS_PER_KEEP_ALIVE == 0:
            yield KEEP_ALIVE
        with suppress(TimeoutError):
            await asyncio.wait_for(closing.wait(), LOOK_SECONDS)


async def _version(caller: Caller) -> int | None:
    services = caller.site.services
    if key := await services.web_keys.find(caller.key.kind, caller.secret):
        with suppress(NotFound):
            return (await services.visit(key, None).viewer()).version
    return None
