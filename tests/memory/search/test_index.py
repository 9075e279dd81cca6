from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remembot_memory.records.queries import Period, SearchFilter
from remembot_memory.records.types import Audience, Fact, Kind, Mention, Role, State, Summary, Turn
from remembot_memory.search.table import Entry

START = datetime(2026, 3, 1, tzinfo=UTC)
TEXTS = [
    "My sister's dog is called Rex",
    "Rex needs grain-free food",
    "What does the dog eat?",
    "Mostly salmon",
    "The dog food arrives on Friday",
    "Dogs are mentored by a trainer",
    "I finished the login page",
    "ok",
    "",
]
QUESTIONS = [
    "what does my sister's dog eat?",
    "what did Ben say about food on 2 March?",
    "where did we leave off?",
    "?",
]


@st.composite
def records(draw):
    made = []
    for id_ in range(draw(st.integers(0, 14))):
        shared = {
            "id": id_,
            "owner": 1,
            "text": draw(st.sampled_from(TEXTS)),
            "at": START + timedelta(days=draw(st.integers(0, 3)), minutes=id_),
            "audience": Audience(room=draw(st.sampled_from([None, None, "kitchen"]))),
        }
        conversation = draw(st.integers(1, 2))
        role, speaker = draw(st.sampled_from([(Role.PERSON, ""), (Role.BOT, ""), (Role.TRANSCRIPT, "Ben")]))
        mentions = (Mention("Rex", entity=1),) * draw(st.booleans())
        choices = [
            Turn(conversation=conversation, role=role, speaker=speaker, **shared),
            Fact(kind=draw(st.sampled_from([Kind.NOTE, Kind.PROGRESS])), mentions=mentions, turns=(id_ - 1,), **shared),
            Summary(conversation=conversation, **shared),
        ]
        made.append(choices[draw(st.sampled_from([0, 0, 0, 1, 1, 2]))])
    return made


def assert_alike(hits, others):
    assert {hit.id: (hit.words, hit.relevant) for hit in hits} == {hit.id: (hit.words, hit.relevant) for hit in others}
    assert {hit.id: hit.score for hit in hits} == pytest.approx({hit.id: hit.score for hit in others}, abs=1e-3)


@settings(deadline=None, max_examples=150)
@given(records(), st.frozensets(st.integers(0, 14), max_size=3), st.booleans(), st.sampled_from(["minilm", None]))
def test_records_outside_the_scope_change_no_hit_and_no_score(new_mind, made, hidden, dated, model):
    period = Period(start=START + timedelta(days=1)) if dated else None
    scope = SearchFilter(lambda shelf: shelf.audience.room is None, hidden, period)
    whole, only_admitted = new_mind(model), new_mind(model)
    for record in made:
        whole.put(record)
        if not record.audience.room and record.id not in hidden and (not dated or record.at >= period.start):
            only_admitted.put(record)
    for question in QUESTIONS:
        whole.ask(question)  # Nothing that a wider search worked out may linger.
        assert_alike(whole.ask(question, k=20, scope=scope), only_admitted.ask(question, k=20))


@settings(deadline=None, max_examples=60)
@given(records(), records(), st.randoms())
def test_an_index_changed_bit_by_bit_equals_one_built_at_once(new_mind, before, after, random):
    changed, fresh = new_mind(), new_mind()
    for record in before:
        changed.put(record)
    changed.ask(QUESTIONS[0])
    for record in before[len(after) :]:
        changed.index.drop([record.id])
    for record in random.sample(after, len(after)):
        changed.put(record, embedded=False)
        changed.put(record)
    fresh.index.put([fresh.entry(record) for record in after])
    for question in QUESTIONS:
        assert_alike(changed.ask(question, k=20), fresh.ask(question, k=20))


def test_hits_are_in_the_order_of_their_summed_parts_and_a_smaller_k_is_a_prefix(mind):
    mind.live_a_little()
    mind.talk(*["The printer keeps jamming on the second tray"] * 2)
    hits = mind.ask("what was wrong with the printer?", k=200)
    assert len(hits) == mind.count
    assert [hit.score for hit in hits] == sorted((sum(hit.parts.values()) for hit in hits), reverse=True)
    assert any("repeat" in hit.parts for hit in hits)
    assert mind.ask("what was wrong with the printer?", k=3) == hits[:3]


@given(st.datetimes(timezones=st.just(UTC)), st.text(), st.sampled_from(Role))
def test_a_turn_comes_back_just_as_it_was_put(new_mind, at, text, role):
    mind = new_mind(None)
    values = {"id": 7, "owner": 3, "text": f"zebrafish {text}", "at": at, "state": State.EXPIRED, "project": 4}
    values |= {"audience": Audience("kitchen", "house"), "conversation": 2**40, "role": role, "speaker": "Zoë"}
    assert values.keys() == {field.name for field in fields(Turn)}
    turn = mind.put(Turn(**values))
    assert mind.best("zebrafish") == turn


def test_an_empty_index_and_a_k_of_zero_give_nothing(either):
    assert either.ask("anything") == []
    either.fact("anything at all about cats")
    assert either.ask("cats", k=0) == []


def test_with_no_embedder_only_keyword_matches_come_back(new_mind):
    mind = new_mind(None).live_a_little()
    assert [hit.words for hit in mind.ask("which Skoda was it")] == [("Skoda",)]
    assert mind.ask("which vehicle") == []


def test_a_record_still_waiting_for_its_vector_is_found_by_its_words(mind):
    fact = mind.live_a_little().fact("The lab uses zebrafish", embedded=False)
    assert mind.relevant("what about the zebrafish lab?")[0] == fact
    assert fact not in [hit.record for hit in mind.ask("which animal?", k=100)]


def test_a_dropped_record_and_replaced_words_are_gone(either):
    dropped, edited = either.fact("The safe code is 4471"), either.fact("The locker code is 9902")
    either.index.drop([dropped.id])
    either.index.drop([dropped.id])
    either.put(replace(edited, text="The locker is empty"))
    assert not any(hit.words or hit.id == dropped.id for hit in either.ask("code 4471 9902"))


def test_a_change_of_state_moves_a_record_out_of_scope(either):
    active = SearchFilter(lambda shelf: shelf.state is State.ACTIVE)
    fact = either.fact("I live in York")
    assert either.best("York", scope=active) == fact
    either.put(replace(fact, state=State.SUPERSEDED))
    assert either.ask("York", scope=active) == []


def test_a_period_admits_a_fact_by_when_it_was_said_or_when_it_happened(either):
    june = datetime(2020, 6, 1, tzinfo=UTC)
    wedding = either.fact("We married in Crete", valid_from=june)
    either.fact("Crete is too hot")
    scope = SearchFilter(lambda shelf: True, period=Period(june, june + timedelta(days=1)))
    assert [hit.record for hit in either.ask("Crete", scope=scope)] == [wedding]


def test_a_vector_of_another_size_is_refused_and_changes_nothing(mind):
    fact = mind.fact("I live in York")
    with pytest.raises(ValueError, match="384 dimensions, not 8"):
        mind.index.put([Entry.of(replace(fact, text="I live in Hull"), bytes(range(8)))])
    assert mind.best("York") == fact


def test_its_size_counts_the_vectors_and_does_not_grow_with_churn(mind):
    facts = [mind.fact("I live in York") for _ in range(100)]
    size = mind.index.nbytes
    for fact in facts:
        mind.index.drop([fact.id])
        mind.fact("I live in York")
    assert mind.index.nbytes == size > 100 * 384
