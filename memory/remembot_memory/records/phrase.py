"""English text that can still be translated by whoever shows it."""

from collections.abc import Iterable, Mapping
from typing import Self


class Phrase(str):
    """An English string that keeps the template and the values that it was made from.

    A log, a model or a script reads it as the string that it is. Chat looks the template up in a catalogue.
    """

    template: str
    values: Mapping[str, object]

    def __new__(cls, template: str, /, **values: object) -> Self:
        phrase = super().__new__(cls, template.format_map(values) if values else template)
        phrase.template, phrase.values = template, values
        return phrase

    @classmethod
    def joined(cls, separator: str, parts: Iterable[str]) -> Self:
        """Join parts with punctuation, so that each can still be translated."""
        values = {f"part{number}": part for number, part in enumerate(parts)}
        return cls(separator.join(f"{{{name}}}" for name in values), **values)


def message_of(error: BaseException) -> str:
    """Return `str(error)`, as a Phrase if the error was raised with one."""
    return error.args[0] if error.args and isinstance(error.args[0], Phrase) else str(error)
