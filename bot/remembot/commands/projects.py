"""`/project` and `/instructions`."""

from remembot.actions import projects
from remembot.channels import Option, Reply
from remembot.commands.call import Call, button, command
from remembot.commands.forget import other_copies, tally
from remembot.state.buttons import Choice
from remembot.texts.language import _, ngettext
from remembot.texts.wording import audience, escape, excerpt, tag
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Instruction, Reach
from remembot_memory.view import LONGEST_INSTRUCTIONS

SHOWING = ("list", "show", "help")
LEAVING = ("none", "off", "leave", "global")
PROJECT_USAGE = Phrase(
    "`/project NAME` starts or switches to one, and `/project none` leaves it. There are also `/project archive "
    "NAME`, `/project rename NAME to NEW` and `/project delete NAME`."
)


@command(
    "project",
    Phrase("Keep a piece of work's memories apart"),
    Option("name", Phrase("A name to start or switch to; none; list; archive NAME; rename NAME to NEW; delete NAME")),
    actions=(
        projects.list_projects,
        projects.switch_project,
        projects.leave_project,
        projects.archive_project,
        projects.rename_project,
        projects.plan_deleting_project,
    ),
)
async def project(call: Call) -> Reply:
    verb, rest = call.split()
    if call.text.lower() in ("", *SHOWING):
        labels = {(True, False): " " + _("(you are in it)"), (False, True): " " + _("(archived)")}
        lines = [
            f"• {escape(p.name)}{labels.get((p.active, p.archived), '')}" for p in await projects.list_projects(call)
        ]
        return Reply("\n".join([*(lines or [_("You have no project here.")]), _(PROJECT_USAGE)]))
    if verb == "rename":
        return await _rename(call, rest)
    if verb in ("delete", "remove"):
        return await _ask_to_delete(call, await projects.plan_deleting_project(call, rest))
    if verb == "archive":
        archived = await projects.archive_project(call, rest)
        return Reply(
            _(
                "Archived **{name}**. Its memories are kept, and switching to it brings it back.",
                name=escape(archived.name),
            )
        )
    return await enter_project(call, rest if rest and verb in ("create", "switch") else call.text)


async def enter_project(call: Call, name: str) -> Reply:
    if name.lower() in LEAVING:
        await projects.leave_project(call)
        return Reply(_("You are in no project now, so I use only what I know outside your projects."))
    entered, is_new = await projects.switch_project(call, name)
    if not is_new:
        return Reply(_("You are in **{name}**. Ask “where did we leave off?” to catch up.", name=escape(entered.name)))
    return Reply(
        _(
            "Started the project **{name}**. What I learn here stays in it, except facts about you and firm limits "
            "such as an allergy, which I keep for everywhere. `/project none` leaves it.",
            name=escape(entered.name),
        )
    )


async def _rename(call: Call, text: str) -> Reply:
    """`OLD to NEW`, `OLD NEW`, or only `NEW` for the project that they are in."""
    text = " ".join(text.split())
    names = [project.name for project in await projects.list_projects(call)]
    old = max((name for name in names if f"{text} ".casefold().startswith(f"{name} ".casefold())), key=len, default="")
    new = text[len(old) :].strip().removeprefix("to ")
    if not new or (not old and (" to " in text or not call.viewer.project)):
        raise Refused(Phrase("Give a project's name and its new one, as in /project rename garden to balcony"))
    if new.lower() in (*SHOWING, *LEAVING):
        raise Refused(Phrase("/project uses the word “{new}” for something else. Choose another name.", new=new))
    renamed = await projects.rename_project(call, old, new)
    return Reply(_("That project is now called **{name}**.", name=escape(renamed.name)))


async def _ask_to_delete(call: Call, deletion: projects.ProjectDeletion, lead: str = "") -> Reply:
    project, contents = deletion.project, deletion.contents
    held = tally(call, deletion.plan) if deletion.plan is not None else ""
    spared = len(contents.sparing)
    staying = (
        " "
        + ngettext(
            "{count:,} fact about you that I learned there will stay.",
            "{count:,} facts about you that I learned there will stay.",
            spared,
        )
        if spared
        else ""
    )
    erasing = Choice(_("Delete the project"), "delete_project", {"id": project.id, "shown": contents.ids}, danger=True)
    name = escape(project.name)
    what = (
        _("**This erases the project {name}**, with {held}.", name=name, held=held)
        if held
        else _("**This erases the project {name}**.", name=name)
    )
    return Reply(
        lead
        + what
        + staying
        + " "
        + _("There is no undo; /project archive only puts it away. Send /confirm to go ahead."),
        await call.ask(erasing),
    )


@button("delete_project")
async def delete_project(call: Call, id: int, shown: list[int]) -> Reply:
    if grown := await projects.delete_project(call, id, shown):
        return await _ask_to_delete(
            call, grown, _("Nothing is erased yet, because the project has grown since.") + "\n"
        )
    return Reply(_("The project is erased. {other_copies}", other_copies=await other_copies(call)), replaces=True)


@command(
    "instructions",
    Phrase("Set standing instructions for every answer"),
    Option(
        "text",
        Phrase("Up to {longest_instructions:,} characters, or: clear", longest_instructions=LONGEST_INSTRUCTIONS),
    ),
    introduces=True,
    actions=(
        projects.active_project,
        projects.instructions_here,
        projects.write_instructions,
        projects.clear_instructions,
    ),
)
async def instructions(call: Call) -> Reply:
    project = await projects.active_project(call)

    def title(rule: Instruction) -> str:
        return (
            _("{id} for the project **{name}**", id=tag(rule.id), name=escape(project.name))
            if project and rule.project
            else tag(rule.id)
        )

    if call.text.lower() in ("clear", "none", "off", "delete"):
        cleared = await projects.clear_instructions(call)
        return Reply(_("Cleared your instructions {title}. /undo brings them back.", title=title(cleared)))
    current = await projects.instructions_here(call)
    if call.text.lower() in ("", *SHOWING):
        rooms = await call.rooms(current)
        shown = [f"{title(rule)} ({audience(rule, rooms)})\n{escape(rule.text)}" for rule in current]
        return Reply(
            "\n\n".join(shown) or _("You have no instructions here. Set them as in `/instructions Answer briefly.`")
        )
    written = await projects.write_instructions(call, call.text)
    old = [rule for rule in current if (rule.audience.room, rule.project) == (written.audience.room, written.project)]
    which, earlier = title(written), excerpt(old[0].text, 80) if old else ""
    if not old:
        saved = _("Saved as your instructions {which}.", which=which)
    elif old[0].audience.reach is Reach.SHARED:
        saved = _(
            "Saved as your instructions {which}, in place of “{earlier}”, which were shared.",
            which=which,
            earlier=earlier,
        )
    else:
        saved = _("Saved as your instructions {which}, in place of “{earlier}”.", which=which, earlier=earlier)
    lines = [
        _(
            "{saved} They are {audience}, and go into every answer there, even with memory off. `/share {id}` applies "
            "them in all rooms.",
            saved=saved,
            audience=audience(written, await call.rooms([written])),
            id=written.id,
        )
    ]
    if written.project:
        lines.append(_("They hold only in this project, beside any that you wrote outside it (`/project none`)."))
    return Reply("\n".join(lines), await call.offer(Choice(_("Undo"), "unlearn", {"ids": [written.id]})))
