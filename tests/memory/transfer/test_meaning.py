"""An item of a file keeps its meaning, and what is left out is named."""

import io
import json
import random
import tracemalloc
from datetime import UTC, datetime

import pytest
from markdown_it import MarkdownIt

from remembot_memory.records.errors import Refused
from remembot_memory.text.decoding import decode
from remembot_memory.transfer.exporting.markdown import Notes
from remembot_memory.transfer.reading.listed import Reader
from remembot_memory.transfer.reading.source import open_source
from tests.memory.transfer.samples import add_node, chatgpt, claude, claude_memories, conversations, zipped

NOW = datetime(2026, 3, 2, tzinfo=UTC)


def opened(name, content, encoding=None):
    content = content.encode() if isinstance(content, str) else content
    source = open_source(io.BytesIO(content), name, Reader(NOW, UTC, encoding))
    return source, list(source.items())


def texts(name, content, encoding=None):
    return [item.text for item in opened(name, content, encoding)[1]]


def skipped(name, content):
    return [example for left in opened(name, content)[0].skipped.values() for example in left.examples]


@pytest.mark.parametrize("name", ["MEMORY.md", "notes.txt"])
@pytest.mark.parametrize(
    "content",
    [
        "## Allergies\n- Peanuts\n## Foods I love\n- Shellfish",
        "# My notes\r\n\r\n## Allergies ##\r\n\r\nPeanuts\r\n\r\n## Foods I love\r\n\r\n1. Shellfish\r\n",
        "Allergies:\n- Peanuts\nFoods I love:\n- Shellfish",
        "Allergies:\nPeanuts\nFoods I love:\nShellfish",
        "Allergies:\n\nPeanuts\n\nFoods I love:\n\nShellfish",
        "Allergies:\n    Peanuts\nFoods I love:\n\t* Shellfish",
        "Allergies\n•\tPeanuts\n\nFoods I love\n•\tShellfish",
        "Allergies\nPeanuts\n\nFoods I love\nShellfish",
        "Allergies\n---------\nPeanuts\n\nFoods I love\n------------\nShellfish",
        "**Allergies**\n- Peanuts\n\n**Foods I love:**\n- Shellfish",
        "- Allergies\n  - Peanuts\n- Foods I love:\n    - Shellfish",
        "## Allergies\nPeanuts\n§\n## Foods I love\nShellfish",
        "| Topic | Note |\n|---|---|\n| Allergies | Peanuts |\n| Foods I love | Shellfish |",
        "category,fact\nAllergies,Peanuts\nFoods I love,Shellfish",
    ],
)
def test_each_item_keeps_its_heading_however_that_is_written(name, content):
    _, facts = opened("a.csv" if content.startswith("category") else name, content)
    assert [(fact.text, fact.kind) for fact in facts] == [
        ("Allergies: Peanuts", "constraint"),
        ("Foods I love: Shellfish", "preference"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("a.csv", "name,note\nClara,allergic to peanuts", "Clara: allergic to peanuts"),
        ("a.txt", "Note\tPerson\nI am allergic to cats\tZebulon", "Zebulon: I am allergic to cats"),
        ("a.csv", "First name;Last name;Allergy\nZeb;Quill;peanuts", "Zeb Quill: Allergy: peanuts"),
        ("a.csv", "nombre,note\nZebulon,allergic to cats", "nombre: Zebulon: allergic to cats"),
        ("a.md", "## Zebulon\n### Allergies\n- Peanuts", "Zebulon: Allergies: Peanuts"),
        ("a.md", "# Notes on Zebulon\n- Is vegan", "Notes on Zebulon: Is vegan"),
        ("a.md", "## My son's allergies\n- Peanuts", "My son's allergies: Peanuts"),
        ("a.md", "- Zebulon\n  - Diet: vegan", "Zebulon: Diet: vegan"),
        ("a.md", "Clara is my sister.\n- allergic to cats", "Clara is my sister: allergic to cats"),
        ("a.md", "| Name | Allergy |\n|-|-|\n| Zeb | cats | and dogs |", "Zeb: Allergy: cats; and dogs"),
        ("a.txt", "Zebulon:\nLikes:\n- jazz\nAllergies:\n- cats", "Zebulon: Allergies: cats"),
        ("a.txt", "Clara: allergic to cats", "Clara: allergic to cats"),
        ("a.md", "- [ ] Vegan diet", "[ ] Vegan diet"),
    ],
)
def test_an_item_about_someone_else_is_a_note_that_names_them(name, content, text):
    fact = opened(name, content)[1][-1]
    assert (fact.text, fact.kind) == (text, "note")


@pytest.mark.parametrize(
    "content",
    [
        "## Health\n- Allergic to peanuts",
        "## Travel\n- I am allergic to peanuts",
        "Asthma: carries an inhaler",
        "Allergic to peanuts: carries an EpiPen",
        "- Diet: *vegan*",
        "Allergien:\n- Erdnüsse",
        "name,note\nme,allergic to wasps",
        "category,fact,source\nAllergies,Peanuts,doctor",
    ],
)
def test_the_persons_own_constraint_stays_one_under_a_heading(content):
    assert [fact.kind for fact in opened("a.md" if "*" in content else "a.txt", content)[1]] == ["constraint"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "1984-05-03: Clara's birthday", ["1984-05-03: Clara's birthday"]),
        ("a.md", "## 3 May 1984\n- Clara was born", ["3 May 1984: Clara was born"]),
        ("a.csv", "name,date,note\nClara,1984-05-03,birthday", ["Clara: 1984-05-03: birthday"]),
        ("a.csv", "name,date\nClara,1984-05-03", ["Clara: 1984-05-03"]),
        ("a.txt", "I live in Zu\u0308rich", ["I live in Zürich"]),
        ("a.csv", "fact,date\nDentist,2027-01-05", ["2027-01-05: Dentist"]),
        ("a.md", "25. März 2024 war gut", ["25. März 2024 war gut"]),
        ("a.md", "7. Tea\n8. Jazz", ["Tea", "Jazz"]),
        ("a.md", "- Diet: *vegan*\n- Allergies: none", ["Diet: vegan", "Allergies: none"]),
        ("a.md", "Allergic to peanuts\n- Likes jazz", ["Allergic to peanuts", "Likes jazz"]),
        ("a.md", "Allergic to peanuts\n---\nLikes jazz", ["Allergic to peanuts", "Likes jazz"]),
        ("a.md", "likes jazz\nplays cello", ["likes jazz", "plays cello"]),
        ("a.md", "**Never suggest peanuts.**\n# I am vegan", ["Never suggest peanuts.", "I am vegan"]),
        ("a.md", "> 100 is too high\n\n[today]: rain", ["> 100 is too high", "[today]: rain"]),
        ("a.md", "- 2*3*4 in __init__.py, <b>, `a_b`", ["2*3*4 in __init__.py, <b>, `a_b`"]),
        ("a.md", "- My [blog](https://blog.example)", ["My blog (https://blog.example)"]),
        ("a.md", "- [x] Book flights\n## Mood\n- 👍", ["[x] Book flights", "Mood: 👍"]),
        ("a.md", "- I build it so\n  ```\n  make *.c\n  ```", ["I build it so\n```\nmake *.c\n```"]),
        ("a.csv", "fact,date\n#1 priority is my thesis,2024-03-05", ["#1 priority is my thesis"]),
        ("a.csv", 'fact,date\nMy TV is 55" wide,2024-03-05\n"Two\nlines",', ['My TV is 55" wide', "Two\nlines"]),
        ("a.csv", "note,when,price\nGym,every Monday,30", ["Gym (when: every Monday; price: 30)"]),
        ("a.csv", "Eggs,12\nMilk,3", ["Eggs (12)", "Milk (3)"]),
    ],
)
def test_no_part_of_an_item_is_lost(name, content, expected):
    assert texts(name, content) == expected


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.md", "# Memory\n- I ski\n## Pets\n", ["Memory", "Pets"]),
        ("a.md", "---\nowner: Ana\n---\n<!-- vegan -->\n- I ski", ["owner: Ana", "vegan"]),
        ("a.md", "_Fill this in._\n- Pronouns: _(optional)_\n- I ski", ["Fill this in.", "Pronouns: (optional)"]),
        ("a.md", "- I ~~surf~~ ski\n- ???", ["surf", "???"]),
        ("a.csv", "Sports\nid,name,fact\n1,,I ski\n2,Ben,\nTotal,2", ["Sports", "Total 2", "id", "2 Ben"]),
        ("a.zip", zipped({"MEMORY.md": "- I ski", "memory/2024.md": "- I surf"}), ["memory/2024.md"]),
    ],
)
def test_what_is_left_out_is_named(name, content, expected):
    assert (texts(name, content), skipped(name, content)) == (["I ski"], expected)


def test_a_secret_is_not_repeated_in_what_was_skipped():
    key = "sk-proj-" + "a1B2c3D4" * 6
    [comment] = skipped("a.md", f"<!-- my key {key} -->\n- I ski")
    assert (comment.startswith("my key"), key in comment) == (True, False)


def test_an_entry_expires_only_by_a_column_and_yesterday_needs_a_date():
    _, [trip, started] = opened("a.txt", "I am in Rome until 3 May 2026\nI started at Acme yesterday")
    assert (trip.expires_at, started.valid_from) == (None, None)
    _, [given] = opened("a.csv", "fact,date,expires\nI started at Acme yesterday,2026-02-02,2026-05-03")
    assert (given.expires_at.month, given.valid_from.day) == (5, 1)


@pytest.mark.parametrize(
    ("text", "encoding", "guessed"),
    [
        ("I live in Łódź", "cp1250", True),
        ("Я живу в Москве", "cp1251", True),
        ("My rent is £900, that’s all", "cp1252", True),
        ("東京に住んでいます", "cp932", True),
        ("I live in Łódź", "utf-8", False),
        ("I live in Łódź", "utf-16", False),
        ("I live in Leeds", "ascii", False),
    ],
)
def test_an_encoding_is_found_and_named_if_it_is_a_guess(text, encoding, guessed):
    source, [fact] = opened("a.txt", text.encode(encoding))
    assert (fact.text, bool(source.guessed_encodings)) == (text, guessed)


def test_a_named_encoding_overrides_the_guess_and_a_wrong_one_is_the_cause():
    assert texts("a.txt", "I live in Zürich".encode("cp850"), "cp850") == ["I live in Zürich"]
    with pytest.raises(Refused, match="encoding is not utf-8"):
        opened("a.txt", "I live in Zürich".encode("cp850"), "utf-8")


def test_a_coloured_log_is_text():
    assert decode(b"\x1b[31mFAILED\x1b[0m\r\n") == "FAILED\n"


def test_chatgpts_citations_go_and_its_names_and_links_stay():
    reply = (
        '\ue203Try \ue200entity\ue202["city","Porto","in Portugal"]\ue201\ue204 \ue200cite\ue202turn0search3\ue201. '
        "See \ue200url\ue202the map\ue202https://map.example\ue201.\ue200i\ue202turn0image0\ue201 \ue200cite\ue202turn0"
    )
    _, [chat] = opened("a.json", conversations(chatgpt("Where to?", reply)))
    assert chat.messages[1].text == "Try Porto. See the map (https://map.example)."


def test_what_a_conversation_holds_besides_words_is_counted_once_however_often_it_is_read():
    chat = chatgpt("hello") | {"is_do_not_remember": True}
    add_node(chat["mapping"], "root", "user", "helo")
    chat["current_node"] = add_node(chat["mapping"], chat["current_node"], "tool", "results")
    source, [read] = opened("a.json", conversations(chat))
    list(source.items())
    assert [message.to_learn_from for message in read.messages] == [False]
    assert [left.count for left in source.skipped.values()] == [1, 1, 1]


MEMORIES = claude_memories(
    "**Work context**\n\nAna is a nurse.\n\n**Personal context**\n- Allergic to sesame",
    {"p1": "**Current state**\n\nThe shed is built."},
    {
        "/profile.md": "---\nname: profile\ndescription: Who: Ana\n---\n- [stated] Lives in Porto",
        "/people/zebulon-quill.md": "---\nname: zebulon-quill\n---\n- [stated] Allergic to cats",
        "/projects/p1/index.md": "---\nname: Garden\n---\n",
    },
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("memories.json", json.dumps([MEMORIES])),
        ("0a1b.json", json.dumps(MEMORIES)),
        ("memories-000.zip", zipped({"memories/0a1b.json": json.dumps(MEMORIES)})),
    ],
    ids=["list", "object", "zip"],
)
def test_claudes_memories_become_facts(name, content):
    source, facts = opened(name, content)
    assert source.kind == "Claude export"
    assert [(fact.text, fact.kind == "constraint") for fact in facts] == [
        ("Work context: Ana is a nurse.", False),
        ("Personal context: Allergic to sesame", True),
        ("Project Garden: Current state: The shed is built.", False),
        ("Lives in Porto", False),
        ("Zebulon Quill: Allergic to cats", False),
    ]


def test_claudes_single_zip_gives_both_and_a_long_memory_is_parted_at_sentences():
    long = " ".join(f"Ana planted row {number} of the garden." for number in range(100))
    files = {"conversations.json": conversations(claude("hi")), "memories.json": json.dumps([claude_memories(long)])}
    *facts, chat = opened("data.zip", zipped(files | {"users.json": "[]"}))[1]
    assert (" ".join(fact.text for fact in facts), facts[0].text[-7:], chat.messages[0].text) == (long, "garden.", "hi")


def test_claudes_manifest_and_other_zips_name_the_zips_to_bring():
    names = ("light_metadata-000.zip", "memories-000.zip", "conversations-000.zip", "conversations-001.zip")
    files = [{"filename": name, "export_url": f"https://claude.example/{name}"} for name in names]
    with pytest.raises(
        Refused, match=r"Download conversations-000.zip and conversations-001.zip and memories-000.zip "
    ):
        opened("manifest-1-2.json", json.dumps({"version": "1.0", "data_files": files}))
    with pytest.raises(Refused, match=r"Import conversations-000.zip or memories-000.zip"):
        opened("projects-000.zip", zipped({"projects/p1.json": "{}"}))
    with pytest.raises(Refused, match="several people"):
        opened("memories.json", json.dumps([MEMORIES, MEMORIES]))


@pytest.mark.parametrize(
    "text",
    [
        "Run `make` or ```sh, not ~~this~~",
        "Tom &amp; Jerry &#39; R&D",
        "%%hidden%% 50% ==marked== $5 and $6 ^id",
        "- dash | bar <b> [a](b) *c* _d_ \\",
        "1984. A year",
        "+ plus",
    ],
)
def test_exported_notes_show_a_fact_as_it_is_and_read_back_the_same(text):
    notes = Notes({"settings": {}})
    notes.add("facts", [{"text": text, "at": NOW.isoformat(), "state": "active", "kind": "decision"}])
    page = notes.files()["MEMORY.md"]
    tokens = MarkdownIt("js-default").parse(page)
    assert [token.type for token in tokens].count("list_item_open") == 1
    assert tokens[-4].children[0].content == f"{text} "
    assert not any(mark in page for mark in ("%%", "==", " $"))
    assert [(fact.text, fact.kind) for fact in opened("MEMORY.md", page)[1]] == [(text, "decision")]


def padded(start, value, end):
    """With enough noise in it to pass for an ordinary zip."""
    return f'{start}{value * 1_500_000}"{random.Random(0).randbytes(400_000).hex()}"{end}'


SWOLLEN = {
    "objects in a zip": lambda: ("a.zip", zipped({"conversations.json": "[" + "{}," * 1_500_000 + "{}]"})),
    "objects in one entry": lambda: ("a.json", '[{"mapping":{"a":[' + "{}," * 1_500_000 + "{}]}}]"),
    "messages of one conversation": lambda: ("a.json", '{"chat_messages":[' + "{}," * 1_500_000 + "{}]}"),
    "objects in a padded zip": lambda: ("a.zip", zipped({"conversations.json": padded('[{"mapping":[', "[],", "]}]")})),
    "cells in a zip": lambda: ("a.zip", zipped({"a.csv": ("a," * 9_000 + "\n") * 250})),
    "cells": lambda: ("a.csv", "fact,date\n" + ("a," * 9_000 + "\n") * 60),
    "lines in a zip": lambda: ("a.zip", zipped({"MEMORY.md": "- a\n" * 1_000_000})),
    "markup in a zip": lambda: ("a.zip", zipped({"a.md": ("- " + "*a_~~`" * 330 + "\n") * 2_400})),
    "lines in a memory": lambda: ("a.zip", zipped({"memories.json": json.dumps([claude_memories("a\n" * 1_000_000)])})),
    "nested lists": lambda: ("a.md", "- " * 5_000 + "a"),
    "a zip in a zip": lambda: ("a.zip", zipped({"b.zip": zipped({"a.json": "[" * 10**6})})),
    "YAML aliases": lambda: (
        "SKILL.md",
        "---\nname: a\na0: &a0 [x]\n"
        + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 20))
        + "description: *a19\n---\nGo",
    ),
}


@pytest.mark.parametrize("kind", SWOLLEN)
def test_a_file_of_millions_of_values_is_refused_before_they_are_built(kind):
    name, content = SWOLLEN[kind]()
    content = content.encode() if isinstance(content, str) else content
    tracemalloc.start()
    try:
        with pytest.raises(Refused):
            opened(name, content)
        assert tracemalloc.get_traced_memory()[1] < 25_000_000
    finally:
        tracemalloc.stop()
