"""Answering someone who has reached a cap. They are told once a day, and a room is told nothing."""

from remembot.channels import Reply
from remembot.models.errors import UnavailableReason
from remembot.prompt import notebook
from remembot.prompt.question import Answer, Question
from remembot.services import Services
from remembot.texts.language import _
from remembot_memory.records.errors import ModelUnavailable
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.trace import Trace

CAPS = tuple(reason for reason in UnavailableReason if reason.name.endswith("_BUDGET"))
IN_ROOMS = Phrase("Until then I won't answer you in rooms. Commands, such as /recall, still work.")


def is_a_cap(error: ModelUnavailable) -> bool:
    return str(error) in CAPS


async def answer_at_a_cap(services: Services, question: Question, why: str) -> Answer:
    origin = question.origin
    if origin.room is None or services.outbox.channel(origin).local:
        # The whole bot's budget is like an outage, which is said each time.
        is_everyones = UnavailableReason(why).name.startswith("PROVIDER")
        is_news = is_everyones or await services.relay.is_first_today(origin.account, why)
        return await notebook.consult(services, question, why if is_news else "")
    if await services.relay.is_first_today(origin.account, notice := Phrase.joined(" ", [Phrase(why), IN_ROOMS])):
        async with services.languages.of_person(origin):
            await services.outbox.notify(origin, Reply(_(notice)))
    return Answer("", Trace(items=(), model=None), withheld=True)
