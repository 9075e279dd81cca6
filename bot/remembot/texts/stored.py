"""The complete list of what is stored, for `/privacy` and the manual.

tests/bot/commands/test_privacy.py says which line covers each column of the schema.
"""

from typing import NamedTuple

from remembot_memory.records.ledger import UNDO_PERIOD
from remembot_memory.records.phrase import Phrase


class Kept(NamedTuple):
    what: str
    how_long: str
    """`{retention}` and `{backups}` each stand for a number of days."""


_UNTIL_REMOVED = Phrase("Until you remove them.")
_UNTIL_ERASED = Phrase("Until /erase.")

STORED: dict[str, dict[str, Kept]] = {
    "words": {
        "messages": Kept(
            Phrase(
                "With memory on: your messages to me and my answers, with your display name, the time, the place and "
                "a link. Of a voice note, photo or file, only the text or a description."
            ),
            Phrase(
                "For {retention} after the conversation, once I have learned from it. Imported ones, and any that I "
                "answered with “Noted.”, until you remove them."
            ),
        ),
        "facts": Kept(
            Phrase(
                "Facts that I learned or you saved, and summaries of conversations. With a fact: the quotes behind "
                "it, the people and things that it names, how often I used it, and which agent saved it."
            ),
            Phrase("Until you remove them, even after the message is gone or the fact has faded or been replaced."),
        ),
        "projects": Kept(Phrase("Your projects, skills and instructions, with earlier versions."), _UNTIL_REMOVED),
        "reminders": Kept(
            Phrase("Reminders, even with memory off, with the name and account id of anyone they are for."),
            Phrase("Until 30 days after they are over, or a day if set while I was not recording."),
        ),
        "sources": Kept(
            Phrase(
                "Numbers for searching by meaning, what each answer or memory was made from, and the ids of the chat "
                "messages that show my answers."
            ),
            Phrase("As long as what they belong to."),
        ),
        "forgotten": Kept(
            Phrase("What you /forget, hidden, so that you can /undo."),
            Phrase("For {days} days.", days=UNDO_PERIOD.days),
        ),
        "inbox": Kept(
            Phrase(
                "A message or command that I am working on, so that a crash loses nothing. With memory on, that "
                "includes its words, what it quotes and my answer; otherwise only who sent it and where."
            ),
            Phrase("Until it is answered, and three days at most. Its id and time stay for three days."),
        ),
        "unsaved": Kept(
            Phrase(
                "Off the record, or without memory on: the conversation, in working memory and never in my database."
            ),
            Phrase("Until /new, or 30 minutes of silence."),
        ),
    },
    "account": {
        "account": Kept(
            Phrase(
                "Your account ids, when we first met, your settings, the language that your app last reported, and "
                "your answer about memory. On Discord, the id of your last direct message, to find those that I miss."
            ),
            _UNTIL_ERASED,
        ),
        "places": Kept(
            Phrase(
                "For each chat: your project there, when you last started afresh, and until when you are off the "
                "record."
            ),
            _UNTIL_ERASED,
        ),
        "ledger": Kept(
            Phrase("The /ledger: what was forgotten, replaced or restored, when, where and by whom. No words."),
            Phrase("Until /erase. A numbered entry for that, and for each linking, stays for good."),
        ),
        "hashes": Kept(
            Phrase(
                "Keyed hashes of what you erased or imported, so that an import brings nothing back or twice, and the "
                "settings that an import changed."
            ),
            _UNTIL_ERASED,
        ),
        "keys": Kept(
            Phrase(
                "Hashes of your link codes, dashboard sign-ins and API tokens, with their account and limits. Your "
                "browser keeps a sign-in as a cookie."
            ),
            Phrase("Codes and links for 10 minutes, a sign-in for a day, and a token until you revoke it."),
        ),
        "buttons": Kept(
            Phrase(
                "What each button does, with your account id, display name, language, roles and room, and when I last "
                "asked whether I may remember you."
            ),
            Phrase("For 7 days at most."),
        ),
        "notices": Kept(
            Phrase("Notices from me that wait to be sent to your account, or were sent today."), Phrase("For a day.")
        ),
        "jobs": Kept(Phrase("My list of work to do on your memory. No words."), Phrase("Until it is done.")),
        "drops": Kept(
            Phrase("When and where you last had me forget something or end a conversation. No words."),
            Phrase("For three days."),
        ),
    },
    "rooms": {
        "notes": Kept(
            Phrase("Room notes that you wrote, with your name."),
            Phrase("Until you or a moderator remove them, even if you leave."),
        ),
        "members": Kept(
            Phrase(
                "Where you have notes or a team: your name in that room, the one before it, and whether you have left."
            ),
            _UNTIL_ERASED,
        ),
        "documents": Kept(
            Phrase("A room's documents: their names, their text and when they were added, but not by whom."),
            Phrase("Until a moderator or the operator removes them. /erase does not."),
        ),
        "rooms": Kept(
            Phrase("The id, title and server of each room where I was spoken to, and whether it is public."),
            Phrase("For good."),
        ),
        "room settings": Kept(
            Phrase("What moderators chose for a room or server, such as my persona and instructions."),
            Phrase("Until they change it."),
        ),
    },
    "limits": {
        "usage": Kept(
            Phrase(
                "How many tokens you used each day, by model, with your account id and display name. The operator can "
                "see this."
            ),
            Phrase("Until the end of the next month, or /erase."),
        ),
        "totals": Kept(
            Phrase("Each day's tokens for each room, model, purpose and provider. They name nobody."),
            Phrase("Until the end of the next month."),
        ),
        "carried": Kept(
            Phrase(
                "After /erase or /unlink: this month's token totals, under a hash of your account id, so that no cap "
                "is reset."
            ),
            Phrase("Until the month ends."),
        ),
        "roles": Kept(
            Phrase("Which of your roles have a cap, under a hash of your account id."),
            Phrase("For 31 days, even after /erase."),
        ),
        "reached": Kept(
            Phrase("A hash for each cap that the operator was told is used up."), Phrase("Until the cap renews.")
        ),
        "rate": Kept(
            Phrase("How much you sent in your latest minute, and when that was, under a hash of your id."),
            Phrase("For three days, even after /erase."),
        ),
        "guesses": Kept(
            Phrase("Your account id and the time, if you send a wrong code."),
            Phrase("For three days, even after /erase."),
        ),
        "rules": Kept(
            Phrase(
                "A rule or cap that the operator or a moderator set for you, a role or a room, with its id, name and "
                "server."
            ),
            Phrase("Until they remove it, even after /erase."),
        ),
        "refused": Kept(
            Phrase("Your account id, if I told you that you are not let in, so that I say it once."),
            Phrase("For good."),
        ),
    },
    "copies": {
        "backups": Kept(
            Phrase(
                "Backups of my whole database. I take what is erased out of them. A copy that the operator keeps "
                "elsewhere still holds it, but restoring that does not bring it back."
            ),
            Phrase("For {backups}. The newest, and any that the operator named, stay longer."),
        ),
        "journal": Kept(
            Phrase(
                "A journal of removals and of changes to consent, links and access, so that a restore honours them. "
                "It has numbers, times and keyed hashes, and no words or account ids."
            ),
            Phrase("For good."),
        ),
        "logs": Kept(
            Phrase(
                "A log of warnings and errors, which can name an account, room or file. It leaves out your words, "
                "unless the operator turns on detailed errors."
            ),
            Phrase("As long as the operator keeps it. /erase does not reach it."),
        ),
        "files": Kept(Phrase("A file that you import, as a temporary file."), Phrase("While I read it.")),
        "leftovers": Kept(
            Phrase("Erased words, in unused parts of the database's files."),
            Phrase("On SQLite, about an hour at most. On PostgreSQL, until the server reuses the space."),
        ),
        "own": Kept(
            Phrase("The random key for my hashes, and the operator's present and earlier limits on keeping messages."),
            Phrase("For good."),
        ),
    },
}
