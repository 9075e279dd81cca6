import pytest

from remembot.prompt.notebook import WHAT_I_DO
from remembot.prompt.prompt import MEMORY_NOT_ON, NOTES_ARE_TAKEN, OFF_THE_RECORD


@pytest.mark.parametrize(
    ("before", "told"),
    [
        ([], MEMORY_NOT_ON),
        (["hey"], MEMORY_NOT_ON),
        (["hey", "just chat"], MEMORY_NOT_ON),
        (["/memory off"], MEMORY_NOT_ON),
        (["hey", "yes"], NOTES_ARE_TAKEN),
        (["/memory on", "/offrecord"], OFF_THE_RECORD),
    ],
)
async def test_the_model_is_told_that_notes_are_taken_only_while_they_are(chat, before, told):
    ana = chat.stranger("telegram:ana")
    for text in before:
        await ana.say(text)
    prompt = await ana.prompt_for("I live in Porto")
    assert [each for each in (MEMORY_NOT_ON, NOTES_ARE_TAKEN, OFF_THE_RECORD) if each in prompt] == [told]


async def test_the_notebook_invites_things_to_keep_only_once_memory_is_on(notebook):
    ana = notebook.stranger("telegram:ana")
    assert WHAT_I_DO not in (await ana.say("hey")).text
    await ana.say("yes")
    assert WHAT_I_DO in (await ana.say("hey")).text
