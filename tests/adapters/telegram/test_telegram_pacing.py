import pytest

from remembot_adapters.telegram.api import Pacer


class Time:
    now = 0.0

    async def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def time():
    return Time()


@pytest.fixture
def pacer(time):
    return Pacer(enabled=True, clock=lambda: time.now, sleep=time.sleep)


@pytest.mark.parametrize(
    ("chats", "most", "seconds"),
    [([7] * 100, 3, 3), ([-7] * 100, 20, 60), (range(1, 200), 30, 1)],
    ids=["a chat", "a group", "overall"],
)
async def test_messages_use_each_limit_without_passing_it(pacer, time, chats, most, seconds):
    sent = []
    for chat in chats:
        await pacer.turn(chat)
        sent.append(time.now)
    assert max(sum(start <= at < start + seconds for at in sent) for start in sent) == most


async def test_previews_leave_a_turn_for_the_finished_answer(pacer, time):
    assert [pacer.spare_turn(7) for _ in range(3)] == [True, True, False]
    await pacer.turn(7)
    assert time.now == 0


async def test_a_flood_wait_outlasts_the_forgetting_of_quiet_chats(pacer, time):
    pacer.hold(7, 1000)
    time.now = 500
    await pacer.turn(8)
    assert time.now == 500
    await pacer.turn(7)
    assert time.now == 1000


async def test_with_pacing_off_nothing_waits(time):
    pacer = Pacer(enabled=False, clock=lambda: time.now, sleep=time.sleep)
    for _ in range(100):
        await pacer.turn(-7)
    assert pacer.spare_turn(-7) and time.now == 0
