"""The operator's commands for the database's key."""

from remembot.cli.database_key import change_key, encrypt_now
from remembot.cli.startup import plain_errors, say, settings_and_log
from remembot.settings.key_file import next_key_path


def encrypt() -> None:
    """Encrypt a plain database and its backups where they lie. If there is no key, it makes one."""
    with plain_errors():
        if next_key_path(settings := settings_and_log()).exists():
            settings = change_key(settings, say, only_to_finish=True)
        encrypt_now(settings, say)


def rekey() -> None:
    """Give the database and its backups a new key. If this is interrupted, the next start finishes it."""
    with plain_errors():
        change_key(settings_and_log(), say)
