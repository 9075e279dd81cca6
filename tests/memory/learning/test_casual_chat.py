"""Lower case, no apostrophes, dropped subjects and lead-ins: the way people type."""

import pytest

from remembot_memory.learning.compare import compare
from remembot_memory.learning.statement import Relation
from remembot_memory.records.types import Fact, Kind

POSTGRES = "we decided to use postgres for the rsvp store"


@pytest.fixture
def relations(learn):
    """How each statement in the second message stands to the fact in the first."""

    async def run(first, second):
        old, *new = (await learn(first, "bot: Noted.", second)).statements
        assert old.turn == 0
        fact = Fact(id=1, owner=7, text=old.text, at=old.at, kind=old.kind)
        return {statement.text: compare(statement, fact) for statement in new}

    return run


@pytest.mark.parametrize(
    ("first", "second", "fact"),
    [
        ("i work at spotify", "i quit spotify, now i work at google", "Now I work at google"),
        (
            POSTGRES,
            "changed my mind, lets go with sqlite instead of postgres",
            "Lets go with sqlite instead of postgres",
        ),
        ("i drive a honda civic", "sold the honda, i drive a tesla now", "I drive a tesla now"),
        ("i drive a honda civic", "got rid of the honda, i drive a tesla now", "I drive a tesla now"),
        ("i live in lisbon", "forgot to say, i moved to berlin", "I moved to berlin"),
        ("my boss is karen", "my new boss is dave", "My new boss is dave"),
        ("i'm allergic to peanuts", "actually its not peanuts its cashews", "I'm allergic to cashews"),
        ("ich arbeite bei siemens", "ich arbeite jetzt bei bosch", "Ich arbeite jetzt bei bosch"),
        ("Ich arbeite bei Hellwig", "Ich arbeite nicht mehr bei Hellwig", "Ich arbeite nicht mehr bei Hellwig"),
        ("我住在北京", "我搬到上海了", "我搬到上海了"),
        ("vivo en madrid", "ya no vivo en madrid, me mudé a sevilla", "Me mudé a sevilla"),
        ("я живу в Москве", "я переехал в Казань", "Я переехал в Казань"),
    ],
)
async def test_a_change_of_mind_contradicts_the_old_fact(relations, first, second, fact):
    assert (await relations(first, second))[fact] is Relation.CONTRADICTS


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("my boss is karen", "my boss is strict"),
        ("my boss is karen", "my new boss is awful"),
        ("my boss is karen", "my boss is called into meetings all day"),
        ("i work at spotify", "now i work at night"),
        ("i drive a honda civic", "i drive a lot now"),
        ("i'm allergic to peanuts", "its not just peanuts its cashews"),
        ("i'm allergic to peanuts", "i'm allergic to cashews, not only peanuts"),
        ("i'm allergic to peanuts", "no, i'm allergic to cashews"),
        ("my sister is called anna", "my sister is called hanna"),
        ("i live in lisbon", "no, her name is hanna"),
        (POSTGRES, "we're going with sqlite for the tests now"),
        ("我住在北京", "我搬到沙发上了"),
        ("my name is sam", "im knackered"),
    ],
)
async def test_what_only_looks_like_a_change_replaces_nothing(relations, first, second):
    assert Relation.CONTRADICTS not in (await relations(first, second)).values()


async def test_a_name_is_one_fact_in_any_case(relations):
    assert await relations("im sam", "I'm Sam") == {"I'm Sam": Relation.SAME}


@pytest.mark.parametrize(
    "message",
    [
        *("i cant eat right now", "i moved to the couch", "i live for the weekend", "I am at work"),
        *("I meant the other one", "no, I meant the other one", "I prefer the second one", "live in the moment"),
        *("im allergic to mondays lol", "yeah right im vegan haha", "its not 5 its 6"),
        *("my salary is 90k, dont save that", "i got fired. pls dont store this"),
    ],
)
async def test_a_passing_remark_is_not_learned(learn, message):
    assert (await learn(message)).statements == ()


@pytest.mark.parametrize(
    "message",
    [
        *("my son is sick", "my son tom is sick", "i work at night", "i live in fear of spiders", "im a mess"),
        *("i cant eat pizza tonight", "i cant take the noise", "my dog ate a sock", "i took 400mg of ibuprofen"),
        *("i have a doctor appointment", "im a disaster", "i moved to neovim"),
    ],
)
async def test_what_names_nothing_definite_is_not_kept_for_good(learn, message):
    kinds = {statement.kind for statement in (await learn(message)).statements}
    assert kinds.isdisjoint({Kind.PROFILE, Kind.CONSTRAINT})


@pytest.mark.parametrize(
    ("message", "text", "kind"),
    [
        ("i take metformin 500mg twice a day", "I take metformin 500mg twice a day", Kind.CONSTRAINT),
        ("btw im vegan haha", "I'm vegan", Kind.CONSTRAINT),
        ("im sam", "I'm sam", Kind.PROFILE),
        ("I'm Siobhan", "I'm Siobhan", Kind.PROFILE),
        ("got 2 kids, lily and max", "I got 2 kids, lily and max", Kind.PROFILE),
        ("live in toronto", "I live in toronto", Kind.PROFILE),
        ("i live in tartu", "I live in tartu", Kind.PROFILE),
        ("im a geologist", "I'm a geologist", Kind.PROFILE),
        ("i work at a hospital", "I work at a hospital", Kind.PROFILE),
        ("я переехал в Казань", "Я переехал в Казань", Kind.PROFILE),
        ("pls keep answers short", "Pls keep answers short", Kind.PREFERENCE),
    ],
)
async def test_a_casual_statement_is_learned_with_its_kind(learn, message, text, kind):
    assert [(statement.text, statement.kind) for statement in (await learn(message)).statements] == [(text, kind)]


@pytest.mark.parametrize("message", ["my pasword is hunter2", "my ssn is 123-45-6789", "is my pw: hunter2 any good?"])
async def test_a_secret_reaches_neither_facts_nor_summary(learn, message):
    result = await learn(message, "i have a cat")
    assert ([statement.text for statement in result.statements], result.summary) == (["I have a cat"], "I have a cat.")


@pytest.mark.parametrize(
    ("message", "mentions"),
    [
        ("my sister ana has a dog called rex", {"ana": "person", "rex": "pet"}),
        ("my brother tadeusz lives in porto", {"tadeusz": "person", "porto": "place"}),
        ("i have a cat named biscuit", {"biscuit": "pet"}),
        ("got 2 kids, lily and max", {"lily": "person", "max": "person"}),
        ("my sister really likes jazz", {}),
        ("my dog food is expensive", {}),
        ("my mum called yesterday", {}),
        ("my sister called mum", {}),
    ],
)
async def test_a_name_needs_no_capital(learn, message, mentions):
    (statement,) = (await learn(message)).statements
    assert {mention.name: mention.type for mention in statement.mentions} == mentions


@pytest.mark.parametrize("name", ["rex", "biscuit"])
async def test_a_pet_brought_up_in_lower_case_can_be_the_next_subject(learn, name):
    _, food = (await learn(f"my sister ana has a dog called {name}", f"{name} needs grain-free food")).statements
    assert [(mention.name.lower(), mention.type) for mention in food.mentions] == [(name, "pet")]


async def test_the_summary_holds_on_to_what_is_not_kept_as_a_fact(learn):
    result = await learn("hi", "i have a cat", "the plumber quoted 900 euros")
    assert [statement.text for statement in result.statements] == ["I have a cat"]
    for number in range(40):
        result = await learn(f"i visited museum number {number}", summary=result.summary)
    assert "The plumber quoted 900 euros." in result.summary
