"""Classify failed model calls, and remove people's words from a server's error messages."""

import re
from collections.abc import Collection, Iterable
from enum import Enum, StrEnum

from remembot_memory.records.errors import ModelUnavailable

_QUOTE_WORDS = 3
"""This many words in a row count as a quote of the request. Fewer would match any two English sentences."""
_WORD = re.compile(r"(?:\\[nrt])|(\w+)")  # A line break may come back escaped.
_PICTURES = re.compile(r"image|vision|multi.?modal", re.IGNORECASE)


class FailureKind(Enum):
    """Why a call failed. Each value tells the operator what to do about it."""

    UNREACHABLE = "Check that the server is running and that its address is right."
    TIMEOUT = "If the model is just slow, raise model_timeout."
    KEY = "Check the key, and that it is for this server and region."
    CREDIT = "Add credit to the account."
    NOT_FOUND = "Check the model's name, and that the address is the API's (it usually ends in /v1)."
    RATE_LIMIT = "If this keeps happening, raise the account's limits or add a second provider."
    SERVER = "If this keeps happening, add a second provider."
    BROKEN = "If this keeps happening, check the address or try another model."
    EMPTY = "If the model spends its answer on thinking, choose one that thinks less."
    TOO_LONG = "Set context_window to what the model really takes."
    REJECTED = "If every request is rejected, try another model."
    NO_VISION = "If no picture gets through, set vision_model to a model that can see."
    NO_AUDIO = (
        "Set transcription_model to one that this server has, or transcription_base_url to a server that has one."
    )


ABOUT_THE_REQUEST = frozenset({FailureKind.TOO_LONG, FailureKind.REJECTED, FailureKind.NO_VISION, FailureKind.NO_AUDIO})
"""Failures caused by one request. The provider is healthy, and the next request may succeed."""

BILLED = frozenset({FailureKind.TIMEOUT, FailureKind.BROKEN, FailureKind.EMPTY})
"""Failures after which the provider may still charge for work done."""


class Failure(Exception):
    def __init__(self, kind: FailureKind, detail: str, retry_after: float = 0) -> None:
        super().__init__(detail)
        self.kind = kind
        self.detail = detail
        self.retry_after = retry_after


_BY_STATUS = {
    400: FailureKind.REJECTED,
    401: FailureKind.KEY,
    402: FailureKind.CREDIT,
    403: FailureKind.KEY,
    404: FailureKind.NOT_FOUND,
    408: FailureKind.TIMEOUT,
    413: FailureKind.TOO_LONG,
    422: FailureKind.REJECTED,
    429: FailureKind.RATE_LIMIT,
}

# Where the status misleads: OpenAI reports no credit as 429 and Qwen as 400; OpenRouter's moderation is a 403.
_BY_WORDS = {
    FailureKind.CREDIT: re.compile(r"insufficient_quota|Arrearage"),
    FailureKind.TOO_LONG: re.compile(r"context[ _](length|size|window)|range of input length", re.IGNORECASE),
    FailureKind.REJECTED: re.compile(r"was flagged|No endpoints found that (support|can handle)|requires --jinja"),
}


def refusal(status: int, error: object, retry_after: str = "") -> Failure:
    """Build a Failure from an HTTP status and the `error` member of the response's body."""
    words = _words(error)
    by_status = _BY_STATUS.get(status, FailureKind.NOT_FOUND if 300 <= status < 500 else FailureKind.SERVER)
    kind = next((kind for kind, pattern in _BY_WORDS.items() if pattern.search(words)), by_status)
    seconds = float(retry_after) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after) else 0
    return Failure(kind, f"HTTP {status}: {words}", seconds)


def blame_pictures(failure: Failure) -> Failure:
    """Reclassify a failure as NO_VISION if the request's pictures caused it.

    llama.cpp and Ollama refuse pictures with a 500.
    """
    named = failure.kind in (FailureKind.SERVER, FailureKind.NOT_FOUND) and _PICTURES.search(failure.detail)
    return Failure(FailureKind.NO_VISION, failure.detail) if named or failure.kind is FailureKind.REJECTED else failure


def _words(error: object) -> str:
    if isinstance(error, dict) and "message" in error:
        return f"{error['message']} ({error['code']})" if error.get("code") else str(error["message"])
    return str(error)


class UnavailableReason(StrEnum):
    """What a person is told when no model answers. If providers fail differently, the first reason listed here wins."""

    NOT_CONFIGURED = "No language model is set up."
    PERSON_BUDGET = "Your budget for today is used up. It renews at midnight UTC."
    UNREACHABLE = "The language model can't be reached right now."
    NO_TRANSCRIPT = "The transcription service can't be reached right now."
    TOO_LONG = "That is too long for the language model."
    NO_VISION = "The language model can't see pictures, or won't take this one."
    NO_AUDIO = "The AI provider does not transcribe, and my operator has named no other."
    UNCLEAR = "The transcription service turned it down."
    REJECTED = "The language model turned this request down."
    PROVIDER_BUDGET = "Today's budget for the language model is used up. It renews at midnight UTC."
    WAITING = "Today's budget is nearly used up, so this waits until tomorrow."


CHAT_REASONS = {
    FailureKind.TOO_LONG: UnavailableReason.TOO_LONG,
    FailureKind.REJECTED: UnavailableReason.REJECTED,
    FailureKind.NO_VISION: UnavailableReason.NO_VISION,
}

AUDIO_REASONS = {
    FailureKind.TOO_LONG: UnavailableReason.UNCLEAR,
    FailureKind.REJECTED: UnavailableReason.UNCLEAR,
    FailureKind.NO_AUDIO: UnavailableReason.NO_AUDIO,
}


def unavailable(reasons: Collection[UnavailableReason | None]) -> ModelUnavailable:
    return ModelUnavailable(
        next((reason for reason in UnavailableReason if reason in reasons), UnavailableReason.NOT_CONFIGURED).value
    )


def scrub_error(message: str, sent: Iterable[str]) -> str:
    """Replace with "…" each run of words in a server's message that also occurs in a text that was sent to it."""
    runs: set[tuple[str, ...]] = set()
    for text in sent:
        words = [word.casefold() for word in _WORD.findall(text) if word]
        runs.update(
            tuple(words[start : start + _QUOTE_WORDS]) for start in range(max(1, len(words) - _QUOTE_WORDS + 1))
        )
    found = [match for match in _WORD.finditer(message) if match[1]]
    words = [match[1].casefold() for match in found]
    letters = list(message)
    for start in range(len(words)):
        for end in range(start + 1, min(start + _QUOTE_WORDS, len(words)) + 1):
            if tuple(words[start:end]) in runs:
                first, last = found[start].start(), found[end - 1].end()
                letters[first:last] = "…" * (last - first)
    return re.sub("…+(?: …+)*", "…", "".join(letters))
