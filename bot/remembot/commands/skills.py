"""`/skills`: saving, showing, editing and deleting procedures."""

from remembot.actions.skills import delete_skill, edit_skill, get_skill, list_skills, save_conversation_as_skill
from remembot.channels import Option, Reply
from remembot.commands.call import Call, button, command
from remembot.state.buttons import Choice
from remembot.texts.language import _
from remembot.texts.wording import audience, escape, headline, saved_by, tag
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Skill

USAGE = Phrase(
    "`/skills NAME` shows one, `/skills save [NAME]` writes up this conversation, `/skills edit NAME when to use it | "
    "steps` writes or changes one, and `/skills delete NAME` removes it."
)


@command(
    "skills",
    Phrase("List, show, save, edit or delete your procedures"),
    Option("what", Phrase("NAME, save [NAME], edit NAME when to use it | steps, or delete NAME")),
    Option("scope", Phrase("Save it for every project"), choices=("global",)),
    actions=(list_skills, get_skill, save_conversation_as_skill, edit_skill, delete_skill),
)
async def skills(call: Call) -> Reply:
    verb, rest = call.split()
    if call.text.lower() in ("", "list"):
        listed = await list_skills(call)
        lines = [
            _("{memory} (this project only)", memory=headline(skill)) if skill.project else headline(skill)
            for skill in listed
        ]
        lines = lines or [_("You have no skills here yet. After something worked, say “save that as a skill”.")]
        return Reply("\n".join([*lines, _(USAGE)]))
    if verb == "save":
        return await save_skill(call, rest)
    if verb in ("edit", "add"):
        return await _edit(call, rest)
    if verb == "delete":
        return Reply(_("Deleted the skill {id}. /undo brings it back.", id=tag((await delete_skill(call, rest)).id)))
    return Reply(await _whole(call, await get_skill(call, rest if verb == "show" else call.text)))


@button("save_skill")
async def save_skill(call: Call, name: str = "") -> Reply:
    return await saved(call, await save_conversation_as_skill(call, name, everywhere="scope" in call.options))


async def saved(call: Call, skill: Skill) -> Reply:
    text = _(
        "Saved the skill {skill}\n\nI'll use it when it fits. It is only text: I never run it.",
        skill=await _whole(call, skill),
    )
    return Reply(text, await call.offer(Choice(_("Undo"), "unlearn", {"ids": [skill.id]})))


async def offer_to_save(call: Call) -> Reply:
    offer = _("That might be worth keeping as a skill, for next time. /skills save does it too.")
    return Reply(offer, await call.offer(Choice(_("Save as a skill"), "save_skill")), quiet=True)


async def _edit(call: Call, text: str) -> Reply:
    name, *written = text.split(maxsplit=1) or [""]
    when, has_both, body = "".join(written).partition(" | ")
    # A pipe further down is part of a step, such as a shell command.
    if "\n" in when or not has_both:
        when, body = "", "".join(written)
    return await saved(call, await edit_skill(call, name, when, body, everywhere="scope" in call.options))


async def _whole(call: Call, skill: Skill) -> str:
    where = [
        audience(skill, await call.rooms([skill])),
        _("this project only") if skill.project else "",
        saved_by(skill),
    ]
    title = f"{tag(skill.id)} **{escape(skill.name)}** ({', '.join(filter(None, where))})"
    return "\n".join([title, _("When to use it: {text}", text=escape(skill.text)), skill.body])
