"""What a person is told before something is deleted for good, in chat and on the dashboard."""

from collections.abc import Mapping, Sequence

from remembot.texts.language import _, ngettext
from remembot.texts.wording import amounts


def erasing_everything(counts: Mapping[str, int], accounts: Sequence[str]) -> str:
    held = amounts(counts) or _("your settings")
    if accounts[1:]:
        return _(
            "**This erases everything I have about you, on all your linked accounts:** {held}, in every place and "
            "project.",
            held=held,
        )
    return _("**This erases everything I have about you:** {held}, in every place and project.", held=held)


def shortening_retention(days: int, deleting: int) -> str:
    lost = (
        ngettext("**This deletes {count:,} message** now.", "**This deletes {count:,} messages** now.", deleting)
        if deleting
        else _("This deletes no message now.")
    )
    return (
        lost
        + " "
        + (
            ngettext(
                "From then on a conversation's messages go {count:,} day after it ends, in every place and project. "
                "Facts, summaries and imports stay.",
                "From then on a conversation's messages go {count:,} days after it ends, in every place and project. "
                "Facts, summaries and imports stay.",
                days,
            )
        )
    )
