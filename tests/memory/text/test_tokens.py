import pytest
from hypothesis import given
from hypothesis import strategies as st

from remembot_memory.text.tokens import clip, count_tokens

# Each count is the larger of those from SmolLM2's and Qwen's tokenizers.
ENGLISH = [
    ("I'm allergic to peanuts, and my daughter starts school in September.", 14),
    ("The lab uses zebrafish as the model organism for the next experiment.", 16),
    ("Could you remind me what we decided about the kitchen last week?", 13),
]
OTHER = [
    ("Die Geschwindigkeitsbegrenzung gilt ab nächstem Donnerstag.", 23),
    ("Tyttäreni aloittaa koulun syyskuussa.", 18),
    ("У моей дочери аллергия на арахис.", 24),
    ("دخترم به بادام زمینی حساسیت دارد", 31),
    ("मेरी बेटी को मूंगफली से एलर्जी है", 39),
    ("我女儿对花生过敏。", 17),
    ("딸은 땅콩 알레르기가 있어요", 35),
    ("👨\u200d👩\u200d👧 🎉🦓", 19),
    ("3.14159265358979 2026-03-02", 27),
    ("def f(xs):\n    return {x: x**2 for x in xs}\n", 19),
    ("123e4567-e89b-12d3-a456-426614174000", 36),
]


@pytest.mark.parametrize(("text", "real"), ENGLISH + OTHER)
def test_the_estimate_is_at_least_what_real_tokenizers_count(text, real):
    assert count_tokens(text) >= real


@pytest.mark.parametrize(("text", "real"), ENGLISH)
def test_english_is_not_overcounted_by_much(text, real):
    assert count_tokens(text) <= 1.5 * real


texts = st.text() | st.lists(st.sampled_from([text for text, _ in ENGLISH + OTHER])).map(" ".join)


@given(texts, texts)
def test_lines_count_no_more_together_than_apart(first, second):
    assert count_tokens(f"{first}\n{second}") <= count_tokens(first) + 1 + count_tokens(second)


@given(texts, st.integers(-1, 200))
def test_clipping_gives_the_text_or_a_marked_beginning_that_fits(text, tokens):
    clipped = clip(text, tokens)
    assert count_tokens(clipped) <= max(tokens, 0)
    if count_tokens(text) <= tokens:
        assert clipped == text
    elif tokens > 0:
        assert clipped.endswith("…")
        assert text.startswith(clipped[:-1])


def test_clipping_keeps_as_much_as_fits():
    assert clip("1234567890", 5) == "1234…"
