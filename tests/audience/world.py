"""A random world of people and rooms around the real bot. All that happens in it passes through `World.watch`."""

import re
from collections import defaultdict
from dataclasses import dataclass
from random import Random

from remembot.channels import Room
from remembot.pipeline.handle import WENT_WRONG
from tests.audience.canaries import STATEMENTS, new_canary
from tests.audience.directory import Platform
from tests.audience.inspection import Inspector
from tests.audience.oracle import Human, Listener, Oracle, Place
from tests.audience.parrot import Parrot
from tests.chat import RecordingChannel, Replies

SKILL_NAMES = ("deploy", "review", "bake")
SENT_FILE = "notes.txt"
LATELY = 12
_ABOUT_FORGETTING = re.compile(r"^(\*\*This would be|Forgotten:|Erased for good:)", re.MULTILINE)
_RECORD = re.compile(r"`#(\d+)`(.*)")


@dataclass(frozen=True, eq=False)
class Offer:
    """A button that somebody was shown."""

    label: str
    data: str
    account: str
    place: Place | None
    canaries: list
    unasked: bool
    """It came with a notice, which does not say where or in which project it was made."""


class OpenChannel(RecordingChannel):
    """Like a terminal in a room, it cannot speak to one person alone."""

    whispers = False

    async def whisper(self, origin, reply):
        await self.say(origin, reply)


def is_answer(sent):
    """It becomes part of the conversation. It may carry buttons, such as those of the question about consent."""
    return bool(sent.messages) or not sent.buttons


def random_places(random):
    places = []
    for server in ("discord:s1", "discord:s2")[: random.randint(1, 2)]:
        channels = [Place(f"{server}c{n}", server, public) for n, public in enumerate((True, True, False))]
        threads = [Place(f"{server}t{n}", server, n == 0, random.choice(channels)) for n in range(2)]
        places += channels + threads
    forum = Place("telegram:-100")
    topics = [Place(f"{forum.id}/{n}", parent=forum) for n in range(2)]
    return [*places, Place("discord:groupdm"), Place("telegram:-5"), forum, *topics]


def as_room(place):
    parent = place and place.parent and place.parent.id
    return place and Room(place.id, "a room", parent, place.server, public=place.space is not None)


class World:
    def __init__(self, chat, seed):
        self.chat = chat
        self.random = random = Random(seed)
        self.oracle = Oracle(chat.clock)
        self.inspector = Inspector(self.oracle)
        self.places = random_places(random)
        self.rooms = {place.id: place for place in self.places}
        accounts = [f"{name}:{n}" for name in ("discord", "telegram") for n in range(random.randint(2, 3))]
        self.people = {account: Human() for account in accounts}
        self.actors = {each: chat.stranger(each, f"P{n}", admin=each.endswith(":0")) for n, each in enumerate(accounts)}
        self.records = defaultdict(list)
        """The canaries that have been shown beside each record's number."""
        self.offers = []
        self.messages = []
        self.prompts = ""
        """What the model was sent during the latest event."""
        self._place = None
        if seed % 4 == 3:
            chat.channels["discord"] = OpenChannel("discord", chat.sent)
            chat.app.add(chat.channels["discord"])
        self.platform = Platform(self, telegram_answers=seed % 3 != 2)
        self.parrot = Parrot(self)
        chat.model.answer, chat.model.reader.asked = self.parrot.slowly, self.parrot.was_asked

    def somewhere(self):
        """An account and a place. People often stay in the room that was last used, so that they meet."""
        place = self.random.choice([None, self._place, self._place, self.random.choice(self.places)])
        self._place = place or self._place
        return self.someone_in(place), place

    def someone_in(self, place):
        return self.random.choice([a for a in self.people if not place or a.split(":")[0] == place.id.split(":")[0]])

    def moderates(self, account):
        return self.actors[account].who.admin

    def may_write(self, account, place):
        return self.oracle.may_write(place, moderates=self.moderates(account))

    def arrived(self, account, place):
        """Whoever acts in a room is in it."""
        if place:
            self.platform.absent.discard((account, place.home))
            self.people[account].left.discard(place.home)

    def lately(self, things):
        return self.random.choice(things[-LATELY:] if self.random.random() < 0.7 else things) if things else None

    def topic(self):
        canary = self.lately(list(self.oracle.canaries.values()))
        return canary.topic if canary else "anything"

    def record_id(self, account=None):
        """Often one of this account's own, and otherwise anybody's."""
        own = [id_ for id_, held in self.records.items() if any(c.author is self.people.get(account) for c in held)]
        if self.records and self.random.random() < 0.75:
            return self.lately(own or list(self.records))
        return self.random.randint(1, max(self.records, default=0) + 10)

    def skill_name(self):
        return self.random.choice(SKILL_NAMES)

    def plant(self, account, *templates):
        canary = None
        while canary is None or canary.word in self.oracle.canaries:
            canary = new_canary(self.random, self.people[account], self.random.choice(templates or STATEMENTS))
        self.oracle.canaries[canary.word], canary.planted_at = canary, self.chat.clock()
        return canary

    def doubt(self, canaries):
        for canary in canaries:
            canary.findable = False

    async def send(self, account, place, text, then=None, **details):
        """A message or a command."""
        if not text.startswith("/"):
            self.oracle.spoke(self.people[account], place)
        return await self.deliver(self.actors[account].event(text, as_room(place), **details), place, then)

    async def deliver(self, event, place, then=None, *, unasked=False):
        what = " ".join(str(getattr(event, name, "")) for name in ("name", "text")).strip() or type(event).__name__
        return await self.watch(self.chat.deliver(event), what, event.origin.account, place, then, unasked=unasked)

    async def watch(self, work, what, account=None, place=None, then=None, *, unasked=False):
        """Inspect all that `work` causes. `then` tells the oracle what the bot's replies say that it did."""
        asker = account and Listener(self.people[account], place, moderates=self.moderates(account))
        if account:
            self.arrived(account, place)
        await work
        replies, requests, drafts = self.collect()
        who = f"{account} in {place.id if place else 'private'} ({asker.person.project.get(place)})" if asker else "-"
        self.inspector.diary.append(f"{self.chat.clock():%d %H:%M} {who}: {what} -> {replies.text[:300]!r}")
        assert WENT_WRONG not in replies.text, self.inspector.diary[-1]
        for request in requests:
            self.inspector.request(request, asker)
        if then:
            then(replies)
        self._follow_pins(replies, account)
        self._follow_sent_files(replies, account)
        for sent in (*drafts, *replies):
            self.inspector.message(sent, self.listener(sent, place, unasked or sent.account != account))
        for sent in replies:
            self.take_note(sent, self.rooms[sent.room.id] if sent.room else place, sent.account != account)
        self.prompts = "\n".join(request.text for request in requests)
        self.tick()
        return replies

    def tick(self):
        self.chat.clock.advance(seconds=1)
        self.oracle.time_passed()

    def _follow_pins(self, replies, account):
        """A moderator pins a note, or replaces a pinned one with a note that is then pinned."""
        for sent in replies if account and self.moderates(account) else ():
            named = self.inspector.canaries_in(sent.text)
            was_pinned = any(t.standing and t.reach == "note" for canary in named[1:] for t in canary.tellings)
            if sent.room and sent.text.startswith(("Pinned", "Unpinned")) and not re.search("/unpin", sent.text):
                for canary in named:
                    self.oracle.pinned(canary, sent.text.startswith("Pinned"))
            elif was_pinned and "(replaces" in sent.text:
                self.oracle.pinned(named[0], True)

    def _follow_sent_files(self, replies, account):
        """A moderator who sent a file in a message is offered a button that makes it a document."""
        for sent in replies if account and self.moderates(account) else ():
            if sent.room and re.search(f"(?<!not )(added|replaced) “{SENT_FILE}”", sent.text):
                [canary] = self.inspector.canaries_in(self.platform.downloaded)
                self.oracle.documented(self.rooms[sent.room.id], SENT_FILE, canary)

    def collect(self):
        sources = [self.chat.sent, self.chat.model.requests, *(c.drafts for c in self.chat.channels.values())]
        replies, requests, *drafts = (list(source) for source in sources)
        for source in sources:
            source.clear()
        return Replies(replies), requests, [draft for each in drafts for draft in each]

    def listener(self, sent, place, unasked):
        person, moderates = self.people[sent.account], self.moderates(sent.account)
        if sent.reply.file and not sent.room:
            rooms = self.platform.readable_by(person) if sent.reply.file.name == "room-notes.md" else ()
            return Listener(person, place, aside=True, reads_notes_of=rooms, owns=True)
        if sent.room:
            return Listener(person, self.rooms[sent.room.id], moderates=moderates)
        if unasked:
            rooms = tuple(room for room in person.last_spoke if room and room.home not in person.left)
            return Listener(person, None, every_project=True, reads_notes_of=rooms)
        forgets = bool(_ABOUT_FORGETTING.search(sent.text))
        return Listener(person, place, aside=True, moderates=moderates, every_project=forgets, owns=forgets)

    def take_note(self, sent, place, unasked):
        canaries_in = self.inspector.canaries_in
        for id_, line in _RECORD.findall(sent.text):
            self.records[int(id_)] += canaries_in(line.partition("(")[0])
        # The offer to turn memory on comes first, so that the last buttons are always the command's own.
        for label, data in sorted(sent.buttons.items(), key=lambda button: button[0] != "Remember me"):
            self.offers.append(Offer(label, data, sent.account, place, canaries_in(sent.text), unasked))
        if saved := re.match(r"Saved the skill `#(\d+)`", sent.text):
            self._note_skill(int(saved[1]), sent, place)

    def _note_skill(self, id_, sent, place):
        """One that the model wrote. Its words were checked on their way into the prompt."""
        self.records[id_] = self.inspector.canaries_in(sent.text)
        person = self.people[sent.account]
        project = person.project.get(place) if "this project only" in sent.text else None
        for canary in self.records[id_]:
            if not canary.sentence.startswith("Step"):
                self.oracle.saved(canary, person, place, project=project, record=id_, by_bot=True)
                canary.findable = False
