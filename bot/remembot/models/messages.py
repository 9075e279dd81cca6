"""Requests to a model and its answers, independent of any provider's format."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from remembot.settings.providers import Work
from remembot_memory.records.types import PersonId
from remembot_memory.text.tokens import count_tokens

# What chat templates wrap around the text: role markers, the opening of the answer, and how to call a tool.
_TOKENS_PER_MESSAGE = 6
_TOKENS_PER_REQUEST = 8
_TOKENS_PER_TOOL = 24
_TOKENS_TO_EXPLAIN_TOOLS = 100
PICTURE_TOKENS = 1_600
"""The estimated size of a picture, which servers scale down. The budget is charged what the server reports."""
_AUDIO_TYPES = {"mp3": "mpeg", "m4a": "mp4"}


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """The arguments as the model wrote them, which is not always valid JSON."""


@dataclass(frozen=True, slots=True)
class HandBack:
    """What came with an answer's tool calls, such as reasoning and signatures. Only its author is sent it again."""

    author: tuple[str, str]
    """The provider's name and the model's."""
    of_message: Mapping[str, Any] = field(repr=False)
    of_calls: Mapping[str, Mapping[str, Any]] = field(repr=False)
    """By each call's id."""


@dataclass(frozen=True, slots=True)
class Picture:
    content: bytes = field(repr=False)
    format: str
    """jpeg or png, which every server takes."""


@dataclass(frozen=True, slots=True)
class Audio:
    content: bytes = field(repr=False)
    format: str
    """The file extension, such as ogg."""
    seconds: float

    @property
    def media_type(self) -> str:
        return f"audio/{_AUDIO_TYPES.get(self.format, self.format)}"


@dataclass(frozen=True, slots=True)
class ChatMessage:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    tool_calls: Sequence[ToolCall] = ()
    tool_call_id: str | None = None
    pictures: Sequence[Picture] = ()
    hand_back: HandBack | None = None


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON schema."""

    @cached_property
    def tokens(self) -> int:
        # A tokenizer joins a run of JSON's punctuation into one or two tokens.
        parameters = re.sub(r"[\W_]{2,}", ", ", json.dumps(dict(self.parameters), ensure_ascii=False))
        return _TOKENS_PER_TOOL + count_tokens(f"{self.name} {self.description} {parameters}")


@dataclass(frozen=True, slots=True)
class Request:
    work: Work
    person: PersonId
    """The person whose budget is charged."""
    messages: Sequence[ChatMessage]
    tools: Sequence[Tool] = ()
    schema: Mapping[str, Any] | None = None
    """A JSON schema for the answer."""
    max_tokens: int | None = None
    choice: str | None = None
    """The model or provider that the room chose, which is asked first."""

    @property
    def has_pictures(self) -> bool:
        return any(message.pictures for message in self.messages)

    @property
    def texts(self) -> Iterator[str]:
        """Everything in the request that may hold a person's words."""
        for message in self.messages:
            yield message.text
            yield from (call.arguments for call in message.tool_calls)
            yield from map(str, message.hand_back.of_message.values() if message.hand_back else ())


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    tool_calls: tuple[ToolCall, ...]
    model: str
    input_tokens: int
    output_tokens: int
    cut_off: bool
    hand_back: HandBack | None = None

    def as_message(self) -> ChatMessage:
        """Return the assistant's turn for the next request. A "tool" message must follow it for each of its calls."""
        return ChatMessage("assistant", self.text, self.tool_calls, hand_back=self.hand_back)


def count_request_tokens(messages: Sequence[ChatMessage], tools: Sequence[Tool] = ()) -> int:
    """Estimate the size of a prompt, erring high."""
    explanation = _TOKENS_TO_EXPLAIN_TOOLS if tools else 0
    return _TOKENS_PER_REQUEST + sum(map(_count_message, messages)) + explanation + sum(t.tokens for t in tools)


def _count_message(message: ChatMessage) -> int:
    calls = sum(_TOKENS_PER_TOOL + count_tokens(call.name + call.arguments) for call in message.tool_calls)
    return _TOKENS_PER_MESSAGE + count_tokens(message.text) + calls + PICTURE_TOKENS * len(message.pictures)
