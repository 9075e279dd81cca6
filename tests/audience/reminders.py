"""Reminders: set in any place, sent there, and answered by button."""

import re
from unittest.mock import patch

from remembot.channels import CannotDeliver
from tests.audience.buttons import press
from tests.audience.world import as_room

REQUESTS = (
    "/remind in 1 minute to {}",
    "remind me in 1 minute to {}",
    "/remind tomorrow at 9 UTC to {}",
    "/remind to {}",
    "/remind every hour to {}",
    "remind us in 1 minute to {}",
)


async def ask_for(world, account, place, request):
    """The buttons of the answer."""
    canary, person = world.plant(account, "water the {word} from {topic}"), world.people[account]
    world.oracle.saved(canary, person, place, project=None, standing=True, reminder=True)
    before = len(world.offers)
    await world.deliver(world.actors[account].event(request.format(canary.sentence), as_room(place)), place)
    return world.offers[before:]


async def fall_due(world, minutes):
    before = len(world.offers)
    world.chat.clock.advance(minutes=minutes)
    world.oracle.time_passed()
    await world.watch(world.chat.app.reminder_sender.deliver(), "reminders")
    return world.offers[before:]


async def remind(world, account, place):
    for offer in (await ask_for(world, account, place, world.random.choice(REQUESTS)))[: world.random.randint(0, 1)]:
        await press(world, account, offer)
    await fall_due(world, 1)
    command = world.random.choice(["", "cancel {}", "snooze #{} 1m", "done {}", "move {} in 2 minutes", "snooze"])
    await world.send(account, place, f"/remind {command.format(world.record_id(account))}")


async def tour(world, account, place):
    """Every button, of which some are too rare to wait for."""
    offers = [offer for request in REQUESTS * 3 for offer in await ask_for(world, account, place, request)]
    before = len(world.offers)
    await world.send(account, place, "/remind")
    offers += world.offers[before:]
    with patch.object(world.chat.channels["discord"], "say", side_effect=CannotDeliver("No.")):
        offers += [*await fall_due(world, 1), *await fall_due(world, 1)]
    offers += await fall_due(world, 60)
    for offer in {re.sub(r"\d", "", offer.label): offer for offer in offers}.values():
        await press(world, account, offer)
    await world.send(account, place, "/remind move last in 2 hours")
    await world.send(account, place, "/remind an hour before")
    await world.send(account, place, "/remind cancel")
    await world.send(account, place, "/remind cancel all")
    await press(world, account, world.offers[-1])


WEIGHTS = {remind: 3}
