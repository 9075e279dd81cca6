"""Skills: saving, showing, editing and deleting procedures."""

from remembot.actions.skill_drafts import TURNS_READ, draft_skill
from remembot.channels import Option, Reply
from remembot.commands.call import Call, button, command
from remembot.prompt.gather import conversation
from remembot.prompt.question import Question
from remembot.state.buttons import Choice
from remembot.texts.wording import audience, escape, headline, tag
from remembot_memory.records.errors import Refused
from remembot_memory.records.types import Role, Skill

USAGE = (
    "`/skills NAME` shows one, `/skills save [NAME]` writes up this conversation, "
    "`/skills edit NAME when to use it | steps` writes or changes one, and `/skills delete NAME` removes it."
)


@command(
    "skills",
    "List, show, save, edit or delete your procedures",
    Option("what", "NAME, save [NAME], edit NAME when to use it | steps, or delete NAME"),
    Option("scope", "Save it for every project", choices=("global",)),
)
async def skills(call: Call) -> Reply:
    verb, rest = call.split()
    if call.text.lower() in ("", "list"):
        lines = [
            f"{headline(skill)}{' (this project only)' if skill.project else ''}"
            for skill in await call.view.skills.listed()
        ]
        return Reply(
            "\n".join(
                [
                    *(lines or ["You have no skills here yet. After something worked, say “save that as a skill”."]),
                    USAGE,
                ]
            )
        )
    if verb == "save":
        return await save_skill(call, rest)
    if verb in ("edit", "add"):
        return await _edit(call, rest)
    skill = await call.view.skills.named(rest if verb in ("show", "delete") else call.text)
    if verb == "delete":
        await call.view.forgetting.put_away(skill.id)
        return Reply(f"Deleted the skill {tag(skill.id)}. /undo brings it back.")
    return Reply(await _whole(call, skill))


@button("save_skill")
async def save_skill(call: Call, name: str = "") -> Reply:
    window = await conversation(call.services, Question(origin=call.origin, viewer=call.viewer))
    # In a room, a reply that was not stored may repeat the words of someone who has not agreed.
    theirs = [turn for turn in window.turns if turn.id > 0 or turn.role is Role.PERSON or not call.origin.room]
    turns = [turn for turn in theirs if turn.owner == call.viewer.id][-TURNS_READ:]
    if not turns:
        raise Refused(
            "There is nothing in this conversation to save yet. To write one yourself: /skills edit "
            "NAME when to use it | steps"
        )
    draft = await draft_skill(call.services.router, call.viewer.id, turns)
    made_from = [turn.id for turn in turns] + [
        id_ for j in call.services.unsaved_turns.window(call.viewer) for id_ in j.given
    ]
    everywhere = "scope" in call.options
    return await saved(
        call,
        await call.view.skills.save(
            name or draft.name, draft.when, draft.body, everywhere=everywhere, made_from=made_from
        ),
    )


async def saved(call: Call, skill: Skill) -> Reply:
    text = f"Saved the skill {await _whole(call, skill)}\n\nI'll use it when it fits. It is only text: I never run it."
    return Reply(text, await call.offer(Choice("Undo", "unlearn", {"ids": [skill.id]})))


async def _edit(call: Call, text: str) -> Reply:
    name, *written = text.split(maxsplit=1) or [""]
    when, has_both, body = "".join(written).partition(" | ")
    # A pipe further down is part of a step, such as a shell command.
    if "\n" in when or not has_both:
        when, body = "", "".join(written)
    old = await call.view.skills.find(name)
    if not body.strip() or not (old or when):
        raise Refused(
            "Give a name, when to use it and the steps, as in: /skills edit deploy Releasing the "
            "site | 1. Build. 2. Upload."
        )
    if old is None:
        return await saved(call, await call.view.skills.save(name, when, body, everywhere="scope" in call.options))
    return await saved(call, await call.view.skills.save(old.name, when or old.text, body, instead_of=old))


async def _whole(call: Call, skill: Skill) -> str:
    where = audience(skill, await call.rooms([skill])) + (", this project only" if skill.project else "")
    return f"{tag(skill.id)} **{escape(skill.name)}** ({where})\nWhen to use it: {escape(skill.text)}\n{skill.body}"
