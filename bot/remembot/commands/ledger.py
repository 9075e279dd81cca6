"""`/ledger`, which lists what left memory, and `/sleep`, which tidies facts."""

from collections.abc import Mapping
from dataclasses import replace

from remembot.actions.facts import tidy_facts
from remembot.actions.forgetting import read_ledger
from remembot.channels import Option, Reply
from remembot.commands.call import PAGE, Call, Page, button, command, take_page
from remembot.texts.language import _, listing, ngettext
from remembot.texts.wording import amount, moment, noun, quoted, tag
from remembot_memory.records.errors import Refused
from remembot_memory.records.ledger import Entry, Reason
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Record, RecordId

EXCERPT = 80
SIGNS = {
    Reason.FORGOTTEN: ("🔴", Phrase("forgotten")),
    Reason.WITHDRAWN: ("🟠", Phrase("withdrawn when a message was edited or deleted, or a fact unshared")),
    Reason.EDITED: ("🔸", Phrase("edited")),
    Reason.UNDONE: ("🔶", Phrase("undone")),
    Reason.SUPERSEDED: ("🔵", Phrase("superseded")),
    Reason.MERGED: ("🟣", Phrase("merged")),
    Reason.EXPIRED: ("🟡", Phrase("expired")),
    Reason.DECAYED: ("🟤", Phrase("decayed")),
    Reason.PRUNED: ("⚪", Phrase("pruned")),
    Reason.ERASED: ("⚫", Phrase("erased")),
    Reason.RESTORED: ("🟢", Phrase("restored")),
}


@command(
    "ledger",
    Phrase("See what left my memory, when and why"),
    Option("what", Phrase("A reason such as forgotten, or: page 2")),
    actions=(read_ledger,),
)
async def ledger(call: Call) -> Reply:
    page, reason = take_page(call.text)
    if reason.isdecimal() and len(reason) < 9:
        page, reason = int(reason), ""
    if reason and reason not in list(Reason):
        raise Refused(Phrase("Use /ledger with “page 2”, or with a reason: {reason}.", reason=listing(list(Reason))))
    return replace(await ledger_page(call, page, reason), replaces=False)


@button("ledger_page")
async def ledger_page(call: Call, page: int, reason: str) -> Reply:
    wanted = Reason(reason) if reason else None
    this = Page.nearest(page, (await read_ledger(call, wanted, skip=0, limit=0)).total)
    found = await read_ledger(call, wanted, skip=this.start, limit=PAGE)
    if not found.entries:
        return Reply(
            _("Nothing has been {reason} yet.", reason=_(reason)) if reason else _("Nothing has left your memory yet."),
            replaces=True,
        )
    lines = [_line(call, entry, found.readable) for entry in found.entries]
    lines += [
        *this.footer(f"/ledger {reason}".strip()),
        _("`/undo NUMBER` restores anything that is not erased or pruned."),
    ]
    return Reply("\n".join(lines), await call.offer(*this.turners("ledger_page", reason=reason)), replaces=True)


@command(
    "sleep", Phrase("Tidy your memories now, and reread your messages for facts that I missed"), actions=(tidy_facts,)
)
async def sleep(call: Call) -> Reply:
    done = await tidy_facts(call)
    lines = [_("I went through your facts and found nothing to tidy.")]
    if done.merged or done.superseded:
        merged = ngettext("{count:,} duplicate", "{count:,} duplicates", done.merged)
        settled = ngettext("{count:,} contradiction", "{count:,} contradictions", done.superseded)
        lines = [
            _(
                "I merged {merged} and settled {settled}. /ledger lists each change, and `/undo NUMBER` reverses it.",
                merged=merged,
                settled=settled,
            )
        ]
    if done.rereading:
        lines.append(
            ngettext(
                "I am now rereading {count:,} earlier message for facts that I missed.",
                "I am now rereading {count:,} earlier messages for facts that I missed.",
                done.rereading,
            )
        )
    return Reply("\n".join(lines))


def _line(call: Call, entry: Entry, readable: Mapping[RecordId, Record]) -> str:
    sign, what = SIGNS[entry.reason][0], _(SIGNS[entry.reason][1])
    if entry.type == "entity":
        subject = _("entity @{record}", record=entry.record)
    else:
        subject = f"{noun(entry.type)} {tag(entry.record)}" if entry.record else amount(entry.amount, entry.type)
        subject += (
            f" {quoted(readable[entry.record].text, EXCERPT)}" if entry.record and entry.record in readable else ""
        )
        if entry.other and entry.reason in (Reason.SUPERSEDED, Reason.MERGED):
            other = tag(entry.other)
            what = (
                _("superseded by {other},", other=other)
                if entry.reason is Reason.SUPERSEDED
                else _("merged into {other},", other=other)
            )
    who = (
        _("automatically")
        if entry.actor is None
        else _("by you")
        if entry.actor == call.viewer.id
        else _("by someone else")
    )
    when = moment(entry.at, call.viewer)
    line = _("{when}: {subject} {what} {who}", when=when, subject=subject, what=what, who=who)
    return f"{sign} " + (
        _("{line}, with {followers} more that went with it", line=line, followers=entry.followers)
        if entry.followers
        else line
    )
