"""`/settings`: a person's time zone, language, retention and notices."""

import re
from dataclasses import replace
from datetime import datetime

from remembot.actions.settings import (
    PersonalSettings,
    RetentionPreview,
    get_settings,
    set_language,
    set_notices,
    set_retention,
    set_time_zone,
    shorten_retention,
)
from remembot.channels import Option, Reply
from remembot.commands.call import Call, button, command
from remembot.commands.consent_question import memory_state
from remembot.state.buttons import Choice
from remembot.state.languages import language_of
from remembot.texts import previews
from remembot.texts.language import (
    ENGLISH,
    LANGUAGES,
    _,
    alternatives,
    current_language,
    language_name,
    listing,
    ngettext,
    speaking,
)
from remembot.texts.wording import escape, moment
from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase

SETTING_USAGE = Phrase(
    "Change one with `/settings timezone Berlin`, `/settings language de`, `/settings retention 7` or `/settings "
    "notices off`."
)


@command(
    "settings",
    Phrase("Your time zone, language, how long messages are kept, and notices"),
    Option("change", Phrase("timezone Berlin, language de, retention 7, or notices off")),
    actions=[get_settings, set_time_zone, set_language, set_retention, set_notices],
)
async def settings(call: Call) -> Reply:
    name, value = call.split() if not call.text.lower().startswith("time zone") else ("timezone", call.text[9:].strip())
    if name in ("timezone", "zone", "tz") and value:
        await set_time_zone(call, value)
    elif name == "retention" and (days := re.fullmatch(r"([0-9]{1,6}) ?(?:d|days?)?", value)):
        await call.services.buttons.drop_question(call.viewer.id)
        if preview := await set_retention(call, int(days[1])):
            return await _ask_about_retention(call, preview)
    elif name == "notices" and value.lower() in ("on", "off"):
        await set_notices(call, value.lower() == "on")
    elif name == "language":
        await set_language(call, _language_named(value))
    elif name:
        usage = _(SETTING_USAGE).replace("`", "")
        raise Refused(Phrase("I couldn't read that. {usage}", usage=usage))
    current = await get_settings(call)
    with speaking(language_of(current.viewer.person, call.origin)):
        return Reply(_describe_settings(current, call.services.clock()))


def _language_named(words: str) -> str | None:
    """The language that has this code or name. None, for "auto", goes back to that of the person's app."""
    if words.lower() in ("auto", "default"):
        return None
    for language in LANGUAGES:
        if words.casefold() in (language, *(language_name(language, in_).casefold() for in_ in LANGUAGES)):
            return language
    choices = alternatives([f"{language} ({language_name(language)})" for language in LANGUAGES])
    raise Refused(Phrase("Send /settings language with {choices}. With auto, I follow your app.", choices=choices))


def _describe_settings(current: PersonalSettings, now: datetime) -> str:
    viewer, days = current.viewer, current.retention_days
    if current.kept_longer:
        retention = ngettext(
            "**Retention:** messages are kept for {count:,} day, except {kept_longer:,} from when it was longer; "
            "`/settings retention {days}` deletes those",
            "**Retention:** messages are kept for {count:,} days, except {kept_longer:,} from when it was longer; "
            "`/settings retention {days}` deletes those",
            days,
            kept_longer=current.kept_longer,
            days=days,
        )
    else:
        retention = ngettext(
            "**Retention:** messages are kept for {count:,} day",
            "**Retention:** messages are kept for {count:,} days",
            days,
        )
    name = language_name(current_language())
    language = (
        _("**Language:** {name}", name=name)
        if viewer.person.language
        else _("**Language:** {name}, until you choose one or your app reports another", name=name)
    )
    if current_language() != ENGLISH:
        language += " " + _("(translated by a language model)")
    lines = [
        _("**Memory:** {memory_state}", memory_state=memory_state(viewer)),
        _(
            "**Time zone:** {zone}, where it is {time}",
            zone=escape(viewer.person.zone or "UTC"),
            time=moment(now, viewer),
        ),
        language,
        retention,
        _("**Notices** of what I learn: on") if viewer.person.notices else _("**Notices** of what I learn: off"),
    ]
    if current.accounts:
        lines.append(_("**Accounts:** {accounts}", accounts=listing([f"`{account}`" for account in current.accounts])))
    return "\n".join([*lines, _(SETTING_USAGE)])


@button("retention")
async def retention_confirmed(call: Call, days: int, deleting: int) -> Reply:
    if changed := await shorten_retention(call, RetentionPreview(days, deleting)):
        return asked_again(await _ask_about_retention(call, changed))
    going = (
        " " + ngettext("I am deleting {count:,} older message.", "I am deleting {count:,} older messages.", deleting)
        if deleting
        else ""
    )
    return Reply(
        ngettext("Messages are now kept for {count:,} day.", "Messages are now kept for {count:,} days.", days) + going,
        replaces=True,
    )


async def _ask_about_retention(call: Call, preview: RetentionPreview) -> Reply:
    days, deleting = preview.days, preview.deleting

    return Reply(
        _(
            "{warning} There is no undo; /export gives you a copy first. Send /confirm to go ahead.",
            warning=previews.shortening_retention(days, deleting),
        ),
        await call.ask(
            Choice(
                ngettext("Keep for {count:,} day", "Keep for {count:,} days", days),
                "retention",
                {"days": days, "deleting": deleting},
                danger=True,
            )
        ),
    )


def asked_again(preview: Reply) -> Reply:
    """Replace a confirmed question with a new preview, because the one that was confirmed is out of date."""
    return replace(
        preview, text=_("Things have changed since I asked, so I did nothing.") + "\n" + preview.text, replaces=True
    )
