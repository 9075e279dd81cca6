"""Asking before memories go to a provider that only the shell's variables name."""

from collections.abc import Iterable

from remembot.configuring.loading import Loaded, load
from remembot.models.providers import Server
from remembot.setup.asking import agrees
from remembot.setup.draft import Draft
from remembot.wording import listing
from remembot_memory.errors import Refused


def ask_about_shell_provider(loaded: Loaded) -> Loaded:
    """The answer is saved, so it is asked once. Returns the settings as they are with it."""
    if not loaded.unasked:
        return loaded
    titles = listing([server.title for server in loaded.unasked])
    print(f"This shell's variables name {titles} as the model's provider. Remembot's own settings do not.")
    try:
        accepted = agrees("Send your messages and memories there?")
    except (EOFError, KeyboardInterrupt):
        raise Refused("\nStopped. Nothing was sent.") from None
    draft = with_answer(Draft(), loaded.unasked, accepted=accepted)
    try:
        draft.save()
    except Refused as error:
        print(f"{error} Your answer holds for this chat only.")
    return load(draft.text())


def with_answer(draft: Draft, servers: Iterable[Server], *, accepted: bool) -> Draft:
    hosts, settings = {server.host for server in servers}, draft.settings()
    yes, no = set(settings.accepted_servers) - hosts, set(settings.declined_servers) - hosts
    (yes if accepted else no).update(hosts)
    return draft.changed({"accepted_servers": sorted(yes) or None, "declined_servers": sorted(no) or None})
