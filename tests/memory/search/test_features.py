"""The search terms that are stored beside a turn."""

from sqlalchemy import select, update

from remembot.channels import Edited
from remembot_memory import Memory
from remembot_memory.search import table
from remembot_memory.search.features import features_of
from remembot_memory.storage.schema import records


def test_the_stored_form_is_unchanged():
    """If this fails, raise `features.VERSION` as well as mending it."""
    text = "Did Zoë's two kids fly to Köln INV-2041 last week? Мои кошки 我的猫"
    assert features_of(text) == "a101102 zoe two child fli koln inv 2041 inv2041 last week кошк 猫"


async def test_a_first_recall_reads_no_turn_again(location, monkeypatch):
    async with Memory.open(location, embedder=None) as memory:
        turn = await memory.view("telegram:7").log("We adopted a kitten")
        monkeypatch.delattr(table, "features_of")
        assert [hit.id for hit in await memory.view("telegram:7").recall("kittens")] == [turn.id]


async def test_turns_with_no_features_or_those_of_another_version_are_found_alike(location):
    async with Memory.open(location, embedder=None) as memory:
        turns = [await memory.view("telegram:7").log(f"We adopted a kitten, {name}") for name in ("Miso", "Tofu")]
        async with memory._engine.database.write() as db:
            for turn, features in zip(turns, [None, "0000000 puppi"], strict=True):
                await db.execute(update(records).where(records.c.id == turn.id).values(features=features))
        assert {hit.id for hit in await memory.view("telegram:7").recall("kitten")} == {turn.id for turn in turns}
        assert not await memory.view("telegram:7").recall("puppy")


async def test_an_edited_message_keeps_none_of_its_old_terms(notebook):
    ana = await notebook.person("discord:7")
    await ana.say("The parcel holds zebrafish")
    await notebook.deliver(Edited(origin=ana.last, text="The parcel holds socks"))
    async with notebook.app._engine.database.read() as db:
        stored = " ".join(filter(None, await db.scalars(select(records.c.features))))
    assert "sock" in stored
    assert "zebrafish" not in stored
