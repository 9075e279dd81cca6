import pytest

from remembot.commands.operator import describe_jobs
from remembot.state.access import AccessLevel
from remembot_memory.engine.job_queue import announcement_kind
from remembot_memory.engine.reminder_jobs import channel_kind, reminder_kind
from remembot_memory.records.jobs import JobKind

KINDS = [*JobKind, announcement_kind("telegram"), channel_kind("discord"), reminder_kind("terminal:ana", None)]


async def test_the_operator_reads_what_work_is_waiting_in_plain_words(notebook):
    ana = await notebook.person("telegram:ana")
    await notebook.app.services.access.grant(ana.account, AccessLevel.OPERATOR)
    await ana.say("/remember I keep bees")
    status = (await ana.say("/status")).text
    assert "making new memories searchable (1 task)" in status
    assert "by meaning and by keywords" in status


def test_every_kind_of_job_has_words_of_its_own():
    unknown = describe_jobs({"from a later release": 1})
    assert [kind for kind in KINDS if describe_jobs({kind: 1}) == unknown] == []
    assert describe_jobs({channel_kind("discord"): 1, channel_kind("telegram"): 2}) == "sending reminders (3 tasks)"


@pytest.mark.parametrize(("embedder", "why"), [("none", "turned search by meaning off"), ("gone", "is not available")])
async def test_status_says_why_search_is_by_keywords_only(notebook, embedder, why):
    await notebook.restart(embedder=embedder)
    ana = await notebook.person("telegram:ana")
    assert why in (await ana.say("/status")).text
