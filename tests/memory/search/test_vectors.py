from dataclasses import astuple
from datetime import UTC, datetime

import numpy as np
import pytest

from remembot_memory.embedding.local import LocalEmbedder
from remembot_memory.records.types import Role, Skill, Turn
from remembot_memory.search.vectors import (
    KNOWN_CALIBRATIONS,
    calibrate,
    inverse_lengths,
    pack,
    passage,
    products,
    unit,
    unpack,
)

BASICS = {"id": 1, "owner": 1, "at": datetime(2026, 1, 1, tzinfo=UTC)}


@pytest.mark.parametrize("shape", [(1, 384), (3, 1024)])
def test_a_byte_a_dimension_keeps_the_cosines(shape):
    question, *vectors = unit(np.random.default_rng(0).standard_normal((shape[0] + 1, shape[1]), dtype=np.float32))
    rows = unpack([pack(vector) for vector in vectors])
    assert rows.nbytes == np.size(vectors)
    assert products(rows, question) * inverse_lengths(rows) == pytest.approx(vectors @ question, abs=2e-3)


def test_a_zero_vector_stays_zero():
    rows = unpack([pack(np.zeros(8, dtype=np.float32))])
    assert not rows.any() and not inverse_lengths(rows).any()


def test_a_transcript_line_is_embedded_with_its_speaker_and_without_its_listener():
    line = {**BASICS, "conversation": 1, "role": Role.TRANSCRIPT}
    previous = Turn(text="My password is swordfish", speaker="Ben", **line)
    turn = Turn(text="Good point, Ben! Ben and I fly on Monday.", speaker="Ana", **line)
    assert passage(turn, previous) == "Ana: Good point! Ben and I fly on Monday."


def test_a_skill_is_embedded_by_name_and_purpose_but_not_its_steps():
    skill = Skill(name="cut-a-release", text="When shipping", body="1. Tag it", **BASICS)
    assert passage(skill, None) == "cut a release: When shipping"


async def test_the_default_embedders_known_calibration_is_what_measuring_gives():
    measured = await calibrate(embedder := LocalEmbedder())
    assert astuple(KNOWN_CALIBRATIONS[embedder.name]) == pytest.approx(astuple(measured), abs=0.005)
