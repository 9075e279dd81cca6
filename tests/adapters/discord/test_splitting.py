from hypothesis import given
from hypothesis import strategies as st

from remembot_adapters.discord.pages import split

FRAGMENTS = ["```", "```python\n", "\n```\n", "`", "\n", "\n\n", " ", "\\", "\\*", "word", "x" * 70, "😀", "中文"]
markdown = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=8), min_size=20, max_size=150).map("".join)
limits = st.integers(80, 200)
lines = st.lists(st.text("abc 😀", min_size=1, max_size=30).filter(str.strip), min_size=1, max_size=20)


@given(markdown, limits)
def test_every_piece_fits_and_no_character_is_lost(text, limit):
    pieces = split(text, limit)
    assert "".join(piece.body for piece in pieces) == text
    assert all(piece.body and len(piece.text) <= limit for piece in pieces)


@given(st.lists(st.tuples(lines, st.sampled_from(["", "py", "c++"]), lines), min_size=1, max_size=4), limits)
def test_code_stays_code_in_its_language_and_prose_stays_prose(sections, limit):
    text = "".join("\n".join([*prose, f"```{language}", *code, "```\n"]) for prose, language, code in sections)
    assert [mark for piece in split(text, limit) for mark in as_rendered(piece.text)] == as_rendered(text)


def as_rendered(text):
    """Each visible character, with the language of its code block."""
    parts = text.split("```")
    assert len(parts) % 2, f"a block is left open in {text!r}"
    marks = []
    for number, part in enumerate(parts):
        language, visible = part.split("\n", 1) if number % 2 else (None, part)
        assert language is None or visible.strip(), f"an empty block in {text!r}"
        marks += [(character, language) for character in visible if not character.isspace()]
    return marks


def test_two_thousand_code_points_are_one_message():
    assert [len(split("😀" * length)) for length in (0, 2000, 2001)] == [0, 1, 2]


def test_a_paragraph_break_is_preferred_to_a_later_space():
    first, _ = split("a" * 1200 + "\n\n" + "word " * 300)
    assert first.text == "a" * 1200 + "\n\n"


def test_a_backslash_stays_with_what_it_escapes():
    assert not any(piece.text.endswith("\\") for piece in split("a" + "\\*" * 3000))
