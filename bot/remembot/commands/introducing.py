"""`/start`: a greeting, and the offer of a short interview."""

import re
from dataclasses import replace

from remembot.channels import Command, Message, Option, Origin, Reply
from remembot.commands.call import Call, action, command
from remembot.commands.forgetting import unlearn
from remembot.consent import is_keepable, is_recorded
from remembot.interview.answers import SKIP, STOP, answer_in, is_steering, is_yes, statement
from remembot.interview.steps import Step
from remembot.notices import describe_kept
from remembot.services import Services
from remembot.state.buttons import Choice
from remembot.wording import escape, moment
from remembot_memory.errors import Refused
from remembot_memory.learning.words import plain
from remembot_memory.tiers.facts import Source

OFFER = "May I ask you four quick questions, to get to know you? Say yes, or just carry on."
QUESTIONS = {
    Step.NAME: "**1 of 4.** What should I call you? You can say skip or stop at any time.",
    Step.PLACE: "**2 of 4.** Which city do you live in? That also sets your time zone.",
    Step.ZONE: "Which time zone is that in? Name a big city near you, or an offset such as UTC+2.",
    Step.WORK: "**3 of 4.** What is your work, or what do you study?",
    Step.STYLE: "**4 of 4.** How do you like your answers? Choose one, or say it in your own words.",
}
NEXT = {
    Step.OFFER: Step.NAME,
    Step.NAME: Step.PLACE,
    Step.PLACE: Step.WORK,
    Step.ZONE: Step.WORK,
    Step.WORK: Step.STYLE,
    Step.STYLE: Step.END,
}
STYLES = ("Short and direct", "Detailed, with examples", "Friendly and casual")
"""Stored buttons refer to these by position."""
_NO_PLACE = re.compile(r"^(?i:utc|gmt)\b|^[+-]|^[A-Z]{1,3}T$|/")
"""A zone that nobody lives in: UTC+2, CET, Europe/Berlin."""
FAREWELL = "That's all. /memories shows what I know, and /start asks again. What can I do for you?"


@command("start", "Say hello", Option("code", "The operator's code, from the console"), introduces=True)
async def start(call: Call) -> Reply:
    if "answer" in call.options:
        return await _typed(call, Step(call.options["step"]), call.options["answer"])
    name, now = escape(call.services.settings.bot_name), call.services.clock()
    hello = f"Hello! I'm {name}, an assistant with a memory. Just talk to me, or send /help to see what I can do."
    if call.origin.room:
        return Reply(f"{hello}\nTo introduce yourself, send me /start in private.")
    if is_recorded(call.viewer, now):
        return await _ask(call, Step.OFFER, hello)
    if is_keepable(call.viewer, now):
        call.services.interviews.put_off(call.origin)
    return Reply(hello)


def as_interview_answer(services: Services, message: Message) -> Command | None:
    """Anything else closes the question, and is answered as usual."""
    step = services.interviews.interrupt(message.origin)
    if step is None or message.attachments or message.quote:
        return None
    if not is_steering(message.text) and answer_in(message.text, step) is None:
        return None
    return Command(origin=message.origin, name="start", options={"step": step, "answer": message.text})


async def offer_once_agreed(services: Services, origin: Origin) -> list[Reply]:
    if not services.interviews.is_put_off(origin):
        return []
    call = await Call.make(services, origin)
    return [await _ask(call, Step.OFFER)] if is_recorded(call.viewer, services.clock()) else []


@action("interview")
async def go_to(call: Call, step: str, undo: int | None = None) -> Reply:
    undone = [(await unlearn(call, [undo])).text] if undo else []
    return await _ask(call, Step(step), *undone)


@action("interview_answer")
async def chosen(call: Call, step: str, number: int = 0) -> Reply:
    answer = call.origin.name if step == Step.NAME else STYLES[number].lower()
    return await _keep(call, Step(step), answer, Source(quote=answer))


async def _typed(call: Call, step: Step, text: str) -> Reply:
    if STOP.fullmatch(said := plain(text)) or (step is Step.OFFER and SKIP.fullmatch(said)):
        return await _ask(call, Step.END)
    if (answer := answer_in(text, step)) is None:
        return await _ask(call, step if is_yes(text) and step is not Step.OFFER else NEXT[step])
    return await _keep(call, step, answer, Source(call.origin.message or None, call.origin.link, quote=text))


async def _keep(call: Call, step: Step, answer: str, source: Source) -> Reply:
    _check_may_keep(call)
    lines, undo, following = [], [], NEXT[step]
    zone = await _set_zone(call, answer) if step in (Step.PLACE, Step.ZONE) else None
    if step is not Step.ZONE and not (zone and _NO_PLACE.search(answer)):
        kept = await call.view.facts.remember(statement(answer, step), source=source)
        lines.append(f"{'Remembered' if kept.new else 'I knew that already:'} {describe_kept(kept, call.viewer)}")
        undo = [Choice("Undo", "interview", {"step": step, "undo": kept.fact.id})] if kept.new else []
    if zone:
        lines.append(zone)
    elif step is Step.ZONE:
        lines.append("I don't know that one either. You can set it later, as in `/settings timezone UTC+2`.")
    elif step is Step.PLACE:
        following = Step.ZONE
    return await _ask(call, following, *lines, also=undo)


async def _set_zone(call: Call, place: str) -> str | None:
    """Of "Kreuzberg, Berlin" or "near Oslo", the part that names one."""
    for name in dict.fromkeys([place, *place.split(","), place.removeprefix("near ")]):
        try:
            person = await call.view.profile.set_zone(name.strip())
        except Refused:
            continue
        now = moment(call.services.clock(), replace(call.viewer, person=person))
        return f"Your time zone is {escape(person.zone or 'UTC')}, where it is {now}. /settings changes that."
    return None


async def _ask(call: Call, step: Step, *before: str, also: list[Choice] | None = None) -> Reply:
    if step is Step.END:
        return Reply("\n".join([*before, FAREWELL]), await call.offer(*also or ()))
    _check_may_keep(call)
    call.services.interviews.wait_at(call.origin, step)
    onward, end = {"step": NEXT[step]}, {"step": Step.END}
    if step is Step.OFFER:
        choices = [Choice("Ask me", "interview", onward), Choice("Not now", "interview", end)]
    else:
        choices = [*_suggestions(call, step), Choice("Skip", "interview", onward)]
        choices += [] if NEXT[step] is Step.END else [Choice("Stop", "interview", end)]
    return Reply("\n".join([*before, QUESTIONS.get(step, OFFER)]), await call.offer(*choices, *also or ()))


def _suggestions(call: Call, step: Step) -> list[Choice]:
    if step is Step.STYLE:
        return [Choice(style, "interview_answer", {"step": step, "number": n}) for n, style in enumerate(STYLES)]
    # A terminal's user name is "me" unless someone chose it.
    is_a_name = answer_in(call.origin.name, Step.NAME) == call.origin.name
    return [Choice("Use my display name", "interview_answer", {"step": step})] * (step is Step.NAME and is_a_name)


def _check_may_keep(call: Call) -> None:
    """A button can be pressed days after it was offered."""
    if not call.standing.admitted:
        raise Refused("My operator has not let you in, so I can't add to what I know of you.")
    if not is_recorded(call.viewer, call.services.clock()):
        raise Refused("I am not remembering just now. Send /memory on, or /new if we are off the record, then /start.")
