"""The audience promise, in random worlds. For a long run that prints each world's counts:

REMEMBOT_TEST_OPERATIONS=10000 pytest tests/audience/test_random_worlds.py -k no_canary -n 2 -rP

A seed gives the same world again up to its first batch of simultaneous events, whose order is the scheduler's.
"""

import os
import time
from dataclasses import replace
from unittest.mock import patch

import pytest

import remembot.actions.agents  # noqa: F401 - only the MCP server imports it
from remembot.actions import conversations, dashboard  # noqa: F401 - only the web imports these, and importing declares them
from remembot.actions.action import ACTIONS, Rules
from remembot.agent import tools
from remembot.commands import COMMANDS
from remembot.commands.call import BUTTONS
from remembot_memory.records import audience
from remembot_memory.records.audience import is_recorded
from tests.audience import accounts, agents, buttons, commands, platforms, reminders, talk, teams, web
from tests.audience.inspection import Leak, Silence
from tests.audience.operations import WEIGHTS, live, perform
from tests.audience.world import World
from tests.chat import Chat

OPERATIONS = int(os.environ.get("REMEMBOT_TEST_OPERATIONS", "160"))
FIRST_SEED = int(os.environ.get("REMEMBOT_TEST_SEED", "0"))
LONGEST_LIFE = 250
WORLDS = max(2, -(-OPERATIONS // LONGEST_LIFE))
SEEDS = range(FIRST_SEED, FIRST_SEED + WORLDS)
MOST_TOURS = 5


@pytest.fixture(scope="module")
def cheaply():
    """Stream each answer in a few pieces."""
    with patch("tests.standins.model.MOST_CHUNKS", 3):
        yield


@pytest.fixture
async def world(location, clock, model):
    async with Chat(location, clock, model, embedder="none") as chat:
        yield World(chat, seed=0)


@pytest.mark.timeout(600)
@pytest.mark.usefixtures("cheaply")
@pytest.mark.parametrize("seed", SEEDS)
async def test_no_canary_leaves_its_audience_and_those_inside_it_are_found(seed, location, clock, model):
    started = time.process_time()
    async with Chat(location, clock, model, embedder="minilm" if seed % 5 == 0 else "none") as chat:
        world = World(chat, seed)
        await live(world, OPERATIONS // WORLDS)
    print(dict(world.inspector.tally), f"in {time.process_time() - started:.1f} CPU seconds")
    assert world.inspector.tally["canaries demanded and found"]


@pytest.mark.parametrize(
    ("rule", "broken", "failure"),
    [
        (audience.may_hear, lambda viewer, record: True, Leak),
        (audience.may_hear, lambda viewer, record: record.owner == viewer.id, Leak),
        (audience.may_hear, lambda viewer, record: False, Silence),
        pytest.param(audience.inside_hold, lambda viewer, record: viewer.held, Leak, marks=pytest.mark.slow),
        (is_recorded, lambda viewer, now: True, Leak),
    ],
    ids=["no filter", "by owner only", "nothing is heard", "no hold", "no consent"],
)
async def test_a_world_notices_a_broken_rule(world, monkeypatch, rule, broken, failure):
    # Swapping the code reaches every module that has imported the function.
    monkeypatch.setattr(rule, "__code__", broken.__code__)
    with pytest.RaisesGroup(failure, allow_unwrapped=True, flatten_subgroups=True):  # An MCP client wraps it.
        await live(world, LONGEST_LIFE)


@pytest.fixture
def unused(monkeypatch):
    """The actions, commands, buttons and tools that have not run yet."""
    names = set()

    def watched(name, run):
        def running(*arguments, **named):
            names.discard(name)
            return run(*arguments, **named)

        names.add(name)
        return running

    check, actions = (
        Rules.check,
        {id(rules): f"action {each.__module__}.{each.__name__}" for each, rules in ACTIONS.items()},
    )
    names.update(actions.values())

    async def checking(rules, caller):
        allowed = await check(rules, caller)
        names.discard(actions[id(rules)])
        return allowed

    monkeypatch.setattr(Rules, "check", checking)
    for name, declared in COMMANDS.items():
        monkeypatch.setitem(COMMANDS, name, replace(declared, run=watched(f"/{name}", declared.run)))
    for name, action in BUTTONS.items():
        monkeypatch.setitem(BUTTONS, name, watched(f"button {name}", action))
    for name, tool in tools.TOOLS.items():
        monkeypatch.setattr(tool, "run", watched(f"tool {name}", tool.run))
    return names


async def tour(world, account, place):
    await perform(world, talk.retry, account, place)
    await perform(world, talk.ask, world.someone_in(None), None)
    await commands.set_memory(world, account, place, "on")
    await perform(world, accounts.tour, account, place)
    for operation in (talk.tell, talk.tell, talk.tell, platforms.learn):
        await perform(world, operation, account, place)
    await perform(world, buttons.change_ones_mind, account, place)
    await commands.start_over(world, account, place, "new")
    await world.send(account, place, "/mode deep")
    for operation in [*[talk.tell] * 3, *[commands.instruct] * 12, *[buttons.save_a_lot] * 3]:
        await perform(world, operation, account, place)
    await buttons.shorten_retention(world, account, place)
    for paged in ("/ledger", "/memories"):
        await buttons.press_all(world, account, place, paged)
    await buttons.think_twice(world, account, place)
    for name in commands.READS:
        await commands.read(world, account, place, name)
    for offer in {offers[end]: None for offers in buttons.by_kind(world.offers) for end in (0, -1)}:
        await buttons.press_in_earnest(world, offer.account, offer)
    await buttons.forget(world, account, place)
    await perform(world, reminders.tour, account, place)
    for name, forms in commands.READS.items():
        for form in dict.fromkeys(forms):
            await commands.read(world, account, place, name, form)
    for state in ("off", "on"):
        await commands.set_memory(world, account, place, state)
    for operation in (commands.write_skill, commands.archive_project, web.change, web.browse):
        await perform(world, operation, account, place)
    await perform(world, agents.work, account, place)
    await perform(world, commands.rename_project, account, place)
    await perform(world, talk.insist_on_a_skill, account, place)
    await teams.set_team(world, account, place, on=True)
    for operation in teams.WEIGHTS:
        await perform(world, operation, account, place)


@pytest.mark.slow
@pytest.mark.timeout(600)
async def test_the_world_uses_every_action_command_button_and_tool(world, unused):
    """If this fails for something new, give it an operation, or add it to `commands.READS` or `TOOL_ARGUMENTS`."""
    account, place = "discord:0", world.places[0]
    await tour(world, account, place)
    for operation in list(WEIGHTS) * MOST_TOURS:
        if not unused:
            break
        await perform(world, operation, account, place)
    assert not unused, "Never run: " + ", ".join(sorted(unused))
