import asyncio
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from remembot_memory.storage.connect import open_database


@pytest.fixture
async def holders():
    async with AsyncExitStack() as stack:

        async def holder(location):
            locks = (await stack.enter_async_context(open_database(location))).locks()
            stack.push_async_callback(locks.close)
            return locks

        yield holder


async def test_a_lock_has_one_holder_until_it_is_let_go(location, holders):
    one, other = await holders(location), await holders(location)
    assert not await other.is_held("duty")
    assert [await one.take("duty"), await one.take("duty"), await other.take("duty")] == [True, True, False]
    await other.tidy("du")
    assert await other.is_held("duty")
    await one.close()
    assert await other.take("duty")


async def test_a_lock_whose_file_was_deleted_is_put_back(sqlite_file, holders):
    one, other = await holders(sqlite_file), await holders(sqlite_file)
    await one.take("duty")
    await asyncio.to_thread(Path(f"{sqlite_file}-lock-duty").unlink)
    assert [await one.take("duty"), await other.take("duty")] == [True, False]


@pytest.mark.parametrize("location", ["postgres"], indirect=True)
async def test_a_lock_that_went_with_its_connection_is_not_claimed_to_be_held(location, cable, holders):
    one, other = await holders(cable.url), await holders(location)
    await one.take("duty")
    cable.cut()
    while not await other.take("duty"):  # noqa: ASYNC110 - only the server knows.
        await asyncio.sleep(0.01)
    assert not await one.take("duty")
