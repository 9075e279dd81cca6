"""Call one model at one provider, and track its recent failures."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from json import JSONDecodeError
from typing import TYPE_CHECKING, Any

from remembot.models.chat_format import AnswerReader, OnText, corrected, request_body
from remembot.models.errors import ABOUT_THE_REQUEST, BILLED, Failure, FailureKind, refusal
from remembot.models.messages import Completion, Request
from remembot.settings.presets import OPENAI, preset_at
from remembot.settings.providers import Provider, Server
from remembot_memory.text.redaction import redact

if TYPE_CHECKING:
    from openai import AsyncOpenAI, AsyncStream

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 5
_LONGEST_DETAIL = 300
_DATA_URL = re.compile(r"data:image/\w+;base64,[\w+/=]*")
_SHORT = timedelta(seconds=30)
_LONG = timedelta(minutes=5)
_NEEDS_THE_OPERATOR = frozenset({FailureKind.KEY, FailureKind.CREDIT, FailureKind.NOT_FOUND})
_FAILURES_TO_BLOCK = 3
_NEVER = datetime.min.replace(tzinfo=UTC)
# Far more than real text has. A stream that passes it is ignoring its limit, and is cut off.
_RUNAWAY_CHARACTERS_PER_TOKEN = 16


class Connection:
    """The HTTP client for one server, opened on first use."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._client: AsyncOpenAI | None = None
        self._opening = asyncio.Lock()

    @asynccontextmanager
    async def call(self, timeout: float) -> AsyncIterator[tuple[AsyncOpenAI, asyncio.Timeout]]:
        """Yield the client and its deadline. Any error from the server is raised as a Failure."""
        async with self._opening:
            self._client = client = self._client or await asyncio.to_thread(self._open)
        import httpx2
        import openai

        try:
            # The SDK's own timeout starts afresh at every byte, even a keep-alive.
            async with asyncio.timeout(timeout) as deadline:
                yield client, deadline
        except TimeoutError:
            raise Failure(FailureKind.TIMEOUT, f"nothing came for {timeout:g} s") from None
        except openai.APIStatusError as error:
            raise refusal(error.status_code, error.body, error.response.headers.get("retry-after", "")) from None
        except openai.APIConnectionError as error:
            cause = type(error.__cause__).__name__
            never_sent = cause.startswith(("Connect", "Proxy"))
            raise Failure(
                FailureKind.UNREACHABLE if never_sent else FailureKind.BROKEN, f"no connection: {cause}"
            ) from None
        except openai.APIError as error:
            raise Failure(FailureKind.BROKEN, error.message) from None
        except httpx2.RequestError as error:
            raise Failure(FailureKind.BROKEN, f"the answer broke off: {type(error).__name__}") from None
        except (JSONDecodeError, UnicodeDecodeError):
            raise Failure(FailureKind.BROKEN, "the answer is not JSON") from None

    def explain(self, failure: Failure) -> str:
        """Describe a failure and its fix for the log, without the key or picture that the server may have quoted."""
        detail = _DATA_URL.sub("[picture]", failure.detail)
        if self._server.key:
            detail = detail.replace(self._server.key.get_secret_value(), "[key]")
        detail = " ".join(redact(detail).text.split())[:_LONGEST_DETAIL].rstrip(".")
        return f"{detail}. {failure.kind.value}"

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    def _open(self) -> AsyncOpenAI:
        import openai

        # Given no key, the SDK would send the one in OPENAI_API_KEY.
        key = self._server.key.get_secret_value() if self._server.key else "none"
        withheld = [] if preset_at(self._server.base_url) is OPENAI else _headers_meant_for_openai()
        headers: dict[str, Any] = dict.fromkeys(withheld, openai.omit)
        client = openai.AsyncOpenAI(
            base_url=self._server.base_url,
            api_key=key,
            max_retries=0,
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
            default_headers={**headers, "Authorization": f"Bearer {key}"},
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )
        # These import on first use, which had better be in this thread.
        _ = client.embeddings.with_raw_response, client.audio.transcriptions.with_raw_response
        return client


def _headers_meant_for_openai() -> list[str]:
    """Return the headers that the SDK fills in from the environment, whichever server it calls."""
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    return ["OpenAI-Organization", "OpenAI-Project", *(name for name in custom if name.lower() != "authorization")]


@dataclass(frozen=True, slots=True)
class CoolDown:
    """How long to avoid or skip a model after it has failed."""

    failures: int = 0
    """The number of failures in a row."""
    avoided_until: datetime = _NEVER
    """Until then the model is tried last. It is still tried, so one failure of the only provider locks nobody out."""
    blocked_until: datetime = _NEVER
    """Until then the model is not called at all."""
    since: datetime = _NEVER
    """The time of the last failure. Setting the clock back before it ends the cool-down, instead of extending it."""

    def avoids(self, now: datetime) -> bool:
        return self.since <= now < self.avoided_until

    def blocks(self, now: datetime) -> bool:
        return self.since <= now < self.blocked_until

    def after(self, failure: Failure, now: datetime) -> CoolDown:
        if failure.kind in ABOUT_THE_REQUEST:
            return self
        failures = self.failures + 1
        asked_for = timedelta(seconds=min(failure.retry_after, _LONG.total_seconds()))
        avoided = max(asked_for, _LONG if failure.kind in _NEEDS_THE_OPERATOR else _SHORT)
        blocked = max(asked_for, _SHORT) if failures >= _FAILURES_TO_BLOCK else asked_for
        return CoolDown(failures, now + avoided, now + blocked if blocked else _NEVER, since=now)


class ModelClient:
    def __init__(self, provider: Provider, model: str, connection: Connection) -> None:
        self.provider = provider
        self.model = model
        self.connection = connection
        self.quirks = provider.server.preset.quirks
        self.cool_down = CoolDown()

    def __str__(self) -> str:
        return f"{self.model} at {self.provider.server.label}"

    def takes(self, request: Request) -> bool:
        return self.quirks.takes_tools or not request.tools

    async def complete(self, request: Request, answer: AnswerReader, on_text: OnText | None) -> Completion:
        """Send the request. Retry only without an option that the server refused, so the retries are few."""
        quirks = self.quirks
        while True:
            body = request_body(request, self.model, quirks, answer.max_tokens, stream=on_text is not None)
            try:
                await self._send(body, answer, on_text)
            except Failure as failure:
                if answer.finish_reason and failure.kind in BILLED:
                    break  # The answer is whole, and only its usage was lost.
                better = corrected(quirks, body, failure.detail)
                if failure.kind is not FailureKind.REJECTED or answer.raw or better == quirks:
                    raise
                log.info("%s refused part of a request, which will be left out from now on", self)
                self.quirks = quirks = better
                if not self.takes(request):
                    raise
            else:
                break
        completion = answer.finish(self.model, wants_json=request.schema is not None)
        if on_text:
            answer.show(on_text, finished=True)
        return completion

    async def _send(self, body: dict[str, Any], answer: AnswerReader, on_text: OnText | None) -> None:
        async with self.connection.call(self.provider.timeout) as (client, deadline):
            from openai import AsyncStream

            # `chat.completions.create` would check and copy every message, and build a model of every chunk.
            stream = await client.post(
                "/chat/completions", body=body, cast_to=object, stream=True, stream_cls=AsyncStream[object]
            )
            response = stream.response
            try:
                # A server may answer a request for a stream with one JSON body, which is usually an error.
                if on_text and "application/json" not in response.headers.get("content-type", ""):
                    await self._read_stream(stream, answer, on_text, deadline)
                else:
                    answer.add(json.loads(await response.aread()))
            finally:
                await response.aclose()

    async def _read_stream(
        self, stream: AsyncStream[object], answer: AnswerReader, on_text: OnText, deadline: asyncio.Timeout
    ) -> None:
        async with stream:
            async for chunk in stream:
                deadline.reschedule(asyncio.get_running_loop().time() + self.provider.timeout)
                answer.add(chunk)
                answer.show(on_text, finished=False)
                if len(answer.raw) > answer.max_tokens * _RUNAWAY_CHARACTERS_PER_TOKEN:
                    answer.finish_reason = "length"
                    return
        if answer.finish_reason is None:
            raise Failure(FailureKind.BROKEN, "the stream ended early")
