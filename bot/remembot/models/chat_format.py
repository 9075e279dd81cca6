"""Write requests and read answers in the chat completions format."""

import base64
import json
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel, NonNegativeInt, ValidationError

from remembot.models.errors import Failure, FailureKind, refusal
from remembot.models.messages import ChatMessage, Completion, Picture, Request, Tool, ToolCall, count_request_tokens
from remembot.settings.presets import Quirks
from remembot_memory.text.tokens import count_tokens

_OPEN = "<think>"
# A tag in backticks is being talked about, and stays.
_BLOCK = re.compile(r"(?<!`)<think>.*?(?:(?P<closed></think>\s*)|\Z)", re.DOTALL)
# Some templates open the block themselves, so that the model only closes it.
_HEADLESS_BLOCK = re.compile(r"\A(?:(?!<think>).)*?</think>\n", re.DOTALL)
OnText = Callable[[str], None]
# Servers in JSON mode insist on the word "JSON" in the prompt.
_ASK_FOR_JSON = "Answer with one JSON object and nothing else."
_NO_TOOLS = re.compile(
    r"(not support|that support)\w* (tool|function)|(tools?|tool.calling|function.calling)\W* (is |are )?(not |un)"
    r"(supported|enabled|available)|unsupported param\w*\W+tools|tool.choice.{0,200}requires|tools param requires"
)


def visible(text: str, *, finished: bool) -> str:
    """Remove <think> blocks from `text`. Until `finished`, also hold back what may be the start of one."""

    def unless_mentioned(block: re.Match[str]) -> str:
        mentioned = finished and not block["closed"] and block.string[: block.start()].strip()
        return block[0] if mentioned else ""

    if "think>" in text:
        text = _BLOCK.sub(unless_mentioned, _HEADLESS_BLOCK.sub("", text))
    if not finished and (start := text.rfind("<")) >= 0 and _OPEN.startswith(text[start:]):
        text = text[:start]
    return text.strip()


class _Function(BaseModel):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _Call(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function = _Function()


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None


class _Payload(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: object = None


@dataclass(slots=True)
class _PartialCall:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""


@dataclass(slots=True)
class AnswerReader:
    """Collects an answer as it arrives. The caller keeps it after a failure, to charge for the tokens used."""

    estimated_input: int
    max_tokens: int
    finish_reason: str | None = None
    _text: str = ""
    _shown: str = ""
    _reasoning: str = ""
    _calls: list[_PartialCall] = field(default_factory=list)
    _usage: _Usage = field(default_factory=_Usage)

    @property
    def raw(self) -> str:
        return self._reasoning + self._text + "".join(call.name + call.arguments for call in self._calls)

    @property
    def input_tokens(self) -> int:
        return self._usage.prompt_tokens or self.estimated_input

    @property
    def output_tokens(self) -> int:
        return self._usage.completion_tokens or min(count_tokens(self.raw), self.max_tokens)

    def add(self, body: object) -> None:
        try:
            payload = _Payload.model_validate(body)
        except ValidationError:
            raise Failure(FailureKind.BROKEN, "the answer is not a chat completion") from None
        self._usage = payload.usage or self._usage
        if payload.error:
            code = payload.error.get("code") if isinstance(payload.error, dict) else None
            raise refusal(code if isinstance(code, int) else 200, payload.error)
        for choice in (payload.choices or [])[:1]:
            self.finish_reason = choice.finish_reason or self.finish_reason
            message = choice.delta or choice.message or _Message()
            self._text += message.content or message.refusal or ""
            self._reasoning += message.reasoning_content or message.reasoning or ""
            for call in message.tool_calls or ():
                self._add_call(call, whole=choice.delta is None)

    def show(self, on_text: OnText, *, finished: bool) -> None:
        text = visible(self._text, finished=finished)
        if text and text != self._shown:
            self._shown = text
            on_text(text)

    def finish(self, model: str, *, wants_json: bool) -> Completion:
        if self.finish_reason == "error":
            raise Failure(FailureKind.BROKEN, "the server gave up partway through the answer")
        cut_off = self.finish_reason in ("length", "content_filter")
        text = visible(self._text, finished=True)
        calls = tuple(
            ToolCall(call.id or f"call_{secrets.token_hex(6)}", call.name, call.arguments or "{}")
            for call in self._calls
            if call.name
        )
        if not (text or calls or (cut_off and wants_json)):
            kind = FailureKind.REJECTED if self.finish_reason == "content_filter" else FailureKind.EMPTY
            raise Failure(kind, f"the answer was empty (finish reason: {self.finish_reason})")
        return Completion(text, calls, model, self.input_tokens, self.output_tokens, cut_off)

    def _add_call(self, piece: _Call, *, whole: bool) -> None:
        # Some servers give every call index 0, or none, so a new id also starts a new call.
        call = next((call for call in reversed(self._calls) if call.index == piece.index), None)
        if whole or call is None or (piece.id and piece.id != call.id):
            call = _PartialCall(piece.index, piece.id)
            self._calls.append(call)
        arguments = piece.function.arguments
        call.name = call.name or piece.function.name or ""
        call.arguments += json.dumps(arguments) if isinstance(arguments, dict) else arguments or ""


def request_body(request: Request, model: str, quirks: Quirks, max_tokens: int, *, stream: bool) -> dict[str, Any]:
    body: dict[str, Any] = {
        "model": model,
        "messages": [_message(message) for message in _prompt(request, spell_out_schema=quirks.json != "schema")],
        quirks.limit_field: max_tokens,
        **quirks.extra,
    }
    if request.tools:
        body["tools"] = [_tool(tool) for tool in request.tools]
    if request.schema is not None and quirks.json != "plain":
        body["response_format"] = _schema(request.schema) if quirks.json == "schema" else {"type": "json_object"}
    temperature = quirks.chat_temperature if request.schema is None else 0
    if temperature is not None and quirks.takes_temperature:
        body["temperature"] = temperature
    if stream:
        body["stream"] = True
    if stream and quirks.takes_stream_options:
        body["stream_options"] = {"include_usage": True}
    return body


def prompt_tokens(request: Request) -> int:
    """Return the largest size that the prompt can have, however its schema is sent."""
    return count_request_tokens(_prompt(request, spell_out_schema=True), request.tools)


def corrected(quirks: Quirks, body: Mapping[str, Any], complaint: str) -> Quirks:
    """Return quirks that avoid the part of `body` that the server refused, or the same ones if none would."""
    complaint = complaint.lower()
    if "tools" in body and _NO_TOOLS.search(complaint):
        return replace(quirks, takes_tools=False)
    if "max_tokens" in body and re.search(r"use \W?max_completion_tokens", complaint):
        return replace(quirks, limit_field="max_completion_tokens")
    if "temperature" in body and "temperature" in complaint:
        return replace(quirks, takes_temperature=False)
    if "stream_options" in body and "stream_options" in complaint:
        return replace(quirks, takes_stream_options=False)
    if "response_format" in body and re.search(r"response.format|json.(schema|object|mode)|structured.out", complaint):
        return replace(quirks, json="object" if quirks.json == "schema" else "plain")
    if any(name in complaint for name in quirks.extra):
        return replace(quirks, extra={name: value for name, value in quirks.extra.items() if name not in complaint})
    return quirks


def encodable(text: str) -> str:
    """Replace lone surrogates, which have no UTF-8 form. A platform leaves one when it cuts an emoji in half."""
    return text.encode(errors="replace").decode()


def _prompt(request: Request, *, spell_out_schema: bool) -> list[ChatMessage]:
    """Join all system messages into one, because some chat templates refuse a system message that is not first."""
    system = [message.text for message in request.messages if message.role == "system"]
    if request.schema is not None:
        system.append(_ASK_FOR_JSON)
        if spell_out_schema:
            schema = json.dumps(dict(request.schema), ensure_ascii=False, separators=(",", ":"))
            system.append(f"It must be an instance of this JSON Schema: {schema}")
    rest = [message for message in request.messages if message.role != "system"]
    return [ChatMessage("system", "\n\n".join(system)), *rest] if system else rest


def _message(message: ChatMessage) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": encodable(message.text)}
    if message.pictures:
        wire["content"] = [{"type": "text", "text": wire["content"]}, *map(_picture, message.pictures)]
    if message.tool_calls:
        wire["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _valid_arguments(call.arguments)},
            }
            for call in message.tool_calls
        ]
    if message.tool_call_id is not None:
        wire["tool_call_id"] = message.tool_call_id
    return wire


def _picture(picture: Picture) -> dict[str, Any]:
    """Embed the picture's bytes. A platform's URL could reveal the bot's token, or let the provider fetch it again."""
    url = f"data:image/{picture.format};base64,{base64.b64encode(picture.content).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def _valid_arguments(arguments: str) -> str:
    """Replace tool arguments that are not a JSON object with {}.

    Ollama and Qwen reject a history that holds broken ones.
    """
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


def _tool(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": dict(tool.parameters)}
    return {"type": "function", "function": function}


def _schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "type": "json_schema",
        "json_schema": {"name": "answer", "schema": dict(schema), "strict": _is_strict(schema)},
    }


def _is_strict(schema: object) -> bool:
    """Whether every object in the schema requires all its properties and allows no others.

    OpenAI enforces only such schemas.
    """
    if isinstance(schema, list):
        return all(map(_is_strict, schema))
    if not isinstance(schema, Mapping):
        return True
    if schema.get("type") == "object":
        optional = set(schema.get("properties", ())) - set(schema.get("required", ()))
        if optional or schema.get("additionalProperties") is not False:
            return False
    return all(map(_is_strict, schema.values()))
