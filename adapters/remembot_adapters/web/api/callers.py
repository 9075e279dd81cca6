"""Who is asking. A route learns this from the key alone, never from anything else in the request."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Path, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from remembot.actions.action import Caller, NotAllowed
from remembot.actions.dashboard import find_key, notice_left_rooms
from remembot.actions.projects import is_own_project
from remembot.services import Services
from remembot.state.web_keys import Key, KeyKind
from remembot.texts.language import _
from remembot_adapters.web.site import Site

PAGE_HEADER = "X-Remembot-Page"
ACCOUNT_HEADER = "X-Remembot-Account"
"""Whose memory a tab shows, percent-encoded. All tabs share one cookie, which the next sign-in replaces."""
LARGEST_NUMBER = 2**63 - 1
LONGEST_PROJECT = 200
LONGEST_QUERY = 2_000
C = TypeVar("C", bound=Caller)

bearer_scheme = HTTPBearer(auto_error=False, description="A token from the bot's `/token` command.")


@dataclass(frozen=True, kw_only=True)
class WebCaller(Caller):
    """The caller of one HTTP request, with the key that the request carried."""

    site: Site
    key: Key
    secret: str


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def cookie_name(site: Site) -> str:
    """The name has the port in it: a host's ports share cookies, and the demo must not end a real session."""
    port = site.address.rpartition(":")[2]
    return f"remembot-{port}" if port.isdecimal() else "remembot"


def from_our_page(request: Request) -> None:
    """Refuse a request from another site. Such a site needs CORS permission to add the header, and never gets it."""
    if PAGE_HEADER not in request.headers or request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise HTTPException(403, "Only the dashboard's own page may use its cookie. Programs use a /token.")


Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(bearer_scheme)]


async def _authenticate(
    request: Request, bearer: HTTPAuthorizationCredentials | None, project: int | str | None
) -> WebCaller:
    site = site_of(request)
    kind, secret = KeyKind.TOKEN, bearer.credentials if bearer else ""
    if not bearer and (cookie := request.cookies.get(cookie_name(site))):
        from_our_page(request)
        kind, secret = KeyKind.SESSION, cookie
    if (key := await find_key(site.services, kind, secret)) is None:
        advice = _("That needs a valid key. Send the bot /token for one, or /dashboard for a link.")
        raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
    if (shown := request.headers.get(ACCOUNT_HEADER)) is not None and unquote(shown) != key.account:
        raise HTTPException(401, _("Another account has signed in since."), {"WWW-Authenticate": "Bearer"})
    details = {"site": site, "key": key, "secret": secret, "confirmed": request.method == "DELETE"}
    return await caller_with(WebCaller, site.services, key, project, **details)


async def caller_with(kind: type[C], services: Services, key: Key, project: int | str | None, /, **details: Any) -> C:
    """The caller that a key makes. A held token that names another project is refused, whether or not that exists."""
    await notice_left_rooms(services, key)
    caller = await kind.visiting(services, key.opens(project), **details)
    if key.project and project is not None and not await is_own_project(caller, project):
        raise NotAllowed("This token works only in its own project. Leave `project` out.")
    return caller


def project_named(given: str | None) -> int | str | None:
    """Read the `project` parameter: digits are an id."""
    if given is not None and not given.strip():
        raise HTTPException(422, "query.project: Give a project's name or number, or leave it out.")
    is_number = given and given.isascii() and given.isdecimal() and len(given) < LONGEST_PROJECT
    if given and is_number and not 0 < int(given) <= LARGEST_NUMBER:
        raise HTTPException(422, "query.project: No project has that number.")
    return int(given) if given and is_number else given


async def signed_in(request: Request) -> WebCaller:
    """The caller that the dashboard's cookie makes."""
    return await _authenticate(request, None, None)


async def _caller(request: Request, bearer: Bearer) -> WebCaller:
    return await _authenticate(request, bearer, None)


async def _caller_in_project(
    request: Request,
    bearer: Bearer,
    project: Annotated[
        str | None, Query(description="Work inside this project: its name or its id, as listed by `/me`.")
    ] = None,
) -> WebCaller:
    return await _authenticate(request, bearer, project_named(project))


Asking = Annotated[WebCaller, Depends(_caller)]
AskingInProject = Annotated[WebCaller, Depends(_caller_in_project)]
Number = Annotated[int, Path(ge=1, le=LARGEST_NUMBER)]
Contains = Annotated[str, Query(max_length=LONGEST_QUERY, description="Only those with this text, in any case.")]
Offset = Annotated[int, Query(ge=0, le=1_000_000_000, description="How many to skip.")]
Limit = Annotated[int, Query(ge=1, le=500, description="The most to return.")]
