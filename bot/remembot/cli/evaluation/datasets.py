"""Read an evaluation set: LoCoMo, PrefEval, or Remembot's own format."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from remembot_memory.records.errors import Refused

MOST_ERRORS = 3
Text = Annotated[str, Field(min_length=1)]
Ids = Annotated[list[Text], BeforeValidator(lambda ids: [ids] if isinstance(ids, str | int) else ids)]
TURN_GAP = timedelta(seconds=30)
CATEGORIES = {1: "several turns", 2: "time", 3: "inference", 4: "one turn"}
"""LoCoMo's fifth category asks about things that were never said, and so has no evidence to find."""
PREFEVAL_PEOPLE = 30
PREFEVAL_DISTRACTORS = 100
_TURN_ID = re.compile(r"D\d+:\d+")
FORMATS = 'Give a LoCoMo file, a PrefEval file, or a JSON object with "facts" or "turns" and "questions".'


@dataclass(frozen=True, slots=True)
class Item:
    """A turn to log, or a fact to remember."""

    id: str
    text: str
    is_turn: bool = False
    speaker: str | None = None
    at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Probe:
    """A question, and the items that should be recalled for it."""

    question: str
    expected: frozenset[str]
    """The ids of the items that answer it. With none, the right answer is silence."""
    category: str


@dataclass(frozen=True, slots=True)
class Case:
    """One person's memory, and the questions put to it."""

    items: Sequence[Item]
    probes: Sequence[Probe]
    learned: Sequence[tuple[str, Sequence[str]]] = ()
    """Sentences that stand in for learned facts, each with the ids of its turns."""


@dataclass(frozen=True, slots=True)
class Dataset:
    name: str
    cases: Sequence[Case]
    k: int = 10
    only: Literal["turns", "facts"] | None = None
    note: str = ""
    learned_from: str = "the learned facts"


def _written_out(value: Any) -> Any:
    """Accept only dates with dashes. Pydantic would read 20260301 as a count of seconds."""
    if value is None or (isinstance(value, str) and "-" in value):
        return value
    raise ValueError("write it as 2026-03-01 or 2026-03-01T14:30")


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)


class _Fact(_Entry):
    id: Text | None = None
    text: Text


class _Turn(_Fact):
    speaker: str | None = None
    at: Annotated[datetime | None, BeforeValidator(_written_out)] = None


class _Learned(_Entry):
    text: Text
    turns: Annotated[Ids, Field(min_length=1)]


class _Question(_Entry):
    question: Text
    expect: Ids
    category: str | None = None


class _File(_Entry):
    facts: list[_Fact] = []
    turns: list[_Turn] = []
    learned: list[_Learned] = []
    questions: Annotated[list[_Question], Field(min_length=1)]
    k: Annotated[int, Field(ge=1)] = 10


def read_own(content: Any, name: str) -> Dataset:
    try:
        file = _File.model_validate(content)
    except ValidationError as error:
        problems = [f"{_place(problem['loc'])}: {problem['msg']}" for problem in error.errors()[:MOST_ERRORS]]
        raise Refused("; ".join(problems) + ".") from error
    items = [Item(fact.id or f" fact {number}", fact.text) for number, fact in enumerate(file.facts)] + [
        Item(turn.id or f" turn {number}", turn.text, True, turn.speaker or None, _aware(turn.at))
        for number, turn in enumerate(file.turns)
    ]
    probes = [Probe(entry.question, frozenset(entry.expect), entry.category or "other") for entry in file.questions]
    _check_ids(items, probes)
    for number, fact in enumerate(file.learned, 1):
        if unknown := sorted(set(fact.turns) - {turn.id for turn in file.turns}):
            raise Refused(f"learned fact {number} cites {unknown[0]!r}, which is not the id of any turn.")
    return Dataset(name, [Case(items, probes, [(fact.text, fact.turns) for fact in file.learned])], k=file.k)


def _check_ids(items: list[Item], probes: list[Probe]) -> None:
    if not items:
        raise Refused('there is nothing to search. Add "facts" or "turns".')
    ids = Counter(item.id for item in items)
    if repeated := [id_ for id_, count in ids.items() if count > 1]:
        raise Refused(f"the id {repeated[0]!r} is used twice. Give each fact and turn its own.")
    for number, probe in enumerate(probes, 1):
        if unknown := sorted(probe.expected - ids.keys()):
            raise Refused(f"question {number} expects {unknown[0]!r}, which is not the id of any fact or turn.")


def _place(location: tuple[int | str, ...]) -> str:
    return ", ".join(f"entry {step + 1}" if isinstance(step, int) else f'"{step}"' for step in location)


def _aware(at: datetime | None) -> datetime | None:
    return at.replace(tzinfo=UTC) if at and at.tzinfo is None else at


def read_locomo(samples: Sequence[Mapping[str, Any]]) -> Dataset:
    cases = [_conversation(sample) for sample in samples]
    return Dataset("LoCoMo", cases, k=10, only="turns", learned_from="LoCoMo's observations as the learned facts")


def observations(sample: Mapping[str, Any]) -> Iterator[tuple[str, set[str]]]:
    """Yield LoCoMo's one-sentence facts about a conversation, each with the ids of the turns that it came from."""
    for session in sample.get("observation", {}).values():
        for noted in session.values():
            for text, *sources in noted:
                yield text, set(_TURN_ID.findall(str(sources)))


def read_prefeval(topics: Mapping[str, Sequence[Mapping[str, str]]], locomo: Sequence[Mapping[str, Any]]) -> Dataset:
    """Person i holds the i-th preference of every topic, among unrelated facts taken from LoCoMo."""
    texts = [text for sample in locomo for text, _ in observations(sample)][:PREFEVAL_DISTRACTORS]
    distractors = [Item(f"distractor {number}", text) for number, text in enumerate(texts)]
    cases = []
    for person in range(min(PREFEVAL_PEOPLE, max(map(len, topics.values())))):
        pairs = {topic: entries[person] for topic, entries in topics.items() if person < len(entries)}
        preferences = [Item(topic, pair["preference"].strip()) for topic, pair in pairs.items()]
        probes = [Probe(pair["question"].strip(), frozenset({topic}), topic) for topic, pair in pairs.items()]
        cases.append(Case(preferences + distractors, probes))
    note = "" if distractors else "No locomo*.json lies beside this file, so there were no unrelated facts to get past."
    return Dataset("PrefEval", cases, k=3, note=note)


def _conversation(sample: Mapping[str, Any]) -> Case:
    turns = list(_turns(sample["conversation"]))
    ids = {turn.id for turn in turns}
    probes = [
        Probe(entry["question"].strip(), frozenset(evidence), CATEGORIES[category])
        for entry in sample["qa"]
        if (category := int(entry["category"])) in CATEGORIES
        and (evidence := ids.intersection(_TURN_ID.findall(str(entry["evidence"]))))
    ]
    learned = [(text, sorted(cited & ids)) for text, cited in observations(sample) if cited & ids]
    return Case(turns, probes, learned)


def _turns(conversation: Mapping[str, Any]) -> Iterator[Item]:
    numbers = sorted(int(found[1]) for key in conversation if (found := re.fullmatch(r"session_(\d+)", key)))
    for number in numbers:
        began = conversation[f"session_{number}_date_time"]
        start = datetime.strptime(began, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for place, turn in enumerate(conversation[f"session_{number}"]):
            photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            yield Item(turn["dia_id"], turn["text"] + photo, True, turn["speaker"], start + place * TURN_GAP)


def load(path: Path) -> Dataset:
    """Read a dataset. Raises Refused, with a message that names the file and what is wrong in it."""
    content = read_json(path)
    try:
        dataset = _dataset(content, path)
    except Refused as error:
        raise Refused(f"{path.name}: {error}") from error
    except KeyError as error:
        raise Refused(f"{path.name}: an entry lacks {error}. {FORMATS}") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise Refused(f"{path.name}: an entry is malformed ({error}). {FORMATS}") from error
    if not any(probe.expected for case in dataset.cases for probe in case.probes):
        raise Refused(f"{path.name}: no question has an answer to find, so there is no recall to measure.")
    return dataset


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())  # Given bytes, it tells UTF-8, -16 and -32 apart, with or without a BOM.
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise Refused(f"{path.name} is not Unicode text. Save it as UTF-8.") from error
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Refused(f"{path.name} is not valid JSON: {error.msg} at {where}. {FORMATS}") from error


def _dataset(content: Any, path: Path) -> Dataset:
    if _is_list_with(content, "conversation"):
        return read_locomo(content)
    if not isinstance(content, dict):
        raise Refused(f"this is not a format that I know. {FORMATS}")
    if content and all(_is_list_with(entries, "preference") for entries in content.values()):
        beside = min(path.parent.glob("locomo*.json"), default=None)
        return read_prefeval(content, read_json(beside) if beside else [])
    return read_own(content, path.name)


def _is_list_with(content: Any, key: str) -> bool:
    return isinstance(content, list) and bool(content) and isinstance(content[0], dict) and key in content[0]
