"""One memory across several accounts."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from pydantic import TypeAdapter

from remembot.channels import Option, Origin, Reply
from remembot.commands.call import Call, button, command
from remembot.commands.privacy import asked_again
from remembot.state.access import LINK_LIFE
from remembot.state.buttons import Choice
from remembot.texts.wording import count, excerpt, listing, noun
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import Outdated, Refused
from remembot_memory.records.types import PersonId
from remembot_memory.view import LinkPlan

_SHOWN: TypeAdapter[LinkPlan | None] = TypeAdapter(LinkPlan | None)


@command(
    "link", "Use one memory on Discord, Telegram and the terminal", Option("code", "The code from your other account")
)
async def link(call: Call) -> Reply:
    services, account = call.services, call.origin.account
    if call.origin.room:
        raise Refused("Link accounts in a private chat with me. If you typed a code here, get a new one.")
    if not call.text:
        code = await services.codes.issue_link(call.viewer.id, account)
        return Reply(
            f"From your other account, send me this in private within {LINK_LIFE.seconds // 60} minutes:\n"
            f"`/link {code}`\nI will then ask you here to confirm. Give the code to nobody else."
        )
    owner, first = await services.codes.redeem_link(call.text, account)
    if owner == call.viewer.id:
        raise Refused("That code is for your other account. Send /link for a new one, and use it there.")
    giver = await Call.make(services, Origin(account=first))
    if giver.viewer.id != owner:
        raise Refused("The account that gave that code has been unlinked since. Send /link there for a new one.")
    question = await _ask_about_linking(giver, account, call.viewer.id)
    used = f"`{account}` ({excerpt(call.origin.name)}) used your code. If that is not you, do nothing."
    await services.relay.whisper(first, replace(question, text=f"{used}\n{question.text}"))
    return Reply("The code is right. To finish, send /confirm from the account that gave it to you.")


async def _ask_about_linking(call: Call, account: str, person: PersonId) -> Reply:
    plan = await call.view.linking.preview(account, person)
    lost = (
        f"**That deletes {count(plan.deleting, 'older message')}**, with no undo" if plan.deleting else "None goes now"
    )
    lines = [
        f"{_listed(plan.accounts)} will share one memory, which cannot be split again.",
        f"Messages will be kept for {count(plan.retention_days, 'day')}. {lost}.",
        f"Memory will {'be on' if plan.consent is Consent.ON else 'not be on, until you send /memory on'}.",
        "Send /confirm to link them.",
    ]
    arguments = {"account": account, "person": person, "shown": asdict(plan)}
    return Reply("\n".join(lines), await call.ask(Choice("Link", "link", arguments, danger=plan.deleting > 0)))


@button("link")
async def link_confirmed(call: Call, account: str, person: PersonId, shown: dict[str, Any] | None = None) -> Reply:
    """A button of the first release showed no plan."""
    try:
        merged = await call.view.linking.link(account, person, _SHOWN.validate_python(shown))
    except Outdated:
        return asked_again(await _ask_about_linking(call, account, person))
    call.services.unsaved_turns.hand_over(person, merged.id)
    kept = count(call.services.settings.policy.retention(merged.retention_days), "day")
    text = f"Linked: {_listed(await call.view.profile.accounts())} now share one memory. Messages are kept for {kept}."
    text += "" if merged.consent is Consent.ON else " Memory is not on; /memory on turns it on."
    await call.services.relay.whisper(account, Reply(text))
    return Reply(text, replaces=True)


@command(
    "unlink",
    "Take a linked account off your memory",
    Option("account", "The account that should start empty"),
    for_anyone_known=True,
)
async def unlink(call: Call) -> Reply:
    if call.origin.room:
        raise Refused("Unlink accounts in a private chat with me.")
    await call.services.buttons.drop_question(call.viewer.id)
    mine = await call.view.profile.accounts()
    others = [account for account in mine if account != call.origin.account]
    if not others:
        raise Refused("No other account is linked to this one. /link joins one.")
    named = [account for account in mine if call.text.lower() in (account.lower(), account.partition(":")[0])]
    if len(chosen := named if call.text else others) != 1:
        raise Refused(f"Say which account should start empty: {listing([f'/unlink {account}' for account in others])}.")
    return await _ask_about_unlinking(call, chosen[0], [account for account in mine if account not in chosen])


async def _ask_about_unlinking(call: Call, leaving: str, staying: list[str]) -> Reply:
    counts = await call.view.forgetting.counts()
    held = listing([count(number, noun(type_)) for type_, number in counts.items() if number]) or "your settings"
    other_way = f" To empty `{staying[0]}` instead, send `/unlink {staying[0]}`." if len(staying) == 1 else ""
    return Reply(
        f"**`{leaving}` will start empty**, and its dashboard sign-ins and API tokens will end. Your whole memory "
        f"({held}) stays with {_listed(staying)}, also what you said from `{leaving}`. "
        f"Send /confirm to go ahead.{other_way}",
        await call.ask(Choice("Unlink", "unlink", {"leaving": leaving, "staying": staying}, danger=True)),
    )


@button("unlink")
async def unlink_confirmed(call: Call, leaving: str, staying: list[str]) -> Reply:
    mine = await call.view.profile.accounts()
    if leaving in mine and (others := [account for account in mine if account != leaving]) and others != staying:
        return asked_again(await _ask_about_unlinking(call, leaving, others))
    await call.view.linking.unlink(leaving)
    return Reply(f"`{leaving}` is unlinked and starts empty. Your memory stays with {_listed(staying)}.", replaces=True)


def _listed(accounts: Sequence[str]) -> str:
    return listing([f"`{account}`" for account in accounts])
