"""What an event means when its turn has come: a voice note is its words, and a message may answer an open question."""

from functools import partial

from remembot.channels import Command, Message
from remembot.commands.confirming import plain_answer
from remembot.commands.introducing import as_interview_answer
from remembot.commands.reminder_answers import as_reminder_answer
from remembot.consent import take_question, typed_consent
from remembot.core.enclosures import with_enclosures
from remembot.core.hearing import hear, is_spoken
from remembot.core.lanes import Arrival
from remembot.core.screening import Personal, as_command
from remembot.services import Services
from remembot.state.buttons import ConsentQuestion
from remembot_memory.audience import Viewer
from remembot_memory.interruptions import outlast
from remembot_memory.people.person import Consent


async def interpret(services: Services, arrival: Arrival, event: Personal) -> Personal:
    if isinstance(event, Message) and is_spoken(event):
        heard = await hear(services, arrival, event)
        event = with_enclosures(as_command(heard), heard)
    viewer = await outlast(services.view(event.origin).viewer)
    asked = arrival.consent_question = await outlast(partial(take_question, services, viewer))
    if asked and (reminding := services.reminder_questions.open_for(event.origin)) and reminding.listening:
        asked = None  # A reminder has come since, and "ok" is about that.
    event = await as_reminder_answer(services, event) or event
    if not isinstance(event, Message):
        return event
    return as_interview_answer(services, event) or _as_yes_or_no(services, viewer, event, asked) or event


def _as_yes_or_no(
    services: Services, viewer: Viewer, message: Message, asked: ConsentQuestion | None
) -> Command | None:
    choice = services.buttons.take_just_asked(viewer.id)
    if choice and not message.attachments and (name := plain_answer(message.text, choice)):
        return Command(origin=message.origin, name=name)
    if viewer.person.consent is Consent.ASKED and (answer := typed_consent(message, asked)):
        return Command(origin=message.origin, name="memory", text=answer)
    return None
