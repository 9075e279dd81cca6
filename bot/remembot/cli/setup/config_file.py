"""Collect changes to `config.toml`, and save them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from remembot.app.key_file import load_with_key
from remembot.cli.private_files import write_private
from remembot.settings.schema import Settings
from remembot.settings.sources import config_file, merged, parse_config, read_config, read_sources, setting_named

HEADING = "# Remembot's settings. `remembot init` changes them, and `remembot doctor` checks them.\n"


@dataclass(frozen=True, slots=True)
class ConfigDraft:
    changes: Mapping[str, object] = field(default_factory=dict, repr=False)
    """The new values by setting name. None removes a setting."""

    def changed(self, changes: Mapping[str, object]) -> "ConfigDraft":
        return ConfigDraft({**self.changes, **changes})

    def with_secret(self, name: str, secret: str, addresses: Collection[str]) -> "ConfigDraft":
        """Add a secret, with any addresses that variables set: it is sent only to the address saved with it."""
        *variables, _ = read_sources()
        return self.changed({**merged([source.only(addresses) for source in variables]), name: secret})

    def text(self) -> str:
        return self._applied_to(read_config())

    def values(self) -> dict[str, Any]:
        return parse_config(self.text())

    def settings(self) -> Settings:
        """Return the settings that the bot would load with these changes, the environment included.

        Raises BadSettings.
        """
        return load_with_key(self.text()).settings

    def alters_anything(self) -> bool:
        return self.values() != parse_config(read_config())

    def save(self) -> Path | None:
        """Write the file. If that overwrites a value, keep a copy of the earlier file and return its path."""
        path, before = config_file(), read_config()
        earlier = None
        if any(self.changes.get(name, value) != value for name, value in parse_config(before).items()):
            earlier = path.with_name(f"{path.name}.old")
            write_private(earlier, before, replace=True)
        write_private(path, self._applied_to(before), replace=True)
        return earlier

    def _applied_to(self, text: str) -> str:
        parse_config(text)  # For its explanation, if this is not TOML.
        document = tomlkit.parse(text or HEADING)
        spellings = {setting_named(spelling): spelling for spelling in document}
        for name, value in self.changes.items():
            if value is not None:
                document[spellings.get(name, name)] = value
            elif name in spellings:
                del document[spellings[name]]
        return document.as_string()
