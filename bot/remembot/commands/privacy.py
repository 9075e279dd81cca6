"""`/privacy`: what is kept, who can see it, and how to remove it."""

from remembot.channels import Reply
from remembot.commands.call import Call, command
from remembot.consent import memory_state, retention, who_reads
from remembot.wording import count, escape, listing
from remembot_memory.change import UNDO_PERIOD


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
