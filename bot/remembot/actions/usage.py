"""What has been spent, and the operator's caps on it."""

from datetime import timedelta

from remembot.actions.action import Caller, Who, action
from remembot.channels import Named
from remembot.state.access import EVERYONE
from remembot.state.caps import Cap, Limits, Period
from remembot.state.spending import Usage
from remembot.state.usage import Report
from remembot_memory.records.errors import NotFound, Refused
from remembot_memory.records.phrase import Phrase

FOR_THE_OPERATOR = Phrase("Only the operator can see or change the caps. /usage shows yours.")


@action(Who.ANYONE_KNOWN)
async def get_usage(caller: Caller) -> list[Usage]:
    """The person's day and month, and those of each cap on the room or server that they are in."""
    found = await caller.services.spending.of_person(caller.viewer.id)
    admitted = caller.standing.admitted
    return [each for each in found if each.budget.holder.kind == "person" or (admitted and each.budget.limit)]


@action(Who.OPERATOR, private_only=True)
async def report_usage(caller: Caller, *, last_month: bool = False) -> Report:
    spending = caller.services.spending
    await spending.store_counted()
    today = spending.today()
    return await spending.usage.report(today, Period.MONTH.start(today) - timedelta(days=1) if last_month else today)


@action(Who.OPERATOR, private_only=True)
async def get_provider_usage(caller: Caller) -> list[Usage]:
    return await caller.services.router.provider_usage()


@action(Who.OPERATOR, private_only=True)
async def list_caps(caller: Caller) -> tuple[Limits, list[Cap]]:
    """Each person's limits from the settings, and the caps."""
    caps = caller.services.spending.caps
    return caps.default, await caps.listed()


@action(Who.OPERATOR, writes=True, safe_to_repeat=True, refusal=FOR_THE_OPERATOR)
async def set_cap(caller: Caller, on: Named, limits: Limits) -> Cap:
    spending = caller.services.spending
    if on.id == EVERYONE:
        raise Refused(Phrase("Everyone's cap is in my settings: person_daily_tokens and person_monthly_tokens."))
    if on.kind == "category":
        raise Refused(Phrase("A category cannot have a cap. Cap its rooms, or the server."))
    return await spending.caps.set(on if on.name else await spending.usage.identify(on.id), limits)


@action(Who.OPERATOR, writes=True, safe_to_repeat=True, refusal=FOR_THE_OPERATOR)
async def remove_cap(caller: Caller, id_: str) -> Cap:
    if (cap := await caller.services.spending.caps.remove(id_)) is None:
        raise NotFound(Phrase("{id} has no cap. /cap lists those that do.", id=id_))
    return cap
