"""Projects and standing instructions."""

from remembot.actions.action import nothing_erased_on_failure
from remembot.channels import Option, Reply
from remembot.commands.call import Call, button, command
from remembot.commands.forget import other_copies, tally
from remembot.state.buttons import Choice
from remembot.texts.wording import audience, count, escape, excerpt, tag
from remembot_memory.records.errors import Refused
from remembot_memory.view import LONGEST_INSTRUCTIONS, Project

SHOWING = ("list", "show", "help")
LEAVING = ("none", "off", "leave", "global")
PROJECT_USAGE = (
    "`/project NAME` starts or switches to one, and `/project none` leaves it. There are also `/project archive NAME`, "
    "`/project rename NAME to NEW` and `/project delete NAME`."
)


@command(
    "project",
    "Keep a piece of work's memories apart",
    Option("name", "A name to start or switch to; none; list; archive NAME; rename NAME to NEW; delete NAME"),
)
async def project(call: Call) -> Reply:
    projects, (verb, rest) = call.view.projects, call.split()
    if call.text.lower() in ("", *SHOWING):
        marks = {(True, False): " (you are in it)", (False, True): " (archived)"}
        lines = [f"• {escape(p.name)}{marks.get((p.active, p.archived), '')}" for p in await projects.listed()]
        return Reply("\n".join([*(lines or ["You have no project here."]), PROJECT_USAGE]))
    if verb in ("delete", "remove", "rename"):
        if not call.viewer.alone:
            raise Refused(f"To {verb} a project, write to me in private.")
        return await (_rename(call, rest) if verb == "rename" else _ask_to_delete(call, await projects.named(rest)))
    if verb == "archive":
        archived = await projects.archive(rest)
        return Reply(
            f"Archived **{escape(archived.name)}**. Its memories are kept, and switching to it brings it back."
        )
    if call.text.lower() in LEAVING:
        await projects.leave()
        return Reply("You are in no project now, so I use only what I know outside your projects.")
    entered, is_new = await projects.switch(rest if rest and verb in ("create", "switch") else call.text)
    if not is_new:
        return Reply(f"You are in **{escape(entered.name)}**. Ask “where did we leave off?” to catch up.")
    return Reply(
        f"Started the project **{escape(entered.name)}**. What I learn here stays in it, except facts about you "
        "and firm limits such as an allergy, which I keep for everywhere. `/project none` leaves it."
    )


async def _rename(call: Call, text: str) -> Reply:
    """`OLD to NEW`, `OLD NEW`, or only `NEW` for the project that they are in."""
    text = " ".join(text.split())
    names = [project.name for project in await call.view.projects.listed()]
    old = max((name for name in names if f"{text} ".casefold().startswith(f"{name} ".casefold())), key=len, default="")
    new = text[len(old) :].strip().removeprefix("to ")
    if not new or (not old and (" to " in text or not call.viewer.project)):
        raise Refused("Give a project's name and its new one, as in /project rename garden to balcony")
    if new.lower() in (*SHOWING, *LEAVING):
        raise Refused(f"/project uses the word “{new}” for something else. Choose another name.")
    return Reply(f"That project is now called **{escape((await call.view.projects.rename(old, new)).name)}**.")


async def _ask_to_delete(call: Call, project: Project, lead: str = "") -> Reply:
    contents = await call.view.projects.contents(project.id)
    held = tally(call, await call.view.forgetting.preview(contents)) if contents else ""
    staying = f" {count(len(contents.sparing), 'fact')} about you that I learned there will stay." * bool(
        contents.sparing
    )
    erasing = Choice("Delete the project", "delete_project", {"id": project.id, "shown": contents.ids}, danger=True)
    return Reply(
        f"{lead}**This erases the project {escape(project.name)}**{f', with {held}' * bool(held)}.{staying} There is "
        "no undo; /project archive only puts it away. Send /confirm to go ahead.",
        await call.ask(erasing),
    )


@button("delete_project")
async def delete_project(call: Call, id: int, shown: list[int]) -> Reply:
    if (project := next((each for each in await call.view.projects.listed() if each.id == id), None)) is None:
        raise Refused("That project is gone already.")
    contents = await call.view.projects.contents(id)
    if set(contents.ids).difference(shown):
        return await _ask_to_delete(call, project, "Nothing is erased yet, because the project has grown since.\n")
    if contents:
        with nothing_erased_on_failure():
            await call.view.forgetting.forget(contents, erase_now=True)
    await call.view.projects.delete(id)
    call.services.unsaved_turns.drop(lambda unsaved: unsaved.turn.project == id)
    return Reply(f"The project is erased. {await other_copies(call)}", replaces=True)


@command(
    "instructions",
    "Set standing instructions for every answer",
    Option("text", f"Up to {LONGEST_INSTRUCTIONS:,} characters, or: clear"),
    introduces=True,
    for_anyone_known=True,
)
async def instructions(call: Call) -> Reply:
    current = await call.aloud.instructions.here()
    if call.text.lower() in ("clear", "none", "off", "delete"):
        if not current:
            raise Refused("You have no instructions here to clear.")
        await call.view.forgetting.put_away(current[0].id)
        return Reply(f"Cleared your instructions {tag(current[0].id)}. /undo brings them back.")
    if call.text.lower() in ("", *SHOWING):
        rooms = await call.rooms(current)
        shown = [f"{tag(rule.id)} ({audience(rule, rooms)})\n{escape(rule.text)}" for rule in current]
        return Reply(
            "\n\n".join(shown) or "You have no instructions here. Set them as in `/instructions Answer briefly.`"
        )
    written = await call.view.instructions.write(call.text)
    old = [rule for rule in current if rule.audience.room == written.audience.room]
    instead = f", in place of “{excerpt(old[0].text, 80)}”" if old else ""
    return Reply(
        f"Saved as your instructions {tag(written.id)}{instead}. They are "
        f"{audience(written, await call.rooms([written]))}, and go "
        f"into every answer there, even with memory off. `/share {written.id}` applies them in all rooms.",
        await call.offer(Choice("Undo", "unlearn", {"ids": [written.id]})),
    )
