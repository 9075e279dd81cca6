"""The platforms' tokens."""

from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points

from remembot.app import CHANNELS
from remembot.checks.channels import check_channel
from remembot.checks.findings import Finding
from remembot.configuring.misspellings import set_elsewhere
from remembot.configuring.recipients import ADDRESSES_OF_TOKEN
from remembot.settings import Settings, variable
from remembot.setup.asking import ask_secret
from remembot.setup.draft import Draft
from remembot.setup.trying import passes, until_it_passes


@dataclass(frozen=True, slots=True)
class Platform:
    name: str
    how: str


PLATFORMS = (
    Platform("discord", "At https://discord.com/developers/applications choose New Application, Bot, Reset Token."),
    Platform("telegram", "Send /newbot to https://t.me/BotFather for a token."),
)


def ask_for_token(draft: Draft, platform: Platform) -> Draft:
    setting, check = f"{platform.name}_token", partial(_check, platform.name)
    print(f"\n{platform.name.title()}")
    if has_one := getattr(draft.settings(), setting) is not None:
        passes(draft, check)
    if place := set_elsewhere().get(setting):
        print(f"{variable(setting)} is set in {place}, so that is where to change it.")
        return draft
    if not has_one:
        print(platform.how)

    def propose(draft: Draft) -> Draft | None:
        token = ask_secret("A new token, or Enter to keep this one" if has_one else "The token, or Enter to skip")
        return draft.with_secret(setting, token, ADDRESSES_OF_TOKEN[setting]) if token else None

    return until_it_passes(draft, propose, check)


async def _check(name: str, settings: Settings) -> list[Finding]:
    [entry] = entry_points(group=CHANNELS, name=name)
    return await check_channel(channel) if (channel := entry.load()(settings)) else []
