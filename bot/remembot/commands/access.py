"""`/allow`, `/deny` and `/access`."""

from collections.abc import Sequence
from dataclasses import replace

from remembot.actions import access
from remembot.actions.targets import find_target
from remembot.channels import Named, Option, Reply
from remembot.commands.call import PAGE, Call, Page, button, command, take_page
from remembot.state.access import EVERYONE, AccessLevel, Rule
from remembot.state.buttons import Choice
from remembot.texts.language import _, ngettext
from remembot.texts.wording import excerpt
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase

WHO = Option(
    "who", Phrase("A mention or an id. Or reply to them. In a room: nothing for the room, or category, or server")
)
UNCHECKED = Phrase("I couldn't check that id, so make sure that it is right.")
HOW = Phrase(
    "`/allow` and `/deny` take a mention, a reply or an id. `/access WHO` explains, and `/access remove WHO` removes."
)


@command(
    "allow",
    Phrase("Operator: let a person, role or place in. Moderator: lift a deny"),
    WHO,
    Option("as", Phrase("Make them an operator too"), choices=("operator",)),
    actions=[find_target, access.allow, access.remove_rules, access.list_rules, access.explain_access],
)
async def allow(call: Call) -> Reply:
    if (target := await find_target(call, call.text, call.mentions, call.quote)) is None:
        return await listed(call, 1)
    as_operator = "as" in call.options
    if call.standing is not AccessLevel.OPERATOR and not as_operator:
        return await _removed(call, await access.remove_rules(call, target.id))
    rule = await access.allow(call, target, as_operator=as_operator)
    if rule.level is AccessLevel.OPERATOR and not as_operator:
        return Reply(_("{label} is an operator, and so is let in already.", label=_label(rule)))
    if rule.kind == "role":
        done = _("Whoever has {label} may talk to me now, in its server's open rooms.", label=_label(rule))
    elif rule.kind in ("room", "category", "server"):
        done = _("People may talk to me now in {label}.", label=_label(rule))
    elif as_operator:
        done = _("{label} may talk to me now, as an operator.", label=_label(rule))
    else:
        done = _("{label} may talk to me now.", label=_label(rule))
    lines = [done + _caveat(target)]
    lines += [await _line(call, each) for each in await access.list_rules(call) if each.place and each.id == rule.id]
    if (here := await access.explain_access(call, call.origin.account)).decision.closed and here.rule:
        lines.append(_("This room stays closed: {rule}.", rule=await _line(call, here.rule)))
    return Reply("\n".join(lines))


@command(
    "deny",
    Phrase("Operator: shut a person, role or place out. Moderator: a member"),
    WHO,
    actions=[find_target, access.deny, access.list_rules],
)
async def deny(call: Call) -> Reply:
    if (target := await find_target(call, call.text, call.mentions, call.quote)) is None:
        return await listed(call, 1)
    rule = await access.deny(call, target)
    if rule.kind in ("room", "category", "server"):
        done = _(
            "{label} is closed to everyone. Operators can still use commands there, and /allow reopens it.",
            label=_label(rule),
        )
    elif rule.place:
        done = _(
            "{label} is shut out of {place}. /allow takes that back.",
            label=_label(rule),
            place=await _place(call, rule.place),
        )
    else:
        done = _("{label} is shut out. `/access remove {id}` takes that back.", label=_label(rule), id=rule.id)
    suspended = _("Their notes and reminders there are suspended.") + " " if rule.kind == "person" else ""
    kept = _("Nothing was erased: people can still see, export and erase their own memory in private.")
    return Reply(f"{done}{_caveat(target)}\n{suspended}{kept}")


@command(
    "access",
    Phrase("Operator or moderator: list who is let in, or ask why someone is"),
    Option("who", Phrase("A mention or an id to explain. Or: remove WHO, page 2")),
    actions=[find_target, access.list_rules, access.explain_access, access.remove_rules, access.with_name],
)
async def access_(call: Call) -> Reply:
    page, others = take_page(call.text)
    if others in ("", "list") and (call.text or not call.quote):
        return await listed(call, page)
    verb, rest = call.split()
    words = (rest if verb == "remove" else call.text).strip("`")
    # A role or room that was deleted on its platform still has its rule.
    ruled = [rule for rule in await access.list_rules(call) if words in (rule.id, rule.id.partition(":")[2] or None)]
    if verb == "remove" and ruled:
        return await _removed(call, await access.remove_rules(call, ruled[0].id))
    if (target := await find_target(call, words, call.mentions, call.quote)) is None:
        raise Refused(Phrase("Say whose rule, as in /access remove telegram:7. /access lists the rules."))
    if verb == "remove":
        return await _removed(call, await access.remove_rules(call, target.id))
    if target.kind == "person" and target.id != EVERYONE:
        return Reply(await _explained(call, target))
    lines = [await _line(call, rule) for rule in await access.list_rules(call) if rule.id == target.id]
    return Reply("\n".join(lines) or _("There is no rule about {label}.", label=_label(target)))


async def listed(call: Call, number: int) -> Reply:
    if not (rules := await access.list_rules(call)):
        none = _("There are no rules here.") if call.origin.room else _("There are no rules yet, so nobody is let in.")
        return Reply(f"{none}\n{_(HOW)}")
    page = Page.nearest(number, len(rules))
    shown = dict(enumerate(rules[page.start : page.start + PAGE], page.start + 1))
    lines = [f"{at}) {await _line(call, rule)}" for at, rule in shown.items()]
    removing = [
        Choice(_("Remove {number}", number=at), "rule_remove", {"id": rule.id, "place": rule.place or EVERYONE})
        for at, rule in shown.items()
        if access.may_remove(call, rule)
    ]
    text = "\n".join(
        [ngettext("**{count:,} rule:**", "**{count:,} rules:**", len(rules)), *lines, *page.footer("/access"), _(HOW)]
    )
    return Reply(text, await call.offer(*removing, *page.turners("rules")))


@button("rules")
async def turn_page(call: Call, page: int) -> Reply:
    return replace(await listed(call, page), replaces=True)


@button("rule_remove")
async def remove(call: Call, id: str, place: str) -> Reply:
    return await _removed(call, await access.remove_rules(call, id, place))


async def _removed(call: Call, rules: Sequence[Rule]) -> Reply:
    lines = [_("Removed: {rule}.", rule=await _line(call, rule)) for rule in rules]
    if rules[0].place or rules[0].kind == "person":
        lines.append(await _explained(call, rules[0]))
    return Reply("\n".join(lines))


async def _explained(call: Call, who: Named | Rule) -> str:
    found = await access.explain_access(call, who.id)
    label = _label(who)
    if found.decision.may_chat:
        verdict = (
            _("{label} may talk to me here.", label=label)
            if call.origin.room
            else _("{label} may talk to me in private.", label=label)
        )
    else:
        verdict = (
            _("{label} is not let in here.", label=label)
            if call.origin.room
            else _("{label} is not let in in private.", label=label)
        )
    if found.rule:
        rule = await _line(call, found.rule)
        why = (
            _("The room is closed by this rule: {rule}.", rule=rule)
            if found.decision.closed
            else _("That follows from this rule: {rule}.", rule=rule)
        )
    else:
        why = _("No rule lets them in.")
    remarks = {
        _("They cannot read this room."): found.absent,
        _("I couldn't get their roles just now, so those are left out."): found.roles_unknown,
        _("Ask in a room to count its rules and their roles too."): call.origin.room is None,
    }
    opening = f"{verdict} {why}"
    return "\n".join([opening, *(remark for remark, applies in remarks.items() if applies)])


async def _line(call: Call, rule: Rule) -> str:
    label, level = _label(await access.with_name(call, rule)), _(rule.level)
    if rule.place:
        return _(
            "{label}: {level} in {place}, by a moderator",
            label=label,
            level=level,
            place=await _place(call, rule.place),
        )
    return (
        _("{label}: {level}, by `REMEMBOT_ALLOW`", label=label, level=level) if rule.configured else f"{label}: {level}"
    )


async def _place(call: Call, id_: str) -> str:
    if (room := call.origin.room) and id_ == room.server:
        return _("this server")
    if room and id_ == room.id and room.title:
        return excerpt(room.title)
    return _label(await access.with_name(call, Rule(id_, AccessLevel.STRANGER)))


def _label(named: Named | Rule) -> str:
    if named.id == EVERYONE:
        return _("Everyone else `*`")
    kind = f"{_(named.kind)} " if named.name and named.kind not in ("", "person") else ""
    return f"{kind}**{excerpt(named.name)}** `{named.id}`" if named.name else f"`{named.id}`"


def _caveat(target: Named) -> str:
    return " " + _(UNCHECKED) if not target.name and target.kind == "person" else ""
