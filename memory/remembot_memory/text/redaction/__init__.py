"""Removes secrets from text before it is stored, logged or sent to a model.

A secret is found by its own form (`formats`), or by a label such as "password" together with the shape of a value
(`shapes`, `passphrases`) that is assigned to it (`assignments`), said near it (`sentences`) or listed after it
(`lists`). Anyone can send hostile text, so each label looks only a bounded distance, and time stays linear in the
length of the text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from remembot_memory.text.redaction.assignments import assigned
from remembot_memory.text.redaction.formats import known_formats
from remembot_memory.text.redaction.lists import password_columns, recovery_codes, seed_phrases
from remembot_memory.text.redaction.sentences import said
from remembot_memory.text.redaction.words import PASSWORD_GROUPS, labels_in, plain_forms

# One removal can lead to another, as a card's number does to its security code.
_MOST_PASSES = 8
# A label is read no further than this many labels away, so text that is full of them is read only a few times.
_NEIGHBOURS = 3
_KINDS = {
    **dict.fromkeys((*PASSWORD_GROUPS, "maybe_password", "login"), "password"),
    **dict.fromkeys(("key", "maybe_key"), "API key"),
    "pin": "PIN",
    "security_code": "security code",
    "card": "card number",
    "seed_phrase": "seed phrase",
    "recovery_codes": "recovery code",
}
_PLACEHOLDER = re.compile(r"\[removed: [A-Za-z]{2,10}(?: [a-z]{3,6})?\]")


@dataclass(frozen=True, slots=True)
class Redacted:
    text: str
    kinds: tuple[str, ...] = ()
    """What was removed, in plain words, each named once."""


def redact(text: str) -> Redacted:
    """`text` with each secret replaced by a placeholder such as `[removed: API key]`."""
    kinds: dict[str, None] = {}
    for _ in range(_MOST_PASSES):
        pieces, kept_from = [], 0
        # Where two start together, the one that was found first names the kind.
        for start, end, kind in sorted(_secrets(text), key=lambda secret: secret[0]):
            if start >= kept_from:
                pieces += [text[kept_from:start], f"[removed: {kind}]"]
                kinds[kind] = None
            kept_from = max(kept_from, end)
        if not pieces:
            break
        text = "".join(pieces) + text[kept_from:]
    return Redacted(text, tuple(kinds))


def _secrets(text: str) -> Iterator[tuple[int, int, str]]:
    text = plain_forms(text)
    # The words of a placeholder must pass neither for a label nor for a value.
    masked = _PLACEHOLDER.sub(lambda placeholder: "\0" * len(placeholder[0]), text)
    # Known forms go first, on a pass of their own, so that the words beside one are not taken with it.
    known = [(start, end, kind) for start, end, kind in known_formats(text) if "\0" not in masked[start:end]]
    yield from known or _labelled(masked)


def _labelled(text: str) -> Iterator[tuple[int, int, str]]:
    labels = list(labels_in(text))
    seed_labels = [label for label in labels if label.group == "seed_phrase"]
    yield from ((*span, _KINDS["seed_phrase"]) for span in seed_phrases(text, seed_labels))
    if labels and "\n" in text:
        yield from ((*span, "password") for span in password_columns(text) if "\0" not in text[slice(*span)])
    last = (0, 0)
    for index, label in enumerate(labels):
        if label.group == "seed_phrase" or last[0] <= label.start < last[1]:
            continue
        spans = recovery_codes(text, label) if label.group == "recovery_codes" else assigned(text, label)
        if spans is None:
            start = labels[index - _NEIGHBOURS].end if index >= _NEIGHBOURS else 0
            end = labels[index + _NEIGHBOURS].start if index + _NEIGHBOURS < len(labels) else len(text)
            spans = said(text, label, start, end)
        yield from ((*span, _KINDS[label.group]) for span in spans)
        last = spans[-1] if spans else last
