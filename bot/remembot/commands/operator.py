"""`/mode` and `/status`."""

from collections import Counter
from collections.abc import Mapping

from remembot.actions.rooms import room_settings
from remembot.actions.settings import set_mode
from remembot.actions.status import get_status, has_model
from remembot.channels import Option, Reply
from remembot.commands.call import Call, command
from remembot.commands.usage import of_limit
from remembot.settings.providers import Work
from remembot.texts.language import _, ngettext
from remembot.texts.wording import amount, escape
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import Refused
from remembot_memory.records.jobs import JobKind
from remembot_memory.records.phrase import Phrase

MODES = {
    Work.QUICK: Phrase("I answer at once, from what I recall"),
    Work.DEEP: Phrase(
        "I can search and update my memory before I answer, which is slower and uses more of your budget"
    ),
}
OTHER_JOBS = Phrase("other upkeep")
JOBS: dict[str, str] = {
    JobKind.EMBED: Phrase("making new memories searchable"),
    JobKind.EMBED_DOCUMENTS: Phrase("making documents searchable by meaning"),
    JobKind.DISTIL: Phrase("learning from conversations"),
    JobKind.CONSOLIDATE: Phrase("tidying facts"),
    JobKind.AGE: Phrase("removing what has expired"),
    JobKind.SCRUB: Phrase("clearing erased words from the disk"),
    "announce": Phrase("telling people what I learned"),
    "remind": Phrase("sending reminders"),
}
"""What each kind of job is called in chat. The keys leave out the channel that some kinds end in."""


@command(
    "mode",
    Phrase("Answer quickly, or look things up first"),
    Option("mode", Phrase("quick or deep"), choices=tuple(MODES)),
    actions=[set_mode, has_model],
)
async def mode(call: Call) -> Reply:
    if call.text and call.text.lower() not in MODES:
        raise Refused(Phrase("Send /mode quick or /mode deep."))
    if call.text:
        await set_mode(call, Work(call.text.lower()))
    here = await room_settings(call)
    chosen = Work(call.text.lower() or call.viewer.person.mode or here.mode or Work.QUICK)
    unused = "" if await has_model(call) else " " + _("No model is set up, so for now I work as a notebook.")
    ruled_out = (" " + _("This room allows only quick mode.")) * (chosen is Work.DEEP and here.deep is False)
    return Reply(_("Mode: **{mode}**. {meaning}.", mode=chosen, meaning=MODES[chosen]) + ruled_out + unused)


@command("status", Phrase("How much I remember, the model in use, and today's budget"), actions=[get_status])
async def status(call: Call) -> Reply:
    now = await get_status(call)
    counts = now.counts
    lines = [_("**Memory:** on")] * (call.viewer.person.consent is Consent.ON) + [
        _(
            "**Kept:** {messages} and {summaries}",
            messages=amount(counts["turn"], "turn"),
            summaries=amount(counts["summary"], "summary"),
        ),
        _("**Facts:** {facts:,}, and {skills}", facts=counts["fact"], skills=amount(counts["skill"], "skill")),
        _(
            "**Facts for every answer:** {hot_facts:,}, using {hot_tokens:,} of {hot_cache_tokens:,} tokens",
            hot_facts=now.hot_facts,
            hot_tokens=now.hot_tokens,
            hot_cache_tokens=call.services.settings.hot_cache_tokens,
        ),
        _("**Search:** {how}", how=_describe_search(call, now.searches_by_meaning)),
        _(
            "**Model:** {model} ({mode} mode)",
            model=escape(now.model or _("none just now, so I work as a notebook")),
            mode=now.mode,
        ),
        _("**Your budget today:** {used}", used=of_limit(now.usage)),
    ]
    lines += [
        _("**Everyone today, on {name}:** {used}", name=escape(name), used=of_limit(each))
        for name, each in now.provider_usage.items()
    ]
    if health := now.health:
        size = health.bytes / 2**20
        lines.append(
            ngettext(
                "**Database:** working, {size:,.1f} MB, {count:,} person",
                "**Database:** working, {size:,.1f} MB, {count:,} people",
                health.people,
                size=size,
            )
        )
        lines.append(_("**Work waiting:** {jobs}", jobs=describe_jobs(health.backlog)))
    return Reply("\n".join(lines))


def describe_jobs(backlog: Mapping[str, int]) -> str:
    waiting: Counter[str] = Counter()
    for kind, number in backlog.items():
        waiting[_(JOBS.get(kind.partition(":")[0], OTHER_JOBS))] += number
    return "; ".join(
        ngettext("{work} ({count:,} task)", "{work} ({count:,} tasks)", number, work=work)
        for work, number in waiting.items()
    ) or _("none")


def _describe_search(call: Call, by_meaning: bool) -> str:
    if by_meaning:
        return _("by meaning and by keywords")
    if call.services.settings.embedder == "none":
        return _("by keywords only, because my operator has turned search by meaning off")
    return _("by keywords only, because the model that compares meanings is not available. `remembot doctor` says why")
