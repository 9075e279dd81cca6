"""What is wrong with settings that do load."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from remembot.checks.findings import Finding, failed, fine, note
from remembot.configuring.loading import Loaded
from remembot.configuring.misspellings import misspellings, unread_dotenv
from remembot.configuring.sources import config_file, dotenv_files
from remembot.wording import listing

_ID = re.compile(r"\*|[a-z][a-z0-9_]*:[^@\s]+")
_OTHERS_MAY_READ = 0o044


def check_settings(loaded: Loaded) -> Iterator[Finding]:
    settings = loaded.settings
    files = [path for path in (*dotenv_files(), config_file()) if path.is_file()]
    yield fine(f"Read from {listing(['the environment', *map(str, files)])}.")
    yield from map(note, unread_dotenv())
    yield from ((failed if notice in loaded.withheld_tokens() else note)(notice) for notice in loaded.notices())
    yield from ((failed if each.certain else note)(str(each)) for each in misspellings(settings))
    for entry in settings.allow:
        if not _ID.fullmatch(entry):
            yield failed(f"`{entry}` in REMEMBOT_ALLOW lets nobody in. Write an id such as telegram:7 or discord:200.")
    for path in filter(None, [*files, settings.database_key_file]):
        if _exposes(path, settings.secrets):
            yield note(f"Other users can read the secrets in {path}. Run: chmod 600 {shlex.quote(str(path))}")


def _exposes(path: Path, secrets: list[str]) -> bool:
    return os.name == "posix" and _holds(path, secrets) and bool(path.stat().st_mode & _OTHERS_MAY_READ)


def _holds(path: Path, secrets: list[str]) -> bool:
    try:
        text = path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return False
    return any(secret in text for secret in secrets if secret)
