"""Ask which of the local embedders to use."""

import os

from remembot.cli.setup.config_file import ConfigDraft
from remembot.cli.setup.questions import choose
from remembot.settings.misspellings import set_elsewhere
from remembot.settings.schema import variable
from remembot_memory.admin import PRESETS

LABELS = {"minilm": "English only", "multilingual": "Multilingual: about 50 languages, with more RAM and CPU"}


def ask_for_embedder(draft: ConfigDraft) -> ConfigDraft:
    print("\nEmbedder, which finds memories by their meaning")
    in_use = draft.settings().embedder
    if place := set_elsewhere().get("embedder"):
        print(f"{variable('embedder')} is set in {place}, so that is where to change it.")
        return draft
    if in_use == "minilm" and not _locale().startswith(("en", "C", "POSIX")):
        print("This machine's language is not English, so you probably want the multilingual one.")
    labels = {name: f"{label} ({PRESETS[name].megabytes} MB to download)" for name, label in LABELS.items()}
    options = {labels.pop(in_use, f"Keep {in_use}"): in_use} | {label: name for name, label in labels.items()}
    if (chosen := choose("Which embedder?", options)) == in_use:
        return draft
    print("The next start downloads it if need be. Anything already stored is embedded again in the background.")
    return draft.changed({"embedder": chosen})


def _locale() -> str:
    """The locale of messages. Babel's would follow LC_CTYPE, which Python itself may set to C.UTF-8."""
    return next(filter(None, map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))), "C")
