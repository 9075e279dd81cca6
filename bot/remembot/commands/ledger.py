"""`/ledger`, which lists what left memory, and `/sleep`, which tidies facts."""

from collections.abc import Mapping
from dataclasses import replace

from remembot.actions.facts import tidy_facts
from remembot.actions.forgetting import read_ledger
from remembot.channels import Option, Reply
from remembot.commands.call import PAGE, Call, Page, button, command, take_page
from remembot.texts.wording import count, excerpt, listing, moment, noun, tag
from remembot_memory.records.errors import Refused
from remembot_memory.records.ledger import Entry, Reason
from remembot_memory.records.types import Record, RecordId

EXCERPT = 80
SIGNS = {
    Reason.FORGOTTEN: ("🔴", "forgotten"),
    Reason.WITHDRAWN: ("🟠", "withdrawn when a message was edited or deleted, or a fact unshared"),
    Reason.EDITED: ("🔸", "edited"),
    Reason.UNDONE: ("🔶", "undone"),
    Reason.SUPERSEDED: ("🔵", "superseded"),
    Reason.MERGED: ("🟣", "merged"),
    Reason.EXPIRED: ("🟡", "expired"),
    Reason.DECAYED: ("🟤", "decayed"),
    Reason.PRUNED: ("⚪", "pruned"),
    Reason.ERASED: ("⚫", "erased"),
    Reason.RESTORED: ("🟢", "restored"),
}


@command(
    "ledger",
    "See what left my memory, when and why",
    Option("what", "A reason such as forgotten, or: page 2"),
    actions=(read_ledger,),
)
async def ledger(call: Call) -> Reply:
    page, reason = take_page(call.text)
    if reason.isdecimal() and len(reason) < 9:
        page, reason = int(reason), ""
    if reason and reason not in list(Reason):
        raise Refused(f"Use /ledger with “page 2”, or with a reason: {listing(list(Reason))}.")
    return replace(await ledger_page(call, page, reason), replaces=False)


@button("ledger_page")
async def ledger_page(call: Call, page: int, reason: str) -> Reply:
    wanted = Reason(reason) if reason else None
    this = Page.nearest(page, (await read_ledger(call, wanted, skip=0, limit=0)).total)
    found = await read_ledger(call, wanted, skip=this.start, limit=PAGE)
    if not found.entries:
        return Reply(
            f"Nothing has been {reason} yet." if reason else "Nothing has left your memory yet.", replaces=True
        )
    lines = [_line(call, entry, found.readable) for entry in found.entries]
    lines += [
        *this.footer(f"/ledger {reason}".strip()),
        "`/undo NUMBER` restores anything that is not erased or pruned.",
    ]
    return Reply("\n".join(lines), await call.offer(*this.turners("ledger_page", reason=reason)), replaces=True)


@command("sleep", "Tidy your memories now, and reread your messages for facts that I missed", actions=(tidy_facts,))
async def sleep(call: Call) -> Reply:
    done = await tidy_facts(call)
    lines = ["I went through your facts and found nothing to tidy."]
    if done.merged or done.superseded:
        lines = [
            f"I merged {count(done.merged, 'duplicate')} and settled {count(done.superseded, 'contradiction')}. "
            "/ledger lists each change, and `/undo NUMBER` reverses it."
        ]
    if done.rereading:
        lines.append(f"I am now rereading {count(done.rereading, 'earlier message')} for facts that I missed.")
    return Reply("\n".join(lines))


def _line(call: Call, entry: Entry, readable: Mapping[RecordId, Record]) -> str:
    sign, what = SIGNS[entry.reason]
    if entry.type == "entity":
        subject = f"entity @{entry.record}"
    else:
        subject = f"{noun(entry.type)} {tag(entry.record)}" if entry.record else count(entry.amount, noun(entry.type))
        subject += (
            f" “{excerpt(readable[entry.record].text, EXCERPT)}”" if entry.record and entry.record in readable else ""
        )
        if entry.other and entry.reason in (Reason.SUPERSEDED, Reason.MERGED):
            what += f" {'by' if entry.reason is Reason.SUPERSEDED else 'into'} {tag(entry.other)},"
    who = "automatically" if entry.actor is None else "by you" if entry.actor == call.viewer.id else "by someone else"
    along = f", with {entry.followers} more that went with it" if entry.followers else ""
    return f"{sign} {moment(entry.at, call.viewer)}: {subject} {what} {who}{along}"
