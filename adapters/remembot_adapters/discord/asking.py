"""Apps → Ask about this: a form takes a question about any message, whose text Discord gives with the command."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import discord
from cachetools import TTLCache

from remembot.channels import Attachment, CannotDeliver, Message, Quote
from remembot.texts.language import _, choose_language, speaking
from remembot_adapters.discord.errors import delivering
from remembot_adapters.discord.files import Files
from remembot_adapters.discord.ids import jump_url
from remembot_adapters.discord.interactions import origin_of
from remembot_adapters.discord.menu import ASK_ABOUT_THIS
from remembot_adapters.discord.messages import quote_of, quoted_attachments
from remembot_adapters.discord.rooms import parent_title_of, topic_of
from remembot_memory.records.phrase import Phrase

FORMS_KEPT = 512
FORM_SECONDS = 3600
LONGEST_QUESTION = 2000
HEARD_BY_THE_ROOM = Phrase("I answer in this room, and your question becomes part of its conversation with me.")
FORM_LOST = Phrase(
    "I no longer have that message. Choose **Apps → {ask_about_this}** on it again.", ask_about_this=ASK_ABOUT_THIS
)


@dataclass(frozen=True, slots=True)
class _Target:
    quote: Quote
    attachments: tuple[Attachment, ...]
    link: str


def language_in(interaction: discord.Interaction) -> str:
    """The language of the person's app, for what the adapter says without asking the core."""
    return choose_language(str(interaction.locale.value))


def opens_form(interaction: discord.Interaction) -> bool:
    data: Mapping[str, Any] = interaction.data or {}
    return interaction.type is discord.InteractionType.application_command and data["name"] == ASK_ABOUT_THIS


class Forms:
    """Keeps each chosen message in RAM until its form is sent, because Discord does not give it again."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._open: TTLCache[str, _Target] = TTLCache(FORMS_KEPT, FORM_SECONDS)

    async def open(self, interaction: discord.Interaction, bot_id: int) -> None:
        data: Any = interaction.data
        raw = data["resolved"]["messages"][data["target_id"]]
        channel: Any = interaction.channel or interaction.client.get_partial_messageable(int(raw["channel_id"]))
        # discord.py does the same for its own message commands, which need its command tree.
        message = discord.Message(state=interaction._state, channel=channel, data=raw)
        self._open[str(interaction.id)] = _Target(
            quote_of(message, interaction.user.id, bot_id),
            quoted_attachments(message, bot_id, self._files),
            jump_url(interaction.guild_id, raw["channel_id"], message.id),
        )
        with suppress(CannotDeliver), delivering(), speaking(language_in(interaction)):
            await interaction.response.send_modal(_form(interaction))

    def submitted(self, interaction: discord.Interaction) -> tuple[Message, str] | None:
        """Return the question, and the line that tells a room what is being answered. None if the form is unknown."""
        data: Any = interaction.data
        if (target := self._open.pop(data["custom_id"], None)) is None:
            return None
        message = Message(
            origin=origin_of(interaction),
            text=(data["components"][0]["component"].get("value") or "").strip(),
            at=interaction.created_at,
            quote=target.quote if target.quote.text else None,
            attachments=target.attachments or (() if target.quote.text else (Attachment("other", quoted=True),)),
            topic=topic_of(interaction.channel),
            parent_title=parent_title_of(interaction.channel),
        )
        with speaking(language_in(interaction)):
            return message, "-# " + _(
                "{mention} asked about {link}", mention=interaction.user.mention, link=target.link
            ) + "\n"


def _form(interaction: discord.Interaction) -> discord.ui.Modal:
    question: discord.ui.TextInput[discord.ui.Modal] = discord.ui.TextInput(
        custom_id="question",
        style=discord.TextStyle.paragraph,
        placeholder=_("What does this mean?"),
        required=False,
        max_length=LONGEST_QUESTION,
    )
    warning = _(HEARD_BY_THE_ROOM) if origin_of(interaction).room else None
    form = discord.ui.Modal(title=_(ASK_ABOUT_THIS), custom_id=str(interaction.id))
    form.add_item(discord.ui.Label(text=_("Your question"), description=warning, component=question))
    form.stop()  # Or discord.py would keep it until it is sent, which may be never.
    return form
