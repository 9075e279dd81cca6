"""`/usage`: a person's own tokens and, for an operator, everyone's, with what they cost."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from remembot.actions.usage import get_provider_usage, get_usage, report_usage
from remembot.channels import Option, Reply
from remembot.commands.call import PAGE, Call, Page, command, take_page
from remembot.settings.schema import Settings
from remembot.state.access import AccessLevel
from remembot.state.caps import Period
from remembot.state.spending import Usage
from remembot.state.usage import Line, Purpose, Report, Tokens
from remembot.texts.language import _
from remembot.texts.wording import escape, excerpt
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase

IN_THE_OVERVIEW = 3
LONGEST_NAME = 40
LISTS = {
    "accounts": Phrase("By account"),
    "rooms": Phrase("By room"),
    "models": Phrase("By model"),
    "work": Phrase("By kind of work"),
}
TODAY, LAST_MONTH = "today", "last month"
PURPOSES: dict[str, str] = {
    Purpose.QUICK: Phrase("Quick answers"),
    Purpose.DEEP: Phrase("Deep answers"),
    Purpose.LEARNING: Phrase("Learning"),
    Purpose.PICTURES: Phrase("Pictures"),
    Purpose.TRANSCRIPTION: Phrase("Transcription"),
    Purpose.EMBEDDINGS: Phrase("Embeddings"),
}
PERIODS = {Period.DAY: Phrase("today"), Period.MONTH: Phrase("this month")}
HOLDERS = {
    "person": Phrase("You"),
    "room": Phrase("Everyone in this room"),
    "server": Phrase("Everyone in this server"),
}


@command(
    "usage",
    Phrase("How many tokens you have used, and your caps"),
    Option("list", Phrase("Operator: accounts, rooms, models or work. Add: today, or: last month")),
    actions=[get_usage, report_usage, get_provider_usage],
)
async def usage(call: Call) -> Reply:
    if not call.text and not (call.standing is AccessLevel.OPERATOR and call.viewer.alone):
        return Reply("\n".join(await _own(call)))
    page, words = take_page(call.text)
    which = next((name for name in LISTS if words.partition(" ")[0] in (name, name.removesuffix("s"))), "")
    when = words.partition(" ")[2] if which else words
    if when not in ("", TODAY, LAST_MONTH):
        raise Refused(
            Phrase("Send /usage. An operator can add accounts, rooms, models or work, then today or last month.")
        )
    return await (_list(call, which, when, page) if which else _overview(call, when))


async def _list(call: Call, which: str, when: str, page: int) -> Reply:
    found = _ranked(await report_usage(call, last_month=when == LAST_MONTH), which, when)
    at = Page.nearest(page, len(found))
    lines = [_("**{title}**, in tokens", title=LISTS[which])]
    lines += [_line(call, which, line, when) for line in found[at.start : at.start + PAGE]] or [_("Nothing was used.")]
    lines += at.footer(f"/usage {which} {when}".strip())
    return Reply("\n".join(lines))


def of_limit(usage: Usage) -> str:
    limit = usage.budget.limit
    return (
        _("{spent:,} of {limit:,} tokens", spent=usage.spent, limit=limit)
        if limit
        else _("{spent:,} tokens, with no limit", spent=usage.spent)
    )


async def _own(call: Call) -> list[str]:
    lines = []
    for each in await get_usage(call):
        budget, rule = each.budget, each.budget.rule
        whose = _(HOLDERS[budget.holder.kind])
        why = " " + _("(set for the role {name})", name=escape(rule.name)) if rule and rule.kind == "role" else ""
        lines.append(f"**{whose}, {_(PERIODS[budget.period])}:** {of_limit(each)}{why}")
    return [*lines, _("A day renews at midnight UTC, and a month on the 1st.")]


async def _overview(call: Call, when: str) -> Reply:
    report = await report_usage(call, last_month=when == LAST_MONTH)
    lines = [] if when == LAST_MONTH else [*await _own(call), ""]
    lines.append(_("**Everyone, in tokens:** {amounts}", amounts=_amounts(call.services.settings, report.total, when)))
    for each in [] if when == LAST_MONTH else await get_provider_usage(call):
        if (budget := each.budget).limit:
            lines.append(
                "• "
                + _(
                    "Budget of {id}, {period}: {used}",
                    id=escape(str(budget.holder.id)),
                    period=PERIODS[budget.period],
                    used=of_limit(each),
                )
            )
    for which, title in LISTS.items():
        found = _ranked(report, which, when)
        lines += [f"**{_(title)}**"] * bool(found) + [
            _line(call, which, line, when) for line in found[:IN_THE_OVERVIEW]
        ]
        if more := len(found[IN_THE_OVERVIEW:]):
            command_ = f"/usage {which} {when}".strip()
            lines.append(_("`{command}` shows {more:,} more.", command=command_, more=more))
    return Reply("\n".join(lines))


def _ranked(report: Report, which: str, when: str) -> list[Line]:
    """The lines that have any tokens, most first."""

    def size(line: Line) -> int:
        return _total(line.today if when == TODAY else line.month)

    lists = {"accounts": report.accounts, "rooms": report.rooms, "models": report.models, "work": report.purposes}
    return sorted((line for line in lists[which] if size(line) > 0), key=lambda line: (-size(line), line.id))


def _line(call: Call, which: str, line: Line, when: str) -> str:
    if which == "work":
        label = _(PURPOSES[line.id])
    elif which == "models":
        label = escape(line.id)
    elif line.id:
        label = f"{excerpt(line.name, LONGEST_NAME)} `{line.id}`".strip()
    else:
        label = _("Erased accounts, and work for nobody") if which == "accounts" else _("Private chats and upkeep")
    return f"• {label}: {_amounts(call.services.settings, line, when)}"


def _amounts(settings: Settings, line: Line, when: str) -> str:
    shown: Sequence[tuple[str, Mapping[str, Tokens]]]
    if when == LAST_MONTH:
        shown = [(Phrase("{tokens:,} last month"), line.month)]
    else:
        shown = [(Phrase("{tokens:,} today"), line.today), (Phrase("{tokens:,} this month"), line.month)]
    return ", ".join(_(wording, tokens=_total(by_model)) + _cost(settings, by_model) for wording, by_model in shown)


def _total(by_model: Mapping[str, Tokens]) -> int:
    return sum(tokens.total for tokens in by_model.values())


def _cost(settings: Settings, by_model: Mapping[str, Tokens]) -> str:
    """The cost in brackets, if any price is set. Tokens without a price are named, so that none passes for free."""
    if not settings.prices or not (total := _total(by_model)):
        return ""
    money, unpriced = Decimal(), 0
    for model, tokens in by_model.items():
        if (price := settings.prices.get(model)) is None:
            unpriced += tokens.total
        else:
            money += (tokens.input * price.input + tokens.output * (price.output or 0)) / 1_000_000
            unpriced += tokens.output if price.output is None else 0
    if unpriced == total:
        return " " + _("(no price)")
    currency = escape(settings.currency)
    cost = (
        _("under 0.01 {currency}", currency=currency)
        if 0 < money < Decimal("0.01")
        else _("{money:,.2f} {currency}", money=money, currency=currency)
    )
    return (
        " " + _("({cost}, plus {unpriced:,} with no price)", cost=cost, unpriced=unpriced) if unpriced else f" ({cost})"
    )
