"""`/memory`, `/offrecord`, `/new` and `/privacy`: a person's say over what is kept."""

from collections.abc import Iterable
from contextlib import suppress

from remembot.actions.consent import go_off_record, just_chat, new_conversation, turn_memory_off, turn_memory_on
from remembot.actions.status import PrivacyTerms, get_privacy_terms
from remembot.channels import Button, Option, Reply
from remembot.commands.call import Call, button, command
from remembot.commands.consent_question import STATES, memory_state, who_reads, with_offer
from remembot.state.buttons import Choice
from remembot.state.outbox import HarmlessReply
from remembot.texts.language import _, listing, ngettext
from remembot.texts.stored import STORED
from remembot.texts.wording import amount, escape
from remembot_memory.records.audience import Consent
from remembot_memory.records.errors import Refused, StorageError
from remembot_memory.records.ledger import UNDO_PERIOD
from remembot_memory.records.phrase import Phrase

TOPICS = {
    "words": Phrase("Your words"),
    "account": Phrase("Your account"),
    "rooms": Phrase("Rooms"),
    "limits": Phrase("Usage and access"),
    "copies": Phrase("Backups and logs"),
    "who": Phrase("Who hears what"),
}


@command(
    "memory",
    Phrase("Turn remembering on or off"),
    Option("state", Phrase("on or off"), choices=("on", "off")),
    actions=[turn_memory_on, just_chat, turn_memory_off],
)
async def memory(call: Call) -> Reply:
    if not call.text and call.viewer.person.consent is not Consent.ON:
        return await with_offer(call, Reply(""))
    if not call.text:
        return Reply(_("Your memory is on. /memory off turns it off."))
    if call.text.lower() not in STATES:
        raise Refused(Phrase("Send /memory on or /memory off. To see what I remember, send /memories."))
    return await consent(call, call.text.lower())


@button("consent")
async def consent(call: Call, answer: str) -> Reply:
    if answer == Consent.ON:
        kept = await turn_memory_on(call)
        if kept:
            return HarmlessReply(
                _(
                    "Memory is on: I'll remember you, starting with what you just said. /memories shows what I know, "
                    "and /memory off stops it."
                )
            )
        return HarmlessReply(
            _("Memory is on: I'll remember you. /memories shows what I know, and /memory off stops it.")
        )
    if answer == Consent.JUST_CHAT:
        await just_chat(call)
        return HarmlessReply(
            _("Just chat it is: nothing outlives a conversation unless you /remember it. /memory on changes that.")
        )
    await turn_memory_off(call)
    return Reply(
        _("Memory is off: I won't recall or learn anything. Nothing was deleted, and /memory on brings it back.")
    )


@command("offrecord", Phrase("Start a conversation that I don't store"), actions=[go_off_record])
async def offrecord(call: Call) -> Reply:
    await go_off_record(call)
    if call.viewer.person.consent is Consent.OFF:
        terms = _("We're off the record here: I store and learn nothing.")
    else:
        terms = _("We're off the record here: I can still recall, but I store and learn nothing.")
    return Reply(_("{terms} That ends with /new, or after 30 minutes of silence.", terms=terms))


@command("new", Phrase("Start a fresh conversation"), actions=[new_conversation])
async def new(call: Call) -> Reply:
    was_off = await new_conversation(call)
    if was_off and call.viewer.person.consent is Consent.ON:
        return Reply(_("New conversation, back on the record. What I remember stays."))
    return Reply(_("New conversation. What I remember stays."))


@command(
    "privacy",
    Phrase("What I keep, who can see it, and how to remove it"),
    Option("topic", Phrase("One part in full: {topics}", topics=", ".join(TOPICS)), choices=tuple(TOPICS)),
    actions=[get_privacy_terms],
)
async def privacy(call: Call) -> Reply:
    if call.text:
        return await privacy_topic(call, call.text.lower())
    terms = await get_privacy_terms(call)
    lines = [
        ngettext(
            "**What I keep.** Your memory is {memory_state}. While it is on, I keep your messages to me for {count:,} "
            "day, and what I learn from them until you remove it. Even with memory off I keep your account id and "
            "name, settings, reminders, usage and what you ask me to remember. I take out passwords and keys that I "
            "recognise.",
            "**What I keep.** Your memory is {memory_state}. While it is on, I keep your messages to me for {count:,} "
            "days, and what I learn from them until you remove it. Even with memory off I keep your account id and "
            "name, settings, reminders, usage and what you ask me to remember. I take out passwords and keys that I "
            "recognise.",
            terms.retention_days,
            memory_state=memory_state(call.viewer),
        ),
        _("**Who hears it.** What you say in private is never used in a room unless you /share it."),
        _(
            "**Who can read it.** The operator of this bot can read its database. {who_reads}",
            who_reads=who_reads(terms.text_recipients),
        ),
        ngettext(
            "**Removing it.** /forget hides something at once and erases it after {count:,} day. /erase removes your "
            "whole memory now, from my backups too, and /export gives you a copy. This chat platform and any AI "
            "provider keep their own copies under their own rules. {still_in_backups}",
            "**Removing it.** /forget hides something at once and erases it after {count:,} days. /erase removes your "
            "whole memory now, from my backups too, and /export gives you a copy. This chat platform and any AI "
            "provider keep their own copies under their own rules. {still_in_backups}",
            UNDO_PERIOD.days,
            still_in_backups=terms.still_in_backups,
        ).strip(),
        _("**Everything that I store, and for how long:** {commands}.", commands=_typed(TOPICS)),
    ]
    return Reply("\n".join(lines), await _topic_buttons(call))


@button("privacy")
async def privacy_topic(call: Call, topic: str) -> Reply:
    if topic not in TOPICS:
        raise Refused(Phrase("Send /privacy for the short answer, or one of {commands}.", commands=_typed(TOPICS)))
    terms = await get_privacy_terms(call)
    days = {
        "retention": amount(terms.retention_days, "day"),
        "backups": amount(terms.backup_days, "day") if terms.backup_days else _("as long as the operator keeps them"),
    }
    lines = [f"• {_(kept.what)} *{_(kept.how_long, **days)}*" for kept in STORED.get(topic, {}).values()]
    if topic == "who":
        lines += _who_hears(terms)
    if topic == "copies":
        lines.append(terms.still_in_backups or _("No backup of mine holds erased words now."))
    return Reply("\n".join([f"**{_(TOPICS[topic])}**", *lines]), await _topic_buttons(call, but=topic))


def _typed(topics: Iterable[str]) -> str:
    return ", ".join(f"`/privacy {topic}`" for topic in topics)


async def _topic_buttons(call: Call, but: str = "") -> tuple[Button, ...]:
    choices = [
        Choice(_(title), "privacy", {"topic": topic}, reusable=True) for topic, title in TOPICS.items() if topic != but
    ]
    with suppress(StorageError):  # The terms must still be shown when the disk is full.
        return await call.offer(*choices)
    return ()


def _who_hears(terms: PrivacyTerms) -> list[str]:
    return [
        _(
            "What you say in private is never used in a room unless you /share it. What you say in a room is used "
            "there (or across a Discord server's public channels) when you ask, and in private with you. A /note, or "
            "a reminder set in a room, is for everyone in the room. So is what you tell me about the shared work in a "
            "room that has /team on, and its members can catch up on what else you asked me there."
        ),
        _(
            "**Other messages.** Where a moderator has sent `/room history on`, I read a thread's opening post and "
            "the last few messages when I am asked something, for that answer only. I never store them or learn from "
            "them."
        ),
        _("**Voice notes, photos and files.** {who_sees}", who_sees=_who_sees(terms)),
    ]


def _who_sees(terms: PrivacyTerms) -> str:
    if not (recipients := terms.media_recipients):
        return _("I keep a text file's words like a message. Audio and pictures go nowhere: no model is set up.")
    return _(
        "Audio and pictures reach {recipients} unredacted: I can't take secrets out of those. I keep only a "
        "transcript, a short description or a file's text, like any message.",
        recipients=escape(listing(recipients)),
    )
