import os
import subprocess
from urllib.parse import parse_qs, urlsplit

import asyncpg
import pytest
from sqlalchemy import text

from remembot_memory.backups.restore import restoring
from remembot_memory.records.errors import Refused, StorageError
from remembot_memory.storage.backup_folder import Occasion
from remembot_memory.storage.connect import open_database
from remembot_memory.storage.migrate import upgrade
from remembot_memory.storage.postgres import for_libpq
from remembot_memory.storage.schema import metadata
from tests.memory.backups.stores import KEY, Kept, aside, erase, knows, snapshot

on_postgres = pytest.mark.parametrize("location", ["postgres"], indirect=True)


@pytest.mark.parametrize(
    ("url", "environment", "mode"),
    [
        ("ana:pw@db.example.com/bot", {}, "require"),
        ("db:5432/bot?search_path=x", {}, "require"),
        ("[2001:db8::1]:5432/bot", {}, "require"),
        ("localhost:5432,10.0.0.7:5432/bot", {}, "require"),
        ("localhost.example.com/bot", {}, "require"),
        ("/bot?host=db.example.com", {}, "require"),
        ("/bot", {"PGHOST": "db.example.com"}, "require"),
        ("db.example.com/bot", {"PGSSLMODE": "prefer"}, "require"),
        ("db.example.com/bot", {"PGSSLMODE": "verify-full"}, "verify-full"),
        ("db.example.com/bot?sslmode=disable", {}, "disable"),
        ("ana@localhost/bot", {}, None),
        ("127.0.0.1:5433/bot", {}, None),
        ("[::1]/bot", {}, None),
        ("%2Frun%2Fpostgresql/bot", {}, None),
        ("/bot", {}, None),
    ],
)
async def test_another_machine_is_reached_over_tls_unless_the_url_says_otherwise(url, environment, mode, monkeypatch):
    async def connect(address, **_):
        asked.append(address)
        raise OSError("nothing is dialled")

    asked = []
    monkeypatch.setattr(asyncpg, "connect", connect)
    for name in ("PGHOST", "PGSSLMODE"):
        monkeypatch.setenv(name, environment.get(name, ""))
    with pytest.raises(StorageError, match="Cannot connect"):
        await open_database(f"postgresql://{url}").__aenter__()

    for address in (*asked, for_libpq(f"postgresql://{url}")[0]):
        assert parse_qs(address.partition("?")[2]).get("sslmode", [None]) == [mode]


@on_postgres
async def test_a_server_without_tls_is_refused_with_the_way_out(location):
    if (await (server := await asyncpg.connect(location)).fetchval("SHOW ssl"), await server.close())[0] == "on":
        pytest.skip("this server has TLS")
    with pytest.raises(StorageError, match=r"offers no TLS.*sslmode=disable"):
        await open_database(f"{location}&sslmode=require").__aenter__()


@on_postgres
async def test_the_daily_dump_is_encrypted_and_its_password_is_not_on_the_command_line(location, clock, monkeypatch):
    def recorded(command, **options):
        started.append((" ".join(command), options["env"]["PGPASSWORD"]))
        return popen(command, **options)

    parts, started, popen = urlsplit(location), [], subprocess.Popen
    password = parts.password or "s3same"
    url = parts._replace(netloc=f"{parts.username}:{password}@{parts.netloc.rpartition('@')[2]}").geturl()
    monkeypatch.setattr(subprocess, "Popen", recorded)
    async with Kept(url, clock, key=KEY) as bot:
        await (await bot.person("discord:ana")).remember("The lab uses zebrafish")
        clock.advance(hours=2)
        made = await bot.app.backup_scheduler.back_up()

    [(command, given)] = started
    assert (given, f":{password}@" in command, "pg_dump" in command) == (password, False, True)
    assert (made.suffix, bot.holding("zebrafish")) == (".dump", [made.name])
    assert b"SQLite" not in made.read_bytes()


@on_postgres
async def test_without_pg_dump_the_operator_is_told_and_nothing_is_replaced(any_bot, monkeypatch, caplog):
    bot = any_bot
    await bot.operator("discord:op")
    backup = bot.back_up()
    monkeypatch.setenv("PATH", "")
    bot.clock.advance(days=2)

    assert await bot.app.backup_scheduler.back_up() is None
    assert "pg_dump is not installed" in bot.sent[-1].text
    caplog.clear()
    with pytest.raises(StorageError, match="postgresql-client"):
        await bot.restore(backup)
    assert "pg_dump is not installed" in caplog.text


@on_postgres
async def test_a_restore_that_is_declined_or_meets_a_running_bot_changes_nothing(any_bot, tmp_path, monkeypatch):
    bot, ana = any_bot, await any_bot.person("discord:ana")
    backup = bot.back_up()
    await ana.remember("I like figs")
    monkeypatch.setenv("REMEMBOT_HOME", str(tmp_path / "another machine"))
    far = Kept(bot.store.url, bot.clock)

    with pytest.raises(StorageError, match="Stop it on every machine"):
        await restoring(far.store, backup, bot.clock).__aenter__()
    async with bot.stopped():
        before = bot.rows(), snapshot(bot.store.folder.path)
        async with restoring(bot.store, backup, bot.clock) as restoration:
            with pytest.raises(StorageError, match="is being restored"):
                await far.__aenter__()
        assert (restoration.newer, bot.rows(), snapshot(bot.store.folder.path)) == (1, *before)


@on_postgres
@pytest.mark.parametrize("form", ["custom", "plain"])
async def test_the_operators_own_dump_is_restored_without_what_was_erased(any_bot, tmp_path, form):
    bot = any_bot
    ana, ben = [await bot.person(f"discord:{name}") for name in ("ana", "ben")]
    await ana.remember("I like Zeppelins")
    await ben.remember("I like cellos\n\\.\tand tabs")
    url, password = for_libpq(bot.store.url)
    options = [f"--format={form}", f"--file={tmp_path}/mine", f"--schema={bot.store.url.rpartition('=')[2]}"]
    aside(lambda: subprocess.run(["pg_dump", *options, url], env=os.environ | {"PGPASSWORD": password}, check=True))
    theirs = [row.text for row in bot.rows()["records"]][1:]
    await erase(ana)
    (tmp_path / "short").write_bytes((tmp_path / "mine").read_bytes()[:9_000])

    with pytest.raises((Refused, StorageError), match=r"damaged|pg_restore failed"):
        await bot.restore(tmp_path / "short")
    await bot.restore(tmp_path / "mine", lambda _: bot.lose_database())

    assert [row.text for row in bot.rows()["records"]] == theirs
    assert "cellos" in await knows(ben)


@on_postgres
async def test_a_server_that_goes_back_under_a_running_bot_does_not_bring_anyone_back(any_bot):
    bot, ana = any_bot, await any_bot.person("discord:ana")
    await ana.remember("I like Zeppelins")
    before = bot.rows()
    await erase(ana)

    def go_back(db):
        db.execute(text("TRUNCATE ledger RESTART IDENTITY"))
        for name in ("people", "accounts", "records"):
            db.execute(metadata.tables[name].insert(), [row._asdict() for row in before[name]])

    aside(bot.store.write, go_back)
    assert "zeppelin" in bot.words()
    await bot.app.backup_scheduler.look_for_erasures()

    assert "zeppelin" not in bot.words()


@on_postgres
async def test_an_upgrade_is_backed_up_first_and_an_emptied_database_is_refused(location, clock):
    bot = Kept(location, clock)
    aside(bot.store.write, lambda db: upgrade(db, "0001"))
    async with bot:
        [backup] = bot.store.folder.backups()
        assert backup.occasion is Occasion.UPGRADE
        await erase(await bot.person("discord:ana"))
        await bot.jobs()
        assert await bot.app.backup_scheduler.not_clean() == []
    bot.lose_database()

    with pytest.raises(StorageError, match=r"is empty.*remembot restore .*remembot start-afresh"):
        await bot.__aenter__()
    async with restoring(bot.store, backup.file.path, clock) as restoration:
        await restoration.carry_out(clock())
    async with bot:
        assert await (await bot.person("discord:ben")).remember("I like figs")
