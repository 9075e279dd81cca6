"""Facts, summaries and short answers lead to the turns that they go with."""

from dataclasses import replace

import pytest

from remembot_memory.records.queries import SearchFilter
from remembot_memory.records.types import Mention, State, Summary, Turn

TURNS = SearchFilter(lambda group: True, wants=lambda group: group.type is Turn)
CURRENT = SearchFilter(lambda group: True, wants=lambda group: group.state is State.ACTIVE)


@pytest.fixture
def lived(either):
    return either.live_a_little()


def test_a_matching_fact_leads_to_a_turn_that_has_none_of_the_words(lived):
    [turn] = lived.talk("Grade five passed, at last")
    assert turn not in lived.relevant("which instrument do I play?")
    lived.fact("The instrument that I play is the oboe", turns=(turn.id,))
    [hit] = lived.ask("which instrument do I play?", k=1, scope=TURNS)
    assert (hit.record, hit.relevant) == (turn, True)
    assert hit.parts["link"] > 0


def test_a_fact_that_the_graph_leads_to_leads_on_to_its_turn(lived):
    rex = (Mention("Rex", entity=1),)
    [turn] = lived.talk("Only the blue bag from now on")
    lived.fact("My sister's dog is called Rex", mentions=rex)
    lived.fact("Rex needs grain-free food", mentions=rex, turns=(turn.id,))
    assert turn in lived.relevant("what does my sister's dog eat?", scope=TURNS)


def test_a_matching_summary_leads_to_its_conversation(lived):
    turns = lived.talk("The Hendersons go by the window", "bot: And the twins?", "Far from Uncle Joe")
    lived.add(Summary, "Worked out the wedding seating chart", conversation=turns[0].conversation)
    [hit] = lived.ask("what was in the wedding seating chart?", k=1, scope=TURNS)
    assert hit.record in turns
    assert hit.parts["link"] > 0


def test_of_two_like_facts_the_one_whose_turn_matches_comes_first(lived):
    [about_lisbon], [other] = lived.talk("On the Lisbon trip I bought a scarf"), lived.talk("I bought a hat")
    scarf = lived.fact("I bought a scarf", turns=(about_lisbon.id,))
    hat = lived.fact("I bought a hat", turns=(other.id,))
    ranked = [hit.record for hit in lived.ask("what did I buy on the Lisbon trip?")]
    assert ranked.index(scarf) < ranked.index(hat)


def test_a_replaced_fact_leads_to_the_one_that_holds_now_and_is_no_hit(lived):
    lived.fact("My sister Inês lives in Berlin")
    old, between, new = map(lived.fact, ["I live in Porto", "Off to Braga", "I moved to Lisbon"])
    lived.put(replace(old, state=State.SUPERSEDED, successor=between.id))
    lived.put(replace(between, state=State.SUPERSEDED, successor=new.id))
    hits = lived.ask("where do I live?", scope=CURRENT)
    assert (hits[0].record, hits[0].relevant) == (new, True)
    assert not {old.id, between.id} & {hit.id for hit in hits}


def test_a_short_answer_is_relevant_with_what_led_to_its_question(lived):
    *_, name = lived.talk("I got a cat today", "bot: Lovely! What's the name?", "Bolacha")
    assert name in lived.relevant("What's my cat called?")


def test_an_answer_that_comes_hours_later_is_still_an_answer(lived):
    lived.talk("Ben: which board game should I bring", "Ben: what is your favourite?", days_ago=10)
    [answer] = lived.talk("Ana: Azul", days_ago=9.9)
    assert answer in lived.relevant("What is Ana's favourite board game?")


def test_for_a_list_a_turn_gains_nothing_from_a_long_talk_on_the_subject(mind):
    far_apart = ["Ana: I sold my clarinet", *["Ben: ok", "Ana: right"] * 5, "Ben: the concert hall was sold out"]
    [in_the_talk, *_], [alone, *_] = mind.live_a_little().talk(*far_apart), mind.talk(*far_apart[:-1])

    def lead(question):
        scores = {hit.record: hit.parts.get("context", 0) for hit in mind.ask(question, k=60)}
        return scores[in_the_talk] - scores[alone]

    assert lead("Did Ana sell the clarinet at the concert hall?") > 0.5
    assert lead("How many clarinets did Ana sell at the concert hall?") == pytest.approx(0, abs=0.1)
