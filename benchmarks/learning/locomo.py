"""LoCoMo as an outside set: one speaker is the person, the other is the bot, and the labels are the `observation`s."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count, zip_longest
from pathlib import Path

from benchmarks.learning.conversations import Entry, share
from remembot_memory.text.overlap import terms_of

SHARE_OF_TERMS = 0.5
"""An observation counts as kept when one fact has this share of its terms, not counting the speaker's name."""


def sessions(file: Path) -> list[Entry]:
    """Every session, taking the conversations in turn: all first sessions, then all second ones."""
    each = [list(_sessions_of(sample)) for sample in json.loads(file.read_text(encoding="utf-8"))]
    return [session for same_number in zip_longest(*each) for session in same_number if session]


def _sessions_of(sample: Entry) -> Iterator[Entry]:
    talk, person = sample["conversation"], sample["conversation"]["speaker_a"]
    for number in count(1):
        if not (turns := talk.get(f"session_{number}")):
            return
        observed = sample["observation"][f"session_{number}_observation"].get(person, ())
        yield {
            "name": f"{sample['sample_id']}-{number}",
            "zone": "UTC",
            "at": datetime.strptime(talk[f"session_{number}_date_time"], "%I:%M %p on %d %B, %Y"),  # noqa: DTZ007
            "lines": [f"{'me' if turn['speaker'] == person else 'bot'}: {turn['text']}" for turn in turns],
            "observations": [re.sub(rf"\b{person}\b", "", text) for text, _ in observed],
        }


def score(entry: Entry, before: Sequence[str], learned: Sequence[str], *, verbose: bool) -> Counter[str]:
    wanted = [terms_of(text) for text in entry["observations"]]
    kept = sum(any(len(terms & terms_of(fact)) >= SHARE_OF_TERMS * len(terms) for fact in learned) for terms in wanted)
    if verbose:
        print(entry["name"], *(f"  learned: {text}" for text in learned), sep="\n", flush=True)
    return Counter(observations=len(wanted), kept=kept, learned=len(learned))


def report(counts: Counter[str]) -> str:
    return f"observations kept {share(counts['kept'], counts['observations'])}, in {counts['learned']} facts"
