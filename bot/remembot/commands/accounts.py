"""`/link` and `/unlink`: one memory for several accounts."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from pydantic import TypeAdapter

from remembot.actions import linking
from remembot.channels import Option, Origin, Reply
from remembot.commands.call import Call, button, command
from remembot.commands.settings import asked_again
from remembot.state.access import LINK_LIFE
from remembot.state.buttons import Choice
from remembot.texts.wording import count, excerpt, listing, noun
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import Refused
from remembot_memory.records.types import PersonId
from remembot_memory.view import LinkPlan

_SHOWN: TypeAdapter[LinkPlan | None] = TypeAdapter(LinkPlan | None)


@command(
    "link",
    "Use one memory on Discord, Telegram and the terminal",
    Option("code", "The code from your other account"),
    actions=[linking.issue_link_code, linking.use_link_code],
)
async def link(call: Call) -> Reply:
    if not call.text:
        code = await linking.issue_link_code(call)
        return Reply(
            f"From your other account, send me this in private within {LINK_LIFE.seconds // 60} minutes:\n"
            f"`/link {code}`\nI will then ask you here to confirm. Give the code to nobody else."
        )
    preview = await linking.use_link_code(call, call.text)
    question = await _ask_about_linking(await Call.make(call.services, Origin(account=preview.issuer)), preview)
    used = f"`{preview.account}` ({excerpt(call.origin.name)}) used your code. If that is not you, do nothing."
    await call.services.relay.whisper(preview.issuer, replace(question, text=f"{used}\n{question.text}"))
    return Reply("The code is right. To finish, send /confirm from the account that gave it to you.")


async def _ask_about_linking(call: Call, preview: linking.LinkPreview) -> Reply:
    plan = preview.plan
    lost = (
        f"**That deletes {count(plan.deleting, 'older message')}**, with no undo" if plan.deleting else "None goes now"
    )
    lines = [
        f"{_listed(plan.accounts)} will share one memory, which cannot be split again.",
        f"Messages will be kept for {count(plan.retention_days, 'day')}. {lost}.",
        f"Memory will {'be on' if plan.consent is Consent.ON else 'not be on, until you send /memory on'}.",
        "Send /confirm to link them.",
    ]
    arguments = {"account": preview.account, "person": preview.person, "shown": asdict(plan)}
    return Reply("\n".join(lines), await call.ask(Choice("Link", "link", arguments, danger=plan.deleting > 0)))


@button("link")
async def link_confirmed(call: Call, account: str, person: PersonId, shown: dict[str, Any] | None = None) -> Reply:
    """Link the accounts. `shown` is missing from buttons that the first release stored."""
    result = await linking.link(call, account, person, _SHOWN.validate_python(shown))
    if isinstance(result, linking.LinkPreview):
        return asked_again(await _ask_about_linking(call, result))
    kept = count(result.retention_days, "day")
    text = f"Linked: {_listed(result.accounts)} now share one memory. Messages are kept for {kept}."
    text += "" if result.consent is Consent.ON else " Memory is not on; /memory on turns it on."
    await call.services.relay.whisper(account, Reply(text))
    return Reply(text, replaces=True)


@command(
    "unlink",
    "Take a linked account off your memory",
    Option("account", "The account that should start empty"),
    actions=[linking.preview_unlink],
)
async def unlink(call: Call) -> Reply:
    if not call.origin.room:
        await call.services.buttons.drop_question(call.viewer.id)
    found = await linking.preview_unlink(call, call.text)
    if isinstance(found, list):
        raise Refused(f"Say which account should start empty: {listing([f'/unlink {account}' for account in found])}.")
    return await _ask_about_unlinking(call, found)


async def _ask_about_unlinking(call: Call, preview: linking.UnlinkPreview) -> Reply:
    leaving, staying, counts = preview.leaving, preview.staying, preview.counts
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
    if changed := await linking.unlink(call, leaving, staying):
        return asked_again(await _ask_about_unlinking(call, changed))
    return Reply(f"`{leaving}` is unlinked and starts empty. Your memory stays with {_listed(staying)}.", replaces=True)


def _listed(accounts: Sequence[str]) -> str:
    return listing([f"`{account}`" for account in accounts])
