"""The console log. Secrets and people's words are removed from every line, including those of libraries."""

import logging
import re
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping, Sequence
from copy import copy

from remembot.monitoring.metrics import LOG_LINES
from remembot_memory.records.errors import RemembotError
from remembot_memory.text.redaction import redact

SHORTEST_SECRET = 6
WITHHELD = "…"
OURS = ("remembot", "remembot_memory", "remembot_adapters")
# These libraries' errors hold only the platform's reason for a refusal, so they are safe to log.
CLIENTS = ("telegram.error", "discord.errors")
# A server that repeats part of a request quotes it, and the log may have cut off the closing quote.
_QUOTED = re.compile(r"""(?<!\w)(['"“])((?:\\.|(?<=\w)'(?=\w)|(?!\1|”)[^\\])*)(?:\1|”|$)""", re.DOTALL)
_A_NAME = re.compile(r"[\w./:-]{0,64}", re.ASCII)
_WHERE_WARNED = re.compile(r".*?:\d+: \w+")


def masked(text: str, secrets: Sequence[str]) -> str:
    for secret in secrets:
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "[secret]")
    return text


class Masking(logging.Formatter):
    """Formats a log line without secrets and, unless `details` is set, without people's words."""

    def __init__(self, secrets: Sequence[str], *, details: bool = False) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
        self._secrets = secrets
        self._details = details

    def format(self, record: logging.LogRecord) -> str:
        line = super().format(record if self._details else _without_peoples_words(record))
        return redact(masked(line, self._secrets)).text


class _Console(logging.StreamHandler):  # type: ignore[type-arg]
    def emit(self, record: logging.LogRecord) -> None:
        LOG_LINES.labels(record.levelname.lower()).inc()
        super().emit(record)

    def handleError(self, record: logging.LogRecord) -> None:
        """Report a logging error briefly. The default report would show the line's arguments."""
        print(f"A line from {record.pathname}:{record.lineno} could not be logged.", file=sys.stderr)


def start_logging(secrets: Sequence[str], *, details: bool = False) -> None:
    """Log warnings and errors only. At lower levels the client libraries log URLs and people's words."""
    handler = _Console(sys.stderr)
    handler.setLevel(logging.WARNING)  # For a library that lowers its own, as OPENAI_LOG=debug does.
    handler.setFormatter(Masking(secrets, details=details))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    log = logging.getLogger(__name__)
    threading.excepthook = lambda crash: log.error("A thread failed.", exc_info=crash.exc_value)
    sys.unraisablehook = lambda crash: log.warning("Tidying up failed.", exc_info=crash.exc_value)


def _without_peoples_words(original: logging.LogRecord) -> logging.LogRecord:
    record = copy(original)
    ours = record.name.partition(".")[0] in OURS
    if record.name == "py.warnings":
        where = _WHERE_WARNED.match(record.getMessage())
        record.msg, record.args = where[0] if where else "A library gave a warning.", None
    elif isinstance(record.args, Mapping):
        record.args = {name: _argument(value, ours) for name, value in record.args.items()}
    elif record.args:
        record.args = tuple(_argument(value, ours) for value in record.args)
    elif not ours:
        # Its values were filled in already. They come after the first line's opening words.
        record.msg = re.split(r"""[\n:(<\[{=]|(?<!\w)['"]""", str(record.msg), maxsplit=1)[0].strip()
    if not ours:
        record.msg = f"{record.name}: {record.msg}"
    error = record.exc_info[1] if record.exc_info else None
    record.exc_info, record.exc_text = None, "".join(_traceback(error, set())).rstrip() if error else None
    return record


def _argument(value: object, ours: bool) -> object:
    if isinstance(value, BaseException):
        return _safe_message(value) or type(value).__name__
    if isinstance(value, int | float):
        return value
    return _without_quotations(str(value)) if ours else WITHHELD


def _safe_message(error: BaseException) -> str:
    """Return an expected error's message, or "". Unexpected errors such as KeyError repeat whatever they were given."""
    if isinstance(error, RemembotError) or type(error).__module__ in CLIENTS:
        return _without_quotations(str(error))
    return (error.strerror or "") if isinstance(error, OSError) else ""


def _without_quotations(text: str) -> str:
    """Hide quoted text, unless it is only a name such as a model's or a file's."""
    return _QUOTED.sub(lambda found: found[0] if _A_NAME.fullmatch(found[2]) else f"“{WITHHELD}”", text)


def _traceback(error: BaseException, seen: set[int]) -> Iterator[str]:
    seen.add(id(error))
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    for earlier in (cause, *(error.exceptions if isinstance(error, BaseExceptionGroup) else ())):
        if earlier and id(earlier) not in seen:
            yield from _traceback(earlier, seen)
            yield "Which led to:\n"
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    yield f"{type(error).__name__}: {_safe_message(error) or '(withheld; REMEMBOT_LOG_DETAILS=true shows it)'}\n"
