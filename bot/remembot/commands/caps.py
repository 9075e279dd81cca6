"""The operator's `/cap` and `/uncap`."""

import re
from decimal import Decimal

from remembot.actions.action import NotAllowed
from remembot.actions.targets import find_target
from remembot.actions.usage import FOR_THE_OPERATOR, list_caps, remove_cap, set_cap
from remembot.channels import Named, Option, Reply
from remembot.commands.call import PAGE, Call, Page, command, take_page
from remembot.state.access import AccessLevel
from remembot.state.caps import UNLIMITED, Cap, Limits, Period
from remembot.texts.language import _, listing
from remembot.texts.wording import escape
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase

WHO = Option("who", Phrase("A person, role or room: a mention, a reply or an id. Or write: here, or: server"))
HOW = "/cap WHO daily:50k monthly:1m"
_AMOUNT = re.compile(r"([0-9]{1,12}|[0-9]{1,3}(?:,[0-9]{3}){1,3})|([0-9]{1,6}(?:\.[0-9]{1,3})?)([km])")
_SHARED_BY = {
    "role": Phrase("{label}: {limits} for each member"),
    "room": Phrase("{label}: {limits} for everyone there together"),
    "server": Phrase("{label}: {limits} for everyone there together"),
}
_LIMITED = {Period.DAY: Phrase("{limit:,} tokens a day"), Period.MONTH: Phrase("{limit:,} tokens a month")}
_UNLIMITED = {Period.DAY: Phrase("unlimited tokens a day"), Period.MONTH: Phrase("unlimited tokens a month")}


@command(
    "cap",
    Phrase("Operator: cap the tokens of a person, role, room or server"),
    WHO,
    Option("daily", Phrase("Tokens a day, such as 50k. Or: unlimited, or: default")),
    Option("monthly", Phrase("Tokens a month, such as 1m. Or: unlimited, or: default")),
    actions=[set_cap, list_caps, find_target],
)
async def cap(call: Call) -> Reply:
    _only_for_operators(call)
    if not (limits := {period: _tokens(call.options[period]) for period in Period if period in call.options}):
        page, words = take_page(call.text)
        if words or call.quote:
            raise Refused(Phrase("Say how many tokens, as in {how}. /cap alone lists the caps.", how=HOW))
        return await _listed(call, page)
    now = await set_cap(call, await _target(call), limits)
    unknown = "" if now.on.name or now.on.kind != "person" else " " + _("I know no name for that id, so check it.")
    return Reply(f"{_describe(now)}.{unknown}")


@command("uncap", Phrase("Operator: remove a cap"), WHO, actions=[remove_cap, list_caps, find_target])
async def uncap(call: Call) -> Reply:
    _only_for_operators(call)
    # The platform no longer knows a role or room that was deleted, though its cap is still listed.
    typed = call.text.strip("`")
    ids = {typed, f"{call.origin.channel}:{typed}"}
    listed = [each.on for each in (await list_caps(call))[1] if each.on.id in ids] if call.viewer.alone else []
    removed = await remove_cap(call, (listed[0] if listed else await _target(call)).id)
    return Reply(_("{label} no longer has a cap of its own.", label=_label(removed.on)))


def _only_for_operators(call: Call) -> None:
    """The actions check this too, but only after advice on typing that nobody else could use."""
    if call.standing is not AccessLevel.OPERATOR:
        raise NotAllowed(FOR_THE_OPERATOR)


async def _target(call: Call) -> Named:
    # With no words it would be this room, which is too easily capped by mistake.
    if (call.text or call.quote) and (found := await find_target(call, call.text, call.mentions, call.quote)):
        return found
    raise Refused(Phrase("Say whose cap: a mention, a reply or an id or, in a room, here or server."))


def _tokens(typed: str) -> int | None:
    if (typed := typed.lower()) in ("unlimited", "default"):
        return UNLIMITED if typed == "unlimited" else None
    if (found := _AMOUNT.fullmatch(typed)) is None:
        raise Refused(Phrase("Give a number of tokens, such as 50000, 50k or 1.5m, or write unlimited or default."))
    whole, number, unit = found.groups()
    if tokens := int(whole.replace(",", "") if whole else Decimal(number) * (1_000 if unit == "k" else 1_000_000)):
        return tokens
    raise Refused(Phrase("A cap cannot be 0. To lift it, write unlimited. To shut someone out, use /deny."))


async def _listed(call: Call, page: int) -> Reply:
    default, caps = await list_caps(call)
    at = Page.nearest(page, len(caps))
    lines = [_("Each person, by default: {limits}", limits=_limits(default))]
    lines += [f"• {_describe(each)}" for each in caps[at.start : at.start + PAGE]]
    return Reply(
        "\n".join([*lines, *at.footer("/cap"), _("`{how}` sets a cap, and `/uncap WHO` removes it.", how=HOW)])
    )


def _describe(cap: Cap) -> str:
    if not (limits := _limits(cap.limits)):
        return _("{label} has no cap of its own", label=_label(cap.on))
    if cap.on.kind in _SHARED_BY:
        return _(_SHARED_BY[cap.on.kind], label=_label(cap.on), limits=limits)
    return f"{_label(cap.on)}: {limits}"


def _label(named: Named) -> str:
    kind = "" if named.kind == "person" else f" ({_(named.kind)})"
    return f"{escape(named.name)} `{named.id}`{kind}".strip()


def _limits(limits: Limits) -> str:
    chosen = {period: limit for period, limit in limits.items() if limit is not None}
    return listing(
        [_(_LIMITED[period], limit=limit) if limit else _(_UNLIMITED[period]) for period, limit in chosen.items()]
    )
