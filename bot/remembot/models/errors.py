"""Classify failed model calls, and remove people's words from a server's error messages."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from enum import Enum, StrEnum

from remembot_memory.records.errors import ModelUnavailable
from remembot_memory.records.phrase import Phrase

_QUOTE_WORDS = 3
"""This many words in a row count as a quote of the request. Fewer would match any two English sentences."""
_WORD = re.compile(r"(?:\\[nrt])|(\w+)")  # A line break may come back escaped.
_PICTURES = re.compile(r"image|vision|multi.?modal", re.IGNORECASE)
_TOOLS = re.compile(r"tool|function", re.IGNORECASE)
_NO_TOOLS = re.compile(
    r"(not|n't|that) support\w* \W?(tool|function)|(tools?|(tool|function).(calling|calls|use))\W{0,3} "
    r"(with \w+ )?(is |are )?(not |un)(supported|enabled|available)|tool.choice.{0,200}requires|tools param requires"
    r"|(unsupported|unknown|unrecogni[sz]ed) [\w ]{0,30}\W{1,3}tools\b|\btools: extra inputs",
    re.IGNORECASE,
)
_DEEPEST_CAUSE = 8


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
    EMPTY = "If this keeps happening, try another model."
    THINKING = "The model spent its whole answer on thinking. Choose one that thinks less, or raise context_window."
    FILTERED = "The provider's content filter stopped it. If that is often wrong, use another provider."
    TOO_LONG = "Set context_window to what the model really takes."
    REJECTED = "If every request is rejected, try another model."
    NO_TOOLS = "To let the model act on requests, choose a model and server that support tool calls."
    NO_VISION = "If no picture gets through, set vision_model to a model that can see."
    NO_AUDIO = (
        "Set transcription_model to one that this server has, or transcription_base_url to a server that has one."
    )


ABOUT_THE_REQUEST = frozenset(
    {
        FailureKind.TOO_LONG,
        FailureKind.REJECTED,
        FailureKind.FILTERED,
        FailureKind.NO_TOOLS,
        FailureKind.NO_VISION,
        FailureKind.NO_AUDIO,
    }
)
"""Failures caused by one request. The provider is healthy, and the next request may succeed."""

BILLED = frozenset({FailureKind.TIMEOUT, FailureKind.BROKEN, FailureKind.EMPTY, FailureKind.THINKING})
"""Failures after which the provider may still charge for work done."""


class Failure(Exception):
    def __init__(
        self, kind: FailureKind, detail: str, retry_after: float = 0, *, may_be_a_refusal: bool = False
    ) -> None:
        super().__init__(detail)
        self.kind = kind
        self.detail = detail
        self.retry_after = retry_after
        self.may_be_a_refusal = may_be_a_refusal
        """Whether the server might accept the same request in another form."""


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

# llama.cpp and Ollama refuse with a 500, and OpenRouter with a 404 or inside a 200.
_STATUS_OF_REFUSALS = frozenset({200, 400, 404, 422, 500, 501})

# Where the status misleads: no credit is a 429 at OpenAI and a 400 at Qwen and Claude; a bad key is a 400 at Gemini;
# OpenRouter's moderation is a 403.
_BY_WORDS = {
    FailureKind.CREDIT: re.compile(
        r"insufficient.(quota|credit|balance|funds)|arrearage|credit.balance|spend.limit|billing_(hard|not)", re.I
    ),
    FailureKind.KEY: re.compile(r"api.key.(not.valid|invalid|expired)|invalid.api.key|location is not supported", re.I),
    FailureKind.TOO_LONG: re.compile(
        r"context[ _](length|size|window)|range of input length|prompt is too long|input token count", re.I
    ),
    FailureKind.FILTERED: re.compile(
        r"was flagged|content.(filter|policy|management|exists risk)|inappropriate content|data.?inspection", re.I
    ),
    FailureKind.NOT_FOUND: re.compile(
        r"model.(\S{1,100} )?(not.found|(does )?not exist)|invalid.model\b|not a valid model", re.I
    ),
    FailureKind.REJECTED: re.compile(r"No endpoints found that (support|can handle)|requires --jinja"),
}


def refusal(status: int, error: object, retry_after: str = "") -> Failure:
    """Build a Failure from an HTTP status and the response's body, or its `error` member."""
    words = ": ".join(dict.fromkeys(filter(None, _causes(error, _DEEPEST_CAUSE)))) or str(error)
    by_status = _BY_STATUS.get(status, FailureKind.NOT_FOUND if 300 <= status < 500 else FailureKind.SERVER)
    named = next((kind for kind, pattern in _BY_WORDS.items() if pattern.search(words)), None)
    seconds = float(retry_after) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after) else 0
    could_be = status in _STATUS_OF_REFUSALS or bool(_NO_TOOLS.search(words))
    may_be_a_refusal = named is FailureKind.REJECTED or (named is None and could_be)
    return Failure(named or by_status, f"HTTP {status}: {words}", seconds, may_be_a_refusal=may_be_a_refusal)


def refusal_in_answer(error: object) -> Failure:
    """Build a Failure from an error that came after the status 200. It may give the real status as its code."""
    code = error.get("code") if isinstance(error, dict) else None
    return refusal(code if isinstance(code, int) and 400 <= code < 600 else 200, error)


def blame_pictures(failure: Failure) -> Failure:
    """Reclassify a failure as NO_VISION if the request's pictures caused it."""
    named = failure.kind in (FailureKind.SERVER, FailureKind.NOT_FOUND) and _PICTURES.search(failure.detail)
    return Failure(FailureKind.NO_VISION, failure.detail) if named or failure.kind is FailureKind.REJECTED else failure


def says_no_tools(failure: Failure) -> bool:
    """Whether the server says that the model never takes tools, and not just that it takes none with pictures."""
    with_pictures = re.search(r"with (an )?(image|vision|multi)|(image|vision) input", failure.detail, re.I)
    return failure.may_be_a_refusal and bool(_NO_TOOLS.search(failure.detail)) and not with_pictures


def may_be_about_tools(failure: Failure, *, pictures: bool) -> bool:
    """Whether a request that failed with tools might succeed without. Servers word this in too many ways to list."""
    if pictures and _PICTURES.search(failure.detail) and not _TOOLS.search(failure.detail):
        return False
    # Tools take room, and a call that the server cannot parse comes back as an empty answer.
    return failure.may_be_a_refusal or failure.kind in (FailureKind.TOO_LONG, FailureKind.EMPTY)


def _causes(error: object, depth: int) -> Iterator[str]:
    """Yield the words of an error, however it is nested. Other fields are left out, as they may quote the request."""
    if isinstance(error, str) and error.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):  # A gateway passes on another server's error as a string.
            error = json.loads(error)
    if isinstance(error, str):
        yield error.strip()
    elif depth and isinstance(error, list):
        for each in error:
            yield from _causes(each, depth - 1)
    elif depth and isinstance(error, dict):
        if isinstance(error.get("loc"), list):
            yield ".".join(map(str, error["loc"]))
        for name in ("error", "message", "detail", "msg", "metadata", "raw", "param", "code", "type", "status"):
            if error.get(name) not in ("error", "invalid_request_error"):
                yield from _causes(error.get(name), depth - 1)


class UnavailableReason(StrEnum):
    """What a person is told when no model answers. If providers fail differently, the first reason listed here wins.

    A name that ends in `_BUDGET` counts as a cap, of which a person is told only once a day.
    """

    NOT_CONFIGURED = Phrase("No language model is set up.")
    PERSON_MONTHLY_BUDGET = Phrase("Your budget for this month is used up. It renews on the 1st, at midnight UTC.")
    ROOM_MONTHLY_BUDGET = Phrase("This room's budget for this month is used up. It renews on the 1st, at midnight UTC.")
    SERVER_MONTHLY_BUDGET = Phrase(
        "This server's budget for this month is used up. It renews on the 1st, at midnight UTC."
    )
    PERSON_BUDGET = Phrase("Your budget for today is used up. It renews at midnight UTC.")
    ROOM_BUDGET = Phrase("This room's budget for today is used up. It renews at midnight UTC.")
    SERVER_BUDGET = Phrase("This server's budget for today is used up. It renews at midnight UTC.")
    CREDIT = Phrase("The account with the AI provider is out of credit, so my operator needs to add some.")
    KEY = Phrase("The AI provider refused my key, so my operator needs to check it.")
    NOT_FOUND = Phrase(
        "The AI provider can't find the language model, so my operator needs to check its name and address."
    )
    RATE_LIMIT = Phrase("The AI provider is getting too many requests, so try again in a minute.")
    UNREACHABLE = Phrase("The language model can't be reached right now.")
    NO_TRANSCRIPT = Phrase("The transcription service can't be reached right now.")
    TOO_LONG = Phrase("That is too long for the language model.")
    NO_VISION = Phrase("The language model can't see pictures, or won't take this one.")
    NO_AUDIO = Phrase("The AI provider does not transcribe, and my operator has named no other.")
    UNCLEAR = Phrase("The transcription service turned it down.")
    FILTERED = Phrase("The AI provider's content filter turned this request down.")
    REJECTED = Phrase("The language model turned this request down.")
    THINKING = Phrase("The language model used up its room on thinking, and gave no answer.")
    EMPTY = Phrase("The language model gave an empty answer.")
    PROVIDER_BUDGET = Phrase("Today's budget for the language model is used up. It renews at midnight UTC.")
    PROVIDER_MONTHLY_BUDGET = Phrase(
        "This month's budget for the language model is used up. It renews on the 1st, at midnight UTC."
    )
    WAITING = Phrase("A budget is nearly used up, so this waits until it renews.")


CHAT_REASONS = {
    FailureKind.CREDIT: UnavailableReason.CREDIT,
    FailureKind.KEY: UnavailableReason.KEY,
    FailureKind.NOT_FOUND: UnavailableReason.NOT_FOUND,
    FailureKind.RATE_LIMIT: UnavailableReason.RATE_LIMIT,
    FailureKind.FILTERED: UnavailableReason.FILTERED,
    FailureKind.THINKING: UnavailableReason.THINKING,
    FailureKind.EMPTY: UnavailableReason.EMPTY,
    FailureKind.TOO_LONG: UnavailableReason.TOO_LONG,
    FailureKind.REJECTED: UnavailableReason.REJECTED,
    FailureKind.NO_VISION: UnavailableReason.NO_VISION,
}

AUDIO_REASONS = {
    FailureKind.CREDIT: UnavailableReason.CREDIT,
    FailureKind.KEY: UnavailableReason.KEY,
    FailureKind.RATE_LIMIT: UnavailableReason.RATE_LIMIT,
    FailureKind.FILTERED: UnavailableReason.UNCLEAR,
    FailureKind.TOO_LONG: UnavailableReason.UNCLEAR,
    FailureKind.REJECTED: UnavailableReason.UNCLEAR,
    FailureKind.NO_AUDIO: UnavailableReason.NO_AUDIO,
}


def unavailable(reasons: Collection[UnavailableReason]) -> ModelUnavailable:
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
