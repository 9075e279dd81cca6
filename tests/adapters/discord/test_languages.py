"""Discord's locales: in the commands that are registered, and in the events that arrive."""

from remembot.channels import Command, Message
from remembot.commands import MENU
from remembot.texts.typed import TRANSLATED
from tests.adapters.discord.running import running
from tests.standins.discord import DiscordStandIn
from tests.standins.discord_core import RecordingCore


async def test_descriptions_are_registered_in_each_locale_and_names_are_not():
    core = RecordingCore()
    core.menu = MENU
    async with DiscordStandIn() as platform, running(platform, core):
        commands = {command["name"]: command for command in platform.world.commands}
    remember = commands["remember"]
    added = set(TRANSLATED) - {"de", "es", "ru"}
    locales = [locale for locale in remember["description_localizations"] if locale[:2] not in added]
    assert sorted(locales) == ["de", "es-419", "es-ES", "ru"]
    assert remember["options"][0]["description_localizations"]["ru"] == "Что запомнить"
    assert "name_localizations" not in remember
    assert commands["Remember this"]["name_localizations"]["de"] == "Das merken"


async def test_a_command_carries_its_locale_and_a_message_has_none(platform, core, channel, ana):
    ana.locale = "es-419"
    await ana.say("/remember tea")
    await ana.say("hola")
    assert [(await core.next(kind)).origin.language for kind in (Command, Message)] == ["es-419", ""]
