"""`/erase`: removing everything about a person."""

from remembot.channels import Reply
from remembot.commands.call import Call, action, command
from remembot.commands.failures import nothing_erased_on_failure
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
    accounts = await call.view.profile.accounts()
    linked = ", on all your linked accounts" if accounts[1:] else ""
    with nothing_erased_on_failure():
        buttons = await call.ask(Choice("Erase everything", "erase", {"accounts": accounts}, danger=True))
    return Reply(
        f"**This erases everything I have about you{linked}:** {held}, in every place and project. There is no undo; "
        "/export gives you a copy first. Send /confirm to go ahead.",
        buttons,
    )


@action("erase")
async def erase_confirmed(call: Call, accounts: list[str] | None = None) -> Reply:
    """`accounts` are those that the preview covered. The first release's buttons have none."""
    with nothing_erased_on_failure():
        if accounts is not None and set(await call.view.profile.accounts()).difference(accounts):
            raise Refused("Nothing was erased: you have linked an account since I asked. Send /erase again.")
        await call.view.forgetting.erase_everything()
    call.services.scratch.drop(lambda jotting: jotting.turn.owner == call.viewer.id)
    call.services.reminder_questions.drop(call.viewer.id)
    call.services.interviews.close(call.origin)  # Or looking whether to go on with it would enrol them again.
    elsewhere = await call.services.still_in_backups()
    done = f"Everything is erased from my memory. {elsewhere}" if elsewhere else "Everything is erased."
    return Reply(f"{done} Messages in this app are the platform's copies: delete those here.", replaces=True)
