"""Check each request's host and size, set its language, and add security headers to each response."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from remembot.settings.schema import Settings
from remembot.texts.language import ENGLISH, _, choose_language, speaking
from remembot_adapters.web.monitoring import HEALTH, METRICS

LANGUAGE_HEADER = "X-Remembot-Language"
"""The language that the dashboard is in. A program with a token gets English, whatever it sends."""
SMALLEST_BODY_LIMIT = 256 * 1024
IMPORTS = "/api/v1/imports"
"""Its body is read only once the key has been checked, and goes to a file."""
LARGEST_IMPORT_MB = 500
BYTES_PER_CHARACTER = 12  # An emoji, escaped in JSON.
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Robots-Tag": "noindex",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._names = {"localhost", settings.web_host.lower(), urlsplit(settings.web_url or "").hostname}
        # A monitor knows the bot by its name on their own network. One route is public, and the other has a token.
        self._by_any_name = {HEALTH, METRICS} if settings.metrics_token else {HEALTH}
        self._most_bytes = max(SMALLEST_BODY_LIMIT, BYTES_PER_CHARACTER * settings.longest_message)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        with speaking(ENGLISH if "authorization" in headers else choose_language(headers.get(LANGUAGE_HEADER))):
            refusal = self._refusal(scope["path"], headers)
            answer = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self._app
            await answer(scope, receive, send_guarded)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        if path not in self._by_any_name and not self._is_ours(headers.get("host", "")):
            return 421, "This server does not go by that name. Its operator can set REMEMBOT_WEB_URL to it."
        if "transfer-encoding" in headers:
            return 411, "Send the body with a Content-Length."
        size = int(headers.get("content-length", 0))
        if path == IMPORTS and size > LARGEST_IMPORT_MB * 2**20:
            return 413, _(
                "That file is larger than {size} MB. The operator can run `remembot import` on it.",
                size=LARGEST_IMPORT_MB,
            )
        if path != IMPORTS and size > self._most_bytes:
            return 413, _("The body is larger than {size:,} bytes.", size=self._most_bytes)
        return None

    def _is_ours(self, host: str) -> bool:
        """Whether the host is a configured name or an IP address.

        A stranger's site can point any other name at this computer.
        """
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
