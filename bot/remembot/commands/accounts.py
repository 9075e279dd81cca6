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
from remembot.texts.language import _, listing, ngettext
from remembot.texts.wording import amounts, excerpt
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import PersonId
from remembot_memory.view import LinkPlan

_SHOWN: TypeAdapter[LinkPlan | None] = TypeAdapter(LinkPlan | None)


@command(
    "link",
    Phrase("Use one memory on Discord, Telegram and the terminal"),
    Option("code", Phrase("The code from your other account")),
    actions=[linking.issue_link_code, linking.use_link_code],
)
async def link(call: Call) -> Reply:
    if not call.text:
        code = await linking.issue_link_code(call)
        return Reply(
            ngettext(
                "From your other account, send me this in private within {count} minute:\n`/link {code}`\nI will then "
                "ask you here to confirm. Give the code to nobody else.",
                "From your other account, send me this in private within {count} minutes:\n`/link {code}`\nI will "
                "then ask you here to confirm. Give the code to nobody else.",
                LINK_LIFE.seconds // 60,
                code=code,
            )
        )
    preview = await linking.use_link_code(call, call.text)
    issuer = Origin(account=preview.issuer)
    async with call.services.languages.of_person(issuer):
        question = await _ask_about_linking(await Call.make(call.services, issuer), preview)
        used = _(
            "`{account}` ({name}) used your code. If that is not you, do nothing.",
            account=preview.account,
            name=excerpt(call.origin.name),
        )
    await call.services.relay.whisper(preview.issuer, replace(question, text=f"{used}\n{question.text}"))
    return Reply(_("The code is right. To finish, send /confirm from the account that gave it to you."))


async def _ask_about_linking(call: Call, preview: linking.LinkPreview) -> Reply:
    plan = preview.plan
    lost = (
        ngettext(
            "**That deletes {count:,} older message**, with no undo.",
            "**That deletes {count:,} older messages**, with no undo.",
            plan.deleting,
        )
        if plan.deleting
        else _("None goes now.")
    )
    lines = [
        _("{accounts} will share one memory, which cannot be split again.", accounts=_listed(plan.accounts)),
        ngettext(
            "Messages will be kept for {count:,} day.", "Messages will be kept for {count:,} days.", plan.retention_days
        )
        + " "
        + lost,
        _("Memory will be on.")
        if plan.consent is Consent.ON
        else _("Memory will not be on, until you send /memory on."),
        _("Send /confirm to link them."),
    ]
    arguments = {"account": preview.account, "person": preview.person, "shown": asdict(plan)}
    return Reply("\n".join(lines), await call.ask(Choice(_("Link"), "link", arguments, danger=plan.deleting > 0)))


@button("link")
async def link_confirmed(call: Call, account: str, person: PersonId, shown: dict[str, Any] | None = None) -> Reply:
    """Link the accounts. `shown` is missing from buttons that the first release stored."""
    result = await linking.link(call, account, person, _SHOWN.validate_python(shown))
    if isinstance(result, linking.LinkPreview):
        return asked_again(await _ask_about_linking(call, result))
    text = ngettext(
        "Linked: {accounts} now share one memory. Messages are kept for {count:,} day.",
        "Linked: {accounts} now share one memory. Messages are kept for {count:,} days.",
        result.retention_days,
        accounts=_listed(result.accounts),
    )
    text += "" if result.consent is Consent.ON else " " + _("Memory is not on; /memory on turns it on.")
    await call.services.relay.whisper(account, Reply(text))
    return Reply(text, replaces=True)


@command(
    "unlink",
    Phrase("Take a linked account off your memory"),
    Option("account", Phrase("The account that should start empty")),
    actions=[linking.preview_unlink],
)
async def unlink(call: Call) -> Reply:
    if not call.origin.room:
        await call.services.buttons.drop_question(call.viewer.id)
    found = await linking.preview_unlink(call, call.text)
    if isinstance(found, list):
        raise Refused(
            Phrase(
                "Say which account should start empty: {commands}.",
                commands=listing([f"/unlink {account}" for account in found]),
            )
        )
    return await _ask_about_unlinking(call, found)


async def _ask_about_unlinking(call: Call, preview: linking.UnlinkPreview) -> Reply:
    leaving, staying, counts = preview.leaving, preview.staying, preview.counts
    held = amounts(counts) or _("your settings")
    account = staying[0]
    other_way = (
        " " + _("To empty `{account}` instead, send `/unlink {account}`.", account=account) if len(staying) == 1 else ""
    )
    return Reply(
        _(
            "**`{leaving}` will start empty**, and its dashboard sign-ins and API tokens will end. Your whole memory "
            "({held}) stays with {accounts}, also what you said from `{leaving}`. Send /confirm to go ahead.",
            leaving=leaving,
            held=held,
            accounts=_listed(staying),
        )
        + other_way,
        await call.ask(Choice(_("Unlink"), "unlink", {"leaving": leaving, "staying": staying}, danger=True)),
    )


@button("unlink")
async def unlink_confirmed(call: Call, leaving: str, staying: list[str]) -> Reply:
    if changed := await linking.unlink(call, leaving, staying):
        return asked_again(await _ask_about_unlinking(call, changed))
    return Reply(
        _(
            "`{leaving}` is unlinked and starts empty. Your memory stays with {accounts}.",
            leaving=leaving,
            accounts=_listed(staying),
        ),
        replaces=True,
    )


def _listed(accounts: Sequence[str]) -> str:
    return listing([f"`{account}`" for account in accounts])
