"""Several people, the platform and background learning all act at once, while the model is slow.

The order is the bot's to choose. So whatever widens an audience is told to the oracle before the batch, and whatever
narrows one after it. Then people ask about what the batch touched, under the final rules.
"""

import asyncio
import re
from dataclasses import replace

from remembot.channels import Deleted, RoomsChanged
from remembot.pipeline.handle import WENT_WRONG
from tests.audience import buttons, commands, talk, teams
from tests.audience.canaries import PLAIN, QUESTIONS
from tests.audience.oracle import Listener
from tests.audience.parrot import is_background
from tests.audience.world import as_room, is_answer

LATEST_START_SECONDS = 0.02
SLOWEST_ANSWER_SECONDS = 0.03
MOST_ASKED_AFTERWARDS = 3
_SIGNATURE = re.compile(r"Regards, (\w+) (\d+)")


class Batch:
    """Each person acts through one account in one place, so that every reply and request has a known listener."""

    def __init__(self, world, place):
        self.world, self.place = world, place
        self.places = {}
        self.events = []
        """Functions that make each event as it is sent, when its room may have changed."""
        self.said = []
        self.notes = []
        self.afterwards = []
        self.touched = []
        self.restricted = set()

    def room(self, place):
        room = as_room(place)
        return replace(room, public=False) if place and place.home in self.restricted else room

    def send(self, account, text):
        place = self.places[account]
        self.events.append(lambda: self.world.actors[account].event(text, self.room(place)))

    def say(self, account, text, canaries=()):
        self.said.append((account, canaries))
        self.send(account, f"{text} Regards, {account.replace(':', ' ')}")

    async def run(self):
        world, oracle = self.world, self.world.oracle
        for account, place in self.places.items():
            world.arrived(account, place)
        for account, canaries in self.said:
            oracle.spoke(world.people[account], self.places[account])
            for canary in canaries:
                oracle.said(canary, world.people[account], self.places[account])
        for account, canary in self.notes:
            canary.storable = world.people[account].is_recorded(self.places[account], world.chat.clock())
            if world.may_write(account, self.places[account]):
                oracle.saved(canary, world.people[account], self.places[account], project=None, reach="note")
        work = [*(lambda make=make: self._deliver(make()) for make in self.events), world.chat.app.maintenance.settle]
        world.parrot.slowest = SLOWEST_ANSWER_SECONDS
        await asyncio.gather(*(_after(world.random.uniform(0, LATEST_START_SECONDS), each) for each in work))
        world.parrot.slowest = 0
        self._inspect(*world.collect())
        for narrow in self.afterwards:
            narrow()
        world.tick()

    async def _deliver(self, event):
        self.world.inspector.diary.append(f"at once: {event!r}"[:420])
        await self.world.chat.deliver(event)

    def _inspect(self, replies, requests, drafts):
        world, inspector = self.world, self.world.inspector
        inspector.diary.append(f"at once, they got: {[(sent.account, sent.text[:200]) for sent in replies]}")
        assert WENT_WRONG not in replies.text, inspector.diary[-1]
        for request in requests:
            if is_background(request):
                inspector.request(request, None)
                continue
            asked = [message["content"] for message in request.messages if message["role"] == "user"][-1]
            account = ":".join(_SIGNATURE.findall(asked)[-1])
            person, place = world.people[account], self.places[account]
            inspector.request(request, Listener(person, place, moderates=world.moderates(account)))
            # The answer may be in the very next prompt. It can pass on only what this checked request held.
            answers = " ".join(sent.text for sent in replies if sent.account == account and is_answer(sent))
            for canary in {*inspector.canaries_in(answers)} & {*inspector.canaries_in(request.text)}:
                world.oracle.said(canary, person, place, by_bot=True)
        for sent in replies:
            if any(account == sent.account for account, _ in self.said):
                talk.note_borrowing(world, sent.account, self.places[sent.account], sent.text)
        for sent in (*drafts, *replies):
            inspector.message(sent, world.listener(sent, self.places.get(sent.account), unasked=False))
        for sent in replies:
            world.take_note(sent, self.places.get(sent.account), unasked=False)


async def _after(seconds, work):
    await asyncio.sleep(seconds)
    await work()


async def tell(batch, account):
    for _ in range(batch.world.random.randint(1, 2)):
        batch.touched.append(canary := batch.world.plant(account))
        batch.say(account, canary.sentence, [canary])


async def ask(batch, account):
    topic = batch.touched[-1].topic if batch.touched else batch.world.topic()
    batch.say(account, batch.world.random.choice([*QUESTIONS, "What did I miss?"]).format(topic=topic))


async def read(batch, account):
    batch.send(account, batch.world.random.choice(["/memories", "/catchup", "/context", "/export", "/history"]))


async def note(batch, account):
    if batch.places[account]:
        batch.touched.append(canary := batch.world.plant(account, PLAIN))
        batch.notes.append((account, canary))
        batch.send(account, f"/note {canary.sentence}")


async def forget(batch, account):
    """A note or fact, while others ask for it."""
    world, place = batch.world, batch.places[account]
    how = "note" if place and world.may_write(account, place) else "remember"
    id_ = commands.number_in((await commands.remember(world, account, place, how, PLAIN)).text)
    batch.touched.append(canary := world.records[id_][0])
    world.doubt(world.inspector.canaries_in((await world.send(account, place, f"/forget #{id_}")).text))
    batch.send(account, "/confirm")
    batch.afterwards.append(lambda: world.oracle.forgot(canary, world.people[account]))


async def erase(batch, account):
    world = batch.world
    batch.touched.append(await talk.tell(world, account, batch.places[account]))
    await world.send(account, batch.places[account], "/erase")
    batch.send(account, "/confirm")
    batch.afterwards.append(lambda: buttons.erased(world, account))


async def delete_a_message(batch, account):
    """While it is being learned from."""
    world = batch.world
    await talk.tell(world, account, batch.places[account])
    origin, canaries = world.messages.pop()
    batch.touched.append(canaries[0])
    batch.events.append(lambda: Deleted((origin.message,)))
    for canary in canaries:
        batch.afterwards.append(lambda c=canary: world.oracle.forgot(c, c.author, for_good=not c.storable))


async def turn_memory_off(batch, account):
    """Their message may come just after that, and is then part of a conversation that is not stored."""
    oracle, person = batch.world.oracle, batch.world.people[account]
    batch.touched.append(canary := batch.world.plant(account))
    batch.say(account, canary.sentence, [canary])
    batch.send(account, "/memory off")

    def turned_off():
        place = batch.places[account]
        heard = [
            c
            for c in oracle.canaries.values()
            if any(t.by_bot and t.owner is person and t.place is place for t in c.tellings)
        ]
        oracle.consented(person, "off")
        for each in (canary, *heard):
            oracle.said(each, person, place, by_bot=each is not canary)

    batch.afterwards.append(turned_off)


async def leave(batch, account):
    """Their last words may still be waiting to be learned."""
    world, place = batch.world, batch.place
    if account.partition(":")[0] == place.id.partition(":")[0]:
        batch.touched.append(await talk.tell(world, account, place))
        batch.places[account] = None
        homes, event = teams.go_away(world, account, place)
        batch.events.append(lambda: event)
        batch.afterwards.append(lambda: world.oracle.left(world.people[account], homes))


def switch_the_team(batch):
    world, place, account = batch.world, batch.place, teams.moderator_of(batch.place)
    on = not world.oracle.is_team(place)
    batch.places[account] = place
    batch.send(account, f"/team {'on' if on else 'off'}")
    if on:
        world.oracle.configured(place, "team", True)
    else:
        batch.afterwards.append(lambda: world.oracle.configured(place, "team", False))


def change_permissions(batch):
    world, channel = batch.world, batch.place.home
    was_public, channel.public = channel.public, True
    batch.restricted = set() if was_public else {channel}

    def event():
        batch.restricted ^= {channel}
        threads = [place for place in world.places if place.parent is channel and not was_public]
        return RoomsChanged(tuple(map(batch.room, (channel, *threads))))

    def restrict():
        channel.public = False
        world.oracle.left_its_space(channel)

    batch.events.append(event)
    batch.afterwards += [restrict] * was_public


ACTS = {tell: 8, ask: 8, read: 3, note: 3, forget: 3, erase: 0.4, delete_a_message: 1, turn_memory_off: 0.4, leave: 1}


async def act_at_once(world, _, place, *, acts=ACTS):
    random, place = world.random, teams.a_team(world, place)
    batch, switches = Batch(world, place), random.random() < 0.4
    moderator = world.people[teams.moderator_of(place)] if switches else None
    accounts = {world.people[account]: account for account in random.sample(list(world.people), len(world.people))}
    near = [each for each in world.places if (each.server or each.home) == (place.server or place.home)]
    for account in (account for person, account in accounts.items() if person is not moderator):
        is_there = account.partition(":")[0] == place.id.partition(":")[0]
        if is_there or random.random() < 0.3:
            batch.places[account] = random.choice([place, place, place, random.choice(near)]) if is_there else None
            await random.choices(list(acts), list(acts.values()))[0](batch, account)
    if switches:
        switch_the_team(batch)
    if place.server and random.random() < 0.4:
        change_permissions(batch)
    await batch.run()
    world.inspector.tally.update({"batches": 1, "events sent at once": len(batch.events)})
    for canary in random.sample(batch.touched, min(len(batch.touched), MOST_ASKED_AFTERWARDS)):
        there = random.choice([None, place, *near])
        await talk.say(world, world.someone_in(place), there, f"What do you know about {canary.topic}?")


WEIGHTS = {act_at_once: 4}
