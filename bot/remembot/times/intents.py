"""Recognising messages that set or manage a reminder. "Remind me what her name is" does neither."""

import asyncio
import re
from dataclasses import replace

from remembot.channels import Command, Message
from remembot.times import addressee, translated
from remembot.times.parse import Request, read_request, read_time, time_of_event
from remembot_memory.text.words import either

SPOKEN = "spoken"
"""The option that marks a `/remind` made from a plain message. Its value is the time of that message."""
MANAGING = "managing"
"""The option that marks a `/remind` made from a message about existing reminders, which must not set a new one."""
FOR = "for"
"""The option that has the words for whom a reminder from a plain message is, such as "us" or "@Ben"."""
LONGEST_INTENT = 4_000
LONGEST_LEAD_UP = 300

# Every message is checked for these, so they are plain substrings, which are fast.
_HINTS = ("remind", "timer", "alarm", "snooze", "me forget", "ping me", "nudge me", "wake me", "alert me", "notify me")
_POLITE = either("""
    please, pls, plz, ok(ay)?, oh, hey, hi, hello, yo, and, also, so, btw, just, now, then, actually, thanks, kindly,
    great, yes, yeah, (can|could|would|will) (you|u), i (want|need|would like) (you|u) to, i'd like you to,
    (don'?t forget|do not forget|remember|make sure|be sure) to, (hey |hi )?\\w*bot
""")
_OPENING = rf"(?:{_POLITE}\b[\s,.!:]*){{0,6}}"
_ASKING = re.compile(
    rf"(?:^|(?<=[\s,.;!]))(?:{_OPENING})(?:(?P<remind>remind (?:me|us|everyone)|don'?t let me forget)"
    r"|(?P<set>(?:set(?: up)?|create|add|make|schedule|send|give|i need|i want|i'd like)(?: me)? (?:an? )?(?:new )?"
    r"(?P<how_often>daily |weekly |monthly )?reminder|(?:new )?reminder(?=:))"
    r"|(?P<timer>(?:set|start)(?: me)? an? (?:(?P<length>\w+[ -]\w+) )?(?:timer|alarm))"
    r"|(?P<wake>wake me(?: up)?)|(?:ping|nudge|alert|notify) me)\b",
    re.I,
)
_A_QUESTION = re.compile(r"(?:what|whats|who|whom|whose|where|when|why|how|which|whether|if)\b", re.I)
_AN_OCCASION = re.compile(
    r"when (?:i|we) (?:get (?:home|back|up)|arrive|wake|come|finish)|when i'?m (?:home|back|at)", re.I
)
_ABOUT_THE_PAST = re.compile(
    r"\b(?:what|which|who|did|was|were|conversation|discussion"
    r"|(?:i|we|you|he|she|they) (?:\w+[^e]ed|said|told|went|had|made|saw|met|ate|chose"
    r"|bought|spoke|wrote|took|got|gave|sent|agreed))\b",
    re.I,
)
_LISTING = re.compile(
    _OPENING
    + either("""
        ((list|show|see|view|check|tell)( me)?|what are|what'?re)( all)?( of)? (my |the )?(\\w+ )?reminders,
        (what|which) reminders (do i have|have i (got|set)|are (set|there))( set)?, (my )?reminders,
        (do i have|have i got|are there) any reminders( set)?
    """)
    + r"(?:,? please)?\W*",
    re.I,
)
_CANCELLING = re.compile(
    rf"{_OPENING}(?:(?:cancel|delete|remove|clear|stop|turn off) "
    r"(?:(?P<all>all (?:of )?(?:my |the )?reminders|my reminders)"
    r"|(?:(?:my|the|that|this) )?(?P<before>(?:[\w']+ ){0,3}?)reminder"
    r"(?: (?:to|about|for|that|(?=#?[0-9]))(?P<after>.+?))?)"
    r"|stop reminding me(?: (?:to|about|of|that) (?P<of>.+?))?)(?:,? please)?\W*",
    re.I,
)
_SNOOZING = re.compile(rf"{_OPENING}(?:snooze(?: it| that| this)?|remind me again)\b(?P<until>.*?)\W*", re.I)
_MOVING = re.compile(rf"{_OPENING}(?:(?:move|push|change) (?:it|that) to|make (?:it|that)) (?P<when>.*)", re.I)
_BRIEF = re.compile(
    rf"\b{_OPENING}(?:send|give|show) me (?:a|my|the) (?:(?:daily|morning) brief(?:ing)?"
    r"|daily summary|(?:summary|overview|rundown) of (?:my|the) day)\b",
    re.I,
)
_PART_OF_A_TIME = re.compile(r"[0-9]|\b(?:at|after|before|when|once|around|by|until)\b", re.I)


def as_reminder_command(message: Message) -> Command | None:
    """The `/remind` or `/brief` command that a plain message stands for, if any."""
    text = message.text.strip()
    if len(text) <= LONGEST_LEAD_UP:
        if (moving := _MOVING.fullmatch(text)) and read_time(moving["when"]):
            return Command(origin=message.origin, name="remind", text=f"move last {moving['when']}")
        if (when := _time_of_a_brief(text)) is not None:
            return Command(origin=message.origin, name="brief", text=when)
    lowered = text.lower() if len(text) <= LONGEST_INTENT else ""
    if not any(hint in lowered for hint in _HINTS):
        return None
    if len(text) <= LONGEST_LEAD_UP and (managing := _as_subcommand(text.replace("’", "'"))):
        return Command(origin=message.origin, name="remind", text=managing, options={MANAGING: "yes"})
    who, text = addressee.in_a_message(text, message.mentions) if message.origin.room else ("", text)
    return _new_reminder(message, text, who) if _english_request_in(text) else None


async def as_translated_reminder_command(message: Message) -> Command | None:
    """The `/remind` that a plain message in another language stands for, if any."""
    text = message.text.strip()
    if len(text) > LONGEST_INTENT or not translated.may_ask_for_a_reminder(text):
        return None
    return _new_reminder(message, text, "") if await asyncio.to_thread(translated.request_in, text) else None


def _new_reminder(message: Message, text: str, who: str) -> Command:
    options = {SPOKEN: message.at.isoformat(), FOR: who}
    return Command(
        origin=message.origin, name="remind", text=text, options=options, quote=message.quote, mentions=message.mentions
    )


def is_wholly_read(request: Request) -> bool:
    """Whether the rules found a time, and left no part of it unread or in the text."""
    when = request.when
    if request.unread or not when or (request.text and not (request.link or request.time_came_first)):
        return False
    return when.is_complete or bool(when.hours) or not (request.translated or _PART_OF_A_TIME.search(request.text))


def _time_of_a_brief(text: str) -> str | None:
    """The words for the time of the brief that the text asks for, "" for now, or None if it asks for none."""
    if (asking := _BRIEF.search(text)) is None:
        return None
    when = f"{text[: asking.start()]} {text[asking.end() :]}".strip(" ,.!?")
    return when if not when or read_time(when) else None


def request_in(text: str) -> Request | None:
    """The request for a new reminder that the text makes, if any."""
    return _english_request_in(text) or translated.request_in(text)


def _english_request_in(text: str) -> Request | None:
    asking = _ASKING.search(text.replace("’", "'"), 0, LONGEST_LEAD_UP)
    if asking is None or "```" in text:
        return None
    before, after = text[: asking.start()].strip(), text[asking.end() :]
    if text.rstrip().endswith("?") and re.search(r"\b(?:you|u)\b", asking[0], re.I):
        after = after.rstrip("? ")
    # With the time moved behind "remind me", "tomorrow, remind me to…" reads like any other request.
    leading = before.rstrip(",:") if before and read_time(before) else ""
    request = read_request(f"{leading} {asking['how_often'] or ''}{asking['length'] or ''} {after}")
    if before and not leading:
        return _after_a_sentence(before, request) if before[-1] in ",.;!-" and not asking["timer"] else None
    if asking["timer"] or asking["wake"]:
        usual = "wake up" if asking["wake"] else "time is up"
        return replace(request, text=request.text or usual) if request.when else None
    if asking["set"]:
        return request if request.when or request.link not in ("", "of") or not request.text else None
    return request if _asks_for_a_reminder(request, plainly=bool(asking["remind"])) else None


def _asks_for_a_reminder(request: Request, *, plainly: bool) -> bool:
    if request.time_came_first:
        return bool(request.link) or not (request.text.endswith("?") or request.text.startswith("ago"))
    if request.unread:
        return plainly and bool(_AN_OCCASION.match(request.unread) or not _A_QUESTION.match(request.unread))
    if request.link == "to":
        return plainly or bool(request.when)
    if request.link == "that" and not request.when:
        return plainly and bool(re.search(r"\b(?:i|we|is|are|has|have|needs?)\b", request.text, re.I))
    if request.link != "that" and (_A_QUESTION.match(request.text) or _ABOUT_THE_PAST.search(request.text)):
        return False
    return bool(request.when)


def _after_a_sentence(before: str, request: Request) -> Request | None:
    """Read "I have to call Mum. Remind me at 5". The sentence before is the text, unless the request has its own."""
    if request.text:
        return (
            request
            if request.when and not before.endswith("?") and _asks_for_a_reminder(request, plainly=True)
            else None
        )
    when = request.when
    if not (when.names_a_day or when.names_a_time or when.span or when.unit):
        when = time_of_event(before, when)
    return replace(request, text=before.rstrip(",.;!- "), when=when) if when else None


def _as_subcommand(text: str) -> str | None:
    """The text of the `/remind` that lists, cancels or snoozes as the message asks, such as "cancel all"."""
    if _LISTING.fullmatch(text):
        return "list"
    if found := _CANCELLING.fullmatch(text):
        which = "all" if found["all"] else f"{found['before'] or ''} {found['after'] or found['of'] or ''}".strip()
        return f"cancel {which or 'last'}"
    if found := _SNOOZING.fullmatch(text):
        only_snooze = not found["until"] and "again" not in text.lower()
        if only_snooze or read_time(found["until"]):
            return f"snooze {found['until'].strip()}"
    return None
