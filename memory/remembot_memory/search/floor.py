"""The floor below which a hit is not relevant."""

import math

import numpy as np

from remembot_memory.search.matching import Match
from remembot_memory.search.postings import Floats, Mask, Positions
from remembot_memory.search.question import Aim
from remembot_memory.search.weights import FLOOR


def match_strength(match: Match, positions: Positions, closeness: Floats, coverage: Floats) -> Floats:
    """The strength of each match, by meaning and words together. Where meaning is unknown, words count for more."""
    return np.where(
        match.by_meaning(positions), np.maximum(closeness, 0) + FLOOR.words * coverage, FLOOR.words_alone * coverage
    )


def clears_floor(
    match: Match, positions: Positions, closeness: Floats, coverage: Floats, dates: Floats | None, *, turns: bool
) -> Mask:
    """Which records match well enough to be relevant."""
    if match.aim is Aim.NOTHING:
        return np.zeros(len(positions), dtype=bool)
    strength = match_strength(match, positions, closeness, coverage)
    cleared = (strength >= _floor(match, turns=turns)) | (coverage >= FLOOR.every_word)
    if dates is not None and match.aim is not Aim.WORLD:
        cleared |= (dates == 1) & enough_with_a_cue(match, strength)
    return cleared


def enough_with_a_cue(match: Match, strength: Floats) -> Mask:
    """Which records clear the lower floor for a record of exactly the date or kind that was asked for."""
    return strength >= (FLOOR.with_a_cue if match.has_topic else 0)


def _floor(match: Match, *, turns: bool) -> float:
    """The strength that a relevant hit needs. It rises with the number of records, as chance matches get closer."""
    selection = match.selection
    records = selection.turn_count if turns else selection.size - selection.turn_count
    base, rise = (FLOOR.turns if turns else FLOOR.facts)[match.aim]
    return base + rise * noise_of(match) * math.log10(min(records, FLOOR.most_records))


def noise_of(match: Match) -> float:
    return match.calibration.noise if match.calibration and match.understood else FLOOR.noise_of_words
