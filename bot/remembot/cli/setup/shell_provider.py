"""Ask before memories go to a provider that only shell variables name."""

from collections.abc import Iterable

from remembot.app.key_file import load_with_key
from remembot.cli.setup.config_file import ConfigDraft
from remembot.cli.setup.questions import agrees
from remembot.settings.load import Loaded
from remembot.settings.providers import Server
from remembot.texts.language import listing
from remembot_memory.records.errors import Refused


def ask_about_shell_provider(loaded: Loaded) -> Loaded:
    """Ask once, save the answer, and return the settings that follow from it."""
    if not loaded.unasked:
        return loaded
    titles = listing([server.title for server in loaded.unasked])
    print(f"This shell's variables name {titles} as the model's provider. Remembot's own settings do not.")
    try:
        accepted = agrees("Send your messages and memories there?")
    except (EOFError, KeyboardInterrupt):
        raise Refused("\nStopped. Nothing was sent.") from None
    draft = with_answer(ConfigDraft(), loaded.unasked, accepted=accepted)
    try:
        draft.save()
    except Refused as error:
        print(f"{error} Your answer holds for this chat only.")
    return load_with_key(draft.text())


def with_answer(draft: ConfigDraft, servers: Iterable[Server], *, accepted: bool) -> ConfigDraft:
    hosts, settings = {server.host for server in servers}, draft.settings()
    yes, no = set(settings.accepted_servers) - hosts, set(settings.declined_servers) - hosts
    (yes if accepted else no).update(hosts)
    return draft.changed({"accepted_servers": sorted(yes) or None, "declined_servers": sorted(no) or None})
