"""Build the FastAPI application: the pages, their assets, the API and its error handlers."""

import html
import logging
import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.routing import Route

from remembot.actions.action import NotAllowed, NotErased, TooFast
from remembot.settings.schema import Settings
from remembot.texts.language import ENGLISH, _, current_language, reason, speaking
from remembot_adapters.web import mcp_route, monitoring
from remembot_adapters.web.api import account, chat, data, explain, language, read, reminders, write
from remembot_adapters.web.api.schemas import Problem
from remembot_adapters.web.guard import Guard
from remembot_memory.records.errors import NotFound, Refused, RemembotError
from remembot_memory.records.phrase import Phrase

log = logging.getLogger(__name__)

ASSETS = Path(__file__).with_name("assets")
ABOUT = (
    "Chat with the bot, and read and change your own memory. Send the bot `/token` in private, and pass the token as "
    '`Authorization: Bearer TOKEN`. Every error has the form `{"error": "what to do about it"}`.'
)
NO_SCRIPT = Phrase("The dashboard needs JavaScript. In chat, /memories shows the same.")
STATUSES = {NotAllowed: 403, TooFast: 429, NotErased: 503, NotFound: 404, Refused: 400}

pages = APIRouter(include_in_schema=False)


@pages.api_route("/", methods=["GET", "HEAD"])
async def home() -> RedirectResponse:
    return RedirectResponse("memory")  # Relative, like every address here, so that a proxy may add a prefix.


@pages.get("/memory/")
async def with_a_slash() -> RedirectResponse:
    return RedirectResponse("../memory")


@pages.api_route("/memory", methods=["GET", "HEAD"])
def dashboard(request: Request) -> HTMLResponse:
    """In the browser's language, until the script has found out the person's. No cookie comes with this request."""
    page = (ASSETS / "dashboard.html").read_text(encoding="utf-8")
    with speaking(code := language.language_of_browser(request)):
        return HTMLResponse(page.format(language=code, no_script=html.escape(_(NO_SCRIPT))))


@pages.get("/api/docs")
async def reference() -> FileResponse:
    return FileResponse(ASSETS / "reference.html")


def create_application(settings: Settings) -> FastAPI:
    # The registry of some Windows machines calls a script plain text, and a browser then refuses to run it.
    mimetypes.add_type("text/javascript", ".js")
    application = FastAPI(
        title="Remembot API",
        version=version("remembot"),
        description=ABOUT,
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # These two load their scripts from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={RemembotError: _refused, HTTPException: _http_error, RequestValidationError: _malformed},
    )
    for part in (chat, read, write, explain, reminders, account, data, language):
        application.include_router(part.router, prefix="/api/v1", responses={"4XX": {"model": Problem}})
    application.include_router(pages)
    application.include_router(monitoring.router)
    application.state.mcp = mcp = mcp_route.McpRoute()
    application.router.routes.append(Route("/mcp", mcp, methods=mcp_route.METHODS))
    application.mount("/memory/assets", StaticFiles(directory=ASSETS))
    application.add_middleware(Guard, settings=settings)
    return application


async def _refused(_request: Request, error: RemembotError) -> JSONResponse:
    for kind, status in STATUSES.items():
        if isinstance(error, kind):
            return JSONResponse({"error": reason(error)}, status, {"Retry-After": "60"} if kind is TooFast else None)
    log.error("A web request could not be handled. %s", error)
    return JSONResponse({"error": _("Something went wrong on my side. Try again, and tell my operator.")}, 503)


async def _http_error(_request: Request, error: HTTPException) -> JSONResponse:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


async def _malformed(request: Request, error: RequestValidationError) -> JSONResponse:
    if error.body and "json" not in request.headers.get("content-type", ""):
        return JSONResponse({"error": "Send the body as JSON, with Content-Type: application/json."}, 422)
    problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    words = "; ".join(problems).replace("Value error, ", "")
    if current_language() != ENGLISH:  # The library's words are English only.
        words = _("I can't use what you entered. Check it, and try again. ({details})", details=words)
    return JSONResponse({"error": words.encode(errors="replace").decode()}, 422)
