"""Call one model at one provider, and track its recent failures."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from json import JSONDecodeError
from ssl import SSLContext
from typing import TYPE_CHECKING, Any

from remembot.models.answer import AnswerReader, OnText
from remembot.models.chat_format import prompt_tokens, request_body
from remembot.models.errors import (
    ABOUT_THE_REQUEST,
    BILLED,
    Failure,
    FailureKind,
    refusal,
    refusal_in_answer,
    says_no_tools,
    scrub_error,
)
from remembot.models.messages import Completion, Request
from remembot.models.quirks import Quirks, corrections, quirks_of, with_room_to_think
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
_MOST_REFUSALS = 8
_LONGEST_ANSWER = 2048
_SHORTEST_ANSWER = 64
_ANSWER_SHARE_OF_WINDOW = 0.25

Meter = Callable[[AnswerReader], AbstractAsyncContextManager[object]]
"""Is entered around each call that may cost tokens."""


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
            raise refusal_in_answer(error.body or error.message) from None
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
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False, verify=_certificates()),
        )
        # These import on first use, which had better be in this thread.
        _ = client.embeddings.with_raw_response, client.audio.transcriptions.with_raw_response
        return client


@cache
def _certificates() -> SSLContext:
    """The trusted certificates, read once for all servers."""
    import httpx2

    return httpx2.create_ssl_context()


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
    cause: FailureKind = FailureKind.SERVER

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
        return CoolDown(failures, now + avoided, now + blocked if blocked else _NEVER, since=now, cause=failure.kind)


class ModelClient:
    def __init__(self, provider: Provider, model: str, connection: Connection) -> None:
        self.provider = provider
        self.model = model
        self.connection = connection
        self.quirks = quirks_of(provider.server, model)
        self.takes_tools = True
        self.cool_down = CoolDown()
        self.tool_cool_down = CoolDown()
        """For failures that the tools may have caused. It holds back only requests with tools."""

    def __str__(self) -> str:
        return f"{self.model} at {self.provider.server.label}"

    def answer_room(self, prompt: int, wanted: int | None) -> int | None:
        """Return the token limit for the answer and its thinking, or None if the prompt leaves no room for one."""
        window = self.provider.context_window
        if (left := window - prompt) < _SHORTEST_ANSWER:
            return None
        room = min(wanted or usual_answer(window), left) + self.quirks.thinking_tokens
        return room if self.quirks.large_window else min(room, left)

    async def complete(self, request: Request, on_text: OnText | None, meter: Meter = nullcontext) -> Completion:
        """Get an answer. A model that runs out of tokens while it thinks is asked once more, with more room."""
        prompt, may_retry = prompt_tokens(request), True
        while True:
            if (max_tokens := self.answer_room(prompt, request.max_tokens)) is None:
                # Ollama would cut the prompt down without a word.
                raise Failure(FailureKind.TOO_LONG, f"a prompt of about {prompt} tokens does not fit")
            answer = AnswerReader(request, prompt, max_tokens, self.quirks.starts_in_thought)
            async with meter(answer):
                await self._send_until_accepted(answer, on_text)
                if may_retry and answer.ran_out_while_thinking and self._give_room_to_think():
                    may_retry = False
                    continue
                completion = answer.finish(self.provider.name, self.model)
            if answer.starts_in_thought:
                self.quirks = replace(self.quirks, starts_in_thought=True)
            if on_text:
                answer.show(on_text, completion.text)
            return completion

    def _give_room_to_think(self) -> bool:
        before, self.quirks = self.quirks, with_room_to_think(self.quirks)
        return self.quirks != before

    async def _send_until_accepted(self, answer: AnswerReader, on_text: OnText | None) -> None:
        """Send the request, and a corrected one after each refusal.

        A correction is kept only once it has worked, so that an unrelated refusal changes nothing.
        """
        request, quirks, stream = answer.request, self.quirks, on_text is not None

        def body_for(quirks: Quirks) -> dict[str, Any]:
            return request_body(request, self.provider.name, self.model, quirks, answer.max_tokens, stream=stream)

        body, is_a_guess = body_for(quirks), False
        refused: list[tuple[dict[str, Any], Failure]] = []
        while failure := await self._failure_of(body, answer, on_text):
            refused.append((body, failure))
            if not failure.may_be_a_refusal or answer.raw or len(refused) == _MOST_REFUSALS:
                raise failure
            # Whatever a server dislikes about earlier tool calls, it accepts them as text.
            guess = replace(quirks, takes_tool_turns=False)
            options = [(each, body_for(each)) for each in (*corrections(quirks, body, failure), guess)]
            untried = [option for option in options if all(option[1] != sent for sent, _ in refused)]
            if not untried:
                # If the only way on leads back to an earlier request, that one's refusal is the cause.
                cause = next((why for sent, why in refused if any(sent == other for _, other in options)), failure)
                if request.tools and says_no_tools(cause):
                    self.takes_tools = False
                    raise Failure(FailureKind.NO_TOOLS, cause.detail, may_be_a_refusal=True)
                raise cause
            quirks, body = untried[0]
            is_a_guess = is_a_guess or quirks is guess
        if refused:
            log.info("%s refused a request, and accepted it in another form", self)
            self.quirks = replace(quirks, takes_tool_turns=self.quirks.takes_tool_turns) if is_a_guess else quirks

    async def _failure_of(self, body: dict[str, Any], answer: AnswerReader, on_text: OnText | None) -> Failure | None:
        try:
            await self._send(body, answer, on_text)
        except Failure as failure:
            if answer.finish_reason and failure.kind in BILLED:
                return None  # The answer is whole, and only its usage was lost.
            # Also keeps a person's words, quoted by the server, from being read as its complaint.
            failure.detail = scrub_error(failure.detail, (answer.raw, *answer.request.texts))
            return failure
        return None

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
                answer.show(on_text)
                if len(answer.raw) > answer.max_tokens * _RUNAWAY_CHARACTERS_PER_TOKEN:
                    answer.finish_reason = "length"
                    return
        if answer.finish_reason is None:
            raise Failure(FailureKind.BROKEN, "the stream ended early")


def usual_answer(context_window: int) -> int:
    return min(_LONGEST_ANSWER, int(context_window * _ANSWER_SHARE_OF_WINDOW))
