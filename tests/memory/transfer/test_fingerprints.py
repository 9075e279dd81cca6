"""Digests as the first release stored them. When one fails here, fix the code and not the digest."""

from datetime import UTC, datetime

import pytest

from remembot_memory.engine.fingerprints import Fingerprinter
from remembot_memory.records.types import Fact, Skill, Summary, Turn

MARKER = Fingerprinter(bytes(range(32)))
AT = datetime(2026, 3, 2, 12, tzinfo=UTC)
FACT = Fact(id=1, owner=1, text="I  keep Bees", at=AT)
SKILL = Skill(id=1, owner=1, text="When to", name="deploy", body="Run it", at=AT)
GISTS = {
    "I'm allergic to peanuts": "517635d3f901e7765501ee9c618d76ae",
    "User is allergic to peanuts.": "517635d3f901e7765501ee9c618d76ae",
    "I don’t eat meat": "f4d8af2c576ce328bbe6aa32a5a92877",
    "My kids went to Łódź in 2019, by the IC-5310": "9afe4895d57a15a63cf15569df4ad35c",
    "We use C++ and C#, no Rust": "c9ed1c0a399eecdd8800ac0778028cf7",
    "Я не живу в Москве": "a4daf684415b4da29d96b3f7cbfb8f7f",
    "我对花生过敏": "e3644e6a001a18596e73d040348efd45",
    "辛いものは食べません": "8e37425ccbc0060a5dcffadf1406d463",
    "저는 서울에 살아요": "a0192452e07631470a7399150198cc5a",
    "أعيش في القاهرة": "45ddce548f5c4bd1e2b029a43e5d9b86",
    "मैं मांस नहीं खाता": "ef5e99ac452e67e433a64d8e8b88388e",
    "ฉันชอบกินข้าว": "fe1ea925d65cd31eeaa7b9da1eaa6fb9",
    "Μένω στην Αθήνα": "c795d637bec753f8b416a052f37217fb",
}


def in_hex(digests):
    return {digest.hex() for digest in digests}


@pytest.mark.parametrize(
    ("record", "digest"),
    [
        (FACT, "d68576ecef4010c372805912c8383075"),
        (Turn(id=1, owner=1, text="I  keep Bees", at=AT, conversation=1), "bd26ddafe939a4ba6b126e3f8db60619"),
        (SKILL, "31db551e752d060546b8121630b72969"),
        (Summary(id=1, owner=1, text="x", at=AT, conversation=1), "bc341077e37663ea3f8dd423e7c7ad05"),
    ],
)
def test_a_records_identity_is_as_released(record, digest):
    assert MARKER.identity(record, AT).hex() == digest


def test_a_records_content_is_as_released():
    assert in_hex(MARKER.content(FACT)) == {"a139f011c6948af64b0d69a7c95949c0", "2fe76ffd88a16edb1536e020c0397e1b"}
    assert in_hex(MARKER.content(SKILL)) == {"abd5ae004110861f23cae3df889a28ec"}


@pytest.mark.parametrize("text", GISTS)
def test_a_statements_gist_is_as_released(text):
    assert in_hex(MARKER.statement(text)) == {GISTS[text]}
