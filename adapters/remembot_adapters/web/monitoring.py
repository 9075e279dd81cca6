"""`/healthz` and `/metrics`, for monitoring tools."""

import hmac
import ipaddress

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import SecretStr
from starlette.exceptions import HTTPException

from remembot.actions.health import exposition
from remembot.settings.schema import Settings
from remembot_adapters.web.site import Site

HEALTH = "/healthz"
METRICS = "/metrics"
FORWARDING = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")

router = APIRouter(include_in_schema=False)


@router.api_route(HEALTH, methods=["GET", "HEAD"])
async def health(request: Request) -> Response:
    """Report whether the bot is healthy.

    The route is public, so it gives no reason, which could name a path or a host.
    """
    site: Site = request.app.state.site
    vitals = await site.health_check.take()
    body = {"ok": vitals.ok, "database": "up" if vitals.store else "down", "channels": vitals.channels}
    return JSONResponse(body, 200 if vitals.ok else 503)


@router.get(METRICS)
async def metrics(request: Request) -> Response:
    site: Site = request.app.state.site
    if token := site.services.settings.metrics_token:
        if not _carries(request, token):
            raise HTTPException(401, "Send REMEMBOT_METRICS_TOKEN as a bearer token.", {"WWW-Authenticate": "Bearer"})
    elif not _is_from_this_computer(request, site.services.settings):
        raise HTTPException(403, "Set REMEMBOT_METRICS_TOKEN, and send it as a bearer token.")
    return Response(exposition(await site.health_check.take()), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _carries(request: Request, token: SecretStr) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    expected = token.get_secret_value().strip()
    return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), expected.encode())


def _is_from_this_computer(request: Request, settings: Settings) -> bool:
    """Whether the request is local. Behind a tunnel or proxy every request looks local, so none counts."""
    if settings.web_url or any(name in request.headers for name in FORWARDING):
        return False
    return request.client is not None and ipaddress.ip_address(request.client.host).is_loopback
