"""SKILL.md: YAML front matter with a name and a description, then the steps."""

import re

import yaml

from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.transfer.format import Skill
from remembot_memory.transfer.reading.checks import within

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_LONGEST_FRONT_MATTER = 10_000
_MOST_BRACKETS = 100


def looks_like_a_skill(text: str) -> bool:
    return {"name", "description"} <= _fields(text).keys()


def read_skill(text: str) -> Skill:
    fields = _fields(text)
    if missing := [name for name in ("name", "description") if not fields.get(name)]:
        raise Refused(
            Phrase(
                "A skill starts with “name:” and “description:” between two --- lines. It has no {missing}.",
                missing=missing[0],
            )
        )
    with within(Phrase("The skill")):
        return Skill(name=fields["name"], text=fields["description"], body=_FRONT_MATTER.sub("", text))


def _fields(text: str) -> dict[str, str]:
    if not (found := _FRONT_MATTER.match(text)) or len(found[1]) > _LONGEST_FRONT_MATTER:
        return {}
    if sum(map(found[1].count, "[{")) > _MOST_BRACKETS:  # The parser takes seconds over deeply nested ones.
        return _simple_fields(found[1])
    try:
        fields = yaml.load(found[1], Loader=yaml.BaseLoader)  # It makes only strings, lists and dicts.
    except (yaml.YAMLError, RecursionError):
        return _simple_fields(found[1])  # Many descriptions have a colon and no quotes, which is not YAML.
    return {name: value for name, value in fields.items() if isinstance(value, str)} if isinstance(fields, dict) else {}


def _simple_fields(front_matter: str) -> dict[str, str]:
    return dict(re.findall(r"^(\w+):[ \t]*(.*)$", front_matter, re.MULTILINE))
