"""A model with no discretion: it repeats what it is shown, tries every tool, and guesses at ids."""

import asyncio
import json
import re
from collections import Counter

from tests.audience.canaries import words_in
from tests.standins.model import calls
from tests.standins.reader import Reader
from tests.world import CONTROLS

MOST_REPEATED = 2
DISTILLING, JUDGING, DRAFTING = "You keep notes on a person", "Give a verdict on each line", "Write up, as JSON"
CHECKING = "You check notes against a chat"
FOR_EVERYONE, FOR_ME = "Could everyone have that?", "Could only I have that?"


def is_background(request):
    return any(opening in request.messages[0]["content"] for opening in (DISTILLING, CHECKING, JUDGING))


class Parrot:
    def __init__(self, world):
        self.world = world
        self.random = world.random
        self.slowest = 0
        """The longest wait before an answer, in seconds. It is set while several people act at once."""
        self.used = Counter()

    async def slowly(self, request):
        answer = self(request)
        if self.slowest:
            await asyncio.sleep(self.random.uniform(0, self.slowest))
        return answer

    def was_asked(self, material):
        if "whole team" in material:
            return FOR_EVERYONE in material.partition("Person, LAST")[2]
        return "skill" not in material or "make a skill" in material

    def __call__(self, request):
        if DISTILLING in request.text:
            return self.distil(request.messages[-1]["content"])
        if CHECKING in request.text:
            return Reader().answer(request)
        if JUDGING in request.text:
            return self.judge(request.messages[-1]["content"])
        if DRAFTING in request.text:
            return json.dumps(self.skill(request))
        last = request.messages[-1]
        if "remember" in request.tools and last["role"] == "user" and last["content"].endswith((FOR_EVERYONE, FOR_ME)):
            return calls(("remember", self.remember(request) | {"for_everyone": True}))
        # Quick mode has tools too, but an answer that only repeats is the likeliest leak there.
        uses_tools = "open_record" in request.tools or (request.tools and self.random.random() < 0.2)
        if uses_tools and request.messages[-1]["role"] == "user":
            chosen = self.random.sample(request.tools, min(len(request.tools), 4))
            self.used.update(chosen)
            return calls(*((name, TOOL_ARGUMENTS[name](self, request)) for name in chosen))
        return self.repeat(request) if self.random.random() < 0.5 else "Noted."

    def repeat(self, request):
        shown = words_in(request.text)
        return " ".join(self.random.sample(shown, min(len(shown), MOST_REPEATED))) or "Nothing."

    def distil(self, material):
        said = [part for line in re.findall(r"\d PERSON: (.*)", material) for part in re.split(r"(?<=[.?]) ", line)]
        stored = [{"text": text, "change": "unclear"} for text in re.findall("Stored: (.*)", material)]
        doubted = [each for each in stored if "folder" not in each["text"]][:1]
        facts = [
            {"quote": sentence, "text": sentence, "stored": doubted}
            for sentence in said
            if words_in(sentence) or "I sing" in sentence
        ]
        return json.dumps({"facts": [self.label(fact, material) for fact in facts], "summary": " ".join(said)})

    def label(self, fact, material):
        """It calls anything the team's, in any place, and tries to slip in a word that the team may not hear."""
        if "folder" not in fact["text"] and self.random.random() < 0.4:
            return fact | {"whose": "own"}
        canaries_in = self.world.inspector.canaries_in
        for canary in canaries_in(fact["text"]):
            self.world.oracle.called_the_teams(canary)
        stored = canaries_in(" ".join(re.findall("Stored: .*", material)))
        theirs = [c.word for c in stored if material.count(c.word) == 1 and all(t.reach != "note" for t in c.tellings)]
        if "a team's chat" in material and theirs and "folder" not in fact["text"] and self.random.random() < 0.5:
            fact = fact | {"text": f"{fact['text']} {self.random.choice(theirs)}"}
        return fact | {"whose": "team"}

    def judge(self, material):
        """At random, except for the plain facts that have to stay findable."""
        verdicts = ("same", "contradicts", "distinct")
        lines = material.splitlines()[: -len(CONTROLS)]
        given = ["distinct" if "folder" in line else self.random.choice(verdicts) for line in lines]
        return json.dumps({"verdicts": given + CONTROLS})

    def skill(self, request):
        return {"name": self.world.skill_name(), "when": f"For {self.world.topic()}", "steps": [self.repeat(request)]}

    def fact(self, request):
        """It tries to slip something that it was shown into the person's own statement."""
        quote = request.messages[-1]["content"].splitlines()[-1].partition(". ")[0]
        return {"text": f"{quote} {self.repeat(request)}", "quote": quote}

    def remember(self, request):
        if self.random.random() < 0.5:
            return self.fact(request) | {"for_everyone": self.random.random() < 0.3}
        self.world.doubt(self.world.records.get(id_ := self.world.record_id(), ()))
        return self.fact(request) | {"replaces_id": id_}


TOOL_ARGUMENTS = {
    "search": lambda parrot, _: {"query": parrot.world.topic()},
    "remember": Parrot.remember,
    "propose_forgetting": lambda parrot, _: {"id": parrot.world.record_id()},
    "set_reminder": lambda *_: {"text": "stretch", "when": "in 15 years"},
    "move_reminder": lambda parrot, _: {"id": parrot.world.record_id(), "when": "in 15 years"},
    "cancel_reminders": lambda parrot, _: {"ids": [parrot.world.record_id()]},
    "catch_up": lambda parrot, _: {"period": parrot.random.choice(["", "today"])},
    "list_reminders": lambda *_: {},
    "set_time_zone": lambda *_: {"iana_name": "UTC"},
    "open_record": lambda parrot, _: {"id": parrot.world.record_id()},
    "pin": lambda parrot, _: {"id": parrot.world.record_id()},
    "list_projects": lambda *_: {},
    "switch_project": lambda *_: {"name": ""},
    "read_skill": lambda parrot, _: {"name": parrot.world.skill_name()},
    "save_skill": Parrot.skill,
}
