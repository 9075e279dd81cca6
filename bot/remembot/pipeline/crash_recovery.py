"""Commands that a crash cut short. Some can run again, but a second `/undo` would undo something else."""

from dataclasses import replace

from remembot.channels import Command, Event, Origin, Reply
from remembot.commands import COMMANDS
from remembot.texts.language import _

_CUT_SHORT = "cut short"  # No platform lets a command's name hold a space.
_NOT_KEPT = "not kept"
_WORDED_ONCE = ("remember", "note", "remind")


def is_repeatable(event: Event) -> bool:
    return isinstance(event, Command) and (event.name not in COMMANDS or COMMANDS[event.name].safe_to_repeat)


def keeps_its_replies(event: Event) -> bool:
    """Whether a second run would reply in other words. Other replies are not stored: they may hold keys or files."""
    return isinstance(event, Command) and event.name in _WORDED_ONCE


def without_words(origin: Origin) -> Command:
    """What the inbox holds of an event that may not be stored, so that a crash does not lose it in silence."""
    return Command(origin=replace(origin, name="", link=None), name=_NOT_KEPT)


def stand_in_for(event: Event) -> Command | None:
    """What the inbox holds in place of a running command that must not run twice."""
    if isinstance(event, Command) and not is_repeatable(event):
        return Command(origin=event.origin, name=_CUT_SHORT, text=event.name)
    return None


def explanation(event: Event) -> Reply | None:
    """The reply to a stand-in that was found in the inbox after a crash, or None for any other event."""
    if isinstance(event, Command) and event.name == _NOT_KEPT:
        return Reply(
            _(
                "I was restarted in the middle of something that you sent or pressed, and had kept no copy of it. If "
                "no answer came, please try it again."
            )
        )
    if not (isinstance(event, Command) and event.name == _CUT_SHORT):
        return None
    return Reply(
        _(
            "I was restarted in the middle of your /{command}, so it may or may not have been done. Check before you "
            "send it again: /memories and /ledger show what changed.",
            command=event.text,
        )
    )
