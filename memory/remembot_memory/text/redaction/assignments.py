"""Secrets that are assigned to a name: in .env, YAML, JSON and XML, in code, a header, a URL or a command's option."""

import re

from remembot_memory.text.redaction import shapes, words
from remembot_memory.text.redaction.tokens import QUOTED, Span, value_end
from remembot_memory.text.redaction.words import Label

_LONGEST_NAME, _LONGEST_VALUE = 60, 300
_SHORTEST_PLAIN_KEY = 14
_NAME_START = re.compile(r"(?<![A-Za-z0-9_.$-])[A-Za-z0-9_.$-]*+\Z")
_ASSIGNMENT = re.compile(
    rf"(?P<name_end>[A-Za-z0-9_.-]{{0,{_LONGEST_NAME}}}+)(?P<operator>"
    r"""\\?["']?,?\s{1,40}"?value"?(?:=|: ?)"""  # The name and the value are two fields.
    r"""|\\?["']?\]?(?:: ?&?[A-Za-z]{3,9}| string)?[ \t]{0,20}(?::=|=>|=(?!=))[ \t]{0,9}"""
    r"""|\\?["']?[ \t]{0,9}:[ \t]{0,20}(?:[>|]-?\r?\n[ \t]{1,40})?"""
    r"""|["'], ?(?=["'])|\((?=["'])|>(?=[^<\n]{1,300}</)| (?!-))"""
    rf"""(?:[bru]?(?P<quoted>{QUOTED})|\\"(?P<escaped>[^"\n]{{1,200}})\\["]"""
    rf"""|["']?(?P<bare>[^\s"'`]\S{{0,{_LONGEST_VALUE - 1}}}))?"""
)
_BARE_END = re.compile(r"""&[\w-]{1,40}=|;[\w ]{1,40}(?:=|$)|</|["'`,;]{1,9}[)}\],;]{0,9}$""")


def assigned(text: str, label: Label) -> list[Span] | None:
    """Where the secret is that the name round `label` is given, if any. None if it is not written as a setting."""
    if not (found := _ASSIGNMENT.match(text, label.end)):
        return None
    head = _NAME_START.search(text, max(label.start - _LONGEST_NAME, 0), label.start)
    start = head.start() if head else label.start
    name = text[start : found.end("name_end")]
    if not _is_setting(name, text[start - 1 : start], found["operator"]):
        return None
    ending = shapes.parts(found["name_end"])
    is_required = text.endswith("${", 0, start) and text.startswith(":?", found.end("name_end"))
    if is_required or not words.TOPICS.isdisjoint(ending) or found.end("operator") == found.end():
        return []
    is_env = bool(re.fullmatch(r"[A-Z0-9_]+(?:=|: +)", name + found["operator"]))
    start, end = _value(found, is_whole_line=is_env and text[start - 1 : start] in "\n")
    value = text[start:end]
    if "\0" in value or shapes.is_stand_in(value) or (found["bare"] and not is_env and _is_variable(found, value)):
        return []
    # The setting is only mentioned, or empty, and a sentence goes on.
    if re.fullmatch(r"=? +", found["operator"]) and found["bare"] and value.isalpha() and not name.startswith("--"):
        return []
    # A name that goes on after its label may be about something else: "SECRET_REFRESH=10m".
    if (ending and shapes.is_term(value)) or not _is_secret(label.group, name, value):
        return []
    return [(start, value_end(text, end) if len(value) == _LONGEST_VALUE else end)]


def _is_setting(name: str, before: str, operator: str) -> bool:
    """A word with a colon or a spaced equals sign is left to be read as a sentence, where a value may have spaces."""
    if operator == " ":
        return name.startswith("--") or (name.isupper() and "_" in name)
    if operator == ">":
        return before == "<"
    if operator.startswith(("',", '",')) and "value" not in operator:
        return before in "\"'" and name.isupper()
    if operator == "(":
        return name.startswith(("set", "with")) or ".set" in name or ".with" in name or name.endswith(".password")
    is_a_word = not re.search(r"[_.]\w|[a-z][A-Z]|^-", name)
    return not is_a_word or operator.strip(" \t") not in (":", "=") or operator == "="


def _value(found: re.Match[str], *, is_whole_line: bool) -> Span:
    if found["quoted"]:
        return found.start("quoted") + 1, found.end("quoted") - 1
    if found["escaped"]:
        return found.span("escaped")
    start = found.start("bare")
    ending = None if is_whole_line else _BARE_END.search(found["bare"])
    value = found["bare"][: ending.start() if ending else None]
    return start, start + len(value if "(" in value else value.rstrip(")"))


def _is_variable(found: re.Match[str], value: str) -> bool:
    is_a_name = bool(re.fullmatch(r"[A-Za-z_][A-Za-z_.]*", value))
    is_spaced = found["operator"].endswith("= ") and not value.isalpha()
    return shapes.is_variable(value) or (is_a_name and (is_spaced or found["bare"].endswith((",", ")"))))


def _is_secret(group: str, name: str, value: str) -> bool:
    if value.isdecimal() or shapes.digits_of(value):
        return shapes.fits_as_number(group, shapes.digits_of(value), firmly=True)
    if " " in value and shapes.is_sentence(value):
        return False
    named = shapes.parts(name)
    if group in (*words.PASSWORD_GROUPS, "maybe_password"):
        return len(value) >= 3 and not shapes.is_term(value)
    if group.endswith("key") and "secret" in named:
        # In Kubernetes, a "secret" with such a value names where the real one is kept.
        return len(value) >= 3 and (group == "key" or name.isupper() or not re.fullmatch("[a-z]+(?:-[a-z]+)+", value))
    if group.endswith("key") and (group == "key" or name.isupper()) and value.isalpha():
        return len(value) >= _SHORTEST_PLAIN_KEY
    if group == "key" or (group == "maybe_key" and name.isupper() and len(named) > 1):
        return shapes.is_key(value, firmly=True, surely=group == "key" or "token" in named)
    return group == "maybe_key" and shapes.is_key(value, firmly="token" in named, surely=False)
