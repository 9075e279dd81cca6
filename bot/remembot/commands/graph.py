"""`/graph`: the people and things in a memory, and how they connect."""

import re
from collections.abc import Mapping

from remembot.actions.graph import find_entities, merge_entities
from remembot.channels import Option, Reply
from remembot.commands.call import Call, command
from remembot.texts.language import _, listing
from remembot.texts.wording import amount, entry, escape
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import EntityId, Fact, State
from remembot_memory.view import Entity

MOST_LISTED = 30
MOST_FACTS = 10
MOST_FROM_NEIGHBOURS = 5


@command(
    "graph",
    Phrase("See what I know about a person or thing, and what it connects to"),
    Option("name", Phrase("A name, or: merge NAME into NAME")),
    actions=(find_entities, merge_entities),
)
async def graph(call: Call) -> Reply:
    verb, rest = call.split()
    if verb == "merge":
        names = (
            re.split(r" (?:into|and|with) |, ?", rest) if re.search(r" (?:into|and|with) |,", rest) else rest.split()
        )
        if len(names) != 2:
            raise Refused(Phrase("Name the two, as in /graph merge Bob into Robert"))
        merged = await merge_entities(call, names[0].strip(), names[1].strip())
        return Reply(_("Merged: {title}. /undo parts them again.", title=_title(merged)))
    matches, known = await find_entities(call, call.text)
    if not call.text:
        lines = [f"• {_title(each)}: {amount(len(each.facts), 'fact')}" for each in list(known.values())[:MOST_LISTED]]
        return Reply(
            "\n".join([*lines, _("`/graph NAME` shows one.")])
            if lines
            else _("None of your facts here names anyone or anything yet.")
        )
    if not matches:
        return Reply(_("I know nothing by that name here. /graph lists the names that I know, and /recall searches."))
    text = "\n\n".join(_neighbourhood(call, each, known) for each in matches)
    return Reply(text, await call.offer(*await call.post_here([fact for each in matches for fact in _newest(each)])))


def _neighbourhood(call: Call, entity: Entity, known: Mapping[EntityId, Entity]) -> str:
    lines = [_title(entity), *(entry(fact, call.viewer) for fact in _newest(entity))]
    if neighbours := [known[id_] for id_ in sorted(entity.neighbours)]:
        lines.append(_("Connected to {names}.", names=listing([escape(each.name) for each in neighbours])))
        beyond = dict.fromkeys(
            f for each in neighbours for f in _newest(each) if f not in entity.facts and f.state is State.ACTIVE
        )
        lines += [f"↳ {entry(fact, call.viewer)}" for fact in list(beyond)[:MOST_FROM_NEIGHBOURS]]
    return "\n".join(lines)


def _newest(entity: Entity) -> list[Fact]:
    return sorted(entity.facts, key=lambda fact: (fact.state is not State.ACTIVE, -fact.id))[:MOST_FACTS]


def _title(entity: Entity) -> str:
    details = [_(entity.type), f"`@{entity.id}`"]
    details += [_("also called {aliases}", aliases=escape(listing(list(entity.aliases))))] if entity.aliases else []
    return f"**{escape(entity.name)}** ({', '.join(details)})"
