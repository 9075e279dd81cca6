"""A person's say over what is kept: consent, going off the record, settings and `/privacy`."""

import re
from dataclasses import replace

from remembot.actions.consent import STATES, agree, memory_state, retention, who_reads, with_offer
from remembot.channels import Option, Reply
from remembot.commands.call import Call, button, command
from remembot.state.buttons import Choice
from remembot.texts.wording import count, escape, listing, moment
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import Outdated, Refused
from remembot_memory.records.ledger import UNDO_PERIOD

SETTING_USAGE = "Change one with `/settings timezone Berlin`, `/settings retention 7` or `/settings notices off`."


@command(
    "memory", "Turn remembering on or off", Option("state", "on or off", choices=("on", "off")), for_anyone_known=True
)
async def memory(call: Call) -> Reply:
    if not call.text and call.viewer.person.consent is not Consent.ON:
        return await with_offer(call.services, call.origin, call.viewer, Reply(""))
    if not call.text:
        return Reply("Your memory is on. /memory off turns it off.")
    if call.text.lower() not in STATES:
        raise Refused("Send /memory on or /memory off. To see what I remember, send /memories.")
    return await consent(call, call.text.lower())


@button("consent")
async def consent(call: Call, answer: str) -> Reply:
    if answer == Consent.ON:
        kept = await agree(call.services, call.origin, call.viewer)
        also = ", starting with what you just said" if kept else ""
        return Reply(f"Memory is on: I'll remember you{also}. /memories shows what I know, and /memory off stops it.")
    await call.view.profile.set_consent(Consent(answer))
    if answer == Consent.JUST_CHAT:
        call.services.unsaved_turns.let_go(call.viewer.id)
        return Reply(
            "Just chat it is: nothing outlives a conversation unless you /remember it. /memory on changes that."
        )
    call.services.unsaved_turns.drop(lambda unsaved: unsaved.turn.owner == call.viewer.id)
    return Reply("Memory is off: I won't recall or learn anything. Nothing was deleted, and /memory on brings it back.")


@command("offrecord", "Start a conversation that I don't store")
async def offrecord(call: Call) -> Reply:
    await call.view.profile.go_off_record()
    call.services.unsaved_turns.end(call.viewer)
    recalling = "" if call.viewer.person.consent is Consent.OFF else "I can still recall, but "
    return Reply(
        f"We're off the record here: {recalling}I store and learn nothing. "
        "That ends with /new, or after 30 minutes of silence."
    )


@command("new", "Start a fresh conversation")
async def new(call: Call) -> Reply:
    await call.view.log.end()
    call.services.unsaved_turns.end(call.viewer)
    was_off = call.viewer.off_record_until and call.viewer.off_record_until > call.services.clock()
    back = ", back on the record" if was_off and call.viewer.person.consent is Consent.ON else ""
    return Reply(f"New conversation{back}. What I remember stays.")


@command("privacy", "What I keep, who can see it, and how to remove it", for_anyone_known=True)
async def privacy(call: Call) -> Reply:
    return Reply(
        "**What I keep.** Only what is addressed to me, and only once you agree "
        f"(your memory is {memory_state(call.viewer)}). "
        f"Messages stay for {retention(call.services, call.viewer)}, but imported ones, and any that I answered with "
        "“Noted.”, until you remove them; facts and conversation summaries, until they fade or you remove them. "
        "I take out passwords and keys that I recognise. Even with memory off I keep your "
        "account id, your settings, your reminders and what you ask me to remember.\n"
        "**Who hears it.** What you say in private is never used in a room unless you /share it. What you say in a "
        "room is used there (or across a Discord server's public channels) when you ask, and in private with you. "
        "A /note, or a reminder set in a room, is for everyone in the room.\n"
        f"**Who can read it.** The operator of this bot can read its database. {who_reads(call.services)}\n"
        f"**Voice notes, photos and files.** {_who_sees(call)}\n"
        f"**Removing it.** /forget hides something at once and erases it after {count(UNDO_PERIOD.days, 'day')}. "
        "After that I keep only keyed hashes, so that an import cannot bring it back. "
        "/erase removes everything now, and /export gives you a copy. This chat platform and any AI provider "
        "keep their own copies under their own rules.\n"
        f"**Backups.** {await _backups(call)}"
    )


async def _backups(call: Call) -> str:
    days = call.services.settings.backup_days
    made = f"I make one a day, and keep it for {count(days, 'day')}. " if days else ""
    still = await call.services.still_in_backups() or "None holds erased words now."
    return (
        f"{made}What is erased I take out of my backups too. {still} "
        "A copy that the operator keeps elsewhere still holds them, but restoring it does not bring them back."
    )


def _who_sees(call: Call) -> str:
    if not (recipients := call.services.router.media_recipients()):
        return "I keep a text file's words like a message. Audio and pictures go nowhere: no model is set up."
    return (
        f"Audio and pictures reach {escape(listing(recipients))} unredacted: I can't take secrets out of those. "
        "I keep only a transcript, a short description or a file's text, like any message."
    )


@command(
    "settings",
    "Your time zone, how long messages are kept, and notices",
    Option("change", "timezone Berlin, retention 7, or notices off"),
    for_anyone_known=True,
)
async def settings(call: Call) -> Reply:
    name, value = call.split() if not call.text.lower().startswith("time zone") else ("timezone", call.text[9:].strip())
    profile = call.view.profile
    if name in ("timezone", "zone", "tz") and value:
        await profile.set_zone(value)
    elif name == "retention" and (days := re.fullmatch(r"([0-9]{1,6}) ?(?:d|days?)?", value)):
        await call.services.buttons.drop_question(call.viewer.id)
        if (deleting := await profile.preview_retention(int(days[1]))) is not None:
            return await _ask_about_retention(call, int(days[1]), deleting)
        await profile.set_retention(int(days[1]))
    elif name == "notices" and value.lower() in ("on", "off"):
        await profile.set_notices(value.lower() == "on")
    elif name:
        raise Refused(f"I couldn't read that. {SETTING_USAGE.replace('`', '')}")
    call = await Call.make(call.services, call.origin)
    person = call.viewer.person
    lines = [
        f"**Memory:** {memory_state(call.viewer)}",
        f"**Time zone:** {escape(person.zone or 'UTC')}, where it is {moment(call.services.clock(), call.viewer)}",
        f"**Retention:** messages are kept for {retention(call.services, call.viewer)}{await _kept_longer(call)}",
        f"**Notices** of what I learn: {'on' if person.notices else 'off'}",
    ]
    if call.viewer.alone:
        lines.append(f"**Accounts:** {listing([f'`{account}`' for account in await profile.accounts()])}")
    return Reply("\n".join([*lines, SETTING_USAGE]))


async def _kept_longer(call: Call) -> str:
    """The operator has lowered the retention, and not confirmed it for what was said before."""
    days = call.services.settings.policy.retention(call.viewer.person.retention_days)
    older = await call.view.profile.preview_retention(days) if call.viewer.alone else None
    return f", except {older:,} from when it was longer; `/settings retention {days}` deletes those" if older else ""


@button("retention")
async def retention_confirmed(call: Call, days: int, deleting: int) -> Reply:
    try:
        await call.view.profile.set_retention(days, deleting=deleting)
    except Outdated:
        return asked_again(await _ask_about_retention(call, days, await call.view.profile.preview_retention(days) or 0))
    going = f" I am deleting {count(deleting, 'older message')}." if deleting else ""
    return Reply(f"Messages are now kept for {count(days, 'day')}.{going}", replaces=True)


async def _ask_about_retention(call: Call, days: int, deleting: int) -> Reply:
    period = count(days, "day")
    lost = f"**This deletes {count(deleting, 'message')}** now" if deleting else "This deletes no message now"
    return Reply(
        f"{lost}. From then on a conversation's messages go {period} after it ends, in every place and project. "
        "Facts, summaries and imports stay. There is no undo; /export gives you a copy first. "
        "Send /confirm to go ahead.",
        await call.ask(Choice(f"Keep for {period}", "retention", {"days": days, "deleting": deleting}, danger=True)),
    )


def asked_again(preview: Reply) -> Reply:
    return replace(preview, text=f"Things have changed since I asked, so I did nothing.\n{preview.text}", replaces=True)
