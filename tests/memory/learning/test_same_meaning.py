import pytest

from remembot_memory.learning.compare import compare, judge
from remembot_memory.learning.statement import Relation
from tests.memory.learning.test_compare import CONTROLS, pair, rows

OTHER_MEANINGS = rows("""
    Keep my glucose > 100 | Keep my glucose < 100
    Keep my glucose ≤ 100 | Keep my glucose ≥ 100
    Keep my glucose <= 100 | Keep my glucose < 100
    Keep my glucose ＞ 100 | Keep my glucose 100
    The flag must be = 0 | The flag must be ≠ 0
    The flag must be != 0 | The flag must be = 0
    My blood type is O- | My blood type is O
    My blood type is AB+ | My blood type is AB−
    I got an A | I got an A-
    The freezer is at −18 | The freezer is at 18
    The freezer is at -18 | The freezer is at +18
    The dose is .5 mg | The dose is 5 mg
    The margin is 5 % | The margin is 5 ‰
    The margin is ±5 | The margin is ~5
    The total is 6 - 3 | The total is 6 ÷ 3
    The rent is 900 € | The rent is 900 $
    The rent is ¥900 | The rent is ₹900
    The plank is 6' | The plank is 6"
    The tank holds 10² litres | The tank holds 102 litres
    The plan gives 50 MB | The plan gives 50 Mb
    the laser is 5 mw | the laser is 5 MW
    The dose is 5 mg | The dose is 5 µg
    I ran 5 km | I ran 5 miles
    Route: Oslo → Bergen | Route: Oslo ← Bergen
    Route: Oslo -> Bergen | Route: Oslo <- Bergen
    Sushi: 👍 | Sushi: 👎
    Sushi 👍 pizza | Sushi pizza 👍
    Mondays :) | Mondays :(
    Passport ✅ | Passport ❌
    [x] book the venue | [ ] book the venue
    I support 🇩🇪 | I support 🇫🇷
    I am allergic to 🥜 | I am allergic to 🦐
    👍 | 👎
    The party is on Friday | The party is on Friday?
    Run it with -v | Run it with -V
    Run it with --force | Run it with force
    The locker code is aB3x | The locker code is Ab3x
    The logs are in /srv/Logs | The logs are in /srv/logs
    The network is HomeNet | The network is homenet
    I love Turkey | I love turkey
    Ana works in IT | Ana works in it
    I take vitamin A | I take vitamin
    I drink still water | I drink water
    I eat just fish | I eat fish
    I don't love jazz | I hate jazz
    Andrea owes me money | Andreas owes me money
    My son lives in Rome | My sons live in Rome
    I have a cat | I have cats
    The cat chased the dog | The dog chased the cat
    Ana lent Ben the van | Ben lent Ana the van
    We left because Ana insulted Ben | We left because Ben insulted Ana
    I like the flat because it is quiet | I like the flat because it is not quiet
    Invite Ana, not Ben | Invite Ana, not Carl
    I moved from Rome to Berlin | I moved from Paris to Berlin
    Not all my plants like sun | All my plants do not like sun
    Nobody scares me | Nothing scares me
    我不想你去 | 我想你不去
    ฉันชอบข้าว | ฉันชอบขาว
""")
ONE_MEANING = rows("""
    Keep my glucose > 100 | keep my glucose >100. | KEEP MY GLUCOSE > 100!
    Sushi: 👍 | sushi 👍 | Sushi - 👍
    I ❤️ Oslo | I ❤ Oslo
    👍 | 👍
    I live in Berlin | i live in berlin | I live in berlin... | I LIVE IN BERLIN | - I live in Berlin
    I'm allergic to 🥜 | I am allergic to 🥜 | I’m allergic to 🥜
    My dog is called Rex | My dog is called rex | my dog is called "Rex"
    I use GitHub | i use github
    I like the café | I like the café
    The deadline is 5 March | the deadline is 5 march
    My email is ana@example.com | ana@example.com is my email
    I still live in Berlin | I live in Berlin
    I like tea, coffee and juice | I like tea, coffee, and juice
""")
BOTH_CAN_HOLD = rows("""
    I like 🍕 | I don't like 🍣
    My glucose limit is > 70 | My glucose limit is < 180
    The dose is > 5 mg | The dose is not < 5 mg
    I use Vim | We use Vim
    We send invoices by Dropbox | We keep invoices in Dropbox
    We use Redis | We use Redis since March
""")


@pytest.mark.parametrize("texts", OTHER_MEANINGS)
async def test_what_differs_in_meaning_is_not_the_same_even_if_a_trusted_model_says_so(scripted, texts):
    for old, new in (texts, texts[::-1]):
        model = scripted({"verdicts": ["same", *CONTROLS]})
        assert await judge([pair(old, new)], person=7, model=model) != [Relation.SAME]


@pytest.mark.parametrize("wordings", ONE_MEANING)
def test_spacing_punctuation_and_habits_of_case_make_no_new_fact(wordings):
    first, *others = wordings
    for other in others:
        assert (compare(*pair(first, other)), compare(*pair(other, first))) == (Relation.SAME, Relation.SAME), other


@pytest.mark.parametrize(("old", "new"), BOTH_CAN_HOLD)
def test_rules_neither_merge_nor_replace_what_can_both_hold(old, new):
    assert compare(*pair(old, new)) is None


@pytest.mark.parametrize(
    ("old", "new"), [("I live in Lisbon ☀️", "I live in Berlin 🎉"), ("I am vegetarian", "I am not vegetarian 😅")]
)
def test_a_decoration_does_not_hide_a_change(old, new):
    assert compare(*pair(old, new)) is Relation.CONTRADICTS


async def test_a_trusted_model_may_find_that_opposite_symbols_contradict(scripted):
    model = scripted({"verdicts": ["contradicts", *CONTROLS]})
    assert await judge([pair("Sushi: 👍", "Sushi: 👎")], person=7, model=model) == [Relation.CONTRADICTS]


@pytest.mark.parametrize("way", ["/remember", "chat", "import"])
async def test_both_of_two_facts_that_differ_in_a_symbol_are_kept_and_outlast_the_night(chat, way):
    ana = await chat.person("telegram:7")
    chat.model.answer = lambda request: '{"verdicts": ["same"]}' if request.background else "Noted."
    facts = ["I keep my glucose > 100", "I keep my glucose < 100", "I rate sushi 👍", "I rate sushi 👎"]
    for text in [*facts, facts[0]]:
        if way == "import":
            await ana.bring("facts.txt", text)
        else:
            await ana.say(text if way == "chat" else f"{way} {text}")
        await chat.settle()
    await chat.jobs(days=1)

    listed = (await ana.say("/memories")).text
    assert [listed.count(text) for text in facts] == [1, 1, 1, 1]
