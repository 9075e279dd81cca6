"""`/forget`, `/undo` and `/erase`, with their previews."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from remembot.actions import forgetting
from remembot.actions.action import nothing_erased_on_failure
from remembot.channels import Option, Reply
from remembot.commands.call import Call, as_id, button, command
from remembot.commands.transfer import undo_if_latest
from remembot.state.buttons import Choice
from remembot.texts import previews
from remembot.texts.language import _, listing, ngettext
from remembot.texts.wording import amounts, entry, escape, excerpt, headline, tag
from remembot_memory.records.audience import may_forget
from remembot_memory.records.errors import Refused
from remembot_memory.records.ledger import UNDO_PERIOD
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.types import Record, Role, Turn
from remembot_memory.view import ForgetPlan, Selection, Undone

MOST_LISTED = 10
MOST_LEFT_BEHIND = 3
EVERYTHING = ("everything", "all", "me", "*")


async def _what_goes(call: Call, going: ForgetPlan) -> list[str]:
    """The lines of a preview that list what would be forgotten."""
    details = await forgetting.plan_details(call, going, MOST_LISTED)
    shown, projects = details.records, {project.id: escape(project.name) for project in details.projects}
    elsewhere = {id_: name for id_, name in projects.items() if id_ != call.viewer.project}
    lines = [
        _("{entry} in **{project}**", entry=entry(record, call.viewer), project=elsewhere[record.project])
        if record.project in elsewhere
        else entry(record, call.viewer)
        for record in shown
    ]
    lines += [
        _("“{sentences}” (from the summary {id})", sentences=excerpt(" ".join(cut.sentences)), id=tag(cut.summary.id))
        for cut in going.cuts[: max(MOST_LISTED - len(shown), 2)]
        if cut.summary.id in details.summaries
    ]
    lines += [
        _(
            "“{quote}” (a quote behind {id}, which stays; the quote cannot be restored)",
            quote=excerpt(quote),
            id=tag(fact),
        )
        for fact, quote in details.quotes[:MOST_LEFT_BEHIND]
    ]
    lines += [_("In all: {total}.", total=total)] if (total := tally(call, going)) else []
    inside = {record.project for record in (*going.records, *(cut.summary for cut in going.cuts))}
    if names := [f"**{name}**" for id_, name in elsewhere.items() if id_ in inside]:
        lines.append(
            ngettext(
                "That reaches into your project {names}.",
                "That reaches into your projects {names}.",
                len(names),
                names=listing(names),
            )
        )
    return lines


async def _what_stays(call: Call, going: ForgetPlan) -> list[str]:
    """The lines that list similar records which are not forgotten."""
    lines = []
    if staying := await forgetting.left_behind(call, going):
        if (more := len(staying) - MOST_LEFT_BEHIND) > 0:
            lines.append(
                _(
                    "**These have some of the same words, and stay** (/forget takes their numbers), and {more:,} more:",
                    more=more,
                )
            )
        else:
            lines.append(_("**These have some of the same words, and stay** (/forget takes their numbers):"))
        lines += [entry(record, call.viewer) for record in staying[:MOST_LEFT_BEHIND]]
    if not call.viewer.alone:
        lines.append(_("Here I search only what this room may hear. Send it in private to search everything."))
    return lines


async def other_copies(call: Call) -> str:
    """What still holds words that were just erased."""
    theirs = _("This app, and any AI provider that was sent it, keep their own copies.")
    return f"{await forgetting.still_in_backups(call)} {theirs}".strip()


def tally(call: Call, going: ForgetPlan) -> str:
    """The plan's counts in words, such as "1 fact and 2 messages"."""
    counts = Counter(map(_counted_as, going.countable(call.viewer)))
    counts["summary sentence"] = sum(len(cut.sentences) for cut in going.cuts if may_forget(call.viewer, cut.summary))
    counts["quote"] = len(going.selection.quotes)
    return amounts(counts)


def _unrelated_answers(call: Call, going: ForgetPlan) -> Sequence[Record]:
    return [record for record in going.countable(call.viewer) if record.id in going.unrelated]


def _counted_as(record: Record) -> str:
    return "answer" if isinstance(record, Turn) and record.role is Role.BOT else record.type


@command(
    "forget",
    Phrase("Forget something. I show you what will go first"),
    Option("what", Phrase("Some words, or a memory's number. Leave it empty for the last thing you said")),
    Option("erase", Phrase("Erase it at once, with no undo"), choices=("now",)),
    Option("answers", Phrase("Keep the answers that share no word with it"), choices=("keep",)),
    actions=(forgetting.select_to_forget, forgetting.plan_forgetting, forgetting.hold_from_learning),
)
async def forget(call: Call) -> Reply:
    await call.services.buttons.drop_question(call.viewer.id)
    if call.text.lower() in EVERYTHING:
        raise Refused(Phrase("To erase everything I have about you, send /erase. It shows you what will go first."))
    erase_now = "erase" in call.options
    numbers = [as_id(word) for word in call.text.replace(",", " ").split()]
    ids = [] if None in numbers else [id_ for id_ in numbers if id_ is not None]
    selection, dropped = await forgetting.select_to_forget(call, call.text, ids, or_forgotten=erase_now)
    if selection:
        return await preview(call, replace(selection, keep_unrelated="answers" in call.options), erase_now=erase_now)
    if dropped:
        return Reply(_("That was never stored, and I have dropped it from this conversation."))
    nothing = _("I found nothing like that to forget. /recall and /memories show what I have, with numbers to use.")
    return Reply("\n".join([nothing, *await _projects_named(call), *await _what_stays(call, ForgetPlan(()))]))


async def preview(call: Call, selection: Selection, *, erase_now: bool = False) -> Reply:
    going = await forgetting.plan_forgetting(call, selection)
    waiting = sum(may_forget(call.viewer, record) for record in going.already)
    erase_now = erase_now or bool(selection.quotes and not (going.records or going.cuts))
    if not (going.records or going.cuts or selection.quotes or (erase_now and waiting)):
        raise Refused(Phrase("That is forgotten already. To erase it without waiting, send the same with erase:now."))
    await forgetting.hold_from_learning(call, [record.id for record in going.records if isinstance(record, Turn)])
    lines = [_("Nothing has those very words, so this is the closest match.")] if selection.guessed else []
    lines += [
        _("**This would be erased for good:**") if erase_now else _("**This would be forgotten:**"),
        *await _what_goes(call, going),
    ]
    if waiting and (going.records or going.cuts):
        lines.append(
            ngettext(
                "Erasing now also takes {count:,} thing that you had forgotten, and could still restore.",
                "Erasing now also takes {count:,} things that you had forgotten, and could still restore.",
                waiting,
            )
        )
    elif waiting:
        lines.append(
            ngettext(
                "{count:,} thing that you had forgotten, and could still restore.",
                "{count:,} things that you had forgotten, and could still restore.",
                waiting,
            )
        )
    exactly = asdict(going.as_shown(keep_unrelated=selection.keep_unrelated))
    erasing = Choice(_("Erase now"), "forget", exactly | {"erase_now": True}, danger=True)
    choices = [erasing] if erase_now else [Choice(_("Forget"), "forget", exactly), erasing]
    if (unrelated := len(_unrelated_answers(call, going))) and not selection.keep_unrelated:
        lines.append(
            ngettext(
                "That includes {count:,} answer with none of these words. I wrote such answers while knowing this, so "
                "they may hint at it. To keep them, use the button or add answers:keep.",
                "That includes {count:,} answers with none of these words. I wrote such answers while knowing this, "
                "so they may hint at it. To keep them, use the button or add answers:keep.",
                unrelated,
            )
        )
        keeping = asdict(going.as_shown(keep_unrelated=True)) | {"erase_now": erase_now}
        label = (
            ngettext("Erase, but keep {count:,} answer", "Erase, but keep {count:,} answers", unrelated)
            if erase_now
            else ngettext("Forget, but keep {count:,} answer", "Forget, but keep {count:,} answers", unrelated)
        )
        choices.append(Choice(label, "forget", keeping, danger=erase_now))
    lines += [*await _what_stays(call, going), *await _projects_named(call)]
    undo = (
        _("There is no undo.")
        if erase_now
        else ngettext("You can /undo it for {count} day.", "You can /undo it for {count} days.", UNDO_PERIOD.days)
    )
    return Reply("\n".join([*lines, _("Send /confirm to go ahead.") + " " + undo]), await call.ask(*choices))


@button("forget")
async def forget_confirmed(call: Call, erase_now: bool = False, **selection: Any) -> Reply:
    gone = await forgetting.forget_selection(call, Selection(**selection), erase_now=erase_now)
    what, stays = tally(call, gone), await _what_stays(call, gone)
    if erase_now:
        done = _(
            "Erased for good: {what}. {other_copies}",
            what=what or _("what you had forgotten"),
            other_copies=await other_copies(call),
        )
        return Reply("\n".join([done, *stays]), replaces=True)
    if not gone.forgotten:
        return Reply(_("That was forgotten already."), replaces=True)
    done = ngettext(
        "Forgotten: {what}. /undo brings it back for {count} day; then it is erased.",
        "Forgotten: {what}. /undo brings it back for {count} days; then it is erased.",
        UNDO_PERIOD.days,
        what=what,
    )
    undo = await call.offer(Choice(_("Undo"), "unforget", {"id": gone.forgotten[0]}))
    return Reply("\n".join([done, *stays]), undo, replaces=True)


@command(
    "undo",
    Phrase("Bring back what was last forgotten or replaced"),
    Option("id", Phrase("A number from /ledger")),
    actions=(forgetting.undo_last, forgetting.restore_record),
)
async def undo(call: Call) -> Reply:
    if not call.text and (import_undone := await undo_if_latest(call)):
        return import_undone
    if call.text:
        return _undone(await forgetting.restore_record(call, call.id("/undo 12")))
    return _undone(await forgetting.undo_last(call))


@button("unforget")
async def unforget(call: Call, id: int) -> Reply:
    return _undone(await forgetting.restore_record(call, id, with_all_forgotten_then=True))


@button("unlearn")
async def unlearn(call: Call, ids: list[int]) -> Reply:
    return _undone(await forgetting.undo_saving(call, ids))


async def _projects_named(call: Call) -> list[str]:
    return [
        _(
            "The name of your project **{name}** stays. /project rename or /project delete removes it.",
            name=escape(project.name),
        )
        for project in await forgetting.projects_named(call, call.text)
    ]


def _undone(undone: Undone) -> Reply:
    lines = [_("Those two are separate again.")] if undone.split else []
    lines += [_("Dropped {id}.", id=tag(record.id)) for record in undone.removed]
    lines += [_("Restored {memory}", memory=headline(record)) for record in undone.restored[:MOST_LISTED]]
    if more := undone.elsewhere + max(len(undone.restored) - MOST_LISTED, 0):
        lines.append(_("Restored {more} more that I don't list here.", more=more))
    return Reply("\n".join(lines) or _("Undone."))


@command("erase", Phrase("Erase everything I know about you"), actions=(forgetting.plan_erasing_everything,))
async def erase(call: Call) -> Reply:
    if call.text:
        await call.services.buttons.drop_question(call.viewer.id)
        raise Refused(
            Phrase(
                "/erase removes everything. To erase one thing, use /forget with its words or number, and erase:now."
            )
        )
    counts, accounts = await forgetting.plan_erasing_everything(call)
    with nothing_erased_on_failure():
        buttons = await call.ask(Choice(_("Erase everything"), "erase", {"accounts": accounts}, danger=True))
    return Reply(
        _(
            "{warning} There is no undo; /export gives you a copy first. Send /confirm to go ahead.",
            warning=previews.erasing_everything(counts, accounts),
        ),
        buttons,
    )


@button("erase")
async def erase_confirmed(call: Call, accounts: list[str] | None = None) -> Reply:
    """`accounts` are those that the preview covered. The first release's buttons have none."""
    await forgetting.erase_everything(call, accounts)
    elsewhere = await forgetting.still_in_backups(call)
    done = (
        _("Everything is erased from my memory. {elsewhere}", elsewhere=elsewhere)
        if elsewhere
        else _("Everything is erased.")
    )
    return Reply(
        _("{done} Messages in this app are the platform's copies: delete those here.", done=done), replaces=True
    )
