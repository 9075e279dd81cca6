"""Random lives of two people, checked after every step against a model that shares no code with the engine.

Every fact holds one invented word, so a search for that word tells where the fact has got to.
REMEMBOT_TEST_LIVES and REMEMBOT_TEST_SEED make the search longer or different.
"""

import asyncio
import itertools
import math
import os
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from sqlalchemy import select

from remembot_memory.records.errors import Refused
from remembot_memory.storage.schema import evidence, ledger, records
from tests.world import Model, World, bring, invented, on_disk

LIVES = int(os.environ.get("REMEMBOT_TEST_LIVES", "1"))
SEED = int(os.environ.get("REMEMBOT_TEST_SEED", "7"))
WEEK = timedelta(days=7)
SENTENCES = {
    "city": "I live in {}.",
    "allergy": "I am allergic to {}.",
    "expiring": "Parcel {} waits.",
    "fading": "Gadget {} squeaks.",
}
LASTING = ("city", "allergy")
BETWEEN = ("an answer", "learning", "an import", "another forget")
FADING_DAYS = math.log(5) / 0.015
people = st.sampled_from(["ana", "ben"])
places = st.sampled_from(["private", "room"])
picks = st.integers(0, 20)
numbers = itertools.count()


@dataclass(eq=False)
class Belief:
    owner: str
    topic: str
    said_at: datetime
    word: str = field(default_factory=lambda: invented(next(numbers)))
    ids: dict = field(default_factory=dict)
    """Its record in each place where it was said."""
    state: str = "active"
    successor: "Belief | None" = None
    lapses_at: datetime | None = None
    revived_at: datetime | None = None
    erase_at: datetime | None = None
    only_unlearned: bool = False
    """Then the words that it was learned from stay."""

    @property
    def text(self):
        return SENTENCES[self.topic].format(self.word)

    @property
    def id(self):
        return min(self.ids.values())

    @property
    def gone(self):
        return self.state in ("forgotten", "erased") and not self.only_unlearned


@dataclass(eq=False)
class Deed:
    """Something that can be undone."""

    kind: str
    belief: Belief
    at: datetime
    was: dict = field(default_factory=dict)


class Lives(RuleBasedStateMachine):
    def __init__(self, world, run):
        super().__init__()
        self.world, self.run, self.life = world, run, next(numbers)
        self.beliefs, self.deeds, self.turns = [], [], []
        self.calls = world.model.calls

    @property
    def now(self):
        return self.world.clock()

    def view(self, who, place="private"):
        return self.world.person(f"discord:{who}{self.life}", f"discord:room{self.life}" if place == "room" else None)

    def holds(self, belief):
        return belief.state == "active" and not (belief.lapses_at and belief.lapses_at <= self.now)

    def pick(self, index, test):
        fitting = [belief for belief in self.beliefs if test(belief)]
        return fitting[-1 - index % len(fitting)] if fitting else None

    def rivals(self, belief):
        cities = [b for b in self.beliefs if (b.owner, b.topic, b.state) == (belief.owner, "city", "active")]
        return [other for other in cities if other is not belief and belief.topic == "city"]

    def earlier(self, belief):
        return [old for b in self.beliefs if b.successor is belief for old in (b, *self.earlier(b))]

    def plain(self, belief):
        return self.holds(belief) and belief.topic in LASTING and len(belief.ids) == 1 and not self.rivals(belief)

    def learned(self, belief, place, id_, replacing=()):
        belief.ids[place], belief.said_at = id_, self.now
        self.beliefs.append(belief)
        for old in [*self.rivals(belief), *replacing]:
            if old.state == "active":
                old.state, old.successor = "superseded", belief
                self.deeds.append(Deed("replace", old, self.now))

    def background(self, work):
        self.run(work)
        self.calls = self.world.model.calls

    @initialize()
    def begin_with_something_to_lose(self):
        """Hypothesis turns some rules off for a whole life, so without this many lives would stay empty."""
        if not self.run(self.world.states()):  # In the first life only, since it takes seconds.
            self.erase_over_a_thousand_matches("dan")
        self.say_or_correct("ana", "private", {"city"}, correcting=False)
        self.say_or_correct("ben", "room", {"allergy"}, correcting=False)
        self.say_or_correct("ana", "room", set(LASTING), correcting=True)
        self.get_an_answer_that_repeats_all_it_was_given("ben", "room")
        self.confirm_a_preview_later("ana", BETWEEN, erase_now=False)
        self.forget(0, by_words=False, erase_now=False)

    @rule(who=people, place=places, topic=st.sampled_from(list(SENTENCES)))
    def remember(self, who, place, topic):
        belief = Belief(who, topic, self.now)
        expiry = self.now + timedelta(days=3) if topic == "expiring" else None
        fact = self.run(self.view(who, place).remember(belief.text, expires_at=expiry, deliberate=topic != "fading"))
        belief.lapses_at = self.now + timedelta(days=FADING_DAYS) if topic == "fading" else expiry
        self.learned(belief, place, fact.id)

    @rule(who=people, place=places, topics=st.sets(st.sampled_from(LASTING), min_size=1), correcting=st.booleans())
    def say_or_correct(self, who, place, topics, correcting):
        beliefs = [Belief(who, topic, self.now) for topic in sorted(topics)]
        view, text = self.view(who, place), " ".join(belief.text for belief in beliefs)
        turn = self.run(view.say(f"No, that's wrong. {text}" if correcting else text))
        self.run(view.answer(turn, f"Noted: {' and '.join(belief.word for belief in beliefs)}."))
        assert self.world.model.calls == self.calls
        self.background(self.world.maintenance.learning.run_due() if correcting else self.world.maintenance.settle())
        for belief in beliefs:
            [fact] = [fact for fact in self.run(view.facts.listed()) if belief.word in fact.text]
            self.learned(belief, place, fact.id)
        self.turns.append((turn, beliefs))

    @rule(index=picks, place=places)
    def restate(self, index, place):
        if belief := self.pick(index, self.plain):
            if belief.topic == "city" or self.earlier(belief):
                [place] = belief.ids
            fact = self.run(self.view(belief.owner, place).remember(belief.text))
            assert belief.ids.setdefault(place, fact.id) == fact.id
            belief.said_at = self.now

    @rule(who=people, place=places)
    def get_an_answer_that_repeats_all_it_was_given(self, who, place):
        view = self.view(who, place)
        given = [*self.run(view.facts.listed()), *self.run(view.log.window()).turns]
        words = [belief.word for belief in self.beliefs if any(belief.word in record.text for record in given)]
        self.run(view.ask("What do you know?", f"I know of {', '.join(words)}.", given))

    @rule(index=picks)
    def edit(self, index):
        if old := self.pick(index, self.plain):
            self.world.clock.advance(seconds=1)
            new, [place] = Belief(old.owner, old.topic, self.now), old.ids
            kept = self.run(self.view(old.owner, place).facts.edit(old.id, new.text))
            self.learned(new, place, kept.fact.id, replacing=[old])

    @rule(index=picks, by_words=st.booleans(), erase_now=st.booleans())
    def forget(self, index, by_words, erase_now):
        if belief := self.pick(index, self.holds):
            view = self.view(belief.owner)
            what = belief.word if by_words else self.run(view.get([belief.id]))[belief.id]
            self.run(view.forget(what, erase_now=erase_now))
            self.drop("forget", [belief, *self.earlier(belief)], "erased" if erase_now else "forgotten")

    @rule(who=people, between=st.lists(st.sampled_from(BETWEEN), max_size=4), erase_now=st.booleans())
    def confirm_a_preview_later(self, who, between, erase_now):
        """The message says two things, and only one is asked for. Whatever happens meanwhile, only that one goes."""
        view, asked, other = self.view(who), invented(next(numbers)), Belief(who, "allergy", self.now)
        turn = self.run(view.say(f"My ex is called {asked}. {other.text}"))
        self.run(view.answer(turn, "I see."))
        shown = self.run(view.forgetting.preview(self.run(view.forgetting.select(asked))))
        derived, unseen = [], []
        for step in between:
            if step == "learning":
                self.background(self.world.maintenance.settle())
            elif step == "an answer":
                derived.append(self.run(view.ask("Any advice?", "Do not call.", [turn])))
            elif step == "an import":
                before = self.run(self.world.states())
                self.run(bring(self.view("cem"), f"- Box {next(numbers)} is for {asked}"))
                self.run(bring(view, f"- Crate {next(numbers)} came from {asked}"))
                unseen += self.run(self.world.states()).keys() - before.keys()
            else:
                spare = Belief(who, "allergy", self.now)
                self.learned(spare, "private", self.run(view.remember(spare.text)).id)
                self.run(view.forget(spare.word))
                self.drop("forget", [spare], "forgotten")
        before = self.run(self.world.states())

        gone = self.run(view.forgetting.forget(shown.as_shown(), erase_now=erase_now))

        after = self.run(self.world.states())
        taken = {id_ for id_, state in before.items() if after.get(id_) != state}
        learned = {record.id for record in gone.records if turn.id in getattr(record, "turns", ())}
        assert taken - learned - {cut.summary.id for cut in gone.cuts} == {r.id for r in (*shown.records, *derived)}
        assert all(after[id_] == "active" for id_ in unseen)
        [fact] = [fact for fact in self.run(view.facts.listed()) if other.word in fact.text]
        self.learned(other, "private", fact.id)
        for holder in (view, self.view("cem")) * bool(unseen):
            self.run(holder.forget(*self.run(holder.get(unseen)).values(), erase_now=True))
        assert asked.lower() not in self.run(view.readable(asked))
        for id_ in gone.forgotten:
            self.run(view.forgetting.erase_forgotten(id_))
        self.deeds.append(Deed("forget", Belief(who, "allergy", self.now, state="erased"), self.now))

    def erase_over_a_thousand_matches(self, who):
        view, word = self.view(who), invented(next(numbers))
        self.run(bring(view, "\n".join(f"- {word} sent {invented(next(numbers))}" for _ in range(1_050))))
        shown = self.run(view.forgetting.preview(self.run(view.forgetting.select(word))))
        assert len(shown.records) == 1_050
        reply = self.run(view.ask("Who writes?", "A friend.", shown.records[-1:]))
        self.run(view.forgetting.forget(shown.as_shown(), erase_now=True))
        assert not self.run(self.world.stored(records.c.text.contains(word) | (records.c.id == reply.id)))
        self.run(view.forgetting.erase_everything())

    def drop(self, kind, beliefs, state):
        self.deeds.append(Deed(kind, beliefs[0], self.now, {belief: belief.state for belief in beliefs}))
        for belief in beliefs:
            belief.state, belief.erase_at, belief.only_unlearned = state, self.now + WEEK, kind == "unlearn"

    def can_undo(self, deed):
        replaced = deed.kind == "replace" and deed.belief.state == "superseded"
        return deed.at >= self.now - WEEK and (
            deed.kind == "forget" or (replaced and deed.belief.successor.state == "active")
        )

    @rule(who=people)
    def undo(self, who):
        deed = next((d for d in reversed(self.deeds) if d.belief.owner == who and self.can_undo(d)), None)
        if deed is None or deed.belief.state == "erased":
            with pytest.raises(Refused):
                self.run(self.view(who).undoing.last())
            return
        self.run(self.view(who).undoing.last())
        if deed.kind == "forget":
            self.bring_back(deed)
        else:
            new = deed.belief.successor
            for old in [belief for belief in self.beliefs if belief.successor is new]:
                self.revive(old)
            self.drop("unlearn", [new], "forgotten")

    @rule(index=picks)
    def undo_by_id(self, index):
        dropped = {deed.belief: deed for deed in self.deeds if deed.kind != "replace"}

        def can_return(belief):
            return len(belief.ids) == 1 and not self.holds(belief) and (belief in dropped or not belief.erase_at)

        if not (belief := self.pick(index, can_return)):
            return
        restoring = self.view(belief.owner).undoing.restore(belief.id)
        if belief.state == "erased":
            with pytest.raises(Refused, match="erased"):
                self.run(restoring)
            return
        self.run(restoring)
        if belief in dropped:
            self.bring_back(dropped[belief])
        else:
            self.revive(belief)

    def revive(self, belief):
        belief.state, belief.successor, belief.revived_at = "active", None, self.now
        belief.lapses_at = self.now + timedelta(days=FADING_DAYS) if belief.topic == "fading" else None
        self.deeds = [deed for deed in self.deeds if deed.belief is not belief]

    def bring_back(self, deed):
        """Of two cities the one said later wins, unless its owner chose to have both."""
        self.deeds.remove(deed)
        for belief, state in deed.was.items():
            belief.state, belief.erase_at, belief.only_unlearned = state, None, False
        for rival in self.rivals(deed.belief):
            older, newer = sorted((rival, deed.belief), key=lambda belief: belief.said_at)
            both = any(a.revived_at and a.revived_at >= b.said_at for a, b in ((older, newer), (newer, older)))
            if deed.belief.state == "active" and (deed.kind == "unlearn" or not both):
                older.state, older.successor = "superseded", newer

    @rule(who=people, really=st.integers(0, 3))
    def erase_a_person(self, who, really):
        if really == 3:
            self.run(self.view(who).forgetting.erase_everything())
            for belief in [belief for belief in self.beliefs if belief.owner == who]:
                belief.state, belief.only_unlearned, belief.ids, belief.erase_at = "erased", False, {}, self.now
            self.deeds = [deed for deed in self.deeds if deed.belief.owner != who]

    @rule(hours=st.sampled_from([1, 50, 100, 200, 3_000]))
    def advance_the_clock(self, hours):
        self.world.clock.advance(hours=hours)

    @rule()
    def run_jobs(self):
        assert self.world.model.calls == self.calls
        assert not self.run(self.world.jobs()).failed
        self.calls = self.world.model.calls
        for belief in self.beliefs:
            if belief.state == "forgotten" and belief.erase_at <= self.now:
                belief.state = "erased"
        if isinstance(self.world.location, Path):
            stored = on_disk(self.world.location)
            assert not [b for b in self.beliefs if b.gone and b.state == "erased" and b.word.lower().encode() in stored]

    @rule()
    def restart(self):
        self.run(self.world.restart())

    @invariant()
    def no_command_needed_the_model(self):
        assert self.world.model.calls == self.calls

    @invariant()
    def each_view_holds_what_it_should_and_nothing_else(self):
        for who, place in itertools.product({belief.owner for belief in self.beliefs}, ("private", "room")):
            self.run(self.check_view(who, place))

    async def check_view(self, who, place):
        view = self.view(who, place)
        theirs = [b for b in self.beliefs if b.owner == who and (place == "private" or "room" in b.ids)]
        expected = [belief for belief in theirs if self.holds(belief)]
        assert await view.believes() == sorted(belief.text.rstrip(".") for belief in expected)

        everything = " ".join(belief.word for belief in self.beliefs)
        readable = await view.readable(everything)
        secret = [b for b in self.beliefs if b.gone or (b not in theirs and "room" not in b.ids)]
        assert not [belief for belief in secret if belief.word.lower() in readable]

        hits = await view.recall(everything, k=500)
        assert all(any(belief.word in hit.text for hit in hits) for belief in expected)
        assert all(math.isclose(sum(hit.parts.values()), hit.score, abs_tol=1e-5) for hit in hits)

    @invariant()
    def facts_are_grounded_and_nothing_left_unrecorded(self):
        states = self.run(self.world.states())
        quotes = self.run(self.world.query(select(evidence.c.fact, evidence.c.quote)))
        entered = set(self.run(self.world.query(select(ledger.c.record, ledger.c.reason))))
        for belief in self.beliefs:
            for id_ in belief.ids.values():
                state = states.get(id_, "erased")
                lapsed = belief.state == "active" and not self.holds(belief)
                assert state in (("active", "expired", "decayed") if lapsed else (belief.state,)), belief
                assert state == "active" or (id_, "undone" if (id_, "undone") in entered else state) in entered
                assert state == "erased" or any(fact == id_ and belief.word in quote for fact, quote in quotes)
        for turn, beliefs in self.turns:
            if self.now - turn.at < timedelta(days=30) and not any(belief.gone for belief in beliefs):
                assert states.get(turn.id) == "active", turn


@pytest.mark.timeout(120 * LIVES)
def test_the_promises_hold_through_random_lives(location, clock):
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        world = runner.run(World(location, clock, model=Model()).__aenter__())
        try:
            run_state_machine_as_test(
                seed(SEED)(lambda: Lives(world, runner.run)),
                settings=settings(
                    max_examples=LIVES + 1,  # The first is always the simplest.
                    stateful_step_count=30,
                    deadline=None,
                    database=None,
                    phases=[Phase.generate],
                    suppress_health_check=list(HealthCheck),
                ),
            )
        finally:
            runner.run(world.__aexit__())
