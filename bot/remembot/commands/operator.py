"""Modes, status, and the operator's door."""

import re
from collections import Counter
from collections.abc import Mapping

from remembot.channels import Option, Reply
from remembot.commands.call import Call, command
from remembot.models.router import Usage
from remembot.settings.providers import Work
from remembot.state.access import EVERYONE, AccessLevel
from remembot.texts.wording import count, escape
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import Refused
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.queries import Search

WHO = Option("who", "An id such as telegram:7. In a room, leave it empty for the room, or write: server")
MODES = {
    Work.QUICK: "I answer at once, from what I recall",
    Work.DEEP: "I can search and update my memory before I answer, which is slower and uses more of your budget",
}
JOBS: dict[str, str] = {
    JobKind.EMBED: "making new memories searchable",
    JobKind.DISTIL: "learning from conversations",
    JobKind.CONSOLIDATE: "tidying facts",
    JobKind.AGE: "removing what has expired",
    JobKind.SCRUB: "clearing erased words from the disk",
    "announce": "telling people what I learned",
    "remind": "sending reminders",
}
"""By kind, without the channel that some kinds end in."""
_ID = re.compile(r"[a-z][a-z0-9_]*:[\w/.-]+")


@command("mode", "Answer quickly, or look things up first", Option("mode", "quick or deep", choices=tuple(MODES)))
async def mode(call: Call) -> Reply:
    if call.text and call.text.lower() not in MODES:
        raise Refused("Send /mode quick or /mode deep.")
    if call.text:
        await call.view.profile.set_mode(call.text.lower())
    chosen = Work(call.text.lower() or call.viewer.person.mode or Work.QUICK)
    unused = "" if call.services.router.configured else " No model is set up, so for now I work as a notebook."
    return Reply(f"Mode: **{chosen}**. {MODES[chosen]}.{unused}")


@command("status", "How much I remember, the model in use, and today's budget")
async def status(call: Call) -> Reply:
    counts, hot = await call.view.forgetting.counts(), await call.view.facts.hot()
    routing = await call.services.router.status(call.viewer.id)
    work = Work(call.viewer.person.mode or Work.QUICK)
    lines = ["**Memory:** on"] * (call.viewer.person.consent is Consent.ON) + [
        f"**Kept:** {count(counts['turn'], 'message')} and {count(counts['summary'], 'conversation summary')}",
        f"**Facts:** {counts['fact']:,}, and {count(counts['skill'], 'skill')}",
        f"**Facts for every answer:** {len(hot.facts):,}, using {hot.tokens:,} of "
        f"{call.services.settings.hot_cache_tokens:,} tokens",
        f"**Search:** {await _searching(call)}",
        f"**Model:** {escape(routing.models[work] or 'none just now, so I work as a notebook')} ({work} mode)",
        f"**Your budget today:** {_spent(routing.person)}",
    ]
    if call.standing is AccessLevel.OPERATOR:
        health = await call.services.health()
        lines += [
            f"**Everyone today, on {escape(name)}:** {_spent(usage)}" for name, usage in routing.providers.items()
        ]
        lines.append(f"**Database:** working, {health.bytes / 2**20:,.1f} MB, {count(health.people, 'person')}")
        lines.append(f"**Work waiting:** {describe_jobs(health.backlog)}")
    return Reply("\n".join(lines))


def describe_jobs(backlog: Mapping[str, int]) -> str:
    waiting: Counter[str] = Counter()
    for kind, number in backlog.items():
        waiting[JOBS.get(kind.partition(":")[0], "other upkeep")] += number
    return "; ".join(f"{work} ({count(number, 'task')})" for work, number in waiting.items()) or "none"


async def _searching(call: Call) -> str:
    if (await call.view.search(Search(text="where do I live?"))).by_meaning:
        return "by meaning and by keywords"
    if call.services.settings.embedder == "none":
        return "by keywords only, because my operator has turned search by meaning off"
    return "by keywords only, because the model that compares meanings is not available. `remembot doctor` says why"


@command(
    "allow",
    "Operator: let an account, room or server in",
    WHO,
    Option("as", "Make them an operator too", choices=("operator",)),
)
async def allow(call: Call) -> Reply:
    if (id_ := _subject(call)) is None:
        return await _grants(call)
    if "as" not in call.options and id_ in await call.services.access.operators():
        return Reply(f"`{id_}` is an operator, and so is let in already.")
    if "as" in call.options and not await call.services.access.has_memory(id_):
        raise Refused("An operator must be a person who has talked to me. /allow them first, and let them say hello.")
    await call.services.access.grant(id_, AccessLevel.OPERATOR if "as" in call.options else AccessLevel.ALLOWED)
    return Reply(f"`{id_}` may talk to me now{', as an operator' if 'as' in call.options else ''}.")


@command("deny", "Operator: shut an account, room or server out", WHO)
async def deny(call: Call) -> Reply:
    if (id_ := _subject(call)) is None:
        return await _grants(call)
    if id_ == call.origin.account:
        raise Refused("That is you. Another operator, or terminal chat, can deny you.")
    await call.services.access.grant(id_, AccessLevel.DENIED)
    return Reply(
        f"`{id_}` is shut out. Nothing was erased: people can still see, export and erase their own memory in private."
    )


def _subject(call: Call) -> str | None:
    if call.standing is not AccessLevel.OPERATOR:
        raise Refused("Only the operator can do that.")
    room, text = call.origin.room, call.text.strip("`")
    if text.lower() in ("", "here", "room"):
        return room.id if room else None
    if text.lower() == "server" and room and room.server:
        return room.server
    if re.fullmatch(r"-?[0-9]+", text) and not call.services.outbox.channel(call.origin).local:
        return f"{call.origin.channel}:{text}"
    if text == EVERYONE or _ID.fullmatch(text):
        return text
    raise Refused(
        "I need an id such as telegram:7 or discord:200, not a name. I tell people theirs when they first write to me."
    )


async def _grants(call: Call) -> Reply:
    lines = [f"`{id_}`: {standing}" for id_, standing in (await call.services.access.listed()).items()]
    return Reply(
        "\n".join([*(lines or ["Nobody is let in yet."]), "Use `/allow ID` or `/deny ID`, or send either in a room."])
    )


def _spent(usage: Usage) -> str:
    return f"{usage.spent:,} of {usage.limit:,} tokens" if usage.limit else f"{usage.spent:,} tokens, with no limit"
