"""Who is asking. A route learns this from the key alone, never from anything else in the request."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Path, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from remembot.channels import Origin
from remembot.state.access import AccessLevel, Pace
from remembot.state.web_keys import Key, KeyKind
from remembot_adapters.web.site import Site
from remembot_memory.view import WebView

PAGE_HEADER = "X-Remembot-Page"
ACCOUNT_HEADER = "X-Remembot-Account"
"""Whose memory a tab shows, percent-encoded. All tabs share one cookie, which the next sign-in replaces."""
LARGEST_NUMBER = 2**63 - 1
NOT_LET_IN = "My operator has not let you in, so you can see and forget what I know, but not add to it."

_bearer = HTTPBearer(auto_error=False, description="A token from the bot's `/token` command.")


@dataclass(frozen=True, slots=True)
class Caller:
    site: Site
    key: Key
    secret: str

    async def standing(self) -> AccessLevel:
        return await self.site.services.access.standing(Origin(account=self.key.account))

    async def may_add(self) -> None:
        """The rules of chat hold here too: anyone may see and forget their own, and only those let in may add."""
        if not (await self.standing()).admitted:
            raise HTTPException(403, NOT_LET_IN)
        if self.site.changes.count(self.key.owner, self.key.account) is not Pace.FINE:
            raise HTTPException(429, "That is too many changes in a minute. Wait a little.", {"Retry-After": "60"})


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def cookie_name(site: Site) -> str:
    """Browsers share cookies between a host's ports, and the demo must not sign anyone out of the real thing."""
    port = site.address.rpartition(":")[2]
    return f"remembot-{port}" if port.isdecimal() else "remembot"


def from_our_page(request: Request) -> None:
    """Another site cannot add a header without asking first, and nothing here ever says yes."""
    if PAGE_HEADER not in request.headers or request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise HTTPException(403, "Only the dashboard's own page may use its cookie. Programs use a /token.")


async def _caller(request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]) -> Caller:
    site = site_of(request)
    kind, secret = KeyKind.TOKEN, bearer.credentials if bearer else ""
    if not bearer and (cookie := request.cookies.get(cookie_name(site))):
        from_our_page(request)
        kind, secret = KeyKind.SESSION, cookie
    if (key := await site.services.web_keys.find(kind, secret)) is None:
        advice = "That needs a valid key. Send the bot /token for one, or /dashboard for a link."
        raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
    if (shown := request.headers.get(ACCOUNT_HEADER)) is not None and unquote(shown) != key.account:
        raise HTTPException(401, "Another account has signed in since.", {"WWW-Authenticate": "Bearer"})
    return Caller(site, key, secret)


Asking = Annotated[Caller, Depends(_caller)]


async def _view(
    caller: Asking,
    project: Annotated[
        int | None, Query(ge=1, le=LARGEST_NUMBER, description="Work inside this project, as listed by `/me`.")
    ] = None,
) -> WebView:
    return caller.site.services.visit(caller.key, project)


Viewing = Annotated[WebView, Depends(_view)]
Number = Annotated[int, Path(ge=1, le=LARGEST_NUMBER)]
Offset = Annotated[int, Query(ge=0, le=1_000_000_000, description="How many to skip.")]
Limit = Annotated[int, Query(ge=1, le=500, description="The most to return.")]
