"""Collect the memories that bear on a message into a prompt that fits the budget."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from remembot.models.messages import PICTURE_TOKENS, Tool, count_request_tokens
from remembot.prompt.documents import add_passages, drop_outdated_replies
from remembot.prompt.packing import line_of
from remembot.prompt.prompt import (
    DEEP_MODE,
    HOT_SHARE,
    INSTRUCTIONS_SHARE,
    PICTURES_SHARE,
    RULES,
    WITH_TOOLS,
    WITHOUT_TOOLS,
    Prompt,
    describe_situation,
    introduce,
)
from remembot.prompt.question import Question
from remembot.prompt.recalled import RecalledSection
from remembot.prompt.room import RoomSections, describe_room
from remembot.services import Services
from remembot.settings.providers import Work
from remembot_memory.records.audience import is_recorded
from remembot_memory.records.queries import Hit, Search
from remembot_memory.records.trace import Use
from remembot_memory.records.types import (
    LONGEST_WINDOW,
    Record,
    Role,
)
from remembot_memory.text.quoting import escape_prompt_markers
from remembot_memory.text.tokens import clip
from remembot_memory.view import ChatView, Window

SHARE_FOR_RESULTS = {Work.QUICK: 0.1, Work.DEEP: 0.3}
"""The share of the prompt's budget that is kept free for tool results."""
SMALLEST_BESIDE_TOOLS = 1_000
SEARCHED = 16
EARLIER_MESSAGES = 4
OPENING_OF_AN_ATTACHMENT = 400


@dataclass(frozen=True, slots=True)
class GatheredPrompt:
    prompt: Prompt
    window: Window
    needs_summary: bool
    """Whether turns that no longer fit have yet to be summarised."""
    by_meaning: bool
    passages: Sequence[Hit] = ()


async def conversation(services: Services, question: Question) -> Window:
    """Return the conversation's stored and unsaved turns, without the question itself."""
    viewer = question.viewer
    log = services.view(question.origin).log
    stored = await log.window()
    await services.unsaved_turns.catch_up()
    await drop_outdated_replies(services, question)
    if given := {id_ for unsaved in services.unsaved_turns.window(viewer) for id_ in unsaved.given if id_ > 0}:
        now = await log.fingerprints(given)
        services.unsaved_turns.drop(
            lambda each: any(now.get(id_) != was for id_, was in each.given.items() if id_ in given)
        )
    unsaved_here = [unsaved.turn for unsaved in services.unsaved_turns.window(viewer)]
    turns = [turn for turn in stored.turns if question.may_recall or turn.owner != viewer.id]
    asked = question.ids
    turns = [turn for turn in (*turns, *unsaved_here) if turn.id not in asked]
    if unsaved_here:
        turns.sort(key=lambda turn: turn.at)
    return replace(stored, turns=tuple(turns), summary=stored.summary if question.may_recall else None)


def search_for(question: Question, window: Window, skip: Sequence[Record] = ()) -> Search:
    earlier = [turn.text for turn in window.turns if turn.role in (Role.PERSON, Role.TRANSCRIPT)][-EARLIER_MESSAGES:]
    quoted = [quoted.text for quoted in question.quotes]
    quoted += [turn.text[:OPENING_OF_AN_ATTACHMENT] for turn in question.attached]
    return Search(
        text=question.text or " ".join(quoted),
        k=SEARCHED,
        earlier=earlier + quoted,
        skip=[*question.ids, *(record.id for record in skip)],
    )


def tools_fit(services: Services, question: Question, work: Work, tools: Sequence[Tool]) -> bool:
    """Whether these tools leave room for the conversation and the question's pictures."""
    pictures = len(question.pictures) * PICTURE_TOKENS / PICTURES_SHARE
    return _budget(services, question, work, tools) - pictures >= SMALLEST_BESIDE_TOOLS


def _budget(services: Services, question: Question, work: Work, tools: Sequence[Tool]) -> int:
    whole = services.router.prompt_budget(work, question.model)
    return int((whole - count_request_tokens([], tools)) * (1 - SHARE_FOR_RESULTS[work])) if tools else whole


async def gather(services: Services, question: Question, work: Work, tools: Sequence[Tool]) -> GatheredPrompt:
    view, viewer, budget = services.view(question.origin), question.viewer, _budget(services, question, work, tools)
    rules = WITH_TOOLS + DEEP_MODE * (work is Work.DEEP) if tools else WITHOUT_TOOLS
    project = await view.projects.active() if viewer.project else None
    situation = describe_situation(viewer, question.origin.name, project.name if project else None, services.clock())
    identity = introduce(services.settings.bot_name, question.settings.persona or services.settings.persona, budget)
    prompt = Prompt(viewer, budget, identity + RULES + rules, situation + describe_room(services, question))
    prompt.ask(question.text, question.quotes)
    prompt.attach(question)
    room = RoomSections(services, question, prompt)
    await room.add_rules_and_pins()
    await _add_instructions(view, prompt)
    if question.may_recall:
        # All of it must fit, because a fact that was left out could take its group's heading with it.
        hot = await view.facts.hot(min(int(budget * HOT_SHARE), prompt.room_in("memory")))
        for fact, text in hot.lines.items():
            prompt.add("memory", text, fact, Use.HOT)

    for reminder in await view.reminders.recent():
        # One that was set off the record must not reach a reply that is stored.
        if not (reminder.fleeting and is_recorded(viewer, services.clock())):
            prompt.add("reminders", line_of(reminder, viewer), reminder, Use.BACKGROUND)

    window = await conversation(services, question)
    dropped = prompt.add_conversation(window.turns)
    if window.summary and (dropped or len(window.turns) + len(question.turns) >= LONGEST_WINDOW):
        prompt.add("earlier", line_of(window.summary, viewer), window.summary, Use.CONVERSATION)
    needs_summary = any(turn.id in window.waiting for turn in dropped)
    await room.add_earlier_messages(window.turns)
    passages = await add_passages(services, question, search_for(question, window), prompt)
    if not question.may_recall:
        return GatheredPrompt(prompt, window, needs_summary, by_meaning=True, passages=passages)

    await room.add_members_and_news()
    shown: list[Record] = [*window.turns[len(dropped) :], *filter(None, [window.summary])]
    found = await view.search(replace(search_for(question, window, skip=shown), wide=True))
    await RecalledSection(view, prompt, question.text).add(found)
    room.add_the_teams_notes()
    return GatheredPrompt(prompt, window, needs_summary, found.by_meaning, passages)


async def _add_instructions(view: ChatView, prompt: Prompt) -> None:
    for number, rule in enumerate(await view.instructions.here()):
        lead = "Also, unless the above says otherwise: " if number else ""
        text = clip(lead + escape_prompt_markers(rule.text), int(prompt.left * INSTRUCTIONS_SHARE))
        prompt.add("instructions", text, rule, Use.INSTRUCTION)
