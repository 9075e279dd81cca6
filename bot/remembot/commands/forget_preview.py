"""The wording of what a forget would take, did take, and leaves behind."""

from collections import Counter
from collections.abc import Sequence

from remembot.commands.call import Call
from remembot.wording import count, entry, escape, excerpt, listing, noun, tag
from remembot_memory.audience import may_forget
from remembot_memory.lifecycle.fallout import Fallout
from remembot_memory.records import Record, Role, State, Turn

MOST_LISTED = 10
MOST_LEFT_BEHIND = 3


async def what_goes(call: Call, going: Fallout) -> list[str]:
    # Every fact that would go is shown in words, since an earlier version is easily overlooked.
    listed = [*going.chosen, *(record for record in going.following if not isinstance(record, Turn))]
    listed = sorted((record for record in listed if record.state is not State.MERGED), key=_is_a_turn)
    shown = await call.view.forgetting.reachable([record.id for record in listed[:MOST_LISTED]])
    shown.sort(key=_is_a_turn)
    projects = {project.id: escape(project.name) for project in await call.view.projects.listed()}
    elsewhere = {id_: name for id_, name in projects.items() if id_ != call.viewer.project}
    lines = [
        entry(record, call.viewer) + (f" in **{elsewhere[record.project]}**" if record.project in elsewhere else "")
        for record in shown
    ]
    readable = {r.id for r in await call.view.forgetting.reachable([c.summary.id for c in going.cuts[:MOST_LISTED]])}
    lines += [
        f"“{excerpt(' '.join(cut.sentences))}” (from the summary {tag(cut.summary.id)})"
        for cut in going.cuts[: max(MOST_LISTED - len(shown), 2)]
        if cut.summary.id in readable
    ]
    lines += [
        f"“{excerpt(quote)}” (a quote behind {tag(fact)}, which stays; the quote cannot be restored)"
        for fact, quote in (await call.view.forgetting.quotes(going.selection))[:MOST_LEFT_BEHIND]
    ]
    lines += [f"In all: {total}."] if (total := tally(call, going)) else []
    inside = {record.project for record in (*going.records, *(cut.summary for cut in going.cuts))}
    if names := [f"**{name}**" for id_, name in elsewhere.items() if id_ in inside]:
        lines.append(f"That reaches into your project{'s' * (len(names) > 1)} {listing(names)}.")
    return lines


async def what_stays(call: Call, going: Fallout) -> list[str]:
    lines = []
    if staying := await call.view.forgetting.left_behind(going):
        more = f", and {len(staying) - MOST_LEFT_BEHIND:,} more" if len(staying) > MOST_LEFT_BEHIND else ""
        lines.append(f"**These have some of the same words, and stay** (/forget takes their numbers){more}:")
        lines += [entry(record, call.viewer) for record in staying[:MOST_LEFT_BEHIND]]
    if not call.viewer.alone:
        lines.append("Here I search only what this room may hear. Send it in private to search everything.")
    return lines


async def other_copies(call: Call) -> str:
    """What still holds words that were just erased."""
    theirs = "This app, and any AI provider that was sent it, keep their own copies."
    return f"{await call.services.still_in_backups()} {theirs}".strip()


def tally(call: Call, going: Fallout) -> str:
    counts = Counter(map(_noun, going.countable(call.viewer)))
    counts["summary sentence"] = sum(len(cut.sentences) for cut in going.cuts if may_forget(call.viewer, cut.summary))
    counts["quote"] = len(going.selection.quotes)
    return listing([count(number, name) for name, number in counts.items() if number])


def unrelated_answers(call: Call, going: Fallout) -> Sequence[Record]:
    return [record for record in going.countable(call.viewer) if record.id in going.unrelated]


def _noun(record: Record) -> str:
    return "answer" if isinstance(record, Turn) and record.role is Role.BOT else noun(record.type)


def _is_a_turn(record: Record) -> bool:
    return isinstance(record, Turn)
