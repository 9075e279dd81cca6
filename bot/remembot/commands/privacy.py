"""The commands that control what is kept: `/memory`, `/offrecord`, `/new`, `/privacy` and `/settings`."""

import re
from dataclasses import replace
from datetime import datetime

from remembot.actions.consent import go_off_record, just_chat, new_conversation, turn_memory_off, turn_memory_on
from remembot.actions.settings import (
    PersonalSettings,
    RetentionPreview,
    get_settings,
    set_notices,
    set_retention,
    set_time_zone,
    shorten_retention,
)
from remembot.actions.status import PrivacyTerms, get_privacy_terms
from remembot.channels import Option, Reply
from remembot.commands.call import Call, button, command
from remembot.commands.consent_question import STATES, memory_state, who_reads, with_offer
from remembot.state.buttons import Choice
from remembot.texts.wording import count, escape, listing, moment
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import Refused
from remembot_memory.records.ledger import UNDO_PERIOD

SETTING_USAGE = "Change one with `/settings timezone Berlin`, `/settings retention 7` or `/settings notices off`."


@command(
    "memory",
    "Turn remembering on or off",
    Option("state", "on or off", choices=("on", "off")),
    actions=[turn_memory_on, just_chat, turn_memory_off],
)
async def memory(call: Call) -> Reply:
    if not call.text and call.viewer.person.consent is not Consent.ON:
        return await with_offer(call, Reply(""))
    if not call.text:
        return Reply("Your memory is on. /memory off turns it off.")
    if call.text.lower() not in STATES:
        raise Refused("Send /memory on or /memory off. To see what I remember, send /memories.")
    return await consent(call, call.text.lower())


@button("consent")
async def consent(call: Call, answer: str) -> Reply:
    if answer == Consent.ON:
        kept = await turn_memory_on(call)
        also = ", starting with what you just said" if kept else ""
        return Reply(f"Memory is on: I'll remember you{also}. /memories shows what I know, and /memory off stops it.")
    if answer == Consent.JUST_CHAT:
        await just_chat(call)
        return Reply(
            "Just chat it is: nothing outlives a conversation unless you /remember it. /memory on changes that."
        )
    await turn_memory_off(call)
    return Reply("Memory is off: I won't recall or learn anything. Nothing was deleted, and /memory on brings it back.")


@command("offrecord", "Start a conversation that I don't store", actions=[go_off_record])
async def offrecord(call: Call) -> Reply:
    await go_off_record(call)
    recalling = "" if call.viewer.person.consent is Consent.OFF else "I can still recall, but "
    return Reply(
        f"We're off the record here: {recalling}I store and learn nothing. "
        "That ends with /new, or after 30 minutes of silence."
    )


@command("new", "Start a fresh conversation", actions=[new_conversation])
async def new(call: Call) -> Reply:
    was_off = await new_conversation(call)
    back = ", back on the record" if was_off and call.viewer.person.consent is Consent.ON else ""
    return Reply(f"New conversation{back}. What I remember stays.")


@command("privacy", "What I keep, who can see it, and how to remove it", actions=[get_privacy_terms])
async def privacy(call: Call) -> Reply:
    terms = await get_privacy_terms(call)
    return Reply(
        "**What I keep.** Only what is addressed to me, and only once you agree "
        f"(your memory is {memory_state(call.viewer)}). "
        f"Messages stay for {count(terms.retention_days, 'day')}, but imported ones, and any that I answered with "
        "“Noted.”, until you remove them; facts and conversation summaries, until they fade or you remove them. "
        "I take out passwords and keys that I recognise. Even with memory off I keep your "
        "account id, your settings, your reminders and what you ask me to remember.\n"
        "**Who hears it.** What you say in private is never used in a room unless you /share it. What you say in a "
        "room is used there (or across a Discord server's public channels) when you ask, and in private with you. "
        "A /note, or a reminder set in a room, is for everyone in the room.\n"
        f"**Who can read it.** The operator of this bot can read its database. {who_reads(terms.text_recipients)}\n"
        f"**Voice notes, photos and files.** {_who_sees(terms)}\n"
        f"**Removing it.** /forget hides something at once and erases it after {count(UNDO_PERIOD.days, 'day')}. "
        "After that I keep only keyed hashes, so that an import cannot bring it back. "
        "/erase removes everything now, and /export gives you a copy. This chat platform and any AI provider "
        "keep their own copies under their own rules.\n"
        f"**Backups.** {_backups(terms)}"
    )


def _backups(terms: PrivacyTerms) -> str:
    days = terms.backup_days
    made = f"I make one a day, and keep it for {count(days, 'day')}. " if days else ""
    still = terms.still_in_backups or "None holds erased words now."
    return (
        f"{made}What is erased I take out of my backups too. {still} "
        "A copy that the operator keeps elsewhere still holds them, but restoring it does not bring them back."
    )


def _who_sees(terms: PrivacyTerms) -> str:
    if not (recipients := terms.media_recipients):
        return "I keep a text file's words like a message. Audio and pictures go nowhere: no model is set up."
    return (
        f"Audio and pictures reach {escape(listing(recipients))} unredacted: I can't take secrets out of those. "
        "I keep only a transcript, a short description or a file's text, like any message."
    )


@command(
    "settings",
    "Your time zone, how long messages are kept, and notices",
    Option("change", "timezone Berlin, retention 7, or notices off"),
    actions=[get_settings, set_time_zone, set_retention, set_notices],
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
    elif name:
        raise Refused(f"I couldn't read that. {SETTING_USAGE.replace('`', '')}")
    return Reply(_describe_settings(await get_settings(call), call.services.clock()))


def _describe_settings(current: PersonalSettings, now: datetime) -> str:
    viewer, days = current.viewer, current.retention_days
    retention = count(days, "day")
    if current.kept_longer:
        retention += f", except {current.kept_longer:,} from when it was longer; "
        retention += f"`/settings retention {days}` deletes those"
    lines = [
        f"**Memory:** {memory_state(viewer)}",
        f"**Time zone:** {escape(viewer.person.zone or 'UTC')}, where it is {moment(now, viewer)}",
        f"**Retention:** messages are kept for {retention}",
        f"**Notices** of what I learn: {'on' if viewer.person.notices else 'off'}",
    ]
    if current.accounts:
        lines.append(f"**Accounts:** {listing([f'`{account}`' for account in current.accounts])}")
    return "\n".join([*lines, SETTING_USAGE])


@button("retention")
async def retention_confirmed(call: Call, days: int, deleting: int) -> Reply:
    if changed := await shorten_retention(call, RetentionPreview(days, deleting)):
        return asked_again(await _ask_about_retention(call, changed))
    going = f" I am deleting {count(deleting, 'older message')}." if deleting else ""
    return Reply(f"Messages are now kept for {count(days, 'day')}.{going}", replaces=True)


async def _ask_about_retention(call: Call, preview: RetentionPreview) -> Reply:
    days, deleting = preview.days, preview.deleting
    period = count(days, "day")
    lost = f"**This deletes {count(deleting, 'message')}** now" if deleting else "This deletes no message now"
    return Reply(
        f"{lost}. From then on a conversation's messages go {period} after it ends, in every place and project. "
        "Facts, summaries and imports stay. There is no undo; /export gives you a copy first. "
        "Send /confirm to go ahead.",
        await call.ask(Choice(f"Keep for {period}", "retention", {"days": days, "deleting": deleting}, danger=True)),
    )


def asked_again(preview: Reply) -> Reply:
    """Replace a confirmed question with a new preview, because the one that was confirmed is out of date."""
    return replace(preview, text=f"Things have changed since I asked, so I did nothing.\n{preview.text}", replaces=True)
