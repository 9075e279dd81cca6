"""`/privacy` answers briefly, and its pages list everything that is stored."""

import pytest
from sqlalchemy import Column, MetaData, Table, Text

from remembot.texts.stored import STORED
from remembot_memory.storage.schema import metadata
from tests.chat import Chat

DISCORD_MESSAGE = 2_000
LINES = {name: kept for lines in STORED.values() for name, kept in lines.items()}
# For each line of texts/stored.py, the columns that it tells people about. Reread the line before you add one.
COVERS = {
    "messages": {
        "records": "id owner type state text at stored_at room space reach project version speaker imported "
        "conversation role message link waiting learning held_until",
        "conversations": "id owner place account project last_at ended imported team",
    },
    "facts": {
        "records": "kind importance applies_to valid_from valid_until expires_at lapses_at deliberate pinned uses "
        "last_used_at restated_at successor same_as shadows basis agent",
        "evidence": "id fact turn type quote at message link moved_from imported",
        "entities": "id owner merged_into",
        "mentions": "id fact entity name type",
    },
    "projects": {"projects": "id owner name archived imported", "records": "name body"},
    "reminders": {"records": "account due_at repeat sent_at fleeting brief notify name"},
    "sources": {
        "records": "embedder vectors features",
        "sources": "record source",
        "traces": "turn detail",
        "reply_messages": "message record",
    },
    "forgotten": {"records": "erase_at"},
    "inbox": {"inbox": "id owner message received_at event process answer sent"},
    "account": {
        "people": "id created_at consent zone retention_days notices mode language app_language version epoch",
        "accounts": "id owner last_private",
    },
    "places": {"seats": "owner place project fresh_since off_record_until"},
    "ledger": {"ledger": "id owner change at reason actor record type room was other along_with amount imported"},
    "hashes": {"imports": "id owner source at after_entry settings", "marks": "id owner digest imported target made"},
    "keys": {
        "link_codes": "digest owner account expires_at",
        "web_keys": "id owner digest kind account created_at expires_at project read_only",
    },
    "buttons": {"buttons": "token owner offer action awaits_confirm expires_at"},
    "notices": {"relayed": "id owner account reply once expires_at"},
    "jobs": {"jobs": "id owner kind subject ids due_at requests attempts lease leased_until"},
    "drops": {"drop_requests": "owner place process at"},
    "notes": {"records": "pinned_for_room"},
    "members": {"members": "owner room name earlier_name gone"},
    "documents": {
        "documents": "id place name folder_of embedder digest added_at",
        "passages": "id document heading page text embedder vectors",
    },
    "rooms": {"rooms": "id title parent server public"},
    "room settings": {"room_settings": "id team open_notes persona instructions model mode deep history language"},
    "usage": {
        "person_spending": "day owner tokens",
        "account_usage": "day account model owner name input_tokens output_tokens",
    },
    "totals": {
        "provider_spending": "day provider tokens",
        "place_spending": "place day tokens",
        "usage": "day room model purpose input_tokens output_tokens",
    },
    "carried": {"carried_spending": "day account spender tokens"},
    "roles": {"capped_roles": "account server roles seen"},
    "reached": {"reached_caps": "digest renews"},
    "rate": {"rate_counts": "sender started sent"},
    "guesses": {"guesses": "id account at"},
    "rules": {"grants": "id standing name kind by_moderator server daily_tokens monthly_tokens"},
    "refused": {"grants": "id standing"},
    "own": {"mark_keys": "id key", "retention_rules": "retention_days longest_retention_days replaced_at"},
}
OUTSIDE_TABLES = {"unsaved", "backups", "journal", "logs", "files", "leftovers"}
COVERED = {
    f"{table}.{column}" for line in COVERS.values() for table, columns in line.items() for column in columns.split()
}


def columns_of(schema):
    return {str(column) for table in schema.tables.values() for column in table.columns}


@pytest.fixture
async def ana(location, clock):
    async with Chat(location, clock, embedder="none", retention_days=12, backup_days=3) as chat:
        yield await chat.person("discord:ana")


def test_every_column_is_covered_by_a_line_of_privacy():
    assert columns_of(metadata) - COVERED == set(), "Say in COVERS which line of texts/stored.py covers these."


def test_a_new_table_or_column_is_not_covered():
    later = MetaData()
    Table("accounts", later, Column("id", Text), Column("phone", Text))
    Table("moods", later, Column("id", Text))
    assert columns_of(later) - COVERED == {"accounts.phone", "moods.id"}


def test_no_line_tells_of_something_that_is_no_longer_stored():
    assert COVERED - columns_of(metadata) == set()
    assert sorted([*COVERS, *OUTSIDE_TABLES]) == sorted(name for lines in STORED.values() for name in lines)


async def test_the_short_answer_leads_by_buttons_to_every_line_and_each_page_fits_one_message(ana):
    short = await ana.say("/privacy")
    assert len(short.text) < DISCORD_MESSAGE * 0.6
    pages = [(await ana.press(short, label)).text for label in short.buttons]
    assert max(map(len, pages)) <= DISCORD_MESSAGE
    for kept in LINES.values():
        assert f"{kept.what} *{kept.how_long.format(retention='12 days', backups='3 days')}*" in "".join(pages)


async def test_a_page_can_be_typed_and_a_wrong_name_gets_the_right_ones(ana):
    assert LINES["journal"].what in (await ana.say("/privacy Copies")).text
    assert "`/privacy copies`" in (await ana.say("/privacy cookies")).text


async def test_backups_that_are_never_deleted_are_not_said_to_last_no_days(ana):
    await ana.chat.restart(backup_days=0)
    assert "For as long as the operator keeps them." in (await ana.say("/privacy copies")).text


async def test_someone_who_is_no_longer_let_in_can_read_every_page(ana):
    await ana.chat.restart(allow="discord:ben")
    assert LINES["rules"].what in (await ana.press(await ana.say("/privacy"), "Usage and access")).text


@pytest.mark.parametrize("topic", STORED)
async def test_a_page_still_fits_one_message_with_the_offer_to_turn_memory_on(ana, topic):
    assert len((await ana.chat.stranger("discord:ben").say(f"/privacy {topic}")).text) <= DISCORD_MESSAGE
