"""`/erase`: removing everything about a person."""

from remembot.channels import Reply
from remembot.commands.call import Call, action, command
from remembot.state.buttons import Choice
from remembot.wording import count, listing, noun
from remembot_memory.errors import Refused


@command("erase", "Erase everything I know about you", for_anyone_known=True)
async def erase(call: Call) -> Reply:
    if call.text:
        await call.services.buttons.drop_question(call.viewer.id)
        raise Refused(
            "/erase removes everything. To erase one thing, use /forget with its words or number, and erase:now."
        )
    counts = await call.view.forgetting.counts()
    held = listing([count(number, noun(type_)) for type_, number in counts.items() if number]) or "your settings"
    linked = ", on all your linked accounts" if (await call.view.profile.accounts())[1:] else ""
    return Reply(
        f"**This erases everything I have about you{linked}:** {held}, in every place and project. There is no undo; "
        "/export gives you a copy first. Send /confirm to go ahead.",
        await call.ask(Choice("Erase everything", "erase", danger=True)),
    )


@action("erase")
async def erase_confirmed(call: Call) -> Reply:
    await call.view.forgetting.erase_everything()
    call.services.scratch.drop(lambda jotting: jotting.turn.owner == call.viewer.id)
    call.services.reminder_questions.drop(call.viewer.id)
    call.services.interviews.close(call.origin)  # Or looking whether to go on with it would enrol them again.
    return Reply(
        "Everything is erased. Messages in this app are the platform's copies: delete those here.", replaces=True
    )
