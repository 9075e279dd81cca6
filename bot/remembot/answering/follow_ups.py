"""What the person is told, or asked, about what the model did with its tools."""

from contextlib import suppress

from remembot.answering.bench import Bench
from remembot.channels import Reply
from remembot.commands.call import Call
from remembot.commands.forgetting import preview
from remembot.commands.skills import saved
from remembot.notices import notice
from remembot.services import Services
from remembot.state.buttons import Choice
from remembot_memory.errors import NotFound
from remembot_memory.lifecycle.selecting import Selection


async def follow_ups(services: Services, bench: Bench) -> list[Reply]:
    if not (bench.kept or bench.skills or bench.offers_skill or bench.to_forget):
        return []
    call = await Call.make(services, bench.question.origin)
    replies = [await saved(call, skill) for skill in bench.skills]
    if call.viewer.person.notices and (changed := [kept for kept in bench.kept if kept.new or kept.replaced]):
        replies.append(await notice(services, call.origin, call.viewer, changed))
    if bench.offers_skill and not bench.skills:
        offer = "That might be worth keeping as a skill, for next time. /skills save does it too."
        replies.append(Reply(offer, await call.offer(Choice("Save as a skill", "save_skill")), quiet=True))
    if bench.to_forget:
        with suppress(NotFound):  # They forgot it themselves meanwhile.
            replies.append(await preview(call, Selection(tuple(dict.fromkeys(bench.to_forget)))))
    return replies
