"""Who may talk to the bot: the operator's rules, and the members whom moderators deny."""

from contextlib import suppress
from dataclasses import dataclass, replace

from remembot.actions.action import Caller, NotAllowed, Who, action
from remembot.actions.targets import look_up
from remembot.channels import CannotDeliver, Named, Origin, Room
from remembot.state.access import EVERYONE, AccessLevel, Decision, Rule, moderators_keys, places_of
from remembot_memory.records.audience import channel_of
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase


@dataclass(frozen=True, slots=True)
class Explanation:
    decision: Decision
    rule: Rule | None
    absent: bool = False
    """Whether the platform says that the person cannot read this room."""
    roles_unknown: bool = False


@action(Who.MODERATOR)
async def list_rules(caller: Caller) -> list[Rule]:
    """Every rule for an operator. A moderator gets those of their own server or group."""
    rules = list((await caller.services.access.rules()).values())
    if (room := caller.origin.room) and not _is_operator(caller):
        here = {*places_of(caller.origin), *caller.origin.roles}
        rules = [rule for rule in rules if rule.server == room.places[-1] or (rule.place or rule.id) in here]
    return sorted(rules, key=lambda rule: (rule.level is not AccessLevel.OPERATOR, rule.level, rule.name.casefold()))


@action(Who.MODERATOR)
async def with_name(caller: Caller, rule: Rule) -> Rule:
    """Ask the platform for the name of a rule that has none, such as one from the settings."""
    if not rule.name:
        with suppress(Refused):
            found = await look_up(caller, rule.id)
            return replace(rule, name=found.name, kind=_kind(found))
    return rule


@action(Who.MODERATOR)
async def explain_access(caller: Caller, account: str) -> Explanation:
    """Say which rule decides about an account, in the caller's place."""
    services, here = caller.services, caller.origin
    origin, absent, roles_unknown = Origin(account=account, room=here.room, category=here.category), False, False
    try:
        member = await services.outbox.member(origin)
        origin, absent = member or origin, member is None
    except CannotDeliver:
        roles_unknown = bool(here.room and here.room.server)
    decision = await services.access.decision(origin)
    return Explanation(decision, (await services.access.rules()).get(decision.rule or ""), absent, roles_unknown)


@action(Who.OPERATOR, writes=True, safe_to_repeat=True)
async def allow(caller: Caller, target: Named, *, as_operator: bool = False) -> Rule:
    """Let a person, role or place in, and lift moderators' denials of that person here. An operator stays one."""
    access = caller.services.access
    rules = await access.rules()
    if not as_operator and (before := rules.get(target.id)) and before.level is AccessLevel.OPERATOR:
        return before
    if as_operator and not await access.has_memory(target.id):
        raise Refused(
            Phrase("An operator must be a person who has talked to me. /allow them first, and let them say hello.")
        )
    await access.add(rule := _rule(caller, target, AccessLevel.OPERATOR if as_operator else AccessLevel.ALLOWED))
    here = moderators_keys(target.id, caller.origin.room)
    for denial in rules.values():
        if denial.place and denial.id == target.id and (as_operator or denial.key in here):
            await access.remove(denial)
    return rule


@action(Who.MODERATOR, writes=True, safe_to_repeat=True)
async def deny(caller: Caller, target: Named) -> Rule:
    """Shut a person, role or place out. A moderator can deny only a member, and only where they moderate."""
    if target.id == caller.origin.account:
        raise Refused(Phrase("That is you. Another operator, or terminal chat, can deny you."))
    rule = _rule(caller, target, AccessLevel.DENIED)
    if (room := caller.origin.room) and not _is_operator(caller):
        await _check_is_a_member(caller, target)
        rule = replace(rule, place=_moderated_places(caller, room)[-1], server=room.places[-1])
    await caller.services.access.add(rule)
    return rule


@action(Who.MODERATOR, writes=True, safe_to_repeat=True)
async def remove_rules(caller: Caller, id_: str, place: str | None = None) -> list[Rule]:
    """Remove the rules about an id that the caller may remove, or only the one for `place`, and return them."""
    rules = [rule for rule in await list_rules(caller) if rule.id == id_ and place in (None, rule.place or EVERYONE)]
    if not (going := [rule for rule in rules if may_remove(caller, rule)]):
        raise Refused(_why_not_removed(caller, rules))
    for rule in going:
        await caller.services.access.remove(rule)
    return going


def may_remove(caller: Caller, rule: Rule) -> bool:
    if (room := caller.origin.room) and not _is_operator(caller):
        in_their_server = caller.origin.server_admin and rule.server == room.server
        return rule.place is not None and (in_their_server or rule.place in _moderated_places(caller, room))
    return not rule.configured and rule.key != caller.origin.account


def _why_not_removed(caller: Caller, rules: list[Rule]) -> str:
    if not _is_operator(caller):
        if any(rule.place for rule in rules):
            return Phrase(
                "They were denied beyond the room that you moderate. A moderator of the whole server can lift that."
            )
        return Phrase("No moderator has denied them here. Only the operator can let people in, or change other rules.")
    if not rules:
        return Phrase("There is no rule about that. /access lists the rules.")
    if rules[0].configured:
        return Phrase(
            "That rule comes from REMEMBOT_ALLOW. Take it out there and restart me, or overrule it with /deny."
        )
    return Phrase("That is your own rule. Another operator, or terminal chat, can remove it.")


async def _check_is_a_member(caller: Caller, target: Named) -> None:
    origin, services = caller.origin, caller.services
    if target.kind != "person" or channel_of(target.id) != origin.channel or target.id in places_of(origin):
        raise NotAllowed(Phrase("A moderator can deny only a member: mention them, or reply to their message."))
    if target.id in await services.access.operators():
        raise NotAllowed(Phrase("That is an operator, whom a moderator cannot deny."))
    with suppress(CannotDeliver):
        member = await services.outbox.member(Origin(account=target.id, room=origin.room))
        if member and member.admin and (member.server_admin or not origin.server_admin):
            raise NotAllowed(Phrase("They moderate here too, so only the operator can deny them."))


def _moderated_places(caller: Caller, room: Room) -> list[str]:
    """Narrowest first. Managing one channel's messages gives no say over the rest of its server."""
    return [place for place in room.places if place != room.server or caller.origin.server_admin]


def _rule(caller: Caller, target: Named, level: AccessLevel) -> Rule:
    room = caller.origin.room
    server = room.places[-1] if room and target.kind != "person" else None
    return Rule(target.id, level, name=target.name, kind=_kind(target), server=server)


def _kind(target: Named) -> str:
    return target.kind if target.name and target.id != EVERYONE else ""


def _is_operator(caller: Caller) -> bool:
    return caller.standing is AccessLevel.OPERATOR
