"""Ask the questions of `remembot init` in order, and save the answers."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path

import typer

from remembot.app.app import CHANNELS
from remembot.app.key_file import key_path, load_with_key, next_key_path
from remembot.app.store import local_file, store_of
from remembot.channels.findings import Finding, failed, failures, fine, note
from remembot.cli.database_key import UNFINISHED_CHANGE, check_key, ensure_key, is_from_first_release
from remembot.cli.doctor.database import NOT_ENCRYPTED
from remembot.cli.doctor.doctor import check_channel
from remembot.cli.doctor.report import show
from remembot.cli.setup.config_file import ConfigDraft
from remembot.cli.setup.embedder import ask_for_embedder
from remembot.cli.setup.provider import ask_for_provider
from remembot.cli.setup.questions import ask_secret, passes, until_it_passes
from remembot.cli.startup import plain_errors
from remembot.monitoring.logs import start_logging
from remembot.settings.load import BadModelSettings
from remembot.settings.misspellings import misspellings, set_elsewhere, unread_dotenv
from remembot.settings.recipients import ADDRESSES_OF_TOKEN
from remembot.settings.schema import Settings, variable
from remembot.settings.sources import BadSettings, config_file
from remembot_memory.admin import file_at, file_kind, opens, refuse_if_lost
from remembot_memory.records.errors import Refused, StorageError


@dataclass(frozen=True, slots=True)
class Platform:
    name: str
    how: str


PLATFORMS = (
    Platform("discord", "At https://discord.com/developers/applications choose New Application, Bot, Reset Token."),
    Platform("telegram", "Send /newbot to https://t.me/BotFather for a token."),
)


def ask_for_token(draft: ConfigDraft, platform: Platform) -> ConfigDraft:
    setting, check = f"{platform.name}_token", partial(_check, platform.name)
    print(f"\n{platform.name.title()}")
    if has_one := getattr(draft.settings(), setting) is not None:
        passes(draft, check)
    if place := set_elsewhere().get(setting):
        print(f"{variable(setting)} is set in {place}, so that is where to change it.")
        return draft
    if not has_one:
        print(platform.how)

    def propose(draft: ConfigDraft) -> ConfigDraft | None:
        token = ask_secret("A new token, or Enter to keep this one" if has_one else "The token, or Enter to skip")
        return draft.with_secret(setting, token, ADDRESSES_OF_TOKEN[setting]) if token else None

    return until_it_passes(draft, propose, check)


async def _check(name: str, settings: Settings) -> list[Finding]:
    [entry] = entry_points(group=CHANNELS, name=name)
    return await check_channel(channel) if (channel := entry.load()(settings)) else []


def init(key_file: Path | None, *, no_key: bool) -> None:
    with plain_errors():
        if key_file and no_key:
            raise Refused("Give --key-file or --no-key, not both.")
        finished = _set_up(key_file.expanduser().absolute() if key_file else None, encrypted=not no_key)
    raise typer.Exit(0 if finished else 1)


def _set_up(key_file: Path | None, *, encrypted: bool) -> bool:
    """Run the wizard, and return whether it finished. Answers that passed their checks are saved either way."""
    start_logging([])
    draft = ConfigDraft()
    show([note(line) for line in unread_dotenv()], [])
    with suppress(BadModelSettings):  # The first question can mend those.
        show([note(line) for line in (*misspellings(), *load_with_key().notices())], [])
    print(f"This writes {config_file()}. Enter takes what is in brackets.")
    finished = True
    try:
        draft = ask_for_provider(draft)
        for platform in PLATFORMS:
            draft = ask_for_token(draft, platform)
        draft = ask_for_embedder(draft)  # Last, so that a script's lines for the others stay in place.
    except (Refused, KeyboardInterrupt, EOFError) as stop:
        why = str(stop) if isinstance(stop, Refused) else "Stopped."
        if not draft.changes:
            raise Refused(f"\n{why} Nothing was changed.") from None
        print(f"\n{why} The answers before this one are kept.")
        finished = False

    print("\nDatabase")
    try:
        draft, findings = _settle_key(draft, key_file, wanted=encrypted)
    except (Refused, StorageError, BadSettings) as error:
        findings = [failed(str(error))]
    show(findings, [])
    _save(draft)
    if finished := finished and not failures(findings):
        print("Start the bot with `remembot`, or in a clone `uv run remembot`. `remembot doctor` checks this again.")
    return finished


def _settle_key(draft: ConfigDraft, chosen: Path | None, *, wanted: bool) -> tuple[ConfigDraft, list[Finding]]:
    """Choose or make the database's key. A key that the database or its backups use is never replaced."""
    before = draft.settings()
    if next_key_path(before).exists():
        return draft, [failed(UNFINISHED_CHANGE)]
    findings: list[Finding] = []
    if chosen and chosen != key_path(before):
        if outranks := [name for name in ("database_key", "database_key_file") if name in set_elsewhere()]:
            raise Refused(f"{variable(outranks[0])} is set, and outranks --key-file. Unset it, or leave that out.")
        if before.key and _key_opens_database(before):
            return draft, [note(f"It has a key already, which is left where it is. To keep it in {chosen}, move it.")]
        draft = draft.changed({"database_key_file": str(chosen)})
    if chosen or not wanted:
        draft = draft.changed({"encrypt": None if wanted else False})
    settings = draft.settings()
    check_key(settings)
    file = file_at(settings.database, settings.key)
    look = file_kind(file.path) if file else "empty"
    if file and look in ("encrypted", "foreign"):
        file.check_key()
        return draft, [fine("It is encrypted, and its key is left as it is.")]
    if file and look == "plain" and not (settings.encrypt and is_from_first_release(file)):
        return draft, [note(f"{file.path} is there already. {NOT_ENCRYPTED}")]
    if not (settings.encrypt or settings.key):
        return draft, [note("It will not be encrypted. `remembot encrypt` can do that later.")]
    if not settings.key:
        refuse_if_lost(store_of(settings))
    ensure_key(settings, lambda line: findings.append(note(line)))
    what = f"{file.path} will be encrypted." if file else "It is on PostgreSQL. Its backups will be encrypted."
    return draft, [fine(what), *findings]


def _key_opens_database(settings: Settings) -> bool:
    return file_kind(local_file(settings).path) != "encrypted" or opens(local_file(settings))


def _save(draft: ConfigDraft) -> None:
    if not draft.alters_anything():
        return print(f"\n{config_file()} needs no change.")
    earlier = draft.save()
    kept = f" The earlier settings are in {earlier}." if earlier else ""
    return print(f"\nSaved {config_file()}, which only you can read.{kept}")
