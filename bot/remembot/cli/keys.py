"""The operator's commands for the database's key."""

from remembot.cli.running import plain_errors, say, settings_and_log
from remembot.setup.draft import Draft
from remembot.setup.key import give_key
from remembot.wording import count
from remembot_memory.errors import Refused
from remembot_memory.safekeeping import backups, encrypting
from remembot_memory.storage.claims import alone_with
from remembot_memory.storage.database import file_at
from remembot_memory.storage.file import SqliteFile, look_of

ENCRYPT_POSTGRES = "It takes no key: encrypt the server's disk, and add ?sslmode=verify-full to the URL."


def encrypt() -> None:
    """Encrypt the SQLite database and its backups where they lie. If there is no key, it makes one."""
    with plain_errors():
        settings = settings_and_log()
        if (file := file_at(settings.database, settings.key)) is None:
            raise Refused(f"This command is for SQLite, and the database is on PostgreSQL. {ENCRYPT_POSTGRES}")
        backups.need_store(file)
        done = encrypting.encrypt(file if file.key else _with_a_new_key(file))
        say(f"Encrypted {file.path}, and checked every row." if done.database else f"{file.path} is encrypted already.")
        if done.backups:
            say(f"Encrypted {count(done.backups, 'backup')} too.")
        for path in done.still_plain:
            say(f"Not encrypted, because it is damaged or is not Remembot's own: {path}. Delete it, or keep it safe.")
        if done.database:
            say("Copies made elsewhere are still plain. Without the key, nobody can read this one, so keep it safe.")


def _with_a_new_key(file: SqliteFile) -> SqliteFile:
    """The key is on disk before anything depends on it."""
    with alone_with(file):
        if look_of(file.path) != "plain":
            file.check_key()
        draft, findings = give_key(Draft(), file)
        draft.save()
    for finding in findings:
        say(finding.text)
    return SqliteFile(file.path, draft.settings().key)
