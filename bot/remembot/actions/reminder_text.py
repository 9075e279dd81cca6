"""What a reminder says when it is due."""

from datetime import datetime, timedelta

from remembot.texts.wording import escape, excerpt
from remembot.times import describe
from remembot_memory.records.types import Reminder

LATE = timedelta(minutes=2)


def announcement(reminder: Reminder, now: datetime, zone: str | None) -> str:
    whose = f" for {excerpt(reminder.speaker)}" if reminder.speaker and reminder.audience.room else ""
    # The lines after the first are set off, so that they cannot pass for the bot's own.
    words = "\n> ".join(escape(line) for line in reminder.text.splitlines() if line.strip())
    lines = [f"⏰ **Reminder{whose}:** {words}" + ("\n" if "\n" in words else "")]
    if now - reminder.due_at > LATE:
        following = reminder.repeat and reminder.repeat.after(reminder.due_at)
        missed = " It stands for all that were missed since." if following and following <= now else ""
        late, due = describe.length(now - reminder.due_at), describe.moment(reminder.due_at, now, zone)
        lines.append(f"This is {late} late: it was due {due}.{missed}")
    if reminder.repeat:
        following = reminder.repeat.after(now)
        lines.append(f"Next: {describe.moment(following, now, zone)}." if following else "That was the last one.")
    return "\n".join(lines)
