"""An action's checks hold for any caller, and commands, tools and routes cannot go around actions."""

import ast
import inspect
from dataclasses import replace
from pathlib import Path

import pytest

from remembot import commands
from remembot.actions import action as declaring
from remembot.actions.action import ACTIONS, Caller, NotAllowed, NotConfirmed, TooFast, Who, action
from remembot.actions.facts import change_record, save_fact, unshare_record
from remembot.actions.forgetting import forget_selection
from remembot.agent import tools
from remembot.channels import Origin, Room
from remembot.state.access import AccessLevel
from remembot_adapters.web import api
from remembot_memory.forgetting.forget import Forgetting
from remembot_memory.records.errors import StorageError
from remembot_memory.view import Selection
from tests.chat import Chat
from tests.web import Api

ANA = Origin(account="discord:ana")
VIEWS = {"view", "aloud", "web_view", "visit"}
OPEN_SERVICES = {"settings", "clock", "sample", "router"}
# These send a command's reply, set its language, or hold the question that it asks. None reads a memory.
OPEN_SERVICES |= {"buttons", "languages", "outbox", "relay", "interviews", "reminder_questions"}


@pytest.fixture
async def caller(notebook):
    await notebook.person(ANA.account)
    return await Caller.make(notebook.app.services, ANA)


@pytest.fixture
def declare(monkeypatch):
    """Declares an action that does nothing, outside the real registry."""
    monkeypatch.setattr(declaring, "ACTIONS", {})

    async def run(caller):
        return "done"

    return lambda *who, **flags: action(*who, **flags)(run)


async def test_each_access_level_runs_only_the_actions_that_are_open_to_it(caller, declare):
    open_to = {
        Who.ANYONE_KNOWN: set(AccessLevel),
        Who.ADMITTED: {AccessLevel.ALLOWED, AccessLevel.OPERATOR},
        Who.OPERATOR: {AccessLevel.OPERATOR},
    }
    for who, levels in open_to.items():
        for level in levels:
            assert await declare(who)(replace(caller, standing=level)) == "done"
        for level in set(AccessLevel) - levels:
            with pytest.raises(NotAllowed):
                await declare(who)(replace(caller, standing=level))


async def test_a_new_caller_gets_the_access_level_of_its_account(caller):
    await caller.services.access.grant(ANA.account, AccessLevel.DENIED)
    with pytest.raises(NotAllowed):
        await save_fact(await Caller.make(caller.services, ANA), "I keep bees")


async def test_a_private_action_is_refused_where_the_room_would_see_the_answer(caller, declare):
    private, room = declare(private_only=True, refusal="Not here."), Room("discord:r", "a room")
    await caller.services.rooms.enter(room)
    viewer = await caller.services.view(replace(ANA, room=room)).viewer()
    assert await private(caller) == "done"
    with pytest.raises(NotAllowed, match="Not here"):
        await private(replace(caller, viewer=viewer))


async def test_nothing_is_forgotten_until_the_person_confirms_and_a_tool_never_has(caller):
    fact = (await save_fact(caller, "I keep bees")).fact
    for unconfirmed in (caller, Caller.for_tools(caller.services, ANA, caller.viewer)):
        with pytest.raises(NotConfirmed):
            await forget_selection(unconfirmed, Selection((fact.id,)))
    assert (await forget_selection(replace(caller, confirmed=True), Selection((fact.id,)))).forgotten == (fact.id,)


async def test_a_request_that_writes_counts_once_and_taking_back_is_never_limited(location, clock, declare):
    async with Chat(location, clock, messages_per_minute=2, embedder="none") as chat:
        await chat.person(ANA.account)
        caller = await Caller.make(chat.app.services, ANA)
        fact = (await save_fact(caller, "I keep bees")).fact
        await change_record(caller, fact.id, text=None, body=None, pinned=True, shared=True)
        with pytest.raises(TooFast):
            await declare(writes=True)(caller)
        assert await declare()(caller) == await declare(writes=True)(replace(caller, counted=True)) == "done"
        assert (await unshare_record(caller, fact.id)).audience == fact.audience


def test_a_command_runs_again_after_a_crash_only_if_all_its_actions_may():
    assert {name for name, declared in commands.COMMANDS.items() if not declared.safe_to_repeat} >= {
        *("undo", "edit", "confirm", "project", "skills", "instructions", "graph", "link", "token", "import")
    }
    assert all(commands.COMMANDS[name].safe_to_repeat for name in ("remember", "forget", "recall", "pin", "help"))


async def test_someone_admitted_only_in_a_room_can_press_that_rooms_button_in_private(location, clock):
    room = Room("telegram:-5", "a room")
    async with Chat(location, clock, allow=room.id, embedder="none") as chat:
        ana = chat.stranger("telegram:1")
        await ana.say("/memory on", room)
        saved = await ana.say("/remember We chose Postgres", room)
        await ana.press(saved, "Save for this room")
        assert "Postgres" in (await chat.stranger("telegram:2").say("/memories", room)).text


async def test_the_api_says_that_nothing_was_erased_when_the_database_fails(notebook, monkeypatch):
    async def fail(*_, **__):
        raise StorageError("The disk is full.")

    ana = await notebook.person(ANA.account)
    number = await ana.remember("I keep bees")
    monkeypatch.setattr(Forgetting, "forget", fail)
    async with Api.given(await ana.say("/token")) as client:
        answer = await client.delete(f"/memories/{number}", params={"erase": True})
    assert (answer.status_code, "nothing was erased" in answer.json()["error"]) == (503, True)


def test_no_action_returns_a_chat_reply():
    assert [each.__name__ for each in ACTIONS if "Reply" in str(inspect.signature(each).return_annotation)] == []


def ways_around_actions(source):
    """The uses of a view, or of any service that holds state."""
    found = []
    for node in ast.walk(ast.parse(source)):
        # A pending reminder's `aloud` is a flag, not a view.
        if isinstance(node, ast.Attribute) and ast.unparse(node) != "pending.aloud":
            of_services = ast.unparse(node.value).rpartition(".")[2] == "services"
            if node.attr in VIEWS or (of_services and node.attr not in OPEN_SERVICES):
                found.append(ast.unparse(node))
    return found


def test_commands_tools_and_routes_reach_memory_and_state_only_through_actions():
    control = "call.view.facts.pin(1); services.unsaved_turns.expire(); call.services.clock()"
    assert set(ways_around_actions(control)) == {"call.view", "services.unsaved_turns"}
    files = [Path(tools.__file__), *(f for each in (commands, api) for f in Path(each.__file__).parent.rglob("*.py"))]
    assert {str(file): found for file in files if (found := ways_around_actions(file.read_text()))} == {}
