"""An OpenAI-compatible server on loopback, as strict and as unreliable as the real ones."""

import asyncio
import inspect
import itertools
import json
import random
import re
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto

from aiohttp import web

from remembot.agent.tools import asked
from tests.standins.reader import Reader

CHUNK_CHARACTERS = 5
MOST_CHUNKS = 40
CHARACTERS_PER_TOKEN = 4
TOKENS_PER_RECORDING = 50
AUDIO_FORMATS = ("flac", "mp3", "mp4", "mpeg", "mpga", "m4a", "ogg", "wav", "webm")


class Fault(Enum):
    BAD_REQUEST = auto()
    BAD_KEY = auto()
    NO_CREDIT = auto()
    NO_SUCH_MODEL = auto()
    RATE_LIMITED = auto()
    SERVER_ERROR = auto()
    NO_TOOLS = auto()
    ERROR_IN_200 = auto()
    NOT_JSON = auto()
    TIMEOUT = auto()
    EMPTY = auto()
    # These send the first half of the usual answer.
    ENDS_EARLY = auto()
    DISCONNECTS = auto()
    STALLS = auto()
    ERROR_IN_STREAM = auto()
    CUT_OFF = auto()
    # These send all of it.
    NO_USAGE = auto()
    THINKS = auto()


@dataclass(frozen=True)
class Refusal:
    """Any other HTTP error, to script or to answer with."""

    status: int
    message: str
    headers: dict = field(default_factory=dict)
    body: object = None
    """Sent in place of OpenAI's form of the message."""

    def response(self):
        error = {"message": self.message, "type": "invalid_request_error", "code": None}
        return web.json_response(self.body or {"error": error}, status=self.status, headers=self.headers)


REFUSALS = {
    Fault.BAD_REQUEST: Refusal(400, "Input data may contain inappropriate content."),
    Fault.BAD_KEY: Refusal(401, "Incorrect API key provided."),
    Fault.NO_CREDIT: Refusal(402, "Insufficient credits."),
    Fault.NO_SUCH_MODEL: Refusal(404, "model not found"),
    Fault.RATE_LIMITED: Refusal(429, "Rate limit reached."),
    Fault.SERVER_ERROR: Refusal(503, "The server is overloaded."),
    Fault.NO_TOOLS: Refusal(400, "registry.ollama.ai/library/stand-in:latest does not support tools"),
    Fault.ERROR_IN_200: Refusal(200, "Provider returned error"),
}
BREAKS = {Fault.ENDS_EARLY, Fault.DISCONNECTS, Fault.STALLS, Fault.ERROR_IN_STREAM}


class Message(dict):
    """An answer's message, and how it is sent."""

    def __init__(self, fields, *, indexed=True, finish_reason=None):
        super().__init__(fields)
        self.indexed, self.finish_reason = indexed, finish_reason


class Calls(tuple):
    pass


def calls(*named_arguments):
    """An answer that calls tools: `calls(("search", {"query": "cat"}))`. Arguments given as a str are sent as is."""
    return Calls((name, each if isinstance(each, str) else json.dumps(each)) for name, each in named_arguments)


@dataclass(frozen=True)
class ChatRequest:
    body: dict
    headers: dict = field(repr=False)

    @property
    def messages(self):
        return self.body.get("messages", [])

    @property
    def text(self):
        return "\n".join(part["text"] for part in self._parts if part["type"] == "text")

    @property
    def pictures(self):
        """Their URLs."""
        return [part["image_url"]["url"] for part in self._parts if part["type"] == "image_url"]

    @property
    def _parts(self):
        contents = (message.get("content") or "" for message in self.messages)
        return [p for c in contents for p in (c if isinstance(c, list) else [{"type": "text", "text": c}])]

    @property
    def tools(self):
        """The names of the tools on offer."""
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]

    @property
    def background(self):
        return "response_format" in self.body or "Answer with one JSON object" in self.text

    @property
    def limit(self):
        return self.body.get("max_tokens") or self.body.get("max_completion_tokens")


@dataclass(frozen=True)
class AudioRequest:
    model: str
    name: str
    content: bytes


class ModelStandIn:
    """Answers with what was `script`ed, and after that with `answer(request)`, which may be async.

    An answer is a str, `calls(...)`, a Fault, a Refusal, or a function from the request to one of those.
    """

    def __init__(self, *, key="stand-in-key", model="stand-in"):
        self.key = key
        """None lets any key in."""
        self.model = model
        self.reader = Reader()
        """Answers background requests, unless they are scripted."""
        self.answer = lambda request: self.reader.answer(request) if request.background else "Noted."
        self.scripts_background = True
        """False keeps the script for answers, where learning runs at times that a test does not choose."""
        self.refuses = set()
        """Fields that this server does not know, such as "tools", types of response_format, and "pictures"."""
        self.context_window = None
        self.chunk_delay = 0
        self.requests = []
        self.open_requests = 0
        """Chat requests that are neither answered nor hung up on."""
        self.embedding_requests = []
        self.embedding_fault = None
        self.audio_requests = []
        self.hear = lambda request: request.content.partition(b"\0")[2].decode()
        """The transcript, a Fault or a Refusal. By default, the words that `media.speech` put in."""
        self.spent = 0
        """Tokens billed so far."""
        self._script = deque()
        self._call_ids = itertools.count(1)

    async def __aenter__(self):
        app = web.Application(client_max_size=2**24)
        app.add_routes([web.post("/v1/chat/completions", self._chat), web.post("/v1/embeddings", self._embeddings)])
        app.router.add_get("/v1/models", self._models)
        app.router.add_post("/v1/audio/transcriptions", self._transcriptions)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @property
    def env(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": self.key or "", "REMEMBOT_MODEL": self.model}

    @property
    def last_chat_request(self):
        """The latest request that is not background work, which a real process may start at any moment."""
        return next(request for request in reversed(self.requests) if not request.background)

    def script(self, *answers):
        self._script.extend(answers)

    async def _models(self, http):
        refusal = self._check_key(http)
        return refusal.response() if refusal else web.json_response({"object": "list", "data": [{"id": self.model}]})

    async def _chat(self, http):
        self.open_requests += 1
        try:
            return await self._respond(http)
        finally:
            self.open_requests -= 1

    async def _respond(self, http):
        request = ChatRequest(await http.json(), dict(http.headers))
        self.requests.append(request)
        if refusal := self._check_key(http) or self._check_request(request):
            return refusal.response()
        if request.text.startswith(asked.INSTRUCTIONS) or (request.background and not self.scripts_background):
            answer = await _resolve(self.reader.answer, request)
        else:
            answer = await _resolve(self._script.popleft() if self._script else self.answer, request)
        if (response := await _fail_outright(answer)) is not None:
            return response
        fault = answer if isinstance(answer, Fault) else None
        if fault:
            usual = await _resolve(self.answer, request)
            answer = _spoil(usual if isinstance(usual, str) else "Noted.", fault)
        reply = _Reply(request, self._message(answer, request), fault)
        self.spent += reply.usage["total_tokens"]
        return await (reply.stream(http, self.chunk_delay) if request.body.get("stream") else reply.whole(http))

    def _message(self, answer, request):
        if not isinstance(answer, Calls):
            return {"role": "assistant", "content": answer}
        tool_calls = [
            {"id": f"call_{next(self._call_ids)}", "type": "function", "function": {"name": name, "arguments": given}}
            for name, given in answer
        ]
        return {"role": "assistant", "content": None, "tool_calls": tool_calls}

    def _check_key(self, http):
        given = http.headers.get("Authorization", "").removeprefix("Bearer ")
        return Refusal(401, f"Incorrect API key provided: {given}") if self.key not in (None, given) else None

    def _check_request(self, request):
        body = request.body
        if "tools" in self.refuses & body.keys():
            return REFUSALS[Fault.NO_TOOLS]
        if "pictures" in self.refuses and request.pictures:
            return Refusal(400, "Invalid content type. image_url is only supported by certain models.")
        if "max_tokens" in self.refuses & body.keys():
            return Refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if unknown := self.refuses & {*body, body.get("response_format", {}).get("type")}:
            return Refusal(400, f"'{min(unknown)}' is not supported with this model.")
        if self.context_window and _tokens(request.text) + (request.limit or 0) > self.context_window:
            return Refusal(400, f"This model's maximum context length is {self.context_window} tokens.")
        complaint = next(itertools.chain(_bad_fields(request), _bad_messages(request.messages)), None)
        return complaint and Refusal(400, complaint)

    async def _transcriptions(self, http):
        form = await http.post()
        with form["file"].file as file:
            self.audio_requests.append(request := AudioRequest(form["model"], form["file"].filename, file.read()))
        extension = request.name.rpartition(".")[2]
        unsupported = None if extension in AUDIO_FORMATS else Refusal(400, f"Unsupported file format {extension}")
        answer = self._check_key(http) or unsupported or await _resolve(self.hear, request)
        if (response := await _fail_outright(answer)) is not None:
            return response
        self.spent += (tokens := TOKENS_PER_RECORDING + _tokens(answer))
        return web.json_response({"text": answer, "usage": {"type": "tokens", "total_tokens": tokens}})

    async def _embeddings(self, http):
        body = await http.json()
        self.embedding_requests.append(body)
        if (response := await _fail_outright(self._check_key(http) or self.embedding_fault)) is not None:
            return response
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        if body.get("encoding_format") != "float" or not all(texts):
            return Refusal(400, "encoding_format must be float, and no input may be empty").response()
        if body["model"] == "text-embedding-v4" and len(texts) > 10:
            return Refusal(400, "batch size is invalid, it should not be larger than 10").response()
        size = body.get("dimensions", 1024)
        data = [{"index": index, "embedding": _vector(text, size)} for index, text in enumerate(texts)]
        self.spent += (tokens := sum(map(_tokens, texts)))
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return web.json_response({"object": "list", "model": body["model"], "data": data[::-1], "usage": usage})


class _Reply:
    def __init__(self, request, message, fault):
        self.request, self.message, self.fault = request, message, fault
        self.finish_reason = "length" if fault is Fault.CUT_OFF else "stop"
        if "tool_calls" in message:
            self.finish_reason = "tool_calls"
        self.finish_reason = getattr(message, "finish_reason", None) or self.finish_reason
        prompt = _tokens(request.text + json.dumps(request.body.get("tools", "")))
        output = _tokens(str(message["content"] or "") or json.dumps(message.get("tool_calls", "")))
        output = min(output, request.limit or output)
        self.usage = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}

    async def whole(self, http):
        choice = {"index": 0, "message": self.message, "finish_reason": self.finish_reason}
        body = self._envelope("chat.completion", [choice], None if self.fault is Fault.NO_USAGE else self.usage)
        if self.fault not in BREAKS:
            return web.json_response(body)
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        await response.prepare(http)
        await response.write(json.dumps(body).encode()[:40])
        await self._break(http)
        return response

    async def stream(self, http, delay):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):
            await response.prepare(http)
            for event in self._events():
                await response.write(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())
                await asyncio.sleep(delay)
            await self._break(http)
        return response

    async def _break(self, http):
        if self.fault is Fault.STALLS:
            await asyncio.Event().wait()
        if self.fault is Fault.DISCONNECTS and http.transport:
            http.transport.close()

    def _events(self):
        yield self._chunk({"role": "assistant", "content": ""})
        for name in ("reasoning", "reasoning_content"):
            yield from (self._chunk({name: piece}) for piece in _pieces(self.message.get(name, ""), size=20))
        for detail in self.message.get("reasoning_details", ()):
            pieces = [
                *({"text": piece} for piece in _pieces(detail["text"], size=20)),
                {"signature": detail["signature"]},
            ]
            yield from (self._chunk({"reasoning_details": [{"type": detail["type"], "index": 0, **p}]}) for p in pieces)
        content = self.message["content"] or ""
        for piece in [[part] for part in content] if isinstance(content, list) else _pieces(content):
            yield self._chunk({"content": piece})
        for index, call in enumerate(self.message.get("tool_calls", ())):
            place = {"index": index} if getattr(self.message, "indexed", True) else {}
            opening = {**call, **place, "function": {"name": call["function"]["name"], "arguments": ""}}
            yield self._chunk({"tool_calls": [opening]})
            for piece in _pieces(call["function"]["arguments"]):
                yield self._chunk({"tool_calls": [{**place, "function": {"arguments": piece}}]})
        if self.fault is Fault.ERROR_IN_STREAM:
            yield {"error": {"code": 502, "message": "Provider disconnected"}}
        if self.fault in BREAKS:
            return
        yield self._chunk({}, self.finish_reason)
        if self.request.body.get("stream_options", {}).get("include_usage") and self.fault is not Fault.NO_USAGE:
            yield self._envelope("chat.completion.chunk", [], self.usage)
        yield "[DONE]"

    def _chunk(self, delta, finish_reason=None):
        return self._envelope("chat.completion.chunk", [{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _envelope(self, kind, choices, usage=None):
        model = self.request.body["model"]
        return {"id": "chatcmpl-1", "object": kind, "created": 0, "model": model, "choices": choices, "usage": usage}


async def _resolve(answer, request):
    answer = answer(request) if callable(answer) else answer
    return await answer if inspect.isawaitable(answer) else answer


async def _fail_outright(answer):
    if answer is Fault.TIMEOUT:
        await asyncio.Event().wait()
    if answer is Fault.NOT_JSON:
        return web.Response(text="<html>Sign in to this network</html>", content_type="text/html")
    refusal = REFUSALS.get(answer) if isinstance(answer, Fault) else answer
    return refusal.response() if isinstance(refusal, Refusal) else None


def _spoil(text, fault):
    if fault in BREAKS or fault is Fault.CUT_OFF:
        return text[: len(text) // 2]
    return {Fault.EMPTY: "", Fault.THINKS: f"<think>Let me work this out.</think>\n\n{text}"}.get(fault, text)


def _bad_fields(request):
    body = request.body
    if not body.get("model") or not request.messages:
        yield "'model' and 'messages' are required."
    if body.get("tools") == [] or not all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in request.tools):
        yield "'tools' must not be empty, and their names must match ^[a-zA-Z0-9_-]{1,64}$."
    if not all(re.fullmatch(r"data:image/(jpeg|png);base64,[A-Za-z0-9+/]+=*", u) for u in request.pictures):
        yield "Invalid image."
    if "stream_options" in body and not body.get("stream"):
        yield "'stream_options' is only allowed when 'stream' is true."
    if body.get("response_format", {}).get("type") == "json_object" and "json" not in request.text.lower():
        yield "'messages' must contain the word 'json' in some form."


def _bad_messages(messages):
    unanswered = set()
    for position, message in enumerate(messages):
        role, tool_calls = message.get("role"), message.get("tool_calls", ())
        if role not in ("system", "user", "assistant", "tool"):
            yield f"Unknown role {role!r}."
        if role == "system" and position > 0:
            yield "System message must be at the beginning."
        if not isinstance(message.get("content"), (str, list) if role == "user" else str) and not tool_calls:
            yield "'content' must be a string."
        if role == "tool" and message.get("tool_call_id") not in unanswered:
            yield "A message with role 'tool' must answer a preceding message with 'tool_calls'."
        if role != "tool" and unanswered:
            break
        if not all(_is_json_object(call["function"]["arguments"]) for call in tool_calls):
            yield "invalid tool call arguments"
        unanswered = (unanswered - {message.get("tool_call_id")}) | {call["id"] for call in tool_calls}
    if unanswered:
        yield "A message with 'tool_calls' must be followed by a 'tool' message for each call."
    if not any(message.get("role") == "user" for message in messages):
        yield "No user query found in messages."


def _is_json_object(text):
    with suppress(ValueError):
        return isinstance(json.loads(text), dict)
    return False


def _pieces(text, size=CHUNK_CHARACTERS):
    """Small ones, and then the rest at once: the client takes a millisecond over each."""
    cuts = [*range(0, min(len(text), size * MOST_CHUNKS), size), len(text)]
    return [text[start:end] for start, end in itertools.pairwise(cuts)]


def _tokens(text):
    return -(-len(text) // CHARACTERS_PER_TOKEN)


def _vector(text, size):
    """Texts that share words point the same way. Not of unit length, which no API promises."""
    vector = [0.0] * size
    for word in re.findall(r"\w+", text.lower()) or [text]:
        vector[random.Random(word).randrange(size)] += 2
    return vector
