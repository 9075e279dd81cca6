"""Charging each call to a provider, and saying which budget is used up."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from time import monotonic

from remembot.models.answer import AnswerReader
from remembot.models.errors import BILLED, Failure, UnavailableReason
from remembot.monitoring.metrics import MODEL_CALLS, TOKENS
from remembot.settings.providers import Provider, Work
from remembot.state.caps import Budget, Period
from remembot.state.spending import OverBudget, Spending
from remembot.state.usage import Purpose, Tokens
from remembot_memory.records.payer import current_payer
from remembot_memory.records.phrase import Phrase

log = logging.getLogger(__name__)

BACKGROUND_WAITS_AT = 0.8
_PURPOSES = {Work.QUICK: Purpose.QUICK, Work.DEEP: Purpose.DEEP, Work.BACKGROUND: Purpose.LEARNING}
_REASONS = {
    ("person", Period.DAY): UnavailableReason.PERSON_BUDGET,
    ("person", Period.MONTH): UnavailableReason.PERSON_MONTHLY_BUDGET,
    ("room", Period.DAY): UnavailableReason.ROOM_BUDGET,
    ("room", Period.MONTH): UnavailableReason.ROOM_MONTHLY_BUDGET,
    ("server", Period.DAY): UnavailableReason.SERVER_BUDGET,
    ("server", Period.MONTH): UnavailableReason.SERVER_MONTHLY_BUDGET,
    ("provider", Period.DAY): UnavailableReason.PROVIDER_BUDGET,
    ("provider", Period.MONTH): UnavailableReason.PROVIDER_MONTHLY_BUDGET,
}


class Meter:
    def __init__(
        self, spending: Spending, providers: Mapping[str, Provider], alert: Callable[[str], Awaitable[None]]
    ) -> None:
        self._spending = spending
        self._providers = providers
        self._alert = alert
        self._reported: set[Budget] = set()
        """Saves a transaction for each further message that is turned away today."""

    @asynccontextmanager
    async def chat(self, provider: Provider, model: str, share: float, answer: AnswerReader) -> AsyncIterator[None]:
        """Reserve the most that a call can cost, and afterwards charge what it did. Raises OverBudget."""
        request, most = answer.request, answer.estimated_input + answer.max_tokens
        purpose = Purpose.PICTURES if request.has_pictures else _PURPOSES[request.work]
        reservation = await self._spending.reserve(request.person, provider, model, purpose, most, share)
        billed, started = True, monotonic()
        try:
            yield
            MODEL_CALLS.labels(provider.name, "ok").observe(monotonic() - started)
            TOKENS.labels(provider.name).inc(answer.input_tokens + answer.output_tokens)
        except Failure as failure:
            MODEL_CALLS.labels(provider.name, failure.kind.name.lower()).observe(monotonic() - started)
            billed = failure.kind in BILLED or answer.output_tokens > 0
            raise
        finally:
            used = Tokens(answer.input_tokens, answer.output_tokens) if billed else Tokens()
            await self._spending.settle(reservation, used)

    async def may_embed(self, provider: Provider, tokens: int) -> bool:
        """Whether the provider's budgets have room. Background work leaves the last part of each to answers."""
        payer = current_payer()
        share = BACKGROUND_WAITS_AT if payer.background else 1
        for each in await self._spending.of_providers([provider]):
            if not each.budget.allows(each.spent + tokens, share):
                if share == 1:
                    await self.report(OverBudget(each.budget, payer))
                return False
        return True

    def embedded(self, provider: Provider, tokens: int) -> None:
        TOKENS.labels(provider.name).inc(tokens)
        self._spending.count(provider, provider.model, Purpose.EMBEDDINGS, tokens)

    async def report(self, over: OverBudget) -> UnavailableReason:
        """Tell the operators, once for each budget and period, and return what to tell the person."""
        budget, holder = over.budget, over.budget.holder
        if budget not in self._reported:
            self._reported = {budget, *(other for other in self._reported if other.today >= budget.today)}
            try:
                if await self._spending.is_first_to_reach(budget):
                    # A person goes by their number here, because an erasure does not reach the log.
                    log.warning("The %s budget of %s %s is used up.", budget.period, holder.kind, holder.id)
                    await self._alert(await self._news(over))
            except Exception as error:
                log.warning("The operator could not be told: %s", type(error).__name__)
        return _REASONS[holder.kind, budget.period]

    async def _news(self, over: OverBudget) -> str:
        budget, period, rule = over.budget, over.budget.period, over.budget.rule
        if budget.holder.kind == "provider":
            who = self._providers[str(budget.holder.id)].server.label
            fix = Phrase("raise {period}_tokens", period=period)
        else:
            id_ = over.payer.account if budget.holder.kind == "person" else str(budget.holder.id)
            name = over.payer.name if budget.holder.kind == "person" else ""
            name = name or (await self._spending.usage.identify(id_)).name
            who = f"{name} ({id_})" if name else id_
            capped = rule.id if rule and rule.kind != "role" else id_
            command = f"/cap {capped} {period}:{2 * (budget.limit or 0)}"
            if rule is None:
                fix = Phrase(
                    "send {command}, or raise person_{period}_tokens for everyone", command=command, period=period
                )
            elif rule.kind == "role":
                fix = Phrase(
                    "send {command}, or raise the cap of their role {name} ({id})",
                    command=command,
                    name=rule.name,
                    id=rule.id,
                )
            else:
                fix = Phrase("send {command}", command=command)
        if period is Period.DAY:
            return Phrase(
                "{who} has used up today's budget of {limit:,} tokens. It renews at midnight UTC; to allow more, "
                "{fix}.",
                who=who,
                limit=budget.limit,
                fix=fix,
            )
        return Phrase(
            "{who} has used up this month's budget of {limit:,} tokens. It renews at midnight UTC on {renews:1 %B}; "
            "to allow more, {fix}.",
            who=who,
            limit=budget.limit,
            renews=budget.renews,
            fix=fix,
        )
