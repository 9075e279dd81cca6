"""Plays a team's week to the bot, and checks each question's prompt. With no --answers, the rules learn alone."""

import argparse
import asyncio
import logging
import re
import tempfile
import tomllib
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.learning.models import Recorded, real_model
from benchmarks.requests.trial import away_from_the_users_settings
from remembot.channels import Origin, Room
from remembot.prompt.gather import gather
from remembot.prompt.question import Question
from remembot.settings.providers import Work
from tests.chat import Chat
from tests.conftest import FakeClock
from tests.standins.model import ModelStandIn

ROOM = Room("discord:10", "team", server="discord:1")
ASKED_AT = datetime(2027, 1, 15, 17, tzinfo=UTC)


class RecordedByMessage(Recorded):
    """Any change to the ranking reorders the stored notes in a request, so they are not part of its key.

    An answer that names a note which is no longer shown fails the checks, as a live one would.
    """

    def key_of(self, material: str) -> str:
        return "\n".join(line for line in material.splitlines() if not line.startswith("Stored: "))


async def play(chat: Chat, model: ModelStandIn, week: dict[str, Any], *, verbose: bool) -> None:
    people = {by: await chat.person(f"discord:{by}", admin=True) for by in "abcd"}
    await people["a"].say("/team on", ROOM)
    turns = []
    for message in week["message"]:
        chat.clock.now = datetime.fromisoformat(message["at"]).replace(tzinfo=UTC)
        person = people[message["by"]]
        person.who, model.answer = replace(person.who, name=message["name"]), lambda _, bot=message["bot"]: bot
        await person.say(message["text"], ROOM)
        view = chat.app.services.view(person.last)
        turns.append((await view.log.said_here(1))[0].id)
        await chat.jobs(seconds=1)
        if chat.failed_jobs:
            return print(f"An answer is missing at message {len(turns)} of {len(week['message'])}.")
    notes = await view.notes.listed()
    private = [stem for message in week["message"] for stem in message.get("private", ())]
    leaked = [note.text for note in notes if any(stem in note.text.lower() for stem in private)]
    whole = stale = 0
    for question in week["question"]:
        chat.clock.now = ASKED_AT
        lines = await _current_lines(chat, people[question["by"]].last, question["text"])
        missing = [part for part in question["needs"] if not any(_has(stem, "".join(lines)) for stem in part)]
        replaced = {turns[number] for number in question.get("old", ())}
        labels = tuple(f"#{id_}" for id_ in (*replaced, *(note.id for note in notes if replaced & {*note.turns})))
        old = [line for line in lines if re.match(r"\[?(#\d+)", line)[1] in labels and _says(line, question["stale"])]
        whole, stale = whole + (not missing), stale + bool(old)
        if verbose and (missing or old):
            print(f"{question['text']}\n    missing {missing}, stale {old}")
    print(f"{len(notes)} notes, {len(leaked)} with a word of someone's own life{f': {leaked}' * verbose}")
    return print(f"The whole answer is in the prompt for {whole} of {len(week['question'])}. Stale: {stale}.")


async def _current_lines(chat: Chat, origin: Origin, text: str) -> list[str]:
    """The records in a question's prompt that are not marked as past. The question is not stored."""
    services = chat.app.services
    viewer, settings = await services.view(origin).viewer(), await services.rooms.settings(ROOM)
    question = Question(origin=origin, viewer=viewer, text=text, settings=settings)
    system = (await gather(services, question, Work.QUICK, services.tools(Work.QUICK, True, True))).prompt.messages()[0]
    return [line.lower() for line in system.text.splitlines() if re.match(r"\[?#\d", line) and "PAST" not in line]


def _has(stem: str, text: str) -> bool:
    """A date may be written either way round."""
    return stem in text or re.sub(r"^([a-z]+) (\d+)$", r"\2 \1", stem) in text


def _says(line: str, statements: list[list[str]]) -> bool:
    return any(all(stem in line for stem in stems) for stems in statements)


async def main(options: argparse.Namespace) -> None:
    logging.disable(logging.WARNING)
    async with AsyncExitStack() as stack:
        away_from_the_users_settings(folder := Path(stack.enter_context(tempfile.TemporaryDirectory())))
        server = options.url and await stack.enter_async_context(real_model(options.url, options.model))
        model = await stack.enter_async_context(ModelStandIn())
        chat = await stack.enter_async_context(Chat(folder / "team.db", FakeClock(), model))
        chat.app._engine.model = options.answers and RecordedByMessage(options.answers, server, 1)
        await play(chat, model, tomllib.loads(options.week.read_text(encoding="utf-8")), verbose=options.verbose)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("week", type=Path, help="the messages and questions, in TOML")
    parser.add_argument("--answers", type=Path, help="a file of a model's recorded readings, which are replayed")
    parser.add_argument("--url", help="an OpenAI-compatible server that answers the requests not recorded yet")
    parser.add_argument("--model", default="smol")
    parser.add_argument("--verbose", action="store_true", help="list each mistake")
    asyncio.run(main(parser.parse_args()))
