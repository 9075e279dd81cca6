import pytest

from remembot_memory.records.types import Kind, Mention, Skill, State, Summary
from remembot_memory.search.explain import explain


@pytest.fixture
def lived(either):
    return either.live_a_little()


def test_i_means_the_person_and_you_means_the_bot(lived):
    mine, theirs = lived.talk("For the hike I would take the Salomon boots", "bot: For the hike take the Scarpa boots")
    assert lived.best("what did I say about boots for the hike?") == mine
    assert lived.best("which boots did you recommend for the hike?") == theirs


def test_a_named_speaker_is_preferred(lived):
    ana, ben = lived.talk("Ana: I am learning the violin, Ben!", "Ben Ito: I am learning the drums, Ana!")
    assert lived.best("What is Ana learning?") == ana
    assert lived.best("What is Ben learning?") == ben


def test_a_named_date_picks_among_like_turns(lived):
    said = {
        days: lived.talk("Any film for tonight?", f"bot: I recommend {film}.", days_ago=days)[1]
        for days, film in [(1, "Paprika"), (6, "Arrival"), (60, "Stalker")]
    }
    assert lived.best("what did you recommend last week?") == said[6]
    assert lived.best("what did you recommend yesterday?") == said[1]
    assert lived.best("what did you recommend in January 2026?") == said[60]


def test_a_date_alone_brings_up_that_days_conversation(lived):
    turns = lived.talk("The tyre is flat again", "bot: Check the rim tape.", days_ago=1)
    assert set(lived.relevant("what did we talk about yesterday?")) == set(turns)


def test_an_answer_is_found_through_the_question_that_it_answers(mind):
    turns = mind.live_a_little().talk("bot: What is your favourite board game?", "Azul, easily", "bot: Good choice.")
    assert mind.relevant("what's my favourite board game?")[0] == turns[1]


def test_an_answer_is_found_in_a_burst_of_short_messages(mind):
    turns = mind.live_a_little().talk(
        "Ben: sooo", "Ben: where did u end up going on holiday", "Ana: omg", "Ana: we went to Albania", "Ana: lol"
    )
    assert mind.best("Where did Ana go on holiday?") == turns[3]


def test_the_same_question_asked_before_does_not_beat_its_answer(mind):
    [told] = mind.live_a_little().talk("My dentist is Dr Haas on Mill Road")
    mind.talk("who is my dentist?")
    assert mind.best("who is my dentist?") == told


@pytest.mark.parametrize(
    ("said", "kept", "question"),
    [
        ("btw my sister Anna lives in Oslo now", "Sister Anna lives in Oslo", "where does my sister live?"),
        ("I'm allergic to penicillin", "I'm allergic to penicillin", "what am I allergic to?"),
        ("we picked Postgres for the shop", "The shop uses Postgres", "which database is behind the shop?"),
        ("My passport expires in June 2027", "Passport expires in June 2027", "when does my passport expire?"),
    ],
)
def test_a_fact_beats_the_turn_that_it_came_from(lived, said, kept, question):
    turn, _ = lived.talk(said, "bot: Noted.")
    fact = lived.fact(kept, turns=(turn.id,))
    assert lived.best(question) == fact


def test_a_turn_that_answers_beats_facts_that_do_not(lived):
    assert lived.best("what was wrong with the printer?").text.startswith("The printer")


def test_importance_and_recency_break_ties_but_do_not_outweigh_a_match(lived):
    match = lived.fact("The allotment gate code is 5512", importance=1, days_ago=900)
    lived.fact("The allotment needs weeding", importance=10, pinned=True, days_ago=0)
    assert lived.best("allotment gate code") == match
    important = lived.fact("The allotment gate code is 5512", importance=8, days_ago=900)
    assert lived.best("allotment gate code") == important
    recent = lived.fact("The allotment gate code is 5512", importance=8, days_ago=1)
    assert lived.best("allotment gate code") == recent


def test_one_hop_finds_a_fact_that_shares_no_word_with_the_question(lived):
    lived.fact("My sister's dog is called Rex", mentions=(Mention("Rex", entity=1),))
    food = lived.fact("Rex needs grain-free food", mentions=(Mention("Rex", entity=1),))
    namesake = lived.fact("Rex owes me ten pounds", mentions=(Mention("Rex", entity=2),))
    hits = {hit.record: hit for hit in lived.ask("what does my sister's dog eat?", k=3) if hit.relevant}
    assert hits[food].parts["link"] > 0
    assert namesake not in hits


def test_a_hop_does_not_overtake_the_match_that_it_started_from(mind):
    bangkok = (Mention("Bangkok", entity=1),)
    match = mind.fact("A nut allergy put me in hospital there", mentions=bangkok)
    mind.fact("My old employer has an office there", mentions=bangkok)
    first, second = mind.ask("what should I eat?")
    assert first.record == match
    assert second.parts["link"] > 0


def test_a_hop_through_something_that_everything_mentions_makes_nothing_relevant(new_mind):
    mind = new_mind(None)
    facts = [mind.fact(f"Acme item{number}", mentions=(Mention("Acme", entity=1),)) for number in range(30)]
    match = mind.fact("Acme closes at five", mentions=facts[0].mentions)
    assert mind.relevant("when does it close?") == [match]


def test_a_question_that_names_a_kind_finds_it(lived):
    lived.fact("Drafted the guest list page", kind=Kind.PROGRESS, days_ago=9)
    latest = lived.fact("The invitation emails are half written", kind=Kind.PROGRESS, days_ago=8)
    decision = lived.fact("Signed links rather than passwords, as guests are elderly", kind=Kind.DECISION)
    failure = lived.fact("Caching in Redis left sessions stale", kind=Kind.FAILURE)
    summary = lived.add(Summary, "Worked through the seating chart", conversation=1)
    stock = lived.relevant("where did we leave off?")
    assert stock[0] == latest
    assert {decision, summary} <= set(stock)
    assert lived.relevant("why did we decide that?")[0] == decision
    assert lived.relevant("what didn't work?")[0] == failure


def test_a_question_with_several_parts_gets_an_answer_to_each(lived):
    wanted = {
        lived.fact("The RSVP flow sends each guest a signed link", kind=Kind.CONVENTION),
        lived.fact("No passwords, as guests are elderly", kind=Kind.DECISION),
        lived.fact("The invitation emails are half written", kind=Kind.PROGRESS),
    }
    assert wanted <= set(
        lived.relevant("how does the RSVP flow work, why did we decide that, and where did we leave off?")
    )


def test_a_question_about_the_past_prefers_what_no_longer_holds(either):
    old = either.fact("I live in York", state=State.SUPERSEDED, days_ago=300)
    either.fact("I live in Hull", days_ago=2)
    assert either.best("where did I live before?") == old


def test_a_preference_stays_in_its_lane(lived):
    coins = lived.fact("I prefer coin trading", kind=Kind.PREFERENCE, applies_to="investing")
    assert coins in lived.relevant("how should I start investing?")
    assert coins not in lived.relevant("I prefer short novels, what should I read?")
    assert coins not in lived.relevant("what should I cook this weekend?")


def test_a_skill_is_found_by_its_name_or_its_purpose(lived):
    skill = lived.add(Skill, "Use when publishing a new version to PyPI", name="cut-a-release", body="Tag, then build")
    assert lived.relevant("cut the release")[0] == lived.relevant("let's publish version 2")[0] == skill


def test_a_follow_up_is_searched_with_its_context(lived):
    priya = lived.fact("Priya's birthday is on 2 June")
    maya = lived.fact("Maya's birthday is on 9 April")
    assert lived.best("and her birthday?", earlier=["Where does Priya work?"]) == priya
    assert lived.best("and her birthday?", earlier=["Where does Maya work?"]) == maya


@pytest.mark.parametrize(
    ("wanted", "other", "question"),
    [
        ("我的猫叫小白", "我住在上海", "我的猫叫什么名字？"),
        ("实验室用斑马鱼做实验", "会议室在三楼", "实验用的是什么鱼？"),
        ("妹は京都に住んでいます", "毎朝コーヒーを飲みます", "妹はどこに住んでいますか"),
        ("ฉันแพ้ถั่วลิสง", "ฉันทำงานที่โรงพยาบาล", "ฉันแพ้อะไร"),
        ("أسكن في القاهرة مع عائلتي", "أحب القهوة", "ماذا قلت عن قاهرة؟"),
        ("제 고양이는 나비입니다", "저는 서울에 살아요", "고양이 이름"),
        ("Мою кошку зовут Мурка", "Я работаю врачом", "Что я говорил о кошках?"),
        ("Mieszkam w Krakowie", "Lubię herbatę", "Kraków"),
        ("Le café de Zoé ferme à midi", "Je prends le métro", "cafe zoe"),
        ("Invoice INV-2041 is overdue", "Invoice INV-2042 is overdue", "has inv 2041 been paid?"),
    ],
)
def test_words_are_found_in_any_script_in_a_memory_of_one_or_two(either, wanted, other, question):
    fact = either.fact(wanted)
    assert either.relevant(question) == [fact]
    either.fact(other)
    assert either.relevant(question)[0] == fact


def test_an_explanation_gives_the_reasons_in_plain_words(mind):
    mind.live_a_little().fact("The lab uses zebrafish", days_ago=1)
    hits = mind.ask("what did I say yesterday about the lab's zebrafish?", k=50)
    assert explain(hits[0]) == "matches “lab”, “zebrafish”; very similar meaning; from that date"
    assert explain(hits[-1]) == "only loosely related; but said by someone else"
