"""Writes a request in the chat completions format, and learns from a refusal how to write it better."""

import base64
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from remembot.models.messages import ChatMessage, Picture, Request, Tool, count_request_tokens
from remembot.models.presets import Quirks

# Servers in JSON mode insist on the word "JSON" in the prompt.
_ASK_FOR_JSON = "Answer with one JSON object and nothing else."
_NO_TOOLS = re.compile(
    r"(not support|that support)\w* (tool|function)|(tools?|tool.calling|function.calling)\W* (is |are )?(not |un)"
    r"(supported|enabled|available)|unsupported param\w*\W+tools|tool.choice.{0,200}requires|tools param requires"
)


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
    """The most that the prompt takes, however its schema is sent."""
    return count_request_tokens(_prompt(request, spell_out_schema=True), request.tools)


def corrected(quirks: Quirks, body: Mapping[str, Any], complaint: str) -> Quirks:
    """The quirks that avoid what the server complained of in `body`: the same ones if it named nothing we can drop."""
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
    """Half an emoji, as a platform's own clipping can leave, has no UTF-8 form."""
    return text.encode(errors="replace").decode()


def _prompt(request: Request, *, spell_out_schema: bool) -> list[ChatMessage]:
    """Some chat templates refuse a system message that is not first, so all of them become one."""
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
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _object(call.arguments)}}
            for call in message.tool_calls
        ]
    if message.tool_call_id is not None:
        wire["tool_call_id"] = message.tool_call_id
    return wire


def _picture(picture: Picture) -> dict[str, Any]:
    """As bytes: a platform's URL for it would give away the bot's token, or let the provider fetch it again."""
    url = f"data:image/{picture.format};base64,{base64.b64encode(picture.content).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def _object(arguments: str) -> str:
    """Ollama and Qwen reject a history that holds the broken arguments which their own model wrote."""
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


def _tool(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": dict(tool.parameters)}
    return {"type": "function", "function": function}


def _schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": dict(schema), "strict": _closed(schema)}}


def _closed(schema: object) -> bool:
    """OpenAI enforces a schema only if every object in it requires all its properties and allows no others."""
    if isinstance(schema, list):
        return all(map(_closed, schema))
    if not isinstance(schema, Mapping):
        return True
    if schema.get("type") == "object":
        optional = set(schema.get("properties", ())) - set(schema.get("required", ()))
        if optional or schema.get("additionalProperties") is not False:
            return False
    return all(map(_closed, schema.values()))
