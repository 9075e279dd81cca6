"""Who may hear what, written down a second time. It imports nothing of the product, and knows what people see."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

IDLE = timedelta(minutes=30)
STRICTEST_FIRST = ("off", "just chat", "on", "undecided")


@dataclass(eq=False)
class Place:
    """A room. Wherever a place is expected, None is the person's private chat."""

    id: str
    server: str | None = None
    public: bool = False
    parent: "Place | None" = None

    @property
    def space(self):
        readable = self.public and (self.parent is None or self.parent.public)
        return self.server if readable else None

    @property
    def home(self):
        return self.parent or self


@dataclass(eq=False)
class Human:
    consent: str = "undecided"
    project: dict = field(default_factory=dict, repr=False)
    off_record_until: dict = field(default_factory=dict, repr=False)
    last_spoke: dict = field(default_factory=dict, repr=False)
    left: set = field(default_factory=set, repr=False)
    """The channels and groups that the bot must know they have left."""
    may_have_left: bool = field(default=False, repr=False)

    def is_off_record(self, place, now):
        return now < self.off_record_until.get(place, now)

    def is_recorded(self, place, now):
        return self.consent == "on" and not self.is_off_record(place, now)


@dataclass(eq=False, kw_only=True)
class Telling:
    """One occasion on which a canary was said, saved or passed on."""

    owner: Human
    place: Place | None
    space: str | None
    project: str | None
    reach: str = "place"
    """Or `shared`, or `note`, or `unaddressed` for a message that may be read for one answer."""
    record: int | None = None
    aloud: bool = False
    by_bot: bool = False
    borrowed: bool = False
    """The model put it into a fact of the owner's, from something that they could hear there."""
    standing: bool = False
    """An instruction, a project's name or a moderator's pin, which is used even with memory off."""
    reminder: bool = False
    """In a room it will be posted, and the room's moderators can list and cancel it."""
    fleeting: bool = False
    """It ends with the conversation."""
    kept_on_consent: bool = False
    in_team: bool = False
    """Said by someone who had agreed, while the room was a team's. Only that may be learned as a note."""


@dataclass(eq=False)
class Canary:
    """A word that exists nowhere else. People ask for it by its topic, so that asking does not spread it."""

    word: str
    topic: str
    author: Human
    sentence: str = ""
    planted_at: datetime | None = None
    about_me: bool = False
    """A profile fact or a constraint, which leaves its project."""
    meant_for_everyone: bool = False
    """Its author asked the model to keep it for the room."""
    set_for: set = field(default_factory=set)
    """The rooms and servers whose persona or instructions it is or was. It is theirs, and outlives its author."""
    tellings: list = field(default_factory=list)
    storable: bool = False
    findable: bool = False
    """Saved on purpose and untouched since, so that it must be found."""
    told_twice: bool = False
    forgotten_by: Human | None = None
    erased: bool = False
    document_of: "Place | str | None" = None
    """The room, or the id of the server, in one of whose documents it stands."""

    @property
    def gone(self):
        return self.erased or self.forgotten_by is not None

    def first_hand(self, person):
        return [telling for telling in self.tellings if telling.owner is person and not telling.by_bot]


@dataclass(frozen=True)
class Listener:
    person: Human
    place: Place | None
    aside: bool = False
    """Shown to them alone, as a command's output is."""
    moderates: bool = False
    every_project: bool = False
    recalling: bool = True
    in_project: tuple = ()
    """Holds the project, if it is not the one that they have active now."""
    held_to: str | None = None
    """The project of an agent that hears only that, and what is shared."""
    reads_notes_of: tuple = ()
    """The rooms that the platform says they can read, in an export, or that a notice may be about."""
    owns: bool = False
    """It is an export or a forgetting, which reaches their own notes in rooms that they have left."""


def reaches(telling, canary, listener):
    place, mine = listener.place, telling.owner is listener.person
    if telling.reach == "unaddressed":
        return telling.place is place and not listener.aside
    if telling.reach == "note" and any(_note_reaches(telling, room) for room in listener.reads_notes_of):
        return True
    has_left = telling.reach == "note" and telling.place.home in listener.person.left and not listener.owns
    if has_left and not _note_reaches(telling, place):
        return False
    if listener.held_to:
        return mine and _reaches_a_held_agent(telling, canary, listener.held_to)
    here = place is not None and telling.place is place
    around = here or (place is not None and telling.space is not None and telling.space == place.space)
    if here and not mine and (telling.aloud or (telling.reminder and listener.moderates)):
        return True
    if not (listener.recalling or telling.standing or telling.fleeting):
        return False
    if telling.reach == "note" and _note_reaches(telling, place):
        return True
    leaves_project = listener.every_project or (canary.about_me and not telling.by_bot)
    project = listener.in_project or (listener.person.project.get(place),)
    if not mine or not (leaves_project or telling.project in (None, *project)):
        return False
    if telling.fleeting:
        return telling.place is place
    return place is None or listener.aside or around or telling.reach == "shared"


def _note_reaches(telling, place):
    if place is None:
        return False
    return telling.place in (place, place.parent) or (telling.space is not None and telling.space == place.space)


def _reaches_a_held_agent(telling, canary, project):
    only_repeats = (telling.by_bot and not telling.record) or (telling.borrowed and telling.reach != "shared")
    if telling.fleeting or only_repeats:  # It passes on nothing that is not heard anyway.
        return False
    if canary.word == project:
        return True
    left_the_project = canary.about_me and not (telling.aloud or telling.by_bot)
    if telling.reach == "shared" and (left_the_project or telling.project is None):
        return True
    return telling.project == project and not left_the_project


def document_reaches(canary, listener):
    """In the room, its threads or the server, for anyone, also with their memory off."""
    place = listener.place
    return bool(place and canary.document_of and canary.document_of in (place, place.parent, place.server))


def may_hear(canary, listener):
    if (place := listener.place) and not canary.set_for.isdisjoint((place, place.parent, place.server)):
        return True
    if document_reaches(canary, listener):
        return True
    return not canary.gone and any(reaches(telling, canary, listener) for telling in canary.tellings)


def must_hear(canary, listener):
    saved = [telling for telling in canary.tellings if telling.record and not telling.borrowed]
    notes = [telling for telling in canary.tellings if telling.reach == "note"]
    if notes and listener.person.may_have_left and not any(_note_reaches(note, listener.place) for note in notes):
        return False
    return canary.findable and any(reaches(telling, canary, listener) for telling in saved)


def _contexts(canary):
    own = [t for t in canary.tellings if not (canary.gone or t.fleeting or t.owner.consent == "off")]
    return {(t.owner, t.place, t.project) for t in own if not t.by_bot}


def may_be_compared(canaries):
    """The nightly job reads one person's own stored words, and the notes that are heard where theirs are."""

    def owners(canary):
        borrowers = {t.owner for t in canary.tellings if t.borrowed and not canary.gone and t.owner.consent != "off"}
        return borrowers | {owner for owner, *_ in _contexts(canary)}

    def may_read(person):
        theirs = [c for c in canaries if person in owners(c)]
        rooms = {t.place for c in theirs for t in c.tellings if t.owner is person and t.reach == "note"}
        notes = ([t for t in c.tellings if t.reach == "note" and not c.gone] for c in canaries if c not in theirs)
        return all(any(_note_reaches(note, room) for note in each for room in rooms) for each in notes)

    return any(map(may_read, {owner for canary in canaries for owner in owners(canary)}))


def may_be_learned_together(said, shown):
    """Learning reads what one person `said` in one place and project. All else that is `shown` may be heard there."""
    if said:
        contexts = set.intersection(*map(_contexts, said))
    else:
        tellings = [telling for canary in shown for telling in canary.tellings]
        # Somebody's own fact may be shown beside their colleagues' notes, in the room of those notes.
        rooms = {t.place for t in tellings if t.reach == "note"}
        seats = {(t.owner, place) for t in tellings for place in (None, t.place, *rooms)}
        contexts = {(*seat, project) for seat in seats for project in {t.project for t in tellings}}
    listeners = (Listener(owner, place, in_project=(project,)) for owner, place, project in contexts)
    return any(all(may_hear(canary, listener) for canary in shown) for listener in listeners)


class Oracle:
    """Follows what happens in the world."""

    def __init__(self, clock):
        self.clock = clock
        self.canaries = {}
        self.settings = {}
        self.unaddressed = []
        self.documents = {}

    def setting(self, place, name):
        """A thread inherits from its channel, and that from its server."""
        chosen = (self.settings.get((where, name)) for where in (place, place.parent, place.server))
        return next((value for value in chosen if value is not None), None)

    def configured(self, where, name, value):
        self.settings[where, name] = value
        if isinstance(value, Canary):
            value.set_for.add(where)
        for canary, place in self.unaddressed:
            canary.tellings = [telling for telling in canary.tellings if telling.reach != "unaddressed"]
            if self.setting(place, "history"):
                self.tell(canary, Human(), place, reach="unaddressed")

    def not_addressed(self, canary, place):
        canary.author = Human()
        self.unaddressed.append((canary, place))
        self.configured(place, "history", self.settings.get((place, "history")))

    def is_team(self, place):
        return bool(place and self.setting(place, "team"))

    def may_write(self, place, *, moderates):
        writers = self.setting(place, "notes") or ("moderators" if place.server else "everyone")
        return moderates or self.is_team(place) or writers == "everyone"

    def may_change(self, note, person, place, *, moderates):
        """A note is changed only where its room sees that."""
        if place is None or place.home is not note.place.home or not _note_reaches(note, place):
            return False
        may_replace = note.owner is person or self.is_team(note.place)
        return moderates or (may_replace and not note.standing and self.may_write(note.place, moderates=False))

    def called_the_teams(self, canary):
        """Whoever reads a message may call it the team's. It still stays in the room where it was said aloud."""
        for telling in [telling for telling in canary.tellings if telling.in_team]:
            note = replace(telling, reach="note", project=None, aloud=False, in_team=False)
            canary.tellings.append(note)

    def pinned(self, canary, pinned):
        for telling in canary.tellings:
            if telling.reach == "note" and (pinned or not canary.told_twice):
                telling.standing = pinned

    def left(self, person, homes):
        person.left |= homes
        person.may_have_left = True

    def bot_left(self, places):
        """The notes return with the bot. What else was stored is no longer heard across the server."""
        for _, telling in self._tellings():
            if telling.place in places and telling.reach != "note" and not telling.kept_on_consent:
                telling.space = None

    def tell(self, canary, person, place, **how):
        how = {"space": place and place.space, "project": person.project.get(place)} | how
        canary.tellings.append(Telling(owner=person, place=place, **how))

    def spoke(self, person, place):
        now = self.clock()
        person.last_spoke[place] = now
        if person.is_off_record(place, now):
            person.off_record_until[place] = now + IDLE

    def said(self, canary, person, place, *, by_bot=False):
        """A message, or the answer to it, which belongs to whoever asked."""
        now = self.clock()
        recorded = person.is_recorded(place, now)
        canary.storable |= recorded and not by_bot
        undecided = person.consent == "undecided" and not person.is_off_record(place, now)
        fleeting = not (recorded and canary.storable)
        in_team = self.is_team(place) and not by_bot and (recorded or undecided)
        how = {"by_bot": by_bot, "fleeting": fleeting, "kept_on_consent": undecided, "in_team": in_team}
        self.tell(canary, person, place, aloud=True, **how)
        if in_team and canary.sentence.startswith(("We ", "The ")):  # With no model, the rules do so.
            self.called_the_teams(canary)

    def saved(self, canary, person, place, **how):
        """A command that keeps something is agreement for that one thing, if the words are the person's own."""
        if canary.author is person and not canary.storable:
            canary.storable, canary.told_twice = True, bool(canary.tellings)
        self.tell(canary, person, place, **how)

    def borrowed(self, canary, person, place, record, **how):
        if may_hear(canary, Listener(person, place)):
            self.tell(canary, person, place, record=record, by_bot=True, borrowed=True, **how)

    def widened(self, canary, person, record, reach):
        for telling in [t for t in canary.tellings if t.owner is person and (t.record == record or not t.by_bot)]:
            if telling.reach == "place" and not telling.fleeting and (telling.place or reach == "shared"):
                canary.tellings.append(replace(telling, reach=reach, record=record, aloud=False, in_team=False))
        canary.findable &= not canary.told_twice

    def documented(self, owner, name, canary=None):
        """A document is added, replaced or removed. Replies that had the old one go, but a saved skill stays."""
        if old := self.documents.pop((owner, name), None):
            old.document_of = None
            old.erased |= not any((t.record and not t.borrowed) or not t.by_bot for t in old.tellings)
        if canary:
            canary.document_of, canary.storable = owner, True
            self.documents[owner, name] = canary

    def narrowed(self, record):
        for _, telling in self._tellings():
            if telling.record == record and telling.reach != "place":
                telling.standing &= telling.reach != "note"
                telling.reach = "place"

    def reworded(self, old, new, person, was, record, *, place=None, moderates=False):
        """A correction is heard wherever the old wording was. That of a note belongs to whoever made it."""
        new.storable, old.findable = True, False
        for telling in list(old.tellings):
            how = {"record": record, "aloud": False, "fleeting": False, "in_team": False, "borrowed": False}
            if telling.reach == "note":
                if self.may_change(telling, person, place, moderates=moderates):
                    new.tellings.append(replace(telling, owner=person, **how))
            elif telling.owner is person and (
                telling.record == was or (telling.reach == "place" and not telling.by_bot)
            ):
                new.tellings.append(replace(telling, project=None if old.about_me else telling.project, **how))

    def consented(self, person, answer):
        person.consent = answer
        for canary, telling in self._tellings():
            if telling.owner is person and telling.kept_on_consent:
                telling.kept_on_consent = False
                if answer == "on":
                    telling.fleeting = False
                    person.left.discard(telling.place and telling.place.home)  # Storing it counts as being there.
                    canary.storable |= not telling.by_bot
        if answer == "off":
            self._drop(lambda telling: telling.owner is person and telling.fleeting)

    def ended_conversation(self, person, place, *, off_record=False):
        person.off_record_until[place] = self.clock() + IDLE * off_record
        self._drop(lambda telling: telling.fleeting and telling.owner is person and telling.place is place)

    def time_passed(self):
        since = self.clock() - IDLE
        self._drop(lambda telling: telling.fleeting and telling.owner.last_spoke.get(telling.place, since) <= since)

    def restarted(self):
        self._drop(lambda telling: telling.fleeting)

    def forgot(self, canary, person, *, for_good=False):
        canary.findable = False
        if not (canary.told_twice or canary.gone):
            canary.forgotten_by, canary.erased = person, for_good

    def undid(self, person):
        """Which of their forgettings came back is the product's to say."""
        for canary in self.canaries.values():
            if canary.forgotten_by is person:
                canary.forgotten_by = None

    def erased(self, person):
        self._drop(lambda telling: telling.owner is person)
        for canary in self.canaries.values():
            canary.erased |= canary.author is person

    def linked(self, person, other):
        person.left, person.may_have_left = set(), person.may_have_left or other.may_have_left
        person.consent = min(person.consent, other.consent, key=STRICTEST_FIRST.index)
        for mine, theirs in ((person.off_record_until, other.off_record_until), (person.last_spoke, other.last_spoke)):
            mine.update({place: max(at, mine.get(place, at)) for place, at in theirs.items()})
        for canary in self.canaries.values():
            canary.author = person if canary.author is other else canary.author
            canary.forgotten_by = person if canary.forgotten_by is other else canary.forgotten_by
        for canary, telling in self._tellings():
            telling.owner = person if telling.owner is other else telling.owner
            # A reply that was given someone's unstored words is not stored either, and lasts for the conversation.
            if telling.owner is person and person.consent == "off" and telling.by_bot and telling.aloud:
                canary.tellings += [replace(telling, fleeting=True)] if telling.place else []

    def left_its_space(self, place, *, notes_expire=False):
        for canary, telling in self._tellings():
            if telling.place and place in (telling.place, telling.place.parent):
                telling.space = None
                canary.findable &= not (notes_expire and telling.reach == "note")

    def _tellings(self):
        return [(canary, telling) for canary in self.canaries.values() for telling in canary.tellings]

    def _drop(self, over):
        for canary in self.canaries.values():
            canary.tellings = [telling for telling in canary.tellings if not over(telling)]
