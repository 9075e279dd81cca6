import pytest

from tests.world import World


@pytest.fixture
async def world(location, clock):
    async with World(location, clock) as world:
        yield world


@pytest.fixture
def ana(world):
    return world.person("discord:ana")
